// Questions and edits that MLIR's C API lacks. src/handle.rs declares these.
#include "mlir/Analysis/SliceWalk.h"
#include "mlir/CAPI/IR.h"
#include "mlir/CAPI/Support.h"
#include "mlir/IR/AttrTypeSubElements.h"
#include "mlir/IR/BuiltinTypes.h"
#include "mlir/IR/IRMapping.h"
#include "mlir/IR/PatternMatch.h"
#include "mlir/Interfaces/ControlFlowInterfaces.h"
#include "mlir/Interfaces/DataLayoutInterfaces.h"
#include "mlir/Interfaces/SideEffectInterfaces.h"
#include "mlir/Interfaces/ViewLikeInterface.h"
#include "mlir/Transforms/RegionUtils.h"

using namespace mlir;

/// Upstream's function counts a loop's induction variable among the values that it carries, and so
/// reads the wrong operand, or one past the last.
static std::optional<SmallVector<Value>> predecessorsOf(Value value) {
  Operation *owner = value.getDefiningOp();
  if (!owner && value.getParentBlock()->isEntryBlock())
    owner = value.getParentBlock()->getParentOp();
  auto branch = dyn_cast_if_present<RegionBranchOpInterface>(owner);
  if (!branch)
    return getControlFlowPredecessors(value);
  RegionBranchInverseSuccessorMapping operands;
  branch.getSuccessorInputOperandMapping(operands);
  return llvm::map_to_vector(operands.lookup(value), [](OpOperand *use) { return use->get(); });
}

