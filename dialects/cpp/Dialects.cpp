// Registers and verifies the atomic, mem and internal dialects.
#include "Support.h"

#include "mlir/IR/TypeUtilities.h"
#include "llvm/Support/InterleavedRange.h"
#include "llvm/Support/Threading.h"

#include "Enums.enum-decls.inc"
#include "Enums.enum-defs.inc"

namespace mlir_atomics {
static constexpr StringRef knownPromises[] = {
    "reassoc",        "no_nan",     "skip_unchanged", "float_neighbour",
    "coarse_grained", "not_remote", "reduction"};

static ParseResult parsePromises(OpAsmParser &parser, ArrayAttr &promises) {
  SmallVector<Attribute> words;
  if (parser.parseCommaSeparatedList(AsmParser::Delimiter::Paren, [&] {
        StringAttr word;
        ParseResult result = parseWord(parser, word);
        words.push_back(word);
        return result;
      }))
    return failure();
  promises = parser.getBuilder().getArrayAttr(words);
  return success();
}

static void printPromises(OpAsmPrinter &printer, Operation *, ArrayAttr promises) {
  printer << '(' << llvm::interleaved(promises.getAsValueRange<StringAttr>()) << ')';
}

/// The type of a mask with a bit for each element of the type. It is null if that has none.
static VectorType elementMask(Type type) {
  Type bit = IntegerType::get(type.getContext(), 1);
  if (auto vector = dyn_cast<VectorType>(type))
    return vector.clone(bit);
  return isa<ComplexType>(type) ? VectorType::get({2}, bit) : VectorType();
}

/// A parser tells the type of a value only by refusing another, so its complaint is dropped.
static bool mayHaveType(OpAsmParser &parser, const Operand &operand, Type type) {
  ScopedDiagnosticHandler drop(parser.getContext(), [own = llvm::get_threadid()](Diagnostic &) {
    return success(llvm::get_threadid() == own);
  });
  SmallVector<Value, 1> resolved;
  return succeeded(parser.resolveOperand(operand, type, resolved));
}

/// `base (, mask)? -> value`. Only a vector mask that is defined further down needs its type.
static ParseResult parseTypes(OpAsmParser &parser, const std::optional<Operand> &mask, Type &base,
                              Type &maskType, Type &value) {
  if (parser.parseType(base) ||
      (mask && succeeded(parser.parseOptionalComma()) && parser.parseType(maskType)) ||
      parser.parseArrow() || parser.parseType(value))
    return failure();
  if (mask && !maskType) {
    Type bit = parser.getBuilder().getI1Type(), bits = elementMask(value);
    maskType = bits && !mayHaveType(parser, *mask, bit) ? bits : bit;
  }
  return success();
}

static void printTypes(OpAsmPrinter &printer, Operation *, Value, Type base, Type maskType,
                       Type value) {
  printer << base;
  if (isa_and_nonnull<VectorType>(maskType))
    printer << ", " << maskType;
  printer << " -> " << value;
}
} // namespace mlir_atomics

#include "Atomic.dialect-decls.inc"
#include "Internal.dialect-decls.inc"
#include "Mem.dialect-decls.inc"
#define GET_OP_CLASSES
#include "Atomic.op-decls.inc"
#define GET_OP_CLASSES
#include "Internal.op-decls.inc"
#define GET_OP_CLASSES
#include "Mem.op-decls.inc"

#include "Atomic.dialect-defs.inc"
#include "Internal.dialect-defs.inc"
#include "Mem.dialect-defs.inc"
#define GET_OP_CLASSES
#include "Atomic.op-defs.inc"
#define GET_OP_CLASSES
#include "Internal.op-defs.inc"
#define GET_OP_CLASSES
#include "Mem.op-defs.inc"

