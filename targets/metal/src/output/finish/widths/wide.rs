//! Holds an `i128` in two `i64`s, the low one first.

use super::{MAX_BITS, Scheme, byte_address};
use crate::output::finish::{instructions::cast_by_lanes, memory::is_plain_access};
use mlir_atomics_llvm::module::{Editor, IntPredicate::*, LlvmType, LlvmValue, Opcode, Opcode::*};

pub const SCHEME: Scheme = Scheme {
    carrier_of,
    casts: [cast; 2],
    redo,
};

type Halves = [LlvmValue; 2];

fn carrier_of(ty: LlvmType) -> Option<LlvmType> {
    let is_wide = ty.int_bits() == Some(MAX_BITS) && ty.lanes().is_none();
    is_wide.then(|| ty.with_int_bits(64).vector(2))
}

/// LLVM would keep the bitcast of a constant as an expression, with the `i128` in it.
fn cast(e: &Editor, value: LlvmValue, ty: LlvmType) -> LlvmValue {
    let constant = value.is_constant().then(|| cast_by_lanes(e, value, ty));
    constant
        .flatten()
        .filter(|it| it.is_constant())
        .unwrap_or_else(|| e.cast(LLVMBitCast, value, ty))
}

fn redo(e: &Editor, instruction: LlvmValue, x: &[LlvmValue]) -> Option<LlvmValue> {
    let (opcode, long) = (instruction.opcode()?, e.int_type(64));
    let halves = |index: usize| [0, 1].map(|half| e.lane(x[index], half));
    let result = match opcode {
        LLVMAdd | LLVMSub | LLVMMul | LLVMAnd | LLVMOr | LLVMXor => {
            arithmetic(e, opcode, halves(0), halves(1))
        }
        LLVMShl | LLVMLShr | LLVMAShr => shift(e, opcode, halves(0), halves(1)[0]),
        LLVMZExt | LLVMSExt if x[0].ty().int_bits()? <= 64 && x[0].ty().lanes().is_none() => {
            let low = e.resize(x[0], long, opcode == LLVMSExt);
            match opcode {
                LLVMSExt => [low, e.binary(LLVMAShr, low, long.int(63))],
                _ => [low, long.zero()],
            }
        }
        LLVMTrunc if instruction.ty().int_bits()? <= 64 => {
            return Some(e.resize(halves(0)[0], instruction.ty(), false));
        }
        LLVMICmp => return Some(compare(e, instruction, halves(0), halves(1))),
        LLVMSelect => [0, 1].map(|half| e.select(x[0], halves(1)[half], halves(2)[half])),
        LLVMFreeze => halves(0).map(|half| e.freeze(half)),
        LLVMLoad if is_plain_access(instruction) => {
            [0, 8].map(|at| e.load_part(instruction, long, byte_address(e, x[0], at), at))
        }
        LLVMStore if is_plain_access(instruction) => {
            let [low, high] = halves(0);
            e.store_part(instruction, low, x[1], 0);
            return Some(e.store_part(instruction, high, byte_address(e, x[1], 8), 8));
        }
        _ => return None,
    };
    Some(e.assemble(long.vector(2), &result))
}

fn arithmetic(e: &Editor, opcode: Opcode, x: Halves, y: Halves) -> Halves {
    let (long, low) = (x[0].ty(), e.binary(opcode, x[0], y[0]));
    let with_carry = |below, above| {
        let carry = e.resize(e.icmp(LLVMIntULT, below, above), long, false);
        e.binary(opcode, e.binary(opcode, x[1], y[1]), carry)
    };
    let high = match opcode {
        LLVMAdd => with_carry(low, x[0]),
        LLVMSub => with_carry(x[0], y[0]),
        LLVMMul => {
            let crossed = e.binary(
                LLVMAdd,
                e.binary(opcode, x[0], y[1]),
                e.binary(opcode, x[1], y[0]),
            );
            e.binary(
                LLVMAdd,
                e.call("air.mul_hi.u.i64", &[x[0], y[0]], long),
                crossed,
            )
        }
        _ => e.binary(opcode, x[1], y[1]),
    };
    [low, high]
}

fn shift(e: &Editor, opcode: Opcode, [low, high]: Halves, distance: LlvmValue) -> Halves {
    let long = low.ty();
    let within = e.binary(LLVMAnd, distance, long.int(63));
    let rest = e.binary(LLVMXor, within, long.int(63));
    // Bits go from the giver to the taker.
    let (giver, taker, forwards, backwards) = match opcode {
        LLVMShl => (low, high, LLVMShl, LLVMLShr),
        _ => (high, low, LLVMLShr, LLVMShl),
    };
    let kept = e.binary(opcode, giver, within);
    // This takes two steps, since a shift by the whole width is poison.
    let given = e.binary(backwards, e.binary(backwards, giver, long.int(1)), rest);
    let taken = e.binary(LLVMOr, e.binary(forwards, taker, within), given);
    let fill = match opcode {
        LLVMAShr => e.binary(LLVMAShr, high, long.int(63)),
        _ => long.zero(),
    };
    let is_far = e.icmp(LLVMIntUGE, distance, long.int(64));
    let (giver, taker) = (e.select(is_far, fill, kept), e.select(is_far, kept, taken));
    match opcode {
        LLVMShl => [giver, taker],
        _ => [taker, giver],
    }
}

/// The high halves decide, unless they are equal. The low ones have no sign.
fn compare(e: &Editor, model: LlvmValue, x: Halves, y: Halves) -> LlvmValue {
    let is_signed = model.predicate() >= Some(LLVMIntSGT as u32);
    let bias = x[0].ty().int(u128::from(is_signed) << 63);
    let [low_x, low_y] = [x[0], y[0]].map(|low| e.binary(LLVMXor, low, bias));
    let (by_low, by_high) = (
        e.compare_like(model, low_x, low_y),
        e.compare_like(model, x[1], y[1]),
    );
    e.select(e.icmp(LLVMIntEQ, x[1], y[1]), by_low, by_high)
}
