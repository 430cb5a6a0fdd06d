// Lets several turns of a loop run before the calls that they make. src/module/reshape.rs declares it.
#include "llvm/Analysis/LoopInfo.h"
#include "llvm/Analysis/ValueTracking.h"
#include "llvm/IR/Dominators.h"
#include "llvm/IR/IRBuilder.h"
#include "llvm/Transforms/Utils/BasicBlockUtils.h"
#include "llvm/Transforms/Utils/Cloning.h"
#include "llvm/Transforms/Utils/LoopUtils.h"
#include "llvm/Transforms/Utils/SSAUpdater.h"

using namespace llvm;

namespace {
/// How many instructions may decide whether a loop goes on.
constexpr unsigned maxPredicted = 64;
/// How many levels of a call's operands are computed where the call goes.
constexpr unsigned maxSunk = 4;

/// Code that runs from its first block to its last, unless it traps, and makes each call at most once.
struct Stretch {
  BasicBlock *first, *last;
  SmallPtrSet<BasicBlock *, 16> blocks;
  SmallVector<CallInst *> calls;
};

/// Whether a copy of it gives the same value anywhere.
bool onlyComputes(Instruction *instruction) {
  return !isa<PHINode, FreezeInst>(instruction) && !instruction->mayReadOrWriteMemory() &&
         isSafeToSpeculativelyExecute(instruction);
}

/// The branch at the loop's end, if no other leaves it but to trap.
BranchInst *onlyWayOut(Loop &loop) {
  BasicBlock *latch = loop.getLoopLatch();
  auto *branch = latch ? dyn_cast<BranchInst>(latch->getTerminator()) : nullptr;
  SmallVector<Loop::Edge> exits;
  loop.getExitEdges(exits);
  bool othersTrap = all_of(exits, [&](Loop::Edge exit) {
    return exit.first == latch || isa<UnreachableInst>(exit.second->getTerminator());
  });
  return branch && loop.isLoopExiting(latch) && othersTrap ? branch : nullptr;
}

/// Whether the value of any later turn follows from the header's phis, with no load.
bool isPredictable(Value *value, Loop &loop) {
  SetVector<Value *> needed;
  needed.insert(value);
  for (size_t next = 0; next < needed.size(); ++next) {
    if (loop.isLoopInvariant(needed[next]))
      continue;
    auto *instruction = cast<Instruction>(needed[next]);
    auto *phi = dyn_cast<PHINode>(instruction);
    if (phi && phi->getParent() == loop.getHeader())
      needed.insert(phi->getIncomingValueForBlock(loop.getLoopLatch()));
    else if (onlyComputes(instruction) && needed.size() < maxPredicted)
      needed.insert_range(instruction->operand_values());
    else
      return false;
  }
  return true;
}

/// Puts before a loop one that makes several turns at a time, for as long as that many are left.
struct Unroller {
  Loop &loop;
  BranchInst *back;
  BasicBlock *header = loop.getHeader(), *latch = loop.getLoopLatch();
  BasicBlock *ahead = BasicBlock::Create(header->getContext(), "batch", header->getParent(), header);
  IRBuilder<> builder{ahead};
  /// What `ahead` knows of each turn's values.
  DenseMap<std::pair<Value *, unsigned>, Value *> predicted{0};

  Value *predict(Value *value, unsigned turn) {
    if (loop.isLoopInvariant(value))
      return value;
    if (Value *known = predicted.lookup({value, turn}))
      return known;
    if (auto *phi = dyn_cast<PHINode>(value))
      return predict(phi->getIncomingValueForBlock(latch), turn - 1);
    Instruction *copy = cast<Instruction>(value)->clone();
    for (Use &operand : copy->operands())
      operand = predict(operand, turn);
    copy->dropUBImplyingAttrsAndUnknownMetadata();
    return predicted[{value, turn}] = builder.Insert(copy);
  }

  Value *areLeft(unsigned turns) {
    Value *all = builder.getTrue();
    for (unsigned turn = 0; turn + 1 < turns; ++turn) {
      Value *taken = predict(back->getCondition(), turn);
      all = builder.CreateLogicalAnd(
          all, back->getSuccessor(0) == header ? taken : builder.CreateNot(taken));
    }
    return builder.CreateFreeze(all);
  }

  /// Copies one turn. `carried` has the values of the header's phis, before it and then after it.
  void copyTurn(MutableArrayRef<Value *> carried, ArrayRef<CallInst *> calls, Stretch &stretch) {
    ValueToValueMapTy copies;
    SmallVector<BasicBlock *> blocks;
    for (BasicBlock *block : loop.blocks()) {
      blocks.push_back(CloneBasicBlock(block, copies, "", header->getParent()));
      blocks.back()->moveBefore(header);
      copies[block] = blocks.back();
    }
    for (auto [phi, value] : zip(header->phis(), carried)) {
      auto *copy = cast<PHINode>(copies[&phi]);
      copies[&phi] = value;
      copy->eraseFromParent();
    }
    remapInstructionsInBlocks(blocks, copies);
    SmallVector<MDNode *> scopes;
    identifyNoAliasScopesToClone(loop.getBlocks(), scopes);
    cloneAndAdaptNoAliasScopes(scopes, blocks, header->getContext(), "turn");

    auto copyOf = [&](Value *value) { return copies.count(value) ? &*copies[value] : value; };
    SmallVector<Loop::Edge> exits;
    loop.getExitEdges(exits);
    for (auto [from, to] : exits)
      for (PHINode &phi : to->phis())
        phi.addIncoming(copyOf(phi.getIncomingValueForBlock(from)), cast<BasicBlock>(copies[from]));
    for (auto [phi, value] : zip(header->phis(), carried))
      value = copyOf(phi.getIncomingValueForBlock(latch));

    if (!stretch.first)
      stretch.first = blocks.front();
    else {
      for (BasicBlock *next : successors(stretch.last))
        if (next != ahead)
          next->removePredecessor(stretch.last, /*KeepOneInputPHIs=*/true);
      ReplaceInstWithInst(stretch.last->getTerminator(), BranchInst::Create(blocks.front()));
    }
    stretch.last = cast<BasicBlock>(copies[latch]);
    stretch.last->getTerminator()->replaceSuccessorWith(blocks.front(), ahead);
    stretch.last->getTerminator()->setMetadata(LLVMContext::MD_loop, nullptr);
    stretch.blocks.insert_range(blocks);
    for (CallInst *call : calls)
      stretch.calls.push_back(cast<CallInst>(copies[call]));
  }

