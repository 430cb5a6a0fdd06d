//! The instructions that Apple's compiler gets wrong, or that its own front end never writes.

use super::{
    floats::{is_nan, to_bits},
    intrinsics::{by_lanes, scalar},
    widths::{MAX_BITS, is_plain_width},
};
use crate::version::Version;
use mlir_atomics_llvm::module::{
    Editor, IntPredicate::*, LlvmType, LlvmValue, Opcode::*, RealPredicate::*, TypeShape,
};

pub fn expand_float(e: &Editor, instruction: LlvmValue, msl: Version) -> Option<LlvmValue> {
    let opcode = instruction.opcode()?;
    if !matches!(opcode, LLVMFRem | LLVMFNeg | LLVMFCmp) {
        return None;
    }
    let (operands, ty) = (instruction.operands(), instruction.ty());
    // The optimiser makes these from integer code, which is all that we write for such a version.
    let is_soft = msl < (3, 1) && operands[0].ty().scalar().shape() == TypeShape::BFloat;
    let widen = |value| {
        let bits = e.resize(to_bits(e, value), e.int_type(32), false);
        e.cast(
            LLVMBitCast,
            e.binary(LLVMShl, bits, bits.ty().int(16)),
            e.float_type(),
        )
    };
    match opcode {
        LLVMFRem => by_lanes(e, &operands, ty, |own| scalar(e, "frem", own, ty.scalar())),
        LLVMFNeg if is_soft => {
            let bits = to_bits(e, operands[0]);
            Some(e.cast(
                LLVMBitCast,
                e.binary(LLVMXor, bits, bits.ty().int(0x8000)),
                ty,
            ))
        }
        LLVMFCmp if is_soft => by_lanes(e, &operands, ty, |own| {
            let (x, y) = (widen(own[0]), widen(own[1]));
            Some(
                test_for_nans(e, instruction, x, y)
                    .unwrap_or_else(|| e.compare_like(instruction, x, y)),
            )
        }),
        LLVMFCmp => test_for_nans(e, instruction, operands[0], operands[1]),
        _ => None,
    }
}

/// Spells `uno` and `ord` as MSL's `x != x` and `x == x`.
fn test_for_nans(
    e: &Editor,
    comparison: LlvmValue,
    x: LlvmValue,
    y: LlvmValue,
) -> Option<LlvmValue> {
    let is_number = |value| e.fcmp(LLVMRealOEQ, value, value);
    match comparison.predicate()? {
        it if it == LLVMRealUNO as u32 && x == y => Some(is_nan(e, x)),
        it if it == LLVMRealUNO as u32 => Some(e.binary(LLVMOr, is_nan(e, x), is_nan(e, y))),
        it if it == LLVMRealORD as u32 => Some(e.binary(LLVMAnd, is_number(x), is_number(y))),
        _ => None,
    }
}

/// Integers of over 64 bits are later split as scalars.
pub fn split_wide_lanes(e: &Editor, instruction: LlvmValue) -> Option<LlvmValue> {
    let ty = Some(instruction.ty()).filter(|ty| ty.lanes().is_some())?;
    let operands = instruction.operands();
    let is_wide = |value: &LlvmValue| value.ty().int_bits() > Some(64);
    if !is_wide(&instruction) && !operands.iter().any(is_wide) {
        return None;
    }
    let opcode = instruction.opcode()?;
    by_lanes(e, &operands, ty, |own| match opcode {
        LLVMAdd | LLVMSub | LLVMMul | LLVMAnd | LLVMOr | LLVMXor | LLVMShl | LLVMLShr
        | LLVMAShr => Some(e.binary(opcode, own[0], own[1])),
        LLVMTrunc | LLVMZExt | LLVMSExt => Some(e.cast(opcode, own[0], ty.scalar())),
        LLVMICmp => Some(e.compare_like(instruction, own[0], own[1])),
        LLVMSelect => Some(e.select(own[0], own[1], own[2])),
        _ => None,
    })
}

fn scalar_bits(ty: LlvmType) -> Option<u32> {
    match ty.scalar().shape() {
        TypeShape::Half | TypeShape::BFloat => Some(16),
        TypeShape::Float => Some(32),
        _ => ty.int_bits(),
    }
}

/// Goes lane by lane where one side has integers of a width that Metal lacks, or bits for lanes.
pub fn expand_bitcast(e: &Editor, cast: LlvmValue) -> Option<LlvmValue> {
    let value = (cast.opcode()? == LLVMBitCast).then(|| cast.operands()[0])?;
    let is_plain = |ty| scalar_bits(ty).is_none_or(is_plain_width);
    match is_plain(value.ty()) && is_plain(cast.ty()) {
        true => None,
        false => cast_by_lanes(e, value, cast.ty()),
    }
}

/// A bitcast, made of shifts.
pub fn cast_by_lanes(e: &Editor, value: LlvmValue, to: LlvmType) -> Option<LlvmValue> {
    let (from_bits, to_bits) = (scalar_bits(value.ty())?, scalar_bits(to)?);
    let total = from_bits.checked_mul(value.ty().lanes().unwrap_or(1));
    let total = total.filter(|&bits| bits <= MAX_BITS)?;
    let whole_type = e.int_type(total);
    let place = |lane: u32, bits: u32| whole_type.int((lane * bits).into());
    let mut whole = whole_type.zero();
    for (lane, part) in (0..).zip(e.lanes(value)) {
        let bits = e.cast(LLVMBitCast, part, e.int_type(from_bits));
        let placed = e.binary(
            LLVMShl,
            e.resize(bits, whole_type, false),
            place(lane, from_bits),
        );
        whole = e.binary(LLVMOr, placed, whole);
    }
    let part = |lane| {
        let shifted = e.binary(LLVMLShr, whole, place(lane, to_bits));
        e.cast(
            LLVMBitCast,
            e.resize(shifted, e.int_type(to_bits), false),
            to.scalar(),
        )
    };
    Some(e.assemble(to, &Vec::from_iter((0..total / to_bits).map(part))))
}

/// The LLVM that Apple's compiler is based on writes a truncation to `i1` this way.
pub fn test_low_bit(e: &Editor, cast: LlvmValue) -> Option<LlvmValue> {
    (cast.opcode()? == LLVMTrunc && cast.ty().int_bits() == Some(1)).then(|| {
        let value = cast.operands()[0];
        let low_bit = e.binary(LLVMAnd, value, value.ty().int(1));
        e.icmp(LLVMIntNE, low_bit, value.ty().zero())
    })
}

/// Code generators have given each use of a frozen poison a value of its own.
pub fn settle_frozen_constant(e: &Editor, freeze: LlvmValue) -> Option<LlvmValue> {
    let value = (freeze.opcode()? == LLVMFreeze).then(|| freeze.operands()[0])?;
    if value.is_undefined() {
        return Some(value.ty().zero());
    }
    let lanes = value.ty().lanes().and_then(|_| value.elements())?;
    let settle = |lane: LlvmValue| match lane.is_undefined() {
        true => lane.ty().zero(),
        false => lane,
    };
    Some(e.assemble(value.ty(), &Vec::from_iter(lanes.into_iter().map(settle))))
}
