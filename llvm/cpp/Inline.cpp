// Puts the lowered helpers back in the input, and fits it to the target.
#include "Input.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Analysis/ValueTracking.h"
#include "llvm/Bitcode/BitcodeReader.h"
#include "llvm/Bitcode/BitcodeWriter.h"
#include "llvm/IR/Constants.h"
#include "llvm/IR/DebugInfo.h"
#include "llvm/IR/IRBuilder.h"
#include "llvm/IR/InlineAsm.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/Linker/Linker.h"
#include "llvm/Transforms/Utils/Cloning.h"
#include "llvm/Transforms/Utils/Local.h"

using namespace llvm;
using namespace atomics;

namespace {
/// As in `conversions/src/combine/outlined/notes.rs`.
constexpr unsigned workgroupSpace = 3;

/// Makes what the input has win over the helpers' copy, except a declaration whose type changed.
void deferToInput(Module &helpers, Module &input) {
  helpers.setTargetTriple(input.getTargetTriple());
  helpers.setDataLayout(input.getDataLayout());
  for (NamedMDNode &list : make_early_inc_range(helpers.named_metadata()))
    if (list.getName().starts_with("llvm.") || input.getNamedMetadata(list.getName()))
      helpers.eraseNamedMetadata(&list);
  for (Function &function : helpers) {
    Function *own = input.getFunction(function.getName());
    if (own && !own->isDeclaration())
      function.deleteBody();
    else if (own && own->use_empty() && own->getFunctionType() != function.getFunctionType())
      own->eraseFromParent();
  }
}

/// Metadata about the atomic still holds if it came back as one atomic of the same kind. The spaces
/// that its address is not in hold for every access.
void restoreMetadata(const Site &site, Function &helper) {
  SmallVector<Instruction *> found;
  for (Instruction &instruction : instructions(helper))
    if (instruction.isAtomic() || isa<CallInst>(instruction))
      found.push_back(&instruction);
  for (auto [kind, node] : site.metadata)
    for (Instruction *instruction : found)
      if (kind == LLVMContext::MD_noalias_addrspace && !isa<FenceInst, CallInst>(instruction))
        instruction->setMetadata(kind, node);
  if (helper.size() == 1 && found.size() == 1 && found[0]->getOpcode() == site.opcode &&
      found[0]->getType() == site.type)
    for (auto [kind, node] : site.metadata)
      found[0]->setMetadata(kind, node);
}

/// An alloca that a split left outside the entry block would become a dynamic one.
void keepAllocasStatic(CallInst &split) {
  if (!split.getParent()->isEntryBlock())
    return;
  for (Instruction &later :
       make_early_inc_range(make_range(split.getIterator(), split.getParent()->end())))
    if (auto *slot = dyn_cast<AllocaInst>(&later); slot && slot->isStaticAlloca())
      slot->moveBefore(split.getIterator());
}

/// An atomic's arithmetic need not follow its function's floating-point environment, and back ends
/// lack some of the constrained operations that the inliner would make of it.
bool inlineUnconstrained(CallInst &call) {
  Function *caller = call.getFunction();
  bool isStrict = caller->hasFnAttribute(Attribute::StrictFP);
  if (isStrict) {
    caller->removeFnAttr(Attribute::StrictFP);
    for (Instruction &instruction : instructions(call.getCalledFunction()))
      if (auto *inner = dyn_cast<CallBase>(&instruction))
        inner->addFnAttr(Attribute::StrictFP);
  }
  InlineFunctionInfo info;
  bool isInlined = InlineFunction(call, info, false, nullptr, /*InsertLifetime=*/false).isSuccess();
  if (isStrict)
    caller->addFnAttr(Attribute::StrictFP);
  return isInlined;
}

/// Assembly takes an address in a register of the target's width.
void widenAssemblyAddresses(Function &helper, const DataLayout &target) {
  for (Instruction &instruction : instructions(helper)) {
    auto *call = dyn_cast<CallInst>(&instruction);
    if (!call || !call->isInlineAsm())
      continue;
    IRBuilder<> builder(call);
    SmallVector<Type *> types;
    auto *old = cast<InlineAsm>(call->getCalledOperand());
    InlineAsm::ConstraintInfoVector constraints = old->ParseConstraints();
    erase_if(constraints, [](InlineAsm::ConstraintInfo &it) { return !it.hasArg(); });
    for (auto [operand, constraint] : zip(call->args(), constraints)) {
      Type *type = operand->getType();
      if (type->isPointerTy() && type->getPointerAddressSpace() == workgroupSpace &&
          is_contained(constraint.Codes, "l"))
        operand = builder.CreatePtrToInt(operand, target.getIntPtrType(type));
      types.push_back(operand->getType());
    }
    auto *type = FunctionType::get(call->getType(), types, false);
    call->setCalledFunction(type, InlineAsm::get(type, old->getAsmString(),
                                                 old->getConstraintString(), old->hasSideEffects()));
  }
}

/// A sink only indexes its workgroup memory, so it suits a module whose pointers there are short.
/// Gives the layout that the sinks then have.
DataLayout fitSinks(const Input &input, const DataLayout &target) {
  unsigned bits = input.module.getDataLayout().getPointerSizeInBits(workgroupSpace);
  if (bits != 32 || target.getPointerSizeInBits(workgroupSpace) == bits)
    return target;
  for (const Site &site : input.sites)
    if (site.suitsShortPointers)
      widenAssemblyAddresses(*site.helper(), target);
  return DataLayout(target.getStringRepresentation() + "-p" + utostr(workgroupSpace) + ":32:32");
}

/// The helpers were lowered for the target's layout, so the input's must agree on all that they use.
bool suitsLayout(const Input &input, const DataLayout &target) {
  if (input.module.getDataLayout() == target)
    return true;
  DataLayout ofSinks = fitSinks(input, target);
  LayoutComparison forAtomics(input.module.getDataLayout(), target);
  LayoutComparison forSinks(input.module.getDataLayout(), ofSinks);
  for (const Site &site : input.sites)
    if (Function *helper = site.helper())
      for (Instruction &instruction : instructions(helper))
        if (std::string conflict = (site.suitsShortPointers ? forSinks : forAtomics).conflictIn(instruction);
            !conflict.empty())
          return input.fail(conflict, site.place);
  return true;
}

bool inlineCall(CallInst &call) {
  if (call.getCalledFunction()->size() > 1)
    keepAllocasStatic(call);
  SmallVector<WeakVH> users(call.users());
  if (!inlineUnconstrained(call))
    return false;
  // A struct was built only to be returned.
  for (Value *user : users)
    if (auto *field = dyn_cast_or_null<ExtractValueInst>(user))
      if (Value *value = FindInsertedValue(field->getAggregateOperand(), field->getIndices())) {
        field->replaceAllUsesWith(value);
        RecursivelyDeleteTriviallyDeadInstructions(field);
      }
  return true;
}

/// Combining leaves some helpers without a call, and gives others several.
bool inlineHelper(const Site &site) {
  Function *helper = site.helper();
  if (!helper || (helper->isDeclaration() && !helper->use_empty()))
    return false;
  restoreMetadata(site, *helper);
  // New blocks are named after it.
  helper->setName("atomic");
  while (!helper->use_empty()) {
    auto *call = dyn_cast<CallInst>(helper->user_back());
    if (!call || call->getCalledFunction() != helper || !inlineCall(*call))
      return false;
  }
  helper->eraseFromParent();
  return true;
}

/// Inlines every helper, and gives the instructions that come of each its atomic's place.
bool inlineHelpers(Input &input) {
  LLVMContext &context = input.module.getContext();
  unsigned kind = context.getMDKindID(placeKind);
  DenseMap<MDNode *, mlir::LocationAttr> marked;
  for (const Site &site : input.sites) {
    MDNode *mark = MDNode::getDistinct(context, {});
    marked[mark] = site.place;
    if (Function *helper = site.helper())
      for (Instruction &instruction : instructions(helper))
        if (!instruction.getMetadata(kind))
          instruction.setMetadata(kind, mark);
    if (!inlineHelper(site))
      return input.fail("this atomic cannot be put back; use no pass that removes or changes a "
                        "function's signature",
                        site.place);
  }
  for (Function &function : input.module)
    for (Instruction &instruction : instructions(function))
      if (mlir::LocationAttr place = marked.lookup(instruction.getMetadata(kind))) {
        input.places[&instruction] = place;
        instruction.setMetadata(kind, nullptr);
      }
  return true;
}

bool agree(const DataLayout &a, const DataLayout &b, LLVMContext &context) {
  Type *wide = Type::getInt64Ty(context);
  return a.isLittleEndian() == b.isLittleEndian() &&
         a.getAllocaAddrSpace() == b.getAllocaAddrSpace() &&
         a.getABITypeAlign(wide) == b.getABITypeAlign(wide) && all_of(seq(4u), [&](unsigned space) {
           return a.getPointerSize(space) == b.getPointerSize(space);
         });
}
} // namespace