  Stretch unroll(BasicBlock *preheader, unsigned turns, ArrayRef<CallInst *> calls) {
    builder.SetCurrentDebugLocation(back->getDebugLoc());
    SmallVector<Value *> carried;
    for (PHINode &phi : header->phis()) {
      PHINode *own = builder.CreatePHI(phi.getType(), 2);
      int entry = phi.getBasicBlockIndex(preheader);
      own->addIncoming(phi.getIncomingValue(entry), preheader);
      phi.setIncomingValue(entry, own);
      phi.setIncomingBlock(entry, ahead);
      carried.push_back(predicted[{&phi, 0}] = own);
    }
    preheader->getTerminator()->replaceSuccessorWith(header, ahead);
    Value *isWhole = areLeft(turns);
    Stretch stretch{};
    for (unsigned turn = 0; turn < turns; ++turn)
      copyTurn(carried, calls, stretch);
    builder.CreateCondBr(isWhole, stretch.first, header);
    for (auto [phi, value] : zip(ahead->phis(), carried))
      phi.addIncoming(value, stretch.last);
    // LLVM would unroll the few turns that are left over.
    loop.setLoopAlreadyUnrolled();
    return stretch;
  }
};

/// A call that is on its way to the end of a stretch.
struct Delayed {
  const Stretch &stretch;
  CallInst *call;
  /// The copies that compute its operands, in order.
  SmallVector<Instruction *> work;
  Value *isDue = atEnd(ConstantInt::getTrue(call->getContext()),
                       ConstantInt::getFalse(call->getContext()));

  Value *atEnd(Value *ifReached, Value *otherwise) {
    SSAUpdater updater;
    updater.Initialize(ifReached->getType(), "");
    updater.AddAvailableValue(stretch.first, otherwise);
    updater.AddAvailableValue(call->getParent(), ifReached);
    return updater.GetValueAtEndOfBlock(stretch.last);
  }

  /// An address that was computed in its turn would make that turn wait for its loads.
  Value *carry(Value *value, unsigned depth) {
    auto *instruction = dyn_cast<Instruction>(value);
    if (!instruction || !stretch.blocks.contains(instruction->getParent()))
      return value;
    if (depth == maxSunk || !onlyComputes(instruction) ||
        !isa<GetElementPtrInst, CastInst, BinaryOperator>(instruction))
      return atEnd(value, PoisonValue::get(value->getType()));
    Instruction *copy = instruction->clone();
    for (Use &operand : copy->operands())
      operand = carry(operand, depth + 1);
    work.push_back(copy);
    return copy;
  }
};

void delayCalls(const Stretch &stretch) {
  SmallVector<Delayed, 0> all;
  for (CallInst *call : stretch.calls) {
    all.push_back({stretch, call});
    for (Use &argument : call->args())
      argument = all.back().carry(argument, 0);
  }
  Instruction *end = stretch.last->getTerminator();
  for (Delayed &delayed : all) {
    Instruction *place = end;
    if (delayed.isDue != ConstantInt::getTrue(end->getContext()))
      place = SplitBlockAndInsertIfThen(delayed.isDue, end->getIterator(), false);
    for (Instruction *copy : delayed.work)
      copy->insertBefore(place->getIterator());
    delayed.call->moveBefore(place->getIterator());
  }
}
} // namespace

/// Does nothing to a loop that can be left in mid-turn, and takes one turn at a time where the
/// number that are left is not known ahead.
extern "C" void atomicsBatchCalls(LLVMValueRef *handles, size_t count, unsigned turns) {
  ArrayRef calls(unwrap<CallInst>(handles, count), count);
  DominatorTree dominators(*calls[0]->getFunction());
  LoopInfo loops(dominators);
  Loop *loop = loops.getLoopFor(calls[0]->getParent());
  BranchInst *back = loop ? onlyWayOut(*loop) : nullptr;
  if (!back)
    return;
  if (turns > 1 && loop->isSafeToClone() && isPredictable(back->getCondition(), *loop)) {
    BasicBlock *preheader = loop->getLoopPreheader();
    if (!preheader)
      preheader = InsertPreheaderForLoop(loop, &dominators, &loops, nullptr, false);
    if (!preheader)
      return;
    formDedicatedExitBlocks(loop, &dominators, &loops, nullptr, false);
    formLCSSARecursively(*loop, dominators, &loops, nullptr);
    return delayCalls(Unroller{*loop, back}.unroll(preheader, turns, calls));
  }
  if (count > 1)
    delayCalls({loop->getHeader(), loop->getLoopLatch(), {from_range, loop->blocks()},
                SmallVector<CallInst *>(calls)});
}
