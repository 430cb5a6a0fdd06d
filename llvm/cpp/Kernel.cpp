// Changes the outline of a kernel. src/module/reshape.rs declares these.
#include "llvm/IR/DebugInfoMetadata.h"
#include "llvm/IR/IRBuilder.h"
#include "llvm/IR/Module.h"
#include "llvm/Transforms/Utils/BasicBlockUtils.h"

using namespace llvm;

namespace {
/// The terminators of two blocks that hold nothing of the function's own work.
struct Ends {
  Instruction *start, *exit;
};

/// Code that stands for no line of the source.
DebugLoc noLine(Function &function) {
  DISubprogram *scope = function.getSubprogram();
  return scope ? DILocation::get(function.getContext(), 0, 0, scope) : nullptr;
}

/// New code may touch other memory, wait for other threads, and compare addresses.
void forgetInferences(Function &function) {
  function.removeFnAttr(Attribute::Memory);
  function.removeFnAttr(Attribute::NoSync);
  function.setConvergent();
  for (Argument &argument : function.args())
    if (!argument.hasByValAttr())
      argument.removeAttr(Attribute::Captures);
}

Value *copyBefore(Value *value, Instruction *place) {
  auto *original = dyn_cast<Instruction>(value);
  if (!original)
    return value;
  Instruction *copy = original->clone();
  for (Use &operand : copy->operands())
    operand = copyBefore(operand, place);
  copy->insertBefore(place->getIterator());
  copy->dropUBImplyingAttrsAndUnknownMetadata();
  copy->setDebugLoc(place->getDebugLoc());
  return copy;
}
} // namespace

extern "C" {
Ends atomicsOpenFunction(LLVMValueRef handle) {
  Function &function = *unwrap<Function>(handle);
  forgetInferences(function);
  LLVMContext &context = function.getContext();
  BasicBlock *body = &function.getEntryBlock();
  SmallVector<AllocaInst *> slots;
  for (Instruction &instruction : *body)
    if (auto *slot = dyn_cast<AllocaInst>(&instruction); slot && slot->isStaticAlloca())
      slots.push_back(slot);

  IRBuilder<> builder(BasicBlock::Create(context, "start", &function, body));
  builder.SetCurrentDebugLocation(noLine(function));
  Instruction *start = builder.CreateBr(body);
  for (AllocaInst *slot : slots)
    slot->moveBefore(start->getIterator());

  BasicBlock *exit = BasicBlock::Create(context, "leave", &function);
  for (BasicBlock &block : function)
    if (auto *end = dyn_cast_or_null<ReturnInst>(block.getTerminator())) {
      BranchInst::Create(exit, end->getIterator())->setDebugLoc(end->getDebugLoc());
      end->eraseFromParent();
    }
  builder.SetInsertPoint(exit);
  return {start, builder.CreateRetVoid()};
}

LLVMValueRef atomicsRepeatBody(Ends *ends, LLVMValueRef works, LLVMValueRef count) {
  BasicBlock *entry = ends->start->getParent(), *latch = ends->exit->getParent();
  BasicBlock *working = entry->splitBasicBlock(ends->start, "working");
  BasicBlock *turn = working->splitBasicBlock(ends->start, "turn");
  BasicBlock *done = latch->splitBasicBlock(ends->exit, "done");
  BasicBlock *idle = BasicBlock::Create(entry->getContext(), "idle", entry->getParent());
  ReturnInst::Create(entry->getContext(), idle);
  ReplaceInstWithInst(entry->getTerminator(), BranchInst::Create(working, idle, unwrap(works)));

  IRBuilder<> builder(ends->start);
  Type *type = unwrap(count)->getType();
  PHINode *counter = builder.CreatePHI(type, 2);
  builder.SetInsertPoint(latch->getTerminator());
  Value *next = builder.CreateNUWAdd(counter, ConstantInt::get(type, 1));
  Value *goesOn = builder.CreateICmpULT(next, unwrap(count));
  ReplaceInstWithInst(latch->getTerminator(), BranchInst::Create(turn, done, goesOn));
  counter->addIncoming(ConstantInt::get(type, 0), working);
  counter->addIncoming(next, latch);
  ends->start = working->getTerminator();
  return wrap(counter);
}

LLVMValueRef atomicsCopyBefore(LLVMValueRef value, LLVMValueRef place) {
  return wrap(copyBefore(unwrap(value), unwrap<Instruction>(place)));
}

/// Gives the function that takes the old one's place.
LLVMValueRef atomicsAppendParameter(LLVMValueRef handle, LLVMTypeRef type) {
  Function *old = unwrap<Function>(handle);
  SmallVector<Type *> parameters(old->getFunctionType()->params());
  parameters.push_back(unwrap(type));
  auto *function = Function::Create(FunctionType::get(old->getReturnType(), parameters, false),
                                    old->getLinkage(), old->getAddressSpace());
  old->getParent()->getFunctionList().insert(old->getIterator(), function);
  function->copyAttributesFrom(old);
  function->setComdat(old->getComdat());
  function->copyMetadata(old, 0);
  function->takeName(old);
  function->splice(function->begin(), old);
  for (auto [before, after] : zip_first(old->args(), function->args())) {
    before.replaceAllUsesWith(&after);
    after.takeName(&before);
  }
  old->replaceAllUsesWith(function);
  old->eraseFromParent();
  return wrap(function);
}

/// Appends `item` to the third field of the entry of `!list` that is about the function.
void atomicsExtendListing(LLVMValueRef handle, const char *list, LLVMMetadataRef item) {
  Function *function = unwrap<Function>(handle);
  NamedMDNode *entries = function->getParent()->getNamedMetadata(list);
  for (unsigned index = 0; entries && index < entries->getNumOperands(); ++index) {
    SmallVector<Metadata *> fields(entries->getOperand(index)->operands());
    if (fields.size() < 3 || fields[0] != ValueAsMetadata::get(function))
      continue;
    SmallVector<Metadata *> items;
    if (auto *node = dyn_cast_or_null<MDNode>(fields[2]))
      append_range(items, node->operands());
    items.push_back(unwrap(item));
    fields[2] = MDNode::get(function->getContext(), items);
    entries->setOperand(index, MDNode::get(function->getContext(), fields));
  }
}
}
