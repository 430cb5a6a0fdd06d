//! LLVM's own atomics, from which it picks the cache bits and operations rightly, except on buffers.

use crate::{Amdgpu, buffer};
use mlir_atomics_conversions::{Instruction, InstructionKind, LlvmOps, llvm_atomic, llvm_fence};
use mlir_atomics_dialects::{
    RmwKind::{self, *},
    ir::{Builder, Value},
};

const TAGS: [(&str, &str); 3] = [
    ("coarse_grained", "rocdl.no_fine_grained_memory"),
    ("not_remote", "rocdl.no_remote_memory"),
    ("flush", "rocdl.ignore_denormal_mode"),
];

pub fn lower(amdgpu: &Amdgpu, b: &Builder, instruction: &Instruction) -> Vec<Value> {
    if instruction.word("space") == "buffer" {
        return buffer::lower(amdgpu, b, instruction);
    }
    let writes_back = instruction
        .op
        .string_attr("release")
        .is_some_and(|steps| steps.contains("buffer_wbl2"));
    if instruction.kind == InstructionKind::Fence && writes_back {
        fence_with_wait(b, instruction);
        return Vec::new();
    }
    let mut operands = instruction.operands.clone();
    if let InstructionKind::Rmw(kind) = instruction.kind {
        operands[0] = keep_lanes_apart(b, instruction, operands[0]);
        if matches!(instruction.word("order").as_str(), "monotonic" | "acquire") {
            operands[1] = hide_identity(b, kind, operands[1]);
        }
    }
    let (op, results) = llvm_atomic(
        b,
        &Instruction {
            operands,
            ..*instruction
        },
    );
    for (_, tag) in TAGS.iter().filter(|(flag, _)| instruction.op.has(flag)) {
        op.set_attr(tag, b.context().unit_attr());
    }
    results
}

/// LLVM 22 drops the wait after a write-back when no access of this wave is in flight, though the
/// write-back carries other waves' data too. So ours goes between the fence's two halves.
fn fence_with_wait(b: &Builder, instruction: &Instruction) {
    llvm_fence(b, "release", &instruction.word("scope"));
    b.inline_asm("s_waitcnt vmcnt(0)", "~{memory}", &[], None);
    if instruction.word("order") != "release" {
        llvm_fence(b, "acquire", &instruction.word("scope"));
    }
}

/// The same value, of which LLVM knows nothing.
fn opaque(b: &Builder, value: Value) -> Value {
    b.inline_asm("", "=v,0", &[value], Some(value.ty()))[0]
}

/// LLVM's atomic optimizer regroups the lanes' float adds whenever it sees that they share an address.
pub fn keep_lanes_apart(b: &Builder, instruction: &Instruction, address: Value) -> Value {
    match instruction.kind == InstructionKind::Rmw(Fadd) && !instruction.op.has("regroup") {
        true => opaque(b, address),
        false => address,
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
