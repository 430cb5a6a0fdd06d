//! LLVM's intrinsics on integer scalars, of any width.

use super::intrinsics::scalar;
use mlir_atomics_llvm::module::{Editor, IntPredicate::*, LlvmType, LlvmValue, Opcode::*};

pub fn expand(
    e: &Editor,
    stem: &str,
    arguments: &[LlvmValue],
    result: LlvmType,
) -> Option<LlvmValue> {
    let (x, ty) = (arguments[0], arguments[0].ty());
    let pick = |predicate| e.select(e.icmp(predicate, x, arguments[1]), x, arguments[1]);
    Some(match stem {
        "abs" => e.select(is_negative(e, x), e.binary(LLVMSub, ty.zero(), x), x),
        "smin" => pick(LLVMIntSLT),
        "smax" => pick(LLVMIntSGT),
        "umin" => pick(LLVMIntULT),
        "umax" => pick(LLVMIntUGT),
        "scmp" | "ucmp" => {
            let predicates = match stem {
                "scmp" => [LLVMIntSGT, LLVMIntSLT],
                _ => [LLVMIntUGT, LLVMIntULT],
            };
            let flag = |predicate| e.resize(e.icmp(predicate, x, arguments[1]), result, false);
            let [above, below] = predicates.map(flag);
            e.binary(LLVMSub, above, below)
        }
        "fshl" | "fshr" => funnel_shift(e, stem == "fshl", arguments)?,
        "bitreverse" | "bswap" | "ctlz" | "ctpop" | "cttz" => bit_function(e, stem, x)?,
        _ => saturate(e, stem.strip_suffix(".sat")?, arguments)?,
    })
}

fn is_negative(e: &Editor, value: LlvmValue) -> LlvmValue {
    e.icmp(LLVMIntSLT, value, value.ty().zero())
}

/// The wrapped result of an operation such as `sadd`, and whether it overflowed.
pub fn with_overflow(
    e: &Editor,
    operation: &str,
    arguments: &[LlvmValue],
) -> Option<[LlvmValue; 2]> {
    let &[x, y] = arguments else { return None };
    let (is_signed, bits) = (operation.starts_with('s'), x.ty().int_bits()?);
    let opcode = match &operation[1..] {
        "add" => LLVMAdd,
        "sub" => LLVMSub,
        "mul" if bits <= 64 => LLVMMul,
        "shl" => LLVMShl,
        _ => return None,
    };
    let result = e.binary(opcode, x, y);
    let both_differ = |pairs: [[LlvmValue; 2]; 2]| {
        let [first, second] = pairs.map(|[left, right]| e.binary(LLVMXor, left, right));
        is_negative(e, e.binary(LLVMAnd, first, second))
    };
    let overflows = match (opcode, is_signed) {
        (LLVMAdd, true) => both_differ([[result, x], [result, y]]),
        (LLVMSub, true) => both_differ([[result, x], [x, y]]),
        (LLVMAdd, false) => e.icmp(LLVMIntULT, result, x),
        (LLVMSub, false) => e.icmp(LLVMIntULT, x, y),
        (LLVMShl, _) => {
            let back = if is_signed { LLVMAShr } else { LLVMLShr };
            e.icmp(LLVMIntNE, e.binary(back, result, y), x)
        }
        _ => {
            let double = e.int_type((2 * bits).next_power_of_two().max(8));
            let [x, y, result] = [x, y, result].map(|it| e.resize(it, double, is_signed));
            e.icmp(LLVMIntNE, e.binary(LLVMMul, x, y), result)
        }
    };
    Some([result, overflows])
}

fn saturate(e: &Editor, operation: &str, arguments: &[LlvmValue]) -> Option<LlvmValue> {
    let [result, overflows] = with_overflow(e, operation, arguments)?;
    let ty = result.ty();
    let least = 1 << (ty.int_bits()? - 1);
    let limit = match operation {
        "usub" => ty.zero(),
        "uadd" | "ushl" => ty.int(u128::MAX),
        // A signed result overflows on the side of its first operand.
        _ => e.select(
            is_negative(e, arguments[0]),
            ty.int(least),
            ty.int(least - 1),
        ),
    };
    Some(e.select(overflows, limit, result))
}

fn funnel_shift(e: &Editor, is_left: bool, arguments: &[LlvmValue]) -> Option<LlvmValue> {
    let &[high, low, distance] = arguments else {
        return None;
    };
    let (ty, bits) = (high.ty(), high.ty().int_bits()?);
    if bits == 1 {
        return Some(if is_left { high } else { low });
    }
    let distance = match bits.is_power_of_two() {
        true => e.binary(LLVMAnd, distance, ty.int((bits - 1).into())),
        false => e.binary(LLVMURem, distance, ty.int(bits.into())),
    };
    // The other operand moves in two steps, since a shift by the whole width is poison.
    let rest = e.binary(LLVMSub, ty.int((bits - 1).into()), distance);
    let far = |opcode, value| e.binary(opcode, e.binary(opcode, value, ty.int(1)), rest);
    Some(match is_left {
        true => e.binary(
            LLVMOr,
            e.binary(LLVMShl, high, distance),
            far(LLVMLShr, low),
        ),
        false => e.binary(
            LLVMOr,
            far(LLVMShl, high),
            e.binary(LLVMLShr, low, distance),
        ),
    })
}

/// Computes in the next width that AIR has, and makes up for the added bits.
fn bit_function(e: &Editor, stem: &str, value: LlvmValue) -> Option<LlvmValue> {
    let bits = value.ty().int_bits().filter(|&bits| bits <= 64)?;
    let wide_bits = bits.next_power_of_two().max(8);
    let ty = e.int_type(wide_bits);
    let (wide, added) = (
        e.resize(value, ty, false),
        ty.int((wide_bits - bits).into()),
    );
    let air = |name, arguments: &[_]| e.call(&format!("air.{name}.{ty}"), arguments, ty);
    let zero_is_poison = e.int_type(1).zero();
    let result = match stem {
        "ctpop" => air("popcount", &[wide]),
        "ctlz" => e.binary(LLVMSub, air("clz", &[wide, zero_is_poison]), added),
        "cttz" => air(
            "ctz",
            &[e.binary(LLVMOr, wide, ty.int(1 << bits)), zero_is_poison],
        ),
        "bitreverse" => e.binary(LLVMLShr, air("reverse_bits", &[wide]), added),
        _ => e.binary(LLVMLShr, scalar(e, "bswap", &[wide], ty)?, added),
    };
    Some(e.resize(result, value.ty(), false))
}