extern "C" {
MlirOperation atomicsPreviousOp(MlirOperation op) { return wrap(unwrap(op)->getPrevNode()); }

MlirOperation atomicsLastOp(MlirBlock block) {
  return wrap(unwrap(block)->empty() ? nullptr : &unwrap(block)->back());
}

/// Cuts the op off from the IR, and moves it and the ops under it to the end of `block`.
void atomicsPark(MlirOperation op, MlirBlock block) {
  unwrap(op)->dropAllReferences();
  unwrap(op)->walk([&](Operation *inner) {
    inner->remove();
    unwrap(block)->push_back(inner);
  });
}

bool atomicsIsPure(MlirOperation op) { return isPure(unwrap(op)); }

bool atomicsIsElementwise(MlirOperation op) { return unwrap(op)->hasTrait<OpTrait::Elementwise>(); }

/// Visits the values that `handle` may be, or is a view of. False if it is an origin.
bool atomicsVisitSources(MlirValue handle, void (*visit)(MlirValue, void *), void *data) {
  Value value = unwrap(handle);
  if (auto view = value.getDefiningOp<ViewLikeOpInterface>()) {
    visit(wrap(view.getViewSource()), data);
    return true;
  }
  std::optional<SmallVector<Value>> sources = predecessorsOf(value);
  if (!sources || sources->empty() || llvm::is_contained(*sources, Value()))
    return false;
  for (Value source : *sources)
    visit(wrap(source), data);
  return true;
}

MlirOperation atomicsClone(MlirOperation op, intptr_t count, const MlirValue *from,
                           const MlirValue *to) {
  IRMapping mapping;
  for (intptr_t i = 0; i < count; ++i)
    mapping.map(unwrap(from[i]), unwrap(to[i]));
  return wrap(unwrap(op)->clone(mapping));
}

void atomicsCloneRegion(MlirRegion from, MlirRegion into) {
  IRMapping mapping;
  unwrap(from)->cloneInto(unwrap(into), mapping);
}

void atomicsMoveOps(MlirBlock from, MlirBlock into, MlirOperation before) {
  Block *block = unwrap(into);
  block->getOperations().splice(before.ptr ? unwrap(before)->getIterator() : block->end(),
                                unwrap(from)->getOperations());
}

void atomicsEraseUnreachableBlocks(MlirOperation op) {
  IRRewriter rewriter(unwrap(op)->getContext());
  (void)eraseUnreachableBlocks(rewriter, unwrap(op)->getRegions());
}

/// The static strides and then the offset, with `mlirShapedTypeGetDynamicSize` for dynamic ones.
bool atomicsStridesAndOffset(MlirType type, int64_t *out) {
  SmallVector<int64_t> strides;
  int64_t offset;
  if (failed(cast<MemRefType>(unwrap(type)).getStridesAndOffset(strides, offset)))
    return false;
  *llvm::copy(strides, out) = offset;
  return true;
}

/// The bits of an integer or float attribute of up to 128 bits, low word first.
bool atomicsAttributeBits(MlirAttribute handle, uint64_t *out) {
  APInt bits;
  if (auto integer = dyn_cast<IntegerAttr>(unwrap(handle)))
    bits = integer.getValue();
  else if (auto number = dyn_cast<FloatAttr>(unwrap(handle)))
    bits = number.getValue().bitcastToAPInt();
  else
    return false;
  if (bits.getBitWidth() > 128)
    return false;
  std::copy_n(bits.zext(128).getRawData(), 2, out);
  return true;
}

/// The integer or float attribute with the low bits of two words.
MlirAttribute atomicsAttributeFromBits(MlirType handle, const uint64_t *words) {
  Type type = unwrap(handle);
  APInt bits(type.isIndex() ? 64 : type.getIntOrFloatBitWidth(), ArrayRef(words, 2));
  if (auto number = dyn_cast<FloatType>(type))
    return wrap(FloatAttr::get(type, APFloat(number.getFloatSemantics(), bits)));
  return wrap(IntegerAttr::get(type, bits));
}

/// Dense elements with the last one repeated, in the shape of `memref`. Null for other attributes.
MlirAttribute atomicsPadElements(MlirAttribute attribute, MlirType memref) {
  auto dense = dyn_cast<DenseElementsAttr>(unwrap(attribute));
  if (!dense)
    return {};
  auto shape = cast<MemRefType>(unwrap(memref));
  auto type = RankedTensorType::get(shape.getShape(), shape.getElementType());
  if (dense.isSplat())
    return wrap(dense.resizeSplat(type));
  auto values = llvm::to_vector(dense.getValues<Attribute>());
  values.resize(type.getNumElements(), Attribute(values.back()));
  return wrap(DenseElementsAttr::get(type, values));
}

MlirAttribute atomicsWithEntry(MlirAttribute dictionary, MlirStringRef name, MlirAttribute value) {
  NamedAttrList entries(dyn_cast<DictionaryAttr>(unwrap(dictionary)));
  entries.set(unwrap(name), unwrap(value));
  return wrap(entries.getDictionary(unwrap(value).getContext()));
}

/// Writes the size and the alignment of a type of the llvm dialect, in bytes.
void atomicsSizeAndAlignment(MlirType type, MlirOperation at, int64_t *out) {
  DataLayout layout = DataLayout::closest(unwrap(at));
  out[0] = layout.getTypeSize(unwrap(type)).getKnownMinValue();
  out[1] = layout.getTypeABIAlignment(unwrap(type));
}

/// Changes the memory space of every memref type in and under `op`. No space is a null attribute.
void atomicsMapMemorySpaces(MlirOperation op, MlirAttribute (*map)(MlirAttribute, void *),
                            void *data) {
  AttrTypeReplacer replacer;
  replacer.addReplacement([&](BaseMemRefType type) -> std::pair<Type, WalkResult> {
    Attribute space = unwrap(map(wrap(type.getMemorySpace()), data));
    if (auto ranked = dyn_cast<MemRefType>(type))
      return {MemRefType(MemRefType::Builder(ranked).setMemorySpace(space)), WalkResult::skip()};
    return {UnrankedMemRefType::get(type.getElementType(), space), WalkResult::skip()};
  });
  replacer.recursivelyReplaceElementsIn(unwrap(op), /*replaceAttrs=*/true, /*replaceLocs=*/false,
                                        /*replaceTypes=*/true);
}

/// The first file position in a location, or the location itself.
MlirLocation atomicsFileLocation(MlirLocation location) {
  auto file = unwrap(location)->findInstanceOf<FileLineColLoc>();
  return file ? wrap(Location(file)) : location;
}

void atomicsEmitError(MlirLocation location, MlirStringRef message) {
  emitError(unwrap(location)) << unwrap(message);
}

void atomicsEmitWarning(MlirLocation location, MlirStringRef message) {
  emitWarning(unwrap(location)) << unwrap(message);
}
}
