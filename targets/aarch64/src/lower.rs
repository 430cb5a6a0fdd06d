//! LLVM's own atomics, in the forms from which it picks the sequences of Arm's atomics ABI.

use mlir_atomics_conversions::setup::{TargetOp, TargetOpKind};
use mlir_atomics_ir::{Builder, Op, Value};
use mlir_atomics_llvm::lower::llvm_atomic;

/// Nothing here depends on the CPU, since a function of LLVM IR input may name its own.
pub fn lower(b: &Builder, target_op: &TargetOp) -> Vec<Value> {
    let (atomic, results) = llvm_atomic(b, target_op);
    match target_op.kind {
        TargetOpKind::Fence => {}
        TargetOpKind::Store => use_plain_pointer(atomic, 1),
        TargetOpKind::Cmpxchg => {
            use_plain_pointer(atomic, 0);
            // LLVM sinks a loop's body between the exclusive accesses of a weak one. A spill there
            // may make the store fail for ever.
            atomic.remove_attr("weak");
        }
        TargetOpKind::Load | TargetOpKind::Rmw(_) => {
            use_plain_pointer(atomic, 0);
            if !matches!(&*target_op.word("order"), "monotonic" | "release") {
                keep_in_register(b, results[0]);
            }
        }
    }
    results
}

/// LLVM aborts on 128-bit exclusive accesses in any other address space, and on a `__ptr32`.
fn use_plain_pointer(atomic: Op, position: usize) {
    let mut operands = atomic.operands();
    if operands[position].ty().pointer_space() != Some(0) {
        let b = Builder::before(atomic);
        let plain = b.context().pointer_type(0);
        operands[position] = b.cast("llvm.addrspacecast", operands[position], plain);
        atomic.set_operands(&operands);
    }
}

/// LLVM reads a dead value into the zero register, and such a read need not acquire. Any result may
/// turn out dead after inlining. This emits no instruction.
fn keep_in_register(b: &Builder, value: Value) {
    b.inline_asm("", "r,~{memory}", &[value], None);
}
