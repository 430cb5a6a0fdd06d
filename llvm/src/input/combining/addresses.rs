//! Where the address of a kernel's update comes from, and how it behaves.

use crate::{
    input::program::LlvmProgram,
    module::{Flow, LlvmValue, Module, Opcode::*},
};
use mlir_atomics_conversions::analysis::{BlockUses, Definition, Passing, Program};
use std::{collections::HashSet, iter::successors};

/// How many values are visited for one question.
const MAX_STEPS: usize = 64;

/// The one pointer that the address is derived from, if every thread has it at the kernel's entry.
pub fn anchor_of(program: &LlvmProgram, address: LlvmValue) -> Option<LlvmValue> {
    let (mut pending, mut seen, mut anchor) = (vec![address], HashSet::new(), None);
    while let Some(value) = pending.pop() {
        if value.is_undefined() || value.is_null_pointer() || !seen.insert(value) {
            continue;
        }
        match value.opcode() {
            _ if seen.len() > MAX_STEPS => return None,
            Some(LLVMGetElementPtr | LLVMAddrSpaceCast | LLVMFreeze) => {
                pending.push(value.operands()[0])
            }
            Some(LLVMSelect) => pending.extend(&value.operands()[1..]),
            Some(LLVMPHI) => pending.extend(value.operands()),
            _ if *anchor.get_or_insert(value) != value => return None,
            _ => {}
        }
    }
    anchor.filter(|&anchor| is_given(program, anchor))
}

/// Whether a guess may be the anchor of an address that was made from an integer, as when threads
/// have exchanged their addresses. A key is only a distance, so a wrong guess costs only speed, unless
/// LLVM knows something of the accesses through it.
pub fn may_stand_in(guess: LlvmValue, address: LlvmValue) -> bool {
    let is_restricted =
        ["noalias", "readnone", "readonly", "writeonly"].map(|it| guess.argument_has(it));
    steps(address).last().and_then(LlvmValue::opcode) == Some(LLVMIntToPtr)
        && guess.ty() == address.ty()
        && guess.as_argument().is_some()
        && !is_restricted.contains(&true)
}

/// Whether it is a variable, an argument, or a fixed field of an argument that nothing writes.
fn is_given(program: &LlvmProgram, mut value: LlvmValue) -> bool {
    let mut wanted = Passing::Direct;
    for _ in 0..MAX_STEPS {
        if let Definition::Parameter(_, _, passing) = program.definition(value) {
            return passing == wanted;
        }
        let operands = value.operands();
        match value.opcode() {
            None => return value.is_variable() && wanted == Passing::Direct,
            Some(LLVMLoad) if wanted == Passing::Direct => {
                if value.is_atomic() || value.is_volatile() {
                    return false;
                }
                wanted = Passing::ReadOnly;
            }
            Some(LLVMGetElementPtr) if operands[1..].iter().all(|it| it.is_constant()) => {}
            Some(LLVMAddrSpaceCast | LLVMExtractValue | LLVMIntToPtr) => {}
            _ => return false,
        }
        value = operands[0];
    }
    false
}

/// The offsets and casts that lead to the address, from the last back. Then comes their base.
fn steps(address: LlvmValue) -> impl Iterator<Item = LlvmValue> {
    let before = |value: &LlvmValue| {
        matches!(value.opcode(), Some(LLVMGetElementPtr | LLVMAddrSpaceCast))
            .then(|| value.operands()[0])
    };
    successors(Some(address), before).take(MAX_STEPS)
}

fn offsets(address: LlvmValue) -> impl Iterator<Item = LlvmValue> {
    steps(address).filter(|step| step.opcode() == Some(LLVMGetElementPtr))
}

/// How many bytes past its anchor the address may be. Only speed depends on it.
pub fn reach(module: &Module, address: LlvmValue, anchor: LlvmValue) -> Option<u64> {
    let by_indices = (steps(address).last() == Some(anchor)).then(|| {
        let largest = offsets(address).map(|step| module.offset(step).largest);
        largest.fold(0, u64::saturating_add)
    });
    let by_size = (anchor.initializer()).and_then(|it| module.size_of(it.ty()).checked_sub(1));
    by_indices.into_iter().chain(by_size).min()
}

/// The constant part of the address's offset, and a number of bytes that divides the rest.
pub fn alignment(module: &Module, address: LlvmValue) -> (i64, u32) {
    let (mut constant, mut zeros) = (0i64, u32::BITS - 1);
    for offset in offsets(address).map(|step| module.offset(step)) {
        (constant, zeros) = (
            constant.wrapping_add(offset.constant),
            zeros.min(offset.zeros),
        );
    }
    (constant, 1 << zeros)
}

/// Whether the update's innermost loop keeps its address, or the whole grid has one address.
pub fn is_invariant(flow: &Flow, update: LlvmValue, address: LlvmValue, anchor: LlvmValue) -> bool {
    let (around, mut pending) = (flow.innermost_loop(update), vec![address]);
    for _ in 0..MAX_STEPS {
        let Some(value) = pending.pop() else {
            return true;
        };
        let is_inside = around.map_or(value.is_instruction(), |it| flow.contains(it, value));
        match value.opcode() {
            _ if !is_inside || value == anchor => {}
            Some(LLVMPHI | LLVMLoad | LLVMCall | LLVMAtomicRMW | LLVMAtomicCmpXchg) => break,
            _ => pending.extend(value.operands()),
        }
    }
    false
}

/// Whether the address is a row and a column.
pub fn is_in_row(address: LlvmValue) -> bool {
    let without_cast = |index: LlvmValue| match index.opcode() {
        Some(LLVMSExt | LLVMZExt) => index.operands()[0],
        _ => index,
    };
    let varying = |values: Vec<LlvmValue>| values.into_iter().filter(|it| !it.is_constant());
    let is_scaled = |term| matches!(without_cast(term).opcode(), Some(LLVMMul | LLVMShl));
    let indices = offsets(address).flat_map(|step| varying(step.operands().split_off(1)));
    match Vec::from_iter(indices.map(without_cast))[..] {
        [] => false,
        [sum] => {
            matches!(sum.opcode(), Some(LLVMAdd | LLVMOr))
                && varying(sum.operands()).count() == 2
                && varying(sum.operands()).any(is_scaled)
        }
        _ => true,
    }
}

/// Whether an index follows from the thread's id by arithmetic that keeps neighbouring lanes apart.
/// Any call without arguments that tells nothing of the block is taken for that id.
pub fn has_own_column(program: &LlvmProgram, address: LlvmValue) -> bool {
    let indices = offsets(address).flat_map(|step| step.operands().split_off(1));
    let mut pending = Vec::from_iter(indices);
    for _ in 0..MAX_STEPS {
        let Some(value) = pending.pop() else { break };
        let Some(opcode) = value.opcode() else {
            continue;
        };
        let operands = value.operands();
        match opcode {
            LLVMCall if operands.len() == 1 && program.block_use(value).is_none() => return true,
            LLVMAdd | LLVMOr | LLVMSub => pending.extend(operands),
            LLVMSExt | LLVMZExt | LLVMTrunc | LLVMFreeze | LLVMURem | LLVMSRem => {
                pending.push(operands[0])
            }
            LLVMMul | LLVMShl | LLVMAnd if operands[1].is_constant() => pending.push(operands[0]),
            _ => {}
        }
    }
    false
}
