// Edits an LLVM module whose compare-exchange loops are raised. src/module/raising.rs declares these.
#include "Input.h"
#include "llvm/Analysis/InstructionSimplify.h"
#include "llvm/IR/IRBuilder.h"
#include "llvm/Transforms/Utils/BasicBlockUtils.h"
#include "llvm/Transforms/Utils/Local.h"

using namespace llvm;

namespace {
/// Whether it changed anything.
bool simplify(Instruction &instruction) {
  if (instruction.isTerminator())
    return ConstantFoldTerminator(instruction.getParent());
  Value *simpler = simplifyInstruction(&instruction, SimplifyQuery(instruction.getDataLayout()));
  if (simpler && simpler != &instruction)
    instruction.replaceAllUsesWith(simpler);
  return RecursivelyDeleteTriviallyDeadInstructions(&instruction);
}
} // namespace

extern "C" {
/// A copy on other operands, which may run where the original did not.
LLVMValueRef atomicsCopyWith(LLVMValueRef handle, LLVMValueRef *operands, LLVMValueRef place) {
  Instruction *copy = unwrap<Instruction>(handle)->clone();
  for (Use &operand : copy->operands())
    operand = unwrap(operands[operand.getOperandNo()]);
  if (!copy->isAtomic())
    copy->dropUBImplyingAttrsAndMetadata();
  copy->insertBefore(unwrap<Instruction>(place)->getIterator());
  return wrap(copy);
}

void atomicsInputSharePlace(atomics::Input *input, LLVMValueRef from, LLVMValueRef to) {
  mlir::LocationAttr place = input->places.lookup(llvm::unwrap(from));
  input->places[llvm::unwrap(to)] = place;
}

/// Replaces an exchange by what it gives when it succeeds.
void atomicsAssumeSuccess(LLVMValueRef handle) {
  auto *exchange = unwrap<AtomicCmpXchgInst>(handle);
  IRBuilder<> builder(exchange);
  // The simplifier finds a field among instructions, but not in the constant under them.
  Value *pair = PoisonValue::get(exchange->getType());
  pair = builder.CreateInsertValue(pair, exchange->getCompareOperand(), 0);
  exchange->replaceAllUsesWith(builder.CreateInsertValue(pair, builder.getTrue(), 1));
  exchange->eraseFromParent();
}

/// Simplifies some blocks of a function, and erases those that then cannot be reached. Each of
/// `watched` becomes null if it is erased.
void atomicsFoldBlocks(LLVMValueRef function, LLVMValueRef *steps, size_t count,
                       LLVMValueRef *watched, size_t watchedCount) {
  constexpr unsigned maxRounds = 8;
  SmallVector<WeakVH> kept(unwrap(watched), unwrap(watched) + watchedCount), pending;
  SmallPtrSet<BasicBlock *, 16> blocks;
  for (Instruction *step : ArrayRef(unwrap<Instruction>(steps, count), count)) {
    if (blocks.insert(step->getParent()).second)
      for (PHINode &phi : step->getParent()->phis())
        pending.push_back(&phi);
    pending.push_back(step);
  }
  bool hasChanged = true;
  for (unsigned round = 0; hasChanged && round < maxRounds; ++round) {
    hasChanged = false;
    for (WeakVH &handle : pending)
      if (auto *instruction = cast_or_null<Instruction>(handle))
        hasChanged |= simplify(*instruction);
    hasChanged |= EliminateUnreachableBlocks(*unwrap<Function>(function));
  }
  for (auto [index, handle] : enumerate(kept))
    watched[index] = wrap(static_cast<Value *>(handle));
}
}