namespace mlir_atomics {
/// The bytes that a value fills in a memref, or 0 where the data layout decides.
static uint64_t storedBytes(Type type) {
  if (auto vector = dyn_cast<VectorType>(type))
    return vector.getNumElements() * storedBytes(vector.getElementType());
  if (auto complex = dyn_cast<ComplexType>(type))
    return 2 * storedBytes(complex.getElementType());
  return type.isIntOrFloat() ? llvm::PowerOf2Ceil((type.getIntOrFloatBitWidth() + 7) / 8) : 0;
}

template <typename Access> static LogicalResult verifyAccess(Access op, Type type) {
  if (failed(verifyIndices(op, op.getBase(), op.getIndices())))
    return failure();
  if (op.getPerElement() && !isa<VectorType, ComplexType>(type))
    return op.emitOpError("is per_element, which needs a vector or a complex type, not ") << type;
  if (Value mask = op.getMask(); mask && isa<VectorType>(mask.getType())) {
    if (!op.getPerElement())
      return op.emitOpError("is indivisible, so its mask must be an i1; a vector mask needs "
                            "per_element");
    if (Type bits = elementMask(type); mask.getType() != bits)
      return op.emitOpError() << "needs a mask of type 'i1' or " << bits << ", not "
                              << mask.getType();
  }
  if (ArrayAttr promises = op.getPromisesAttr())
    for (StringRef promise : promises.getAsValueRange<StringAttr>())
      if (!llvm::is_contained(knownPromises, promise))
        return op.emitOpError() << "has the unknown promise '" << promise
                                << "'; the promises are " << ArrayRef(knownPromises);

  auto memref = dyn_cast<MemRefType>(op.getBase().getType());
  if (!memref || memref.getElementType() == type)
    return success();
  uint64_t size = storedBytes(type), element = storedBytes(memref.getElementType());
  auto vector = dyn_cast<VectorType>(type);
  bool adjacent = vector && vector.getElementType() == memref.getElementType();
  bool reinterprets = !std::is_same_v<Access, atomic::ModifyOp> &&
                      (element == 0 || size % element == 0);
  if (!adjacent && !reinterprets)
    return op.emitOpError() << "accesses " << type << " in a memref of "
                            << memref.getElementType()
                            << "; use a memref of that type, or an !llvm.ptr";
  bool spans = adjacent ? vector.getNumElements() > 1 : element != 0 && size > element;
  if (spans && (memref.getRank() == 0 || !memref.isLastDimUnitStride()))
    return op.emitOpError("covers adjacent elements, so the memref's last stride must be 1");
  return success();
}

/// Checks a body's shape. Its purity depends on other functions, so the conversion checks that.
template <typename Yield> static LogicalResult verifyBody(Operation *op) {
  Region &body = op->getRegion(0);
  Type type = op->getResult(0).getType();
  if (body.getNumArguments() != 1 || body.getArgument(0).getType() != type)
    return op->emitOpError("needs a body with one argument, the old value, of type ") << type;
  for (Block &block : body) {
    if (block.empty())
      return op->emitOpError("has an empty block in its body");
    Operation *last = &block.back();
    if (auto yield = dyn_cast<Yield>(last)) {
      if (yield.getValue().getType() != type)
        return yield.emitOpError() << "yields " << yield.getValue().getType()
                                   << ", but the location holds " << type;
    } else if (last->getNumSuccessors() == 0 &&
               !last->getName().getStringRef().ends_with(".unreachable")) {
      return last->emitOpError("cannot end the body; use ") << Yield::getOperationName();
    }
  }
  return success();
}

static LogicalResult refuseOrderings(Operation *op, StringRef role, Ordering ordering,
                                     ArrayRef<Ordering> refused) {
  if (llvm::is_contained(refused, ordering))
    return op->emitOpError() << "cannot have the " << role << " " << stringifyOrdering(ordering);
  return success();
}

namespace atomic {
void AtomicDialect::initialize() {
  addOperations<ModifyOp, YieldOp>();
  addInterfaces<AlwaysInline>();
}

LogicalResult ModifyOp::verify() { return verifyAccess(*this, getOld().getType()); }
LogicalResult ModifyOp::verifyRegions() { return verifyBody<YieldOp>(*this); }
} // namespace atomic

namespace mem {
void MemDialect::initialize() {
  // Legalizing its ops builds those of the internal dialect.
  getContext()->loadDialect<internal::InternalDialect>();
  addOperations<
#define GET_OP_LIST
#include "Mem.op-defs.inc"
      >();
  addInterfaces<AlwaysInline>();
}

LogicalResult LoadOp::verify() {
  if (failed(verifyAccess(*this, getOld().getType())))
    return failure();
  return refuseOrderings(*this, "ordering", getOrdering(),
                         {Ordering::release_, Ordering::acq_rel_});
}

LogicalResult StoreOp::verify() {
  if (failed(verifyAccess(*this, getValue().getType())))
    return failure();
  return refuseOrderings(*this, "ordering", getOrdering(),
                         {Ordering::acquire_, Ordering::acq_rel_});
}

LogicalResult RmwOp::verify() {
  Type type = getValue().getType(), element = getElementTypeOrSelf(type);
  StringRef kind = stringifyRmwKind(getKind());
  bool onFloats = kind.starts_with("f");
  if (auto complex = dyn_cast<ComplexType>(type))
    if (getKind() == RmwKind::fadd_ || getKind() == RmwKind::fsub_)
      element = complex.getElementType();
  if (getKind() != RmwKind::xchg_ &&
      !(onFloats ? isa<FloatType>(element) : element.isSignlessIntOrIndex()))
    return emitOpError() << kind << " needs " << (onFloats ? "floats" : "integers") << ", not "
                         << type;
  return verifyAccess(*this, type);
}

LogicalResult CmpxchgOp::verify() {
  if (getPerElement())
    return emitOpError("has one outcome, so it cannot be per_element");
  if (failed(verifyAccess(*this, getValue().getType())))
    return failure();
  return refuseOrderings(*this, "failure ordering", getFailureOrdering(),
                         {Ordering::release_, Ordering::acq_rel_});
}

LogicalResult UpdateOp::verify() { return verifyAccess(*this, getOld().getType()); }
LogicalResult UpdateOp::verifyRegions() { return verifyBody<YieldOp>(*this); }

LogicalResult FenceOp::verify() {
  return refuseOrderings(*this, "ordering", getOrdering(), {Ordering::relaxed_});
}

/// Checks an op whose first result is an address in the same memory as its operand.
template <typename Derived> static LogicalResult verifyDerivedAddress(Derived op) {
  Value derived = op->getResult(0);
  auto from = dyn_cast<MemRefType>(op.getBase().getType());
  auto to = dyn_cast<MemRefType>(derived.getType());
  if (from ? !to || to.getRank() != 0 || to.getMemorySpace() != from.getMemorySpace()
           : derived.getType() != op.getBase().getType())
    return op.emitOpError("must give its pointer's type, or a rank-0 memref in its memory space");
  for (OpOperand &use : derived.getUses())
    if (use.getOwner()->getDialect() != op->getDialect() || use.getOperandNumber() != 0)
      return op.emitOpError("gives an address that only mem ops may use");
  return verifyIndices(op, op.getBase(), op.getIndices());
}

LogicalResult WordOp::verify() { return verifyDerivedAddress(*this); }
LogicalResult AddressBitsOp::verify() { return verifyIndices(*this, getBase(), getIndices()); }
LogicalResult PieceOp::verify() { return verifyDerivedAddress(*this); }
} // namespace mem

void internal::InternalDialect::initialize() {
  addOperations<
#define GET_OP_LIST
#include "Internal.op-defs.inc"
      >();
  addInterfaces<AlwaysInline>();
}
} // namespace mlir_atomics

extern "C" {
MLIR_DEFINE_CAPI_DIALECT_REGISTRATION(Atomic, atomic, mlir_atomics::atomic::AtomicDialect)
MLIR_DEFINE_CAPI_DIALECT_REGISTRATION(Mem, mem, mlir_atomics::mem::MemDialect)
MLIR_DEFINE_CAPI_DIALECT_REGISTRATION(Internal, atomic_internal,
                                      mlir_atomics::internal::InternalDialect)
}
