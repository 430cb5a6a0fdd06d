//! LLVM's own atomics, from which it picks `xadd`, the bit tests and the flag-only instructions.

use crate::bit_tests::{bit_test, flag_test};
use mlir_atomics_conversions::setup::{TargetOp, TargetOpKind};
use mlir_atomics_dialects::RmwKind::{self, *};
use mlir_atomics_ir::{Builder, Op, Value};
use mlir_atomics_llvm::lower::llvm_atomic;

pub fn lower(b: &Builder, target_op: &TargetOp) -> Vec<Value> {
    let (atomic, results) = llvm_atomic(b, target_op);
    match target_op.kind {
        TargetOpKind::Fence => {}
        TargetOpKind::Store => widen_address(atomic, 1),
        _ => widen_address(atomic, 0),
    }
    if let TargetOpKind::Rmw(kind @ (Add | Sub | And | Or | Xor)) = target_op.kind {
        keep_form(atomic, kind, target_op.op.result(0));
    }
    results
}

/// LLVM aborts on a locked instruction through a `__ptr32`, whose spaces are 270 and 271.
fn widen_address(atomic: Op, position: usize) {
    let mut operands = atomic.operands();
    if let Some(270 | 271) = operands[position].ty().pointer_space() {
        let b = Builder::before(atomic);
        let wide = b.context().pointer_type(0);
        let cast = b.cast("llvm.addrspacecast", operands[position], wide);
        // The optimiser would fold the cast back into the access.
        operands[position] = hide(&b, cast);
        atomic.set_operands(&operands);
    }
}

/// Hides from the optimiser what would make it spoil the instruction. `old` still has the uses.
fn keep_form(atomic: Op, kind: RmwKind, old: Value) {
    let (address, operand) = (atomic.operand(0), atomic.operand(1));
    let hide_operand = || {
        let hidden = hide(&Builder::before(atomic), operand);
        atomic.set_operands(&[address, hidden]);
        hidden
    };
    if let Some(test) = bit_test(kind, operand, old) {
        hide_result(test);
    } else if let Some((new, test)) =
        flag_test(kind, operand, old).filter(|_| !matches!(kind, Add | Sub))
    {
        // From what it knows of the operand, it would test the old value instead.
        new.set_operands(&[old, hide_operand()]);
        hide_result(test);
    } else if (!old.is_used() || atomic.has("volatile_")) && may_be_identity(kind, operand) {
        // LLVM deletes an unused identity, though fences can synchronise through its write. Of a
        // used one it makes a fence and a load, even if it is volatile.
        hide_operand();
    }
}

/// A variable may turn out to be one after inlining.
fn may_be_identity(kind: RmwKind, operand: Value) -> bool {
    let bits = operand.constant().and_then(|constant| constant.as_bits());
    bits.is_none_or(|bits| match kind {
        And => Some(bits.count_ones()) == operand.ty().int_width(),
        _ => bits == 0,
    })
}

/// Optimisation would turn the test into a shift, from which LLVM builds a loop.
fn hide_result(test: Op) {
    let (b, result) = (Builder::after(test), test.result(0));
    result.replace_with_derived(|| hide(&b, result));
}

fn hide(b: &Builder, value: Value) -> Value {
    b.inline_asm("", "=r,0", &[value], Some(value.ty()))[0]
}
