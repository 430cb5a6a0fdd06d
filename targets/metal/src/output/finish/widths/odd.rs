//! Holds an integer of an odd width in the next power of two, with zeros above it.

use super::{MAX_BITS, Scheme, byte_address};
use crate::output::finish::memory::is_plain_access;
use mlir_atomics_llvm::module::{Editor, IntPredicate, LlvmType, LlvmValue, Opcode::*};

pub const SCHEME: Scheme = Scheme {
    carrier_of,
    casts: [|e, value, ty| e.resize(value, ty, false); 2],
    redo,
};

fn carrier_of(ty: LlvmType) -> Option<LlvmType> {
    let bits = ty.int_bits().filter(|bits| (2..MAX_BITS).contains(bits))?;
    let wider = bits.next_power_of_two().max(8);
    (wider != bits).then(|| ty.with_int_bits(wider))
}

fn redo(e: &Editor, instruction: LlvmValue, x: &[LlvmValue]) -> Option<LlvmValue> {
    let (opcode, own) = (instruction.opcode()?, instruction.ty());
    let (ty, originals) = (carrier_of(own).unwrap_or(own), instruction.operands());
    let signed = |index: usize| {
        let (value, carrier) = (x[index], x[index].ty());
        match (carrier.int_bits(), originals[index].ty().int_bits()) {
            (Some(wide), Some(bits)) if wide > bits => {
                let added = carrier.int((wide - bits).into());
                e.binary(LLVMAShr, e.binary(LLVMShl, value, added), added)
            }
            _ => value,
        }
    };
    let masked = |value| match own.int_bits() {
        Some(bits) if ty != own => e.binary(LLVMAnd, value, ty.int((1 << bits) - 1)),
        _ => value,
    };
    Some(match opcode {
        LLVMAdd | LLVMSub | LLVMMul | LLVMShl => masked(e.binary(opcode, x[0], x[1])),
        LLVMAnd | LLVMOr | LLVMXor | LLVMLShr | LLVMUDiv | LLVMURem => e.binary(opcode, x[0], x[1]),
        LLVMAShr => masked(e.binary(opcode, signed(0), x[1])),
        LLVMSDiv | LLVMSRem => masked(e.binary(opcode, signed(0), signed(1))),
        LLVMICmp if instruction.predicate()? >= IntPredicate::LLVMIntSGT as u32 => {
            e.compare_like(instruction, signed(0), signed(1))
        }
        LLVMICmp => e.compare_like(instruction, x[0], x[1]),
        LLVMSelect => e.select(x[0], x[1], x[2]),
        LLVMFreeze => masked(e.freeze(x[0])),
        LLVMZExt => e.resize(x[0], ty, false),
        LLVMTrunc => masked(e.resize(x[0], ty, false)),
        LLVMSExt => masked(e.resize(signed(0), ty, true)),
        LLVMSIToFP => e.cast(opcode, signed(0), ty),
        LLVMUIToFP | LLVMFPToUI | LLVMFPToSI | LLVMPtrToInt | LLVMIntToPtr => {
            masked(e.cast(opcode, x[0], ty))
        }
        LLVMExtractElement => e.extract_element(x[0], x[1]),
        LLVMInsertElement => e.insert_element(x[0], x[1], x[2]),
        LLVMShuffleVector => {
            let lanes = [e.lanes(x[0]), e.lanes(x[1])].concat();
            let pick =
                |lane: Option<u32>| lane.map_or(ty.scalar().poison(), |at| lanes[at as usize]);
            e.assemble(
                ty,
                &Vec::from_iter(instruction.shuffle_mask().into_iter().map(pick)),
            )
        }
        LLVMGetElementPtr => {
            let indices = Vec::from_iter((1..x.len()).map(signed));
            e.gep(instruction.accessed_type()?, x[0], &indices)
        }
        LLVMSwitch => {
            let widen = |case| e.resize(case, x[0].ty(), false);
            let cases = Vec::from_iter(instruction.case_values().into_iter().map(widen));
            e.switch(x[0], &cases, &instruction.successors())
        }
        LLVMLoad if is_plain_access(instruction) => {
            let mut value = ty.zero();
            for (offset, piece) in pieces(own)? {
                let part = e.load_part(instruction, piece, byte_address(e, x[0], offset), offset);
                let shift = ty.int((offset * 8).into());
                value = e.binary(
                    LLVMOr,
                    e.binary(LLVMShl, e.resize(part, ty, false), shift),
                    value,
                );
            }
            masked(value)
        }
        LLVMStore if is_plain_access(instruction) => {
            let store = |(offset, piece): (u64, LlvmType)| {
                let part = e.binary(LLVMLShr, x[0], x[0].ty().int((offset * 8).into()));
                let (part, address) = (e.resize(part, piece, false), byte_address(e, x[1], offset));
                e.store_part(instruction, part, address, offset)
            };
            Vec::from_iter(pieces(originals[0].ty())?.into_iter().map(store)).pop()?
        }
        _ => return None,
    })
}

/// The offsets and types of the plain integers that cover a scalar's bytes, and no more.
fn pieces(ty: LlvmType) -> Option<Vec<(u64, LlvmType)>> {
    let bytes = ty.int_bits().filter(|_| ty.lanes().is_none())?.div_ceil(8);
    let (mut pieces, mut offset) = (Vec::new(), 0);
    while offset < bytes {
        let size = 1 << (bytes - offset).min(8).ilog2();
        pieces.push((offset.into(), ty.with_int_bits(size * 8)));
        offset += size;
    }
    Some(pieces)
}
