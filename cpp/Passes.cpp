// What MLIR's C API cannot do: register Rust passes with options, and add a pass as a flag does.
#include "mlir/CAPI/IR.h"
#include "mlir/CAPI/Pass.h"
#include "mlir/CAPI/Registration.h"
#include "mlir/CAPI/Support.h"
#include "mlir/IR/SymbolTable.h"
#include "mlir/Pass/Pass.h"
#include "mlir/Pass/PassManager.h"
#include "mlir/Pass/PassRegistry.h"
#include "llvm/ADT/StringExtras.h"

using namespace mlir;

// src/pass_callbacks.rs has the twins of these three. Their strings are static.
enum class OptionKind : uint8_t { Flag, Text, GrowingList };

struct OptionInfo {
  MlirStringRef name, help;
  OptionKind kind;
};

struct Callbacks {
  const OptionInfo *options;
  size_t optionCount;
  /// The options that come before those written in a pipeline; valid until the next call.
  MlirStringRef (*defaults)();
  /// Empty, or what is wrong with the values; valid until the next call.
  MlirStringRef (*check)(const MlirStringRef *values);
  bool (*run)(size_t pass, const MlirStringRef *values, MlirOperation op);
  void (*dependencies)(MlirDialectRegistry registry);
};

namespace {
using ErrorHandler = function_ref<LogicalResult(const Twine &)>;

class RustPass : public Pass {
public:
  RustPass(TypeID id, size_t index, StringRef name, StringRef help, Callbacks callbacks)
      : Pass(id), index(index), name(name), help(help), callbacks(callbacks) {
    for (const OptionInfo &info : ArrayRef(callbacks.options, callbacks.optionCount)) {
      llvm::cl::desc description(unwrap(info.help));
      StringRef key = unwrap(info.name);
      Slot &slot = slots.emplace_back();
      if (info.kind == OptionKind::Flag)
        slot.flag = std::make_unique<Option<bool>>(*this, key, description);
      else if (info.kind == OptionKind::Text)
        slot.text = std::make_unique<Option<std::string>>(*this, key, description);
      else
        slot.list = std::make_unique<ListOption<std::string>>(*this, key, description);
    }
  }

  StringRef getName() const final { return name; }
  StringRef getArgument() const final { return name; }
  StringRef getDescription() const final { return help; }

  void getDependentDialects(DialectRegistry &registry) const final {
    callbacks.dependencies(wrap(&registry));
  }

  LogicalResult initializeOptions(StringRef options, ErrorHandler onError) final {
    if (failed(Pass::initializeOptions(unwrap(callbacks.defaults()), onError)) ||
        failed(Pass::initializeOptions(options, onError)))
      return failure();
    StringRef problem = unwrap(callbacks.check(values().data()));
    return problem.empty() ? success() : onError(problem);
  }

private:
  /// One option, which has the member for its kind.
  struct Slot {
    std::unique_ptr<Option<bool>> flag;
    std::unique_ptr<Option<std::string>> text;
    std::unique_ptr<ListOption<std::string>> list;
    std::string joinedList;

    /// Empty if it is not set.
    StringRef value() {
      if (flag)
        return flag->getValue() ? "true" : "";
      if (text)
        return text->getValue();
      return joinedList = llvm::join(*list, ",");
    }
  };

  // A pass reads and declares functions, so it needs a whole module to itself.
  bool canScheduleOn(RegisteredOperationName op) const final {
    return op.hasTrait<OpTrait::SymbolTable>();
  }

  std::unique_ptr<Pass> clonePass() const final {
    return std::make_unique<RustPass>(getTypeID(), index, name, help, callbacks);
  }

  void runOnOperation() final {
    if (!callbacks.run(index, values().data(), wrap(getOperation())))
      signalPassFailure();
  }

  SmallVector<MlirStringRef> values() {
    SmallVector<MlirStringRef> values;
    for (Slot &slot : slots)
      values.push_back(wrap(slot.value()));
    return values;
  }

  size_t index;
  StringRef name, help;
  Callbacks callbacks;
  std::vector<Slot> slots;
};
} // namespace

extern "C" void atomicsRegisterPass(size_t index, MlirStringRef name, MlirStringRef help,
                                    Callbacks callbacks) {
  static TypeIDAllocator ids;
  TypeID id = ids.allocate();
  registerPass(
      [=] { return std::make_unique<RustPass>(id, index, unwrap(name), unwrap(help), callbacks); });
}

/// As with a flag of mlir-opt, and unlike in a textual pipeline, a pass for another op is nested.
extern "C" MlirLogicalResult atomicsAddRegistered(MlirOpPassManager manager, MlirStringRef name,
                                                  MlirStringRef options,
                                                  MlirStringCallback onError, void *data) {
  auto report = [&](const Twine &message) {
    onError(wrap(StringRef(message.str())), data);
    return failure();
  };
  const PassRegistryEntry *entry = PassPipelineInfo::lookup(unwrap(name));
  if (!entry)
    entry = PassInfo::lookup(unwrap(name));
  if (!entry)
    return wrap(report("no pass has this name"));
  OpPassManager &passes = *unwrap(manager);
  OpPassManager::Nesting nesting = passes.getNesting();
  passes.setNesting(OpPassManager::Nesting::Implicit);
  LogicalResult result = entry->addToPipeline(passes, unwrap(options), report);
  passes.setNesting(nesting);
  return wrap(result);
}
