// Registers Rust passes by name and with options, which MLIR's C API cannot do.
#include "mlir/CAPI/IR.h"
#include "mlir/CAPI/Registration.h"
#include "mlir/CAPI/Support.h"
#include "mlir/IR/SymbolTable.h"
#include "mlir/Pass/Pass.h"
#include "mlir/Pass/PassManager.h"
#include "mlir/Pass/PassRegistry.h"

using namespace mlir;

// src/pass_callbacks.rs has the twins of these two. Their strings are static.
struct OptionInfo {
  MlirStringRef name, help;
  bool isFlag;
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
      texts.push_back(nullptr);
      flags.push_back(nullptr);
      if (info.isFlag)
        flags.back() = std::make_unique<Option<bool>>(*this, unwrap(info.name), description);
      else
        texts.back() = std::make_unique<Option<std::string>>(*this, unwrap(info.name), description);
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

  /// One for each option, empty where it is not set.
  SmallVector<MlirStringRef> values() const {
    SmallVector<MlirStringRef> values;
    for (auto [text, flag] : llvm::zip(texts, flags))
      values.push_back(wrap(text ? StringRef(text->getValue()) : flag->getValue() ? "true" : ""));
    return values;
  }

  size_t index;
  StringRef name, help;
  Callbacks callbacks;
  std::vector<std::unique_ptr<Option<std::string>>> texts;
  std::vector<std::unique_ptr<Option<bool>>> flags;
};
} // namespace

extern "C" void atomicsRegisterPass(size_t index, MlirStringRef name, MlirStringRef help,
                                    Callbacks callbacks) {
  static TypeIDAllocator ids;
  TypeID id = ids.allocate();
  registerPass(
      [=] { return std::make_unique<RustPass>(id, index, unwrap(name), unwrap(help), callbacks); });
}
