// What MLIR's interfaces and LLVM's attributes say of ops and functions. src/handle.rs declares these.
#include "mlir/CAPI/IR.h"
#include "mlir/CAPI/Support.h"
#include "mlir/Dialect/LLVMIR/LLVMAttrs.h"
#include "mlir/IR/AffineExpr.h"
#include "mlir/IR/IntegerSet.h"
#include "mlir/IR/SymbolTable.h"
#include "mlir/Interfaces/SideEffectInterfaces.h"
#include "llvm/IR/InstrTypes.h"
#include "llvm/IR/Intrinsics.h"
#include "llvm/IR/LLVMContext.h"

using namespace mlir;

// The twin of `Declared` in ir/src/declarations.rs.
struct Declared {
  bool touchesMemory, writesAnyMemory, isConvergent, isSpeculatable;
};

static Declared describe(llvm::MemoryEffects memory, bool isConvergent, bool isSpeculatable) {
  return {!memory.doesNotAccessMemory(), isModSet(memory.getModRef(llvm::IRMemLocation::Other)),
          isConvergent, isSpeculatable};
}

static bool dividesByUnknown(AffineExpr whole) {
  bool found = false;
  whole.walk([&](AffineExpr part) {
    AffineExprKind kind = part.getKind();
    if (kind != AffineExprKind::Mod && kind != AffineExprKind::FloorDiv &&
        kind != AffineExprKind::CeilDiv)
      return;
    auto divisor = dyn_cast<AffineConstantExpr>(cast<AffineBinaryOpExpr>(part).getRHS());
    found |= !divisor || divisor.getValue() <= 0;
  });
  return found;
}

extern "C" {
/// 1 if the op itself, apart from its regions, touches memory; 0 if not; -1 if it does not say.
int atomicsDeclaredMemoryEffects(MlirOperation handle) {
  Operation *op = unwrap(handle);
  if (auto effects = dyn_cast<MemoryEffectOpInterface>(op))
    return !effects.hasNoEffect();
  return op->hasTrait<OpTrait::HasRecursiveMemoryEffects>() ? 0 : -1;
}

bool atomicsHasAffineDivisionByUnknown(MlirOperation op) {
  return llvm::any_of(unwrap(op)->getAttrDictionary(), [](NamedAttribute attribute) {
    if (auto map = dyn_cast<AffineMapAttr>(attribute.getValue()))
      return llvm::any_of(map.getValue().getResults(), dividesByUnknown);
    auto set = dyn_cast<IntegerSetAttr>(attribute.getValue());
    return set && llvm::any_of(set.getValue().getConstraints(), dividesByUnknown);
  });
}

bool atomicsDescribeIntrinsic(MlirStringRef name, Declared *declared) {
  llvm::Intrinsic::ID id = llvm::Intrinsic::lookupIntrinsicID(unwrap(name));
  if (id == llvm::Intrinsic::not_intrinsic)
    return false;
  llvm::LLVMContext context;
  llvm::AttributeSet set = llvm::Intrinsic::getFnAttributes(context, id);
  *declared = describe(set.getMemoryEffects(), set.hasAttribute(llvm::Attribute::Convergent),
                       set.hasAttribute(llvm::Attribute::Speculatable));
  return true;
}

/// For a call in an LLVM module.
void atomicsDescribeCall(LLVMValueRef handle, Declared *declared) {
  auto *call = llvm::unwrap<llvm::CallBase>(handle);
  *declared = describe(call->getMemoryEffects(), call->isConvergent(),
                       call->hasFnAttr(llvm::Attribute::Speculatable));
}

void atomicsRestrictMemory(MlirAttribute attribute, Declared *declared) {
  auto memory = dyn_cast<LLVM::MemoryEffectsAttr>(unwrap(attribute));
  if (!memory)
    return;
  using LLVM::ModRefInfo;
  ModRefInfo all[] = {memory.getOther(),    memory.getArgMem(),     memory.getInaccessibleMem(),
                      memory.getErrnoMem(), memory.getTargetMem0(), memory.getTargetMem1()};
  declared->touchesMemory &= llvm::any_of(all, [](auto use) { return use != ModRefInfo::NoModRef; });
  declared->writesAnyMemory &= all[0] == ModRefInfo::Mod || all[0] == ModRefInfo::ModRef;
}

/// Visits the name of each symbol that the op, or one under it, refers to. False if an unknown op
/// may hide some.
bool atomicsVisitSymbolUses(MlirOperation op, void (*visit)(MlirStringRef, void *), void *data) {
  auto uses = SymbolTable::getSymbolUses(unwrap(op));
  if (uses)
    for (const SymbolTable::SymbolUse &use : *uses)
      visit(wrap(use.getSymbolRef().getRootReference().getValue()), data);
  return uses.has_value();
}
}
