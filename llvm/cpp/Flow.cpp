// Questions about a function's loops and addresses. src/module/flow.rs declares these.
#include "llvm/ADT/PostOrderIterator.h"
#include "llvm/Analysis/CFG.h"
#include "llvm/Analysis/LoopInfo.h"
#include "llvm/Analysis/ValueTracking.h"
#include "llvm/IR/Dominators.h"
#include "llvm/IR/Module.h"
#include "llvm/IR/Operator.h"
#include "llvm/Support/KnownBits.h"

using namespace llvm;

namespace {
struct Flow {
  DominatorTree dominators;
  LoopInfo loops;

  explicit Flow(Function &function) : dominators(function), loops(dominators) {}
};

struct Offset {
  uint64_t largest;
  int64_t constant;
  unsigned zeros;
};
} // namespace

extern "C" {
Flow *atomicsFlowCreate(LLVMValueRef function) { return new Flow(*unwrap<Function>(function)); }

void atomicsFlowDestroy(Flow *flow) { delete flow; }

bool atomicsFlowIsReducible(Flow *flow) {
  ReversePostOrderTraversal<Function *> order(flow->dominators.getRoot()->getParent());
  return !containsIrreducibleCFG<const BasicBlock *>(order, flow->loops);
}

bool atomicsFlowDominates(Flow *flow, LLVMBasicBlockRef first, LLVMBasicBlockRef second) {
  return flow->dominators.dominates(unwrap(first), unwrap(second));
}

LLVMBasicBlockRef atomicsFlowHeader(Flow *flow, LLVMBasicBlockRef block) {
  Loop *loop = flow->loops.getLoopFor(unwrap(block));
  return wrap(loop ? loop->getHeader() : nullptr);
}

bool atomicsFlowContains(Flow *flow, LLVMBasicBlockRef header, LLVMBasicBlockRef block) {
  Loop *loop = flow->loops.getLoopFor(unwrap(header));
  return loop && loop->contains(unwrap(block));
}

bool atomicsPointerDistance(LLVMModuleRef module, LLVMValueRef from, LLVMValueRef to,
                            int64_t *bytes) {
  auto distance = unwrap(to)->getPointerOffsetFrom(unwrap(from), unwrap(module)->getDataLayout());
  *bytes = distance.value_or(0);
  return distance.has_value();
}

Offset atomicsDescribeOffset(LLVMModuleRef module, LLVMValueRef handle) {
  const DataLayout &layout = unwrap(module)->getDataLayout();
  auto *step = unwrap<GEPOperator>(handle);
  unsigned bits = layout.getIndexTypeSizeInBits(step->getType());
  SmallMapVector<Value *, APInt, 4> indices;
  APInt constant(bits, 0);
  if (!step->collectOffset(layout, bits, indices, constant))
    return {UINT64_MAX, 0, 0};
  Offset offset{constant.getLimitedValue(), constant.trySExtValue().value_or(0), bits};
  for (auto &[index, scale] : indices) {
    KnownBits known = computeKnownBits(index, layout);
    APInt largest =
        APIntOps::umin(known.getMaxValue(), computeConstantRange(index, false).getUnsignedMax());
    offset.largest =
        SaturatingMultiplyAdd(largest.getLimitedValue(), scale.getLimitedValue(), offset.largest);
    offset.zeros = std::min(offset.zeros, known.countMinTrailingZeros() + scale.countr_zero());
  }
  return offset;
}
}
