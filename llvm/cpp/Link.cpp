// Linking device libraries. src/module/libraries.rs declares these.
#include "mlir/CAPI/IR.h"
#include "mlir/IR/BuiltinAttributes.h"
#include "llvm-c/Core.h"
#include "llvm/Analysis/ValueTracking.h"
#include "llvm/IR/Constants.h"
#include "llvm/IR/DebugInfo.h"
#include "llvm/IR/Instructions.h"
#include "llvm/IR/Module.h"
#include "llvm/IRReader/IRReader.h"
#include "llvm/Linker/Linker.h"
#include "llvm/Support/SourceMgr.h"

using namespace llvm;

namespace {
std::unique_ptr<Module> parse(LLVMContext &context, StringRef bytes, char **complaint) {
  // The reader of text needs a NUL at the end.
  std::unique_ptr<MemoryBuffer> copy = MemoryBuffer::getMemBufferCopy(bytes, "library");
  SMDiagnostic error;
  std::unique_ptr<Module> module = parseIR(*copy, error, context);
  if (!module)
    *complaint = LLVMCreateMessage(error.getMessage().str().c_str());
  return module;
}

/// What a library says of itself as a whole must not override, or contradict, its user.
void deferTo(const Module &user, Module &library) {
  library.setTargetTriple(user.getTargetTriple());
  library.setDataLayout(user.getDataLayout());
  StripDebugInfo(library);
  for (NamedMDNode &list : make_early_inc_range(library.named_metadata()))
    if (list.getName().starts_with("llvm."))
      library.eraseNamedMetadata(&list);
}

bool isExported(const GlobalValue &symbol) {
  return !symbol.isDeclaration() && !symbol.hasLocalLinkage() && !symbol.hasAppendingLinkage();
}
} // namespace

extern "C" {
/// Null with a complaint, unless the bytes are LLVM's bitcode or text.
LLVMModuleRef atomicsParseLibrary(LLVMContextRef context, const char *bytes, size_t size,
                                  char **complaint) {
  return wrap(parse(*unwrap(context), {bytes, size}, complaint).release());
}

void atomicsVisitExports(LLVMModuleRef module, void (*visit)(LLVMValueRef, void *), void *data) {
  for (GlobalValue &symbol : unwrap(module)->global_values())
    if (isExported(symbol))
      visit(wrap(&symbol), data);
}

/// Adds all of a library, whose definitions replace those of the same name.
bool atomicsMergeLibrary(LLVMModuleRef handle, const char *bytes, size_t size, char **complaint) {
  Module &all = *unwrap(handle);
  std::unique_ptr<Module> library = parse(all.getContext(), {bytes, size}, complaint);
  if (!library)
    return false;
  deferTo(all, *library);
  return !Linker::linkModules(all, std::move(library), Linker::OverrideFromSrc);
}

/// Leaves exported only what `user` declares, and lets what it defines win. False if that is nothing.
bool atomicsExportOnlyFor(LLVMModuleRef handle, LLVMModuleRef userHandle) {
  Module &library = *unwrap(handle), &user = *unwrap(userHandle);
  deferTo(user, library);
  for (const char *name : {"llvm.used", "llvm.compiler.used"})
    if (GlobalVariable *list = library.getNamedGlobal(name))
      list->eraseFromParent();
  bool isNeeded = false;
  for (GlobalValue &symbol : library.global_values()) {
    if (auto *object = dyn_cast<GlobalObject>(&symbol))
      object->setComdat(nullptr);
    if (!isExported(symbol))
      continue;
    GlobalValue *own = user.getNamedValue(symbol.getName());
    bool isWanted = own && own->isDeclarationForLinker() && !own->use_empty();
    bool isOverridden = own && !own->isDeclarationForLinker() && !own->hasLocalLinkage() &&
                        isa<Function, GlobalVariable>(symbol);
    if (auto *function = dyn_cast<Function>(&symbol); function && isOverridden)
      function->deleteBody();
    if (auto *variable = dyn_cast<GlobalVariable>(&symbol); variable && isOverridden)
      variable->setInitializer(nullptr);
    symbol.setLinkage(isWanted || isOverridden ? GlobalValue::ExternalLinkage
                                               : GlobalValue::InternalLinkage);
    isNeeded |= isWanted;
  }
  return isNeeded;
}

/// Links a library, and makes all that it defines local.
bool atomicsLinkLocally(LLVMModuleRef handle, const char *bytes, size_t size, char **complaint) {
  Module &user = *unwrap(handle);
  std::unique_ptr<Module> library = parse(user.getContext(), {bytes, size}, complaint);
  if (!library)
    return false;
  deferTo(user, *library);
  std::vector<std::string> names;
  for (GlobalValue &symbol : library->global_values())
    if (isExported(symbol))
      names.push_back(symbol.getName().str());
  if (Linker::linkModules(user, std::move(library)))
    return false;
  for (const std::string &name : names) {
    GlobalValue *symbol = user.getNamedValue(name);
    symbol->setLinkage(GlobalValue::InternalLinkage);
    for (User *use : symbol->users()) {
      auto *call = dyn_cast<CallBase>(use);
      auto *function = dyn_cast<Function>(symbol);
      // The optimiser would take such a call for one that never happens.
      if (call && call->getCalledOperand() == symbol && !isa<GlobalAlias>(symbol) &&
          (!function || call->getFunctionType() != function->getFunctionType() ||
           call->getCallingConv() != function->getCallingConv())) {
        std::string text;
        raw_string_ostream(text) << "@" << name << " is `" << *symbol->getValueType()
                                 << "` in the linked library, which differs in type or calling "
                                    "convention from a call of it; make them agree";
        *complaint = LLVMCreateMessage(text.c_str());
        return false;
      }
    }
  }
  return true;
}

/// Replaces the calls of a function whose one argument is the string `question`.
void atomicsAnswerCalls(LLVMValueRef function, const char *question, uint64_t answer) {
  for (User *user : make_early_inc_range(unwrap(function)->users())) {
    auto *call = dyn_cast<CallInst>(user);
    StringRef text;
    if (call && call->arg_size() == 1 && call->getType()->isIntegerTy() &&
        getConstantStringInfo(call->getArgOperand(0)->stripPointerCasts(), text) &&
        text == question) {
      call->replaceAllUsesWith(ConstantInt::get(call->getType(), answer));
      call->eraseFromParent();
    }
  }
}

/// The one array among an attribute's parameters, or null.
MlirAttribute atomicsArrayParameter(MlirAttribute attribute) {
  mlir::Attribute found;
  ::unwrap(attribute).walkImmediateSubElements(
      [&](mlir::Attribute parameter) {
        if (isa<mlir::ArrayAttr>(parameter))
          found = parameter;
      },
      [](mlir::Type) {});
  return ::wrap(found);
}
}
