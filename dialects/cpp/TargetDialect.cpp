// Registers one target's dialect. The build defines NAMESPACE and the generated files' names.
#include "Support.h"

#include ENUM_DECLS

#include DIALECT_DECLS
#define GET_OP_CLASSES
#include OP_DECLS

#include DIALECT_DEFS
#define GET_OP_CLASSES
#include OP_DEFS

namespace mlir_atomics::NAMESPACE {
void InstructionDialect::initialize() {
  addOperations<LoadOp, StoreOp, RmwOp, CmpxchgOp, FenceOp>();
  addInterfaces<AlwaysInline>();
}

LogicalResult LoadOp::verify() { return verifyIndices(*this, getBase(), getIndices()); }
LogicalResult StoreOp::verify() { return verifyIndices(*this, getBase(), getIndices()); }
LogicalResult RmwOp::verify() { return verifyIndices(*this, getBase(), getIndices()); }
LogicalResult CmpxchgOp::verify() { return verifyIndices(*this, getBase(), getIndices()); }
} // namespace mlir_atomics::NAMESPACE

// The extra step expands NAMESPACE before upstream's macro pastes it.
#define REGISTER(name) \
  MLIR_DEFINE_CAPI_DIALECT_REGISTRATION(name, name, mlir_atomics::name::InstructionDialect)
extern "C" {
REGISTER(NAMESPACE)
}
