//! Atomics through buffer fat pointers. LLVM 22 drops their scope, so we call the intrinsics with
//! the cache bits ourselves. The mapping table has put the ordering into fences.

use crate::{Amdgpu, lower::keep_lanes_apart};
use mlir_atomics_conversions::setup::{TargetOp, TargetOpKind};
use mlir_atomics_dialects::RmwKind::{self, *};
use mlir_atomics_ir::{Builder, Op, Predicate, Value};
use mlir_atomics_llvm::lower::llvm_fence;
use std::collections::HashSet;

pub const FAT_POINTER_SPACE: u32 = 7;
pub const DESCRIPTOR_SPACE: u32 = 8;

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

/// A word that passes the descriptor's size may be dropped whole, so a widened access gets a
/// descriptor that ends at a word. A byte that was out of bounds moves on, and so stays out.
pub fn word_pointer(amdgpu: &Amdgpu, b: &Builder, byte: Value, word: Value) -> Value {
    let (size_position, size_bits) = match amdgpu.chip {
        "gfx1250" => (57, 45),
        _ => (64, 32),
    };
    let int = |bits| b.context().int_type(bits);
    let (wide, number) = (
        |value| b.llvm_constant(int(128), value),
        |value| b.llvm_constant(int(32), value),
    );
    let descriptor = descriptor_bits(b, word);
    // Offsets have 32 bits, so only a size's low bits need rounding.
    let size = b.cast(
        "llvm.trunc",
        b.binary("llvm.lshr", descriptor, wide(size_position)),
        int(32),
    );
    let spare = b.binary("llvm.and", b.binary("llvm.sub", number(0), size), number(3));
    // A sum that wraps leaves the size as it is. A saturating add would be no scalar instruction.
    let rounded = b.binary("llvm.intr.umax", size, b.binary("llvm.add", size, spare));
    let changed = b.cast("llvm.zext", b.binary("llvm.xor", size, rounded), int(128));
    let changed = b.binary("llvm.shl", changed, wide(size_position));
    let descriptor = b.binary("llvm.xor", descriptor, changed);

    let offset = |pointer| b.cast("llvm.ptrtoint", pointer, int(32));
    let past_end = b.binary("llvm.sub", offset(byte), size);
    let mut spare = b.binary("llvm.sub", rounded, size);
    if size_bits > 32 {
        spare = unless_larger(b, descriptor, spare, size_position + 32, size_bits - 32);
    }
    let is_outside = b.comparison("llvm.icmp", Predicate::Ult as i64, past_end, spare);
    let offset = (b.op("llvm.select"))
        .operands(&[is_outside, rounded, offset(word)])
        .value(int(32));
    let resource = b.cast("llvm.inttoptr", descriptor, b.context().pointer_type(8));
    let base = b.cast("llvm.addrspacecast", resource, word.ty());
    b.offset_pointer(base, int(8), offset)
}

/// `value`, or zero if the descriptor has any of the `count` bits from `first` on.
fn unless_larger(b: &Builder, descriptor: Value, value: Value, first: u128, count: u32) -> Value {
    let wide = |bits| b.llvm_constant(descriptor.ty(), bits);
    let high = b.binary("llvm.and", descriptor, wide(((1 << count) - 1) << first));
    let is_small = b.comparison("llvm.icmp", Predicate::Eq as i64, high, wide(0));
    b.op("llvm.select")
        .operands(&[is_small, value, b.llvm_constant(value.ty(), 0)])
        .value(value.ty())
}

/// A fat pointer's descriptor and offset.
fn split(b: &Builder, pointer: Value) -> (Value, Value) {
    if let Some(parts) = given_parts(pointer) {
        return parts;
    }
    let (context, descriptor) = (b.context(), descriptor_bits(b, pointer));
    (
        b.cast("llvm.inttoptr", descriptor, context.pointer_type(8)),
        b.cast("llvm.ptrtoint", pointer, context.int_type(32)),
    )
}

/// The parts of a pointer that is a descriptor and so many bytes, as an imported intrinsic's is.
fn given_parts(pointer: Value) -> Option<(Value, Value)> {
    let made_by = |value: Value, name| value.defining_op().filter(|op| op.name() == name);
    let step = made_by(pointer, "llvm.getelementptr")?;
    let [base, offset] = step.operands()[..] else {
        return None;
    };
    let descriptor = made_by(base, "llvm.addrspacecast")?.operand(0);
    let counts_bytes = step.attr("elem_type")?.as_type()?.int_width() == Some(8)
        && offset.ty().int_width() == Some(32);
    (counts_bytes && descriptor.ty().pointer_space() == Some(DESCRIPTOR_SPACE))
        .then_some((descriptor, offset))
}

fn descriptor_bits(b: &Builder, pointer: Value) -> Value {
    let int = |bits| b.context().int_type(bits);
    // Without the mask, a per-lane offset makes the descriptor look divergent too.
    let base = b.intrinsic(
        "llvm.ptrmask",
        &[pointer, b.llvm_constant(int(32), 0)],
        Some(pointer.ty()),
    )[0];
    let bits = b.cast("llvm.ptrtoint", base, int(160));
    b.cast(
        "llvm.trunc",
        b.binary("llvm.lshr", bits, b.llvm_constant(int(160), 32)),
        int(128),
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
