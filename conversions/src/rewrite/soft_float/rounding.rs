//! Brings a result to `f32` so that rounding it to a narrower format is the only rounding that shows.
//!
//! Each of these rounds to odd: toward zero, and then the last bit is set if anything was lost. None
//! needs `f64` unless its input has it, as some targets lack that type.

use super::{DIFFERENT, EQUAL, GREATER, LESS};
use mlir_atomics_ir::{Builder, Predicate, Type, Value};

/// The bits of an `f32`'s significand.
const PRECISION: u32 = 24;

fn words(b: &Builder, like: Value) -> Type {
    like.ty().with_element(b.context().int_type(32))
}

fn holds(b: &Builder, predicate: i64, left: Value, right: Value) -> Value {
    b.comparison("arith.cmpf", predicate, left, right)
}

/// From the nearest `f32`, and whether that is further from zero than the exact value.
fn odd_neighbour(b: &Builder, nearest: Value, is_inexact: Value, overshot: Value) -> Value {
    let ints = words(b, nearest);
    let toward_zero = b.sub(b.bitcast(nearest, ints), b.zext(overshot, ints));
    b.bitcast(b.or(toward_zero, b.zext(is_inexact, ints)), nearest.ty())
}

pub fn from_wider_float(b: &Builder, value: Value, single: Type) -> Value {
    let nearest = b.cast("arith.truncf", value, single);
    let back = b.cast("arith.extf", nearest, value.ty());
    let magnitude = |value| b.unary("math.absf", value);
    let overshot = holds(b, GREATER, magnitude(back), magnitude(value));
    odd_neighbour(b, nearest, holds(b, DIFFERENT, back, value), overshot)
}

/// An integer of the same type that is exact as an `f32`.
pub fn integer(b: &Builder, value: Value, is_signed: bool) -> Value {
    let width = value.ty().element().int_width().unwrap_or(0);
    if width <= PRECISION {
        return value;
    }
    let number = |number: u32| b.constant(value.ty(), number.into());
    let magnitude = match is_signed {
        true => b.xor(value, b.binary("arith.shrsi", value, number(width - 1))),
        false => value,
    };
    // Spreading the top bit downward gives a mask of the bits that do not fit.
    let distances = (0..(width - PRECISION).next_power_of_two().ilog2()).map(|step| 1 << step);
    let mask = distances.fold(b.shr(magnitude, number(PRECISION)), |mask, distance| {
        b.or(mask, b.shr(mask, number(distance)))
    });
    // If any of them is set, adding the mask carries into the last bit that fits.
    let marked = b.or(value, b.add(b.and(value, mask), mask));
    b.xor(marked, b.and(marked, mask))
}

/// Knuth's TwoSum gives the error of the rounded sum exactly. It is NaN if the sum is not finite.
fn sum(b: &Builder, x: Value, y: Value) -> Value {
    let subtract = |left, right| b.binary("arith.subf", left, right);
    let nearest = b.binary("arith.addf", x, y);
    let y_part = subtract(nearest, x);
    let x_part = subtract(nearest, y_part);
    let error = b.binary("arith.addf", subtract(x, x_part), subtract(y, y_part));
    let is_inexact = holds(b, DIFFERENT, error, b.constant(x.ty(), 0));
    let ints = words(b, x);
    let signs = b.xor(b.bitcast(nearest, ints), b.bitcast(error, ints));
    let overshot = b.and(is_inexact, b.compare_to(Predicate::Slt, signs, 0));
    odd_neighbour(b, nearest, is_inexact, overshot)
}

/// `x * y + z`, for operands whose product is exact in `f32`.
pub fn multiply_add(b: &Builder, [x, y, z]: [Value; 3]) -> Value {
    sum(b, b.binary("arith.mulf", x, y), z)
}

/// The same for operands that came from `bf16`, whose product may leave `f32`'s range.
pub fn bf16_multiply_add(b: &Builder, [x, y, z]: [Value; 3]) -> Value {
    let multiply = |left, right| b.binary("arith.mulf", left, right);
    let number = |number| b.float(x.ty(), number);
    let product = multiply(x, y);
    // Quartering a `bf16` is exact, and no `z` brings back a product that then still overflows.
    let is_large = holds(
        b,
        GREATER,
        b.unary("math.absf", product),
        number(2f64.powi(64)),
    );
    let [down, up] = [0.25, 4.0].map(|scale| b.select(is_large, number(scale), number(1.0)));
    let result = multiply(
        multiply_add(b, [multiply(x, down), y, multiply(z, down)]),
        up,
    );
    // A product that underflows is too small to change any other `z`, but gives its sign to a zero.
    let [has_x, has_y] = [x, y].map(|factor| holds(b, DIFFERENT, factor, number(0.0)));
    let is_alone = b.and(holds(b, EQUAL, z, number(0.0)), b.and(has_x, has_y));
    // A product that overflows is still finite, so it does not cancel an infinite `z`.
    let to_infinity = |predicate, value| {
        holds(
            b,
            predicate,
            b.unary("math.absf", value),
            number(f64::INFINITY),
        )
    };
    let is_finite = b.and(to_infinity(LESS, x), to_infinity(LESS, y));
    let keeps_z = b.and(is_finite, to_infinity(EQUAL, z));
    b.select(keeps_z, z, b.select(is_alone, product, result))
}

/// Rounds an `f32` to a `bf16`'s precision, in one of `arith`'s rounding modes.
pub fn to_bf16_precision(b: &Builder, value: Value, mode: i64) -> Value {
    const DOWNWARD: i64 = 1;
    const UPWARD: i64 = 2;
    const TOWARD_ZERO: i64 = 3;
    const TIES_AWAY: i64 = 4;
    let bits = b.bitcast(value, words(b, value));
    let number = |number| b.constant(bits.ty(), number);
    let away_if = |sign| b.select(b.compare_to(sign, bits, 0), number(0xffff), number(0));
    let increment = match mode {
        DOWNWARD => away_if(Predicate::Slt),
        UPWARD => away_if(Predicate::Sge),
        TOWARD_ZERO => number(0),
        TIES_AWAY => number(0x8000),
        _ => return value,
    };
    let rounded = b.bitcast(
        b.and(b.add(bits, increment), number(0xffff_0000)),
        value.ty(),
    );
    b.select(holds(b, EQUAL, value, value), rounded, value)
}
