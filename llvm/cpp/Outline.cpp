// Moves each atomic into a helper function.
#include "Input.h"
#include "mlir/IR/BuiltinOps.h"
#include "llvm/IR/IRBuilder.h"
#include "llvm/IR/InlineAsm.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/Transforms/Utils/Cloning.h"
#include "llvm/Transforms/Utils/Local.h"

using namespace llvm;
using namespace atomics;

namespace {
Value *addressOf(Instruction &atomic) {
  if (isa<FenceInst>(atomic))
    return nullptr;
  Value *address = atomic.getOperand(isa<StoreInst>(atomic) ? 1 : 0);
  return address->getType()->isPointerTy() && !isa<Function>(address) ? address : nullptr;
}

bool isAssembly(Instruction &atomic) {
  auto *call = dyn_cast<CallInst>(&atomic);
  return call && call->isInlineAsm();
}

bool isSubword(Instruction &atomic) {
  auto isHalfWord = [](Value *operand) { return operand->getType()->getScalarSizeInBits() == 16; };
  if (isAssembly(atomic) && any_of(atomic.operands(), isHalfWord))
    return true;
  Type *type = isa<StoreInst>(atomic) ? atomic.getOperand(0)->getType() : atomic.getType();
  if (type->isStructTy() && type->getStructNumElements())
    type = type->getStructElementType(0);
  return type->isSized() && atomic.getDataLayout().getTypeStoreSize(type).getKnownMinValue() < 4;
}

/// `copy`, with poison for each field that no user of the struct `original` reads.
Value *usedFields(IRBuilder<> &builder, Instruction &original, Value *copy) {
  auto *type = dyn_cast<StructType>(original.getType());
  if (!type || !all_of(original.users(), IsaPred<ExtractValueInst>))
    return copy;
  Value *result = PoisonValue::get(type);
  for (unsigned field = 0; field < type->getNumElements(); ++field)
    if (any_of(original.users(), [&](User *user) {
          return cast<ExtractValueInst>(user)->getIndices()[0] == field && !user->use_empty();
        }))
      result = builder.CreateInsertValue(result, builder.CreateExtractValue(copy, field), field);
  return result;
}

Function *outline(Input &input, Instruction *atomic, ArrayRef<Instruction *> group) {
  Instruction *last = group.back();
  Value *address = addressOf(*atomic);
  SetVector<Value *> arguments;
  for (Instruction *member : group)
    for (Value *operand : member->operands())
      if (operand == address ||
          !(isa<ConstantData, Function, InlineAsm>(operand) || is_contained(group, operand)))
        arguments.insert(operand);

  LLVMContext &context = input.module.getContext();
  Type *result = last->use_empty() ? Type::getVoidTy(context) : last->getType();
  auto parameters = map_to_vector(arguments, [](Value *value) { return value->getType(); });
  Function *helper =
      Function::Create(FunctionType::get(result, parameters, false), GlobalValue::InternalLinkage,
                       helperPrefix + Twine(input.sites.size()), input.module);
  for (StringRef key : {"denormal-fp-math", "denormal-fp-math-f32"})
    if (atomic->getFunction()->hasFnAttribute(key))
      helper->addFnAttr(atomic->getFunction()->getFnAttribute(key));
  IRBuilder<> builder(BasicBlock::Create(context, "", helper));
  DenseMap<Value *, Value *> inner;
  for (auto [argument, parameter] : zip(arguments, helper->args()))
    inner[argument] = &parameter;
  for (Instruction *member : group) {
    Instruction *copy = builder.Insert(member->clone());
    copy->setDebugLoc({});
    for (Use &operand : copy->operands())
      if (Value *replacement = inner.lookup(operand))
        operand = replacement;
    inner[member] = copy;
  }
  if (result->isVoidTy())
    builder.CreateRetVoid();
  else
    builder.CreateRet(usedFields(builder, *last, inner[last]));
  mlir::LocationAttr place = input.places.lookup(atomic);
  input.places[helper] = place;
  for (Instruction &instruction : instructions(helper))
    input.places[&instruction] = place;

  CallInst *call = CallInst::Create(helper, arguments.getArrayRef(), "", atomic->getIterator());
  Site site{helper, atomic->getOpcode(), atomic->getType(), place};
  site.suitsShortPointers = isAssembly(*atomic);
  atomic->getAllMetadataOtherThanDebugLoc(site.metadata);
  call->setDebugLoc(atomic->getDebugLoc());
  input.places[call] = place;
  if (!result->isVoidTy()) {
    call->takeName(last);
    last->replaceAllUsesWith(call);
  }
  for (Instruction *member : reverse(group))
    if (member->use_empty()) {
      salvageDebugInfo(*member);
      member->eraseFromParent();
    }
  input.sites.push_back(std::move(site));
  return helper;
}

void exposeSymbols(Input &input) {
  unsigned count = 0;
  for (GlobalValue &symbol : input.module.global_values()) {
    if (symbol.hasName() && !symbol.hasLocalLinkage())
      continue;
    input.exposed.push_back({&symbol, symbol.getLinkage(), !symbol.hasName()});
    nameIfUnnamed(symbol, count);
    if (symbol.hasLocalLinkage())
      symbol.setLinkage(GlobalValue::ExternalLinkage);
  }
}

/// Leaves the definitions, and the declarations that they use.
void prune(Module &module) {
  for (GlobalValue &symbol : make_early_inc_range(module.global_values())) {
    symbol.removeDeadConstantUsers();
    if (auto *object = dyn_cast<GlobalObject>(&symbol))
      object->setComdat(nullptr);
    if (symbol.use_empty() && (symbol.isDeclaration() || isa<GlobalIFunc>(symbol)))
      symbol.eraseFromParent();
  }
  module.getComdatSymbolTable().clear();
  for (NamedMDNode &list : make_early_inc_range(module.named_metadata()))
    module.eraseNamedMetadata(&list);
  module.setModuleInlineAsm("");
}
} // namespace

/// Moves the atomic and the rest of its group to a new helper function, and gives that.
extern "C" LLVMValueRef atomicsInputOutline(Input *input, LLVMValueRef atomic, LLVMValueRef *group,
                                            size_t count) {
  input->hasSubwordAtomic |= isSubword(*unwrap<Instruction>(atomic));
  return wrap(outline(*input, unwrap<Instruction>(atomic),
                      ArrayRef(unwrap<Instruction>(group, count), count)));
}

/// The helpers and all that they call, in MLIR. The input keeps only calls of them.
extern "C" MlirModule atomicsInputImportHelpers(Input *input) {
  SetVector<const GlobalValue *> needed;
  for (Site &site : input->sites) {
    site.helper()->setLinkage(GlobalValue::ExternalLinkage);
    needed.insert(site.helper());
  }
  exposeSymbols(*input);
  for (size_t next = 0; next < needed.size(); ++next)
    for (const Instruction &instruction : instructions(cast<Function>(needed[next])))
      for (const Value *operand : instruction.operands())
        if (isa<CallBase>(instruction) && isa<Function>(operand))
          needed.insert(cast<Function>(operand));

  ValueToValueMapTy copies;
  std::unique_ptr<Module> helpers = CloneModule(
      input->module, copies, [&](const GlobalValue *symbol) { return needed.contains(symbol); });
  prune(*helpers);
  MlirModule imported = import(*input, std::move(helpers), copies);
  for (Site &site : input->sites)
    site.helper()->deleteBody();
  // The helpers are lowered in the target's layout.
  if (imported.ptr)
    ::unwrap(imported)->setAttrs(mlir::DictionaryAttr::get(input->file.getContext()));
  return imported;
}
