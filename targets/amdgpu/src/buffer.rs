//! Atomics through buffer fat pointers. LLVM 22 drops their scope, so we call the intrinsics with
//! the cache bits ourselves. The mapping table has put the ordering into fences.

use crate::{Amdgpu, lower::keep_lanes_apart};
use mlir_atomics_conversions::setup::{TargetOp, TargetOpKind};
use mlir_atomics_dialects::RmwKind::{self, *};
use mlir_atomics_ir::{Builder, Op, Predicate, Value};
use mlir_atomics_llvm::lower::llvm_fence;
use std::collections::HashSet;

pub fn lower(amdgpu: &Amdgpu, b: &Builder, target_op: &TargetOp) -> Vec<Value> {
    let (context, operands) = (b.context(), &target_op.operands);
    let number = |value| b.llvm_constant(context.int_type(32), value);
    let (descriptor, offset) = split(b, operands[0]);
    let aux = target_op.op.int_attr("aux").unwrap_or(0) as u128;
    let address = [
        descriptor,
        keep_lanes_apart(b, target_op, offset),
        number(0),
        number(aux),
    ];
    let ty = context.value_type(target_op.ty);
    let call = |name: &str, values: &[Value], result| {
        b.intrinsic(
            &format!("llvm.amdgcn.raw.ptr.{name}"),
            &[values, &address].concat(),
            result,
        )
    };

    pin(b);
    if amdgpu.chip == "gfx1250" && target_op.kind != TargetOpKind::Load {
        // Keeps the replay after a page fault from repeating the write.
        b.inline_asm("s_wait_xcnt 0x0", "~{memory}", &[], None);
    }
    let results = match target_op.kind {
        TargetOpKind::Load => {
            let loaded = call("atomic.buffer.load", &[], Some(ty));
            if target_op.op.has("is_volatile") || is_discarded(target_op.op) {
                keep_alive(b, loaded[0]);
            }
            loaded
        }
        TargetOpKind::Rmw(kind) => call(
            &format!("buffer.atomic.{}", name(kind)),
            &operands[1..],
            Some(ty),
        ),
        TargetOpKind::Cmpxchg => {
            let old = call(
                "buffer.atomic.cmpswap",
                &[operands[2], operands[1]],
                Some(ty),
            )[0];
            vec![
                old,
                b.comparison("llvm.icmp", Predicate::Eq as i64, old, operands[1]),
            ]
        }
        TargetOpKind::Store | TargetOpKind::Fence => call("buffer.store", &operands[1..], None),
    };
    pin(b);
    results
}

/// Emits no code, but keeps the access in its loop and apart from its neighbours.
fn pin(b: &Builder) {
    llvm_fence(b, "acq_rel", "singlethread");
}

/// Whether the result only feeds computations that are themselves unused.
fn is_discarded(load: Op) -> bool {
    let (mut pending, mut seen) = (load.results(), HashSet::new());
    while let Some(value) = pending.pop() {
        for user in value.users().filter(|&user| seen.insert(user)) {
            if !user.is_pure() || user.results().is_empty() {
                return false;
            }
            pending.extend(user.results());
        }
    }
    true
}

/// LLVM deletes a buffer load whose value is unused, though it keeps a global one.
fn keep_alive(b: &Builder, mut value: Value) {
    if value.ty().int_width().is_some_and(|bits| bits < 32) {
        value = b.cast("llvm.zext", value, b.context().int_type(32));
    }
    b.inline_asm("", "v,~{memory}", &[value], None);
}

/// A fat pointer's descriptor and offset.
fn split(b: &Builder, pointer: Value) -> (Value, Value) {
    let int = |bits| b.context().int_type(bits);
    // Without the mask, a per-lane offset makes the descriptor look divergent too.
    let base = b.intrinsic(
        "llvm.ptrmask",
        &[pointer, b.llvm_constant(int(32), 0)],
        Some(pointer.ty()),
    )[0];
    let bits = b.cast("llvm.ptrtoint", base, int(160));
    let high = b.cast(
        "llvm.trunc",
        b.binary("llvm.lshr", bits, b.llvm_constant(int(160), 32)),
        int(128),
    );
    (
        b.cast("llvm.inttoptr", high, b.context().pointer_type(8)),
        b.cast("llvm.ptrtoint", pointer, int(32)),
    )
}

fn name(kind: RmwKind) -> &'static str {
    match kind {
        Xchg => "swap",
        Min => "smin",
        Max => "smax",
        UincWrap => "inc",
        UdecWrap => "dec",
        UsubCond => "cond.sub.u32",
        UsubSat => "sub.clamp.u32",
        _ => kind.name(),
    }
}
