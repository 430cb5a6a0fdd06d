//! Conversions of `f4E2M1FN`. Upstream's expansion does not round a tie to even.
//!
//! It has a sign bit, and then a code for 0, 0.5, 1, 1.5, 2, 3, 4 or 6.

use super::is_scalable;
use mlir_atomics_ir::{Builder, Float, Op, Predicate, Type, Value};

/// Takes an `arith.extf` or an `arith.truncf`.
pub fn convert(op: Op) {
    let (b, value, ty) = (Builder::before(op), op.operand(0), op.result(0).ty());
    let rounds_to_nearest = op.int_attr("roundingmode").unwrap_or(0) == 0;
    let result = match [value.ty(), ty].map(|ty| ty.element().float_width()) {
        _ if is_scalable(ty) => return,
        [Some(4), Some(8..)] => resize(&b, decode(&b, value), ty),
        [Some(8..=64), Some(4)] if rounds_to_nearest => encode(&b, value, ty),
        _ => return,
    };
    op.replace_with(&[result]);
}

fn with_int(ty: Type, bits: u32) -> Type {
    ty.with_element(ty.context().int_type(bits))
}

fn with_single(ty: Type) -> Type {
    ty.with_element(ty.context().float_type(Float::F32))
}

fn resize(b: &Builder, value: Value, ty: Type) -> Value {
    match value.ty().element().float_width() < ty.element().float_width() {
        true => b.cast("arith.extf", value, ty),
        false => b.cast("arith.truncf", value, ty),
    }
}

/// Gives an `f32`.
fn decode(b: &Builder, value: Value) -> Value {
    let word = with_int(value.ty(), 32);
    let number = |bits: u32| b.constant(word, bits.into());
    let bits = b.zext(b.bitcast(value, with_int(word, 4)), word);
    let code = b.and(bits, number(7));
    // From 1 on, each step of the code adds half a binade.
    let half = number(0.5f32.to_bits());
    let normal = b.add(b.shl(code, number(22)), half);
    let is_subnormal = b.compare_to(Predicate::Ult, code, 2);
    let magnitude = b.select(is_subnormal, b.mul(code, half), normal);
    let sign = b.shl(b.shr(bits, number(3)), number(31));
    b.bitcast(b.or(sign, magnitude), with_single(word))
}

/// The format has no infinity or NaN, so those become 6 with their sign.
fn encode(b: &Builder, mut value: Value, ty: Type) -> Value {
    /// Halfway from each code to the next.
    const MIDPOINTS: [f64; 7] = [0.25, 0.75, 1.25, 1.75, 2.5, 3.5, 5.0];
    let is_double = value.ty().element().float_width() == Some(64);
    if !is_double {
        value = resize(b, value, with_single(ty));
    }
    let width = if is_double { 64 } else { 32 };
    let (bits, nibble) = (b.bitcast(value, with_int(ty, width)), with_int(ty, 4));
    let magnitude = b.and(bits, b.constant(bits.ty(), (1 << (width - 1)) - 1));
    let sign = b.shr(bits, b.constant(bits.ty(), (width - 1).into()));
    let mut code = b.shl(sign, b.constant(bits.ty(), 3));
    for (below, midpoint) in MIDPOINTS.into_iter().enumerate() {
        let midpoint = match is_double {
            true => midpoint.to_bits(),
            false => (midpoint as f32).to_bits().into(),
        };
        // A tie leaves only an odd code.
        let test = [Predicate::Ugt, Predicate::Uge][below % 2];
        let is_past = b.compare_to(test, magnitude, midpoint.into());
        code = b.add(code, b.zext(is_past, bits.ty()));
    }
    b.bitcast(b.trunc(code, nibble), ty)
}