extern "C" {
/// A target without a back end takes any module whose layout agrees with its own.
bool atomicsInputRetarget(Input *input, const char *tripleName, const char *layout,
                          bool hasBackEnd) {
  Module &module = input->module;
  Triple own = module.getTargetTriple(), target(tripleName);
  auto family = [](const Triple &triple) { return triple.getArchName().split('_').first; };
  bool isSame = hasBackEnd ? own.getArch() == target.getArch() : family(own) == family(target);
  if (module.getDataLayoutStr().empty())
    module.setDataLayout(layout);
  if (isSame)
    return true;
  if (!own.empty()) {
    if (hasBackEnd && own.getArch() == Triple::UnknownArch && own.getOS() == target.getOS() &&
        own.getOS() != Triple::UnknownOS)
      return input->fail("LLVM 22 does not know the architecture of " + own.str() +
                         ", so this looks newer than LLVM 22; write the triple as " + target.str(),
                         input->triplePlace);
    if (hasBackEnd || !agree(module.getDataLayout(), DataLayout(layout), module.getContext()))
      return input->fail("the module is for " + own.str() + ", but the target is " + target.str() +
                         "; choose its target, or compile the source for this one",
                         input->triplePlace);
    module.setDataLayout(layout);
    for (Function &function : module)
      for (StringRef key : {"target-cpu", "target-features", "tune-cpu"})
        function.removeFnAttr(key);
  }
  module.setTargetTriple(target);
  return true;
}

bool atomicsInputLink(Input *input, LLVMModuleRef lowered) {
  Module &module = input->module;
  StripDebugInfo(*unwrap(lowered));
  // Bitcode is the way from one context to another.
  SmallString<0> bitcode;
  raw_svector_ostream stream(bitcode);
  WriteBitcodeToFile(*unwrap(lowered), stream);
  std::unique_ptr<Module> helpers;
  if (Error error = parseBitcodeFile({bitcode, "helpers"}, module.getContext()).moveInto(helpers))
    return input->fail("the lowered atomics are invalid: " + toString(std::move(error)));
  deferToInput(*helpers, module);
  if (Linker::linkModules(module, std::move(helpers)))
    return input->fail("the lowered atomics cannot be put back; use no pass that removes or "
                       "changes a function's signature");
  return true;
}

/// For a helper that stands for no one atomic.
void atomicsInputAddHelper(Input *input, LLVMValueRef helper, MlirLocation place) {
  input->sites.push_back({llvm::unwrap(helper), 0, nullptr, ::unwrap(place), {}, true});
}

bool atomicsInputInline(Input *input, const char *layout) {
  Module &module = input->module;
  if (!suitsLayout(*input, DataLayout(layout)) || !inlineHelpers(*input))
    return false;

  for (Exposed &exposed : input->exposed)
    if (auto *symbol = dyn_cast_or_null<GlobalValue>(exposed.symbol)) {
      symbol->setLinkage(exposed.linkage);
      if (exposed.wasUnnamed)
        symbol->setName("");
    }
  for (Function &function : make_early_inc_range(module)) {
    if (isJuliaModify(&function) && !function.use_empty())
      return input->fail("@" + function.getName() + " may only be used by a plain call",
                         input->placeOf(function.user_back()));
    if (isJuliaModify(&function))
      function.eraseFromParent();
  }
  return true;
}

/// Makes the word around each byte of a global in `space` belong to that global.
void atomicsInputPadGlobals(Input *input, unsigned space) {
  constexpr uint64_t word = 4;
  const DataLayout &layout = input->module.getDataLayout();
  for (GlobalVariable &global : input->module.globals()) {
    if (!input->hasSubwordAtomic || global.getAddressSpace() != space ||
        global.hasAppendingLinkage() || !global.getValueType()->isSized() ||
        (space == 0 && global.isConstant()))
      continue;
    if (global.getAlign().value_or(layout.getABITypeAlign(global.getValueType())) < word)
      global.setAlignment(Align(word));
    // A declaration's alignment places dynamic workgroup memory, whose size the launch gives.
    if (global.isDeclaration())
      continue;
    if (uint64_t excess = layout.getTypeAllocSize(global.getValueType()) % word) {
      Constant *value = global.getInitializer();
      Type *bytes = ArrayType::get(Type::getInt8Ty(global.getContext()), word - excess);
      // Workgroup memory may have no initial value.
      Constant *padding = isa<PoisonValue>(value)  ? PoisonValue::get(bytes)
                          : isa<UndefValue>(value) ? UndefValue::get(bytes)
                                                   : Constant::getNullValue(bytes);
      global.replaceInitializer(ConstantStruct::getAnon({value, padding}));
    }
  }
}
}
