//! The ops that round nothing, spelled out on a float's bits.

use super::{EQUAL, GREATER, LESS, UNORDERED, format};
use mlir_atomics_ir::{Builder, Float, Op, Type, Value};

fn bits_type(ty: Type) -> Option<Type> {
    Some(ty.with_element(ty.context().int_type(ty.element().float_width()?)))
}

/// Negation, absolute value and `copysign`, which keep a NaN's payload.
pub fn change_sign(b: &Builder, name: &str, operands: &[Value]) -> Option<Value> {
    use Float::*;
    let ty = operands[0].ty();
    // The other formats have no negative zero, or no sign.
    let float =
        (ty.element().float()).filter(|it| [Bf16, E5M2, E4M3, E3M4, E4M3Fn].contains(it))?;
    let (ints, sign) = (bits_type(ty)?, 1 << (float.bits() - 1));
    let masked =
        |index: usize, mask| b.and(b.bitcast(operands[index], ints), b.constant(ints, mask));
    let bits = match name {
        "negf" | "fneg" => b.xor(b.bitcast(operands[0], ints), b.constant(ints, sign)),
        "absf" | "fabs" => masked(0, sign - 1),
        "copysign" => b.or(masked(0, sign - 1), masked(1, sign)),
        _ => return None,
    };
    Some(b.bitcast(bits, ty))
}

/// A minimum or maximum as comparisons and selects. -0.0 is less than 0.0.
pub fn extremum(b: &Builder, name: &str, operands: &[Value]) -> Option<Value> {
    let (is_max, keeps_nan) = match name.trim_end_matches('f') {
        "maxnum" => (true, false),
        "minnum" => (false, false),
        "maximum" => (true, true),
        "minimum" => (false, true),
        _ => return None,
    };
    let (x, y, ty) = (operands[0], operands[1], operands[0].ty());
    let ints = bits_type(ty)?;
    let (x_bits, y_bits) = (b.bitcast(x, ints), b.bitcast(y, ints));
    let holds = |predicate, left, right| b.comparison("arith.cmpf", predicate, left, right);
    let nan_decides = if keeps_nan { x } else { y };
    let takes_x = b.or(
        holds(if is_max { GREATER } else { LESS }, x, y),
        holds(UNORDERED, nan_decides, nan_decides),
    );
    let tied = if is_max {
        b.and(x_bits, y_bits)
    } else {
        b.or(x_bits, y_bits)
    };
    Some(b.bitcast(
        b.select(holds(EQUAL, x, y), tied, b.select(takes_x, x_bits, y_bits)),
        ty,
    ))
}

/// A `bf16` minimum or maximum in `f32`. Shifts convert, as LLVM would undo `extf` and `truncf`.
pub fn bf16_extremum(b: &Builder, op: Op) -> Value {
    let (operands, ty) = (op.operands(), op.result(0).ty());
    let decode = |&operand: &Value| format::decode(b, operand, Float::Bf16);
    let widened = Vec::from_iter(operands.iter().map(decode));
    let result = b.copy(op, &operands, &widened).result(0);
    result.set_type(widened[0].ty());
    let [words, halves] = [32, 16].map(|bits| ty.with_element(b.context().int_type(bits)));
    let high = b.shr(b.bitcast(result, words), b.constant(words, 16));
    b.bitcast(b.trunc(high, halves), ty)
}
