//! LLVM's own atomics, from which it picks the cache bits and operations rightly, except on buffers.

use crate::{
    Amdgpu, buffer,
    vendor::{LDS_FENCE_TAG, PROMISE_TAGS},
};
use mlir_atomics_conversions::setup::{TargetOp, TargetOpKind};
use mlir_atomics_dialects::RmwKind::{self, *};
use mlir_atomics_ir::{Builder, Value};
use mlir_atomics_llvm::lower::{llvm_atomic, llvm_fence};

const FLUSH_TAG: &str = "rocdl.ignore_denormal_mode";

pub fn lower(amdgpu: &Amdgpu, b: &Builder, target_op: &TargetOp) -> Vec<Value> {
    if target_op.word("space") == "buffer" {
        return buffer::lower(amdgpu, b, target_op);
    }
    let writes_back = target_op
        .op
        .string_attr("release")
        .is_some_and(|steps| steps.contains("buffer_wbl2"));
    if target_op.kind == TargetOpKind::Fence && writes_back {
        fence_with_wait(b, target_op);
        return Vec::new();
    }
    let mut operands = target_op.operands.clone();
    if let TargetOpKind::Rmw(kind) = target_op.kind {
        operands[0] = keep_lanes_apart(b, target_op, operands[0]);
        if matches!(target_op.word("order").as_str(), "monotonic" | "acquire") {
            operands[1] = hide_identity(b, kind, operands[1]);
        }
    }
    let (op, results) = llvm_atomic(
        b,
        &TargetOp {
            operands,
            ..*target_op
        },
    );
    let promises = PROMISE_TAGS
        .iter()
        .map(|tag| (tag.promise.name(), tag.attribute));
    for (flag, attribute) in promises.chain([("flush", FLUSH_TAG)]) {
        if target_op.op.has(flag) {
            op.set_attr(attribute, b.context().unit_attr());
        }
    }
    if target_op.op.has("lds_only") {
        op.set_attr("llvm.mmra", b.context().parse_attr(LDS_FENCE_TAG));
    }
    results
}

/// LLVM 22 drops the wait after a write-back when no access of this wave is in flight, though the
/// write-back carries other waves' data too. So ours goes between the fence's two halves.
fn fence_with_wait(b: &Builder, target_op: &TargetOp) {
    llvm_fence(b, "release", &target_op.word("scope"));
    b.inline_asm("s_waitcnt vmcnt(0)", "~{memory}", &[], None);
    if target_op.word("order") != "release" {
        llvm_fence(b, "acquire", &target_op.word("scope"));
    }
}

/// The same value, of which LLVM knows nothing.
fn opaque(b: &Builder, value: Value) -> Value {
    b.inline_asm("", "=v,0", &[value], Some(value.ty()))[0]
}

/// LLVM's atomic optimizer merges the lanes' RMWs whenever it sees that they share an address. That
/// regroups float adds, and leaves one volatile access where each lane asked for its own.
pub fn keep_lanes_apart(b: &Builder, target_op: &TargetOp, address: Value) -> Value {
    match target_op.kind {
        TargetOpKind::Rmw(_) if target_op.op.has("is_volatile") => opaque(b, address),
        TargetOpKind::Rmw(Fadd) if !target_op.op.has("regroup") => opaque(b, address),
        _ => address,
    }
}

/// LLVM 22 turns an RMW that changes nothing into a load, which synchronises less.
fn hide_identity(b: &Builder, kind: RmwKind, operand: Value) -> Value {
    let Some(bits) = operand.ty().int_width() else {
        return operand;
    };
    let ones = u128::MAX >> (128 - bits);
    let identity = match kind {
        Add | Sub | Or | Xor | Umax => 0,
        And | Umin => ones,
        Max => ones ^ (ones >> 1),
        Min => ones >> 1,
        _ => return operand,
    };
    match operand.constant().and_then(|constant| constant.as_bits()) {
        Some(constant) if constant != identity => operand,
        Some(_) => opaque(b, operand),
        // Optimisation may yet make it a constant. If it does not, this costs nothing.
        None => {
            let (ty, i1) = (operand.ty(), b.context().int_type(1));
            let is_constant = b.op("llvm.intr.is.constant").operands(&[operand]).value(i1);
            let is_identity = b.comparison("llvm.icmp", 0, operand, b.llvm_constant(ty, identity));
            let hides = b.binary("llvm.and", is_constant, is_identity);
            b.op("llvm.select")
                .operands(&[hides, opaque(b, operand), operand])
                .value(ty)
        }
    }
}
