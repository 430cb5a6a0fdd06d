// The syntax and checks that the ops of every level share.
#pragma once

#include "mlir/Bytecode/BytecodeOpInterface.h"
#include "mlir/CAPI/Registration.h"
#include "mlir/Dialect/LLVMIR/LLVMTypes.h"
#include "mlir/IR/Builders.h"
#include "mlir/IR/OpImplementation.h"
#include "mlir/Interfaces/SideEffectInterfaces.h"
#include "mlir/Transforms/InliningUtils.h"

namespace mlir_atomics {
using namespace mlir;

using Operand = OpAsmParser::UnresolvedOperand;

inline ParseResult parseAddress(OpAsmParser &parser, Operand &base,
                                SmallVectorImpl<Operand> &indices) {
  return failure(parser.parseOperand(base) ||
                 parser.parseOperandList(indices, AsmParser::Delimiter::OptionalSquare));
}

inline void printAddress(OpAsmPrinter &printer, Operation *, Value base, OperandRange indices) {
  printer << base;
  if (isa<MemRefType>(base.getType()) || !indices.empty())
    printer << '[' << indices << ']';
}

inline ParseResult parseWord(OpAsmParser &parser, StringAttr &word) {
  StringRef keyword;
  if (parser.parseKeyword(&keyword))
    return failure();
  word = parser.getBuilder().getStringAttr(keyword);
  return success();
}

inline void printWord(OpAsmPrinter &printer, Operation *, StringAttr word) {
  printer << word.getValue();
}

inline LogicalResult verifyIndices(Operation *op, Value base, OperandRange indices) {
  auto memref = dyn_cast<MemRefType>(base.getType());
  size_t rank = memref ? memref.getRank() : 0;
  if (indices.size() != rank)
    return op->emitOpError() << "has " << indices.size() << " indices, but " << base.getType()
                             << " takes " << rank;
  if (memref && !memref.isStrided())
    return op->emitOpError("needs a strided memref; drop the layout from the type, and apply its "
                           "map to the indices with affine.apply");
  return success();
}

// Without this, upstream's inliner silently skips the functions that hold our ops.
struct AlwaysInline : DialectInlinerInterface {
  using DialectInlinerInterface::DialectInlinerInterface;
  bool isLegalToInline(Operation *, Region *, bool, IRMapping &) const final { return true; }
  bool isLegalToInline(Region *, Region *, bool, IRMapping &) const final { return true; }
};
} // namespace mlir_atomics
