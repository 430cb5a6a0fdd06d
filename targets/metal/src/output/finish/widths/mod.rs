//! Leaves only the integer widths that Metal has.
//!
//! The optimiser makes others: `i4` from four flags, `i33` or `i65` from the sum that a loop
//! computes, and `i128` from the high half of a product.

mod odd;
mod wide;

use super::all_instructions;
use mlir_atomics_llvm::module::{Editor, LlvmType, LlvmValue, Module, Opcode};
use std::{
    cell::RefCell,
    collections::{HashMap, HashSet},
};

pub const MAX_BITS: u32 = 128;

pub fn is_plain_width(bits: u32) -> bool {
    matches!(bits, 8 | 16 | 32 | 64)
}

/// One way to hold the values of some types in others, which are their carriers.
struct Scheme {
    carrier_of: fn(LlvmType) -> Option<LlvmType>,
    /// The casts to a carrier, and back. Each is one instruction, or a constant.
    casts: [fn(&Editor, LlvmValue, LlvmType) -> LlvmValue; 2],
    /// Does an instruction again on its operands' carriers, and gives its result's.
    redo: fn(&Editor, LlvmValue, &[LlvmValue]) -> Option<LlvmValue>,
}

/// Says whether it changed anything. What it cannot rewrite stays, for the final check to refuse.
pub fn legalize(module: &mut Module) -> bool {
    retype(module, &odd::SCHEME) | retype(module, &wide::SCHEME)
}

/// Each new instruction stands between casts, so any order will do. Pairs of casts then cancel.
fn retype(module: &mut Module, scheme: &Scheme) -> bool {
    let carrier_of = |value: LlvmValue| (scheme.carrier_of)(value.ty());
    let mut instructions = all_instructions(module);
    instructions
        .retain(|&it| (it.operands().into_iter().chain([it])).any(|it| carrier_of(it).is_some()));
    let (e, [cast_in, cast_out]) = (module.editor(), scheme.casts);
    let casts_in = RefCell::new(Vec::new());
    let carry = |value: LlvmValue| {
        let Some(carrier) = carrier_of(value) else {
            return value;
        };
        let cast = cast_in(&e, value, carrier);
        casts_in
            .borrow_mut()
            .extend(cast.is_instruction().then_some(cast));
        cast
    };
    let mut casts_out = HashSet::new();
    for &instruction in &instructions {
        e.move_before(instruction);
        let result = match (instruction.opcode(), carrier_of(instruction)) {
            (Some(Opcode::LLVMPHI), Some(carrier)) => {
                let (phi, mut carried) = (e.phi(carrier), HashMap::new());
                for (value, block) in instruction.incoming() {
                    e.move_before_terminator(block);
                    e.add_incoming(
                        phi,
                        *carried.entry(block).or_insert_with(|| carry(value)),
                        block,
                    );
                }
                e.move_after_phis(instruction);
                Some(phi)
            }
            _ => {
                let operands = Vec::from_iter(instruction.operands().into_iter().map(carry));
                (scheme.redo)(&e, instruction, &operands)
            }
        };
        let Some(result) = result else { continue };
        let replacement = match result.ty() == instruction.ty() {
            true => result,
            false => cast_out(&e, result, instruction.ty()),
        };
        if replacement != result && replacement.is_instruction() {
            casts_out.insert(replacement);
        }
        e.replace(instruction, replacement);
    }
    for cast in casts_in.into_inner() {
        let source = cast.operands()[0];
        if casts_out.contains(&source) {
            e.replace(cast, source.operands()[0]);
        }
    }
    !instructions.is_empty()
}

/// The address `offset` bytes after `pointer`.
fn byte_address(e: &Editor, pointer: LlvmValue, offset: u64) -> LlvmValue {
    match offset {
        0 => pointer,
        _ => e.gep(e.int_type(8), pointer, &[e.int_type(64).int(offset.into())]),
    }
}
