//! Exponentials and the hyperbolic functions.

use super::{
    logarithm::LN_2,
    pair::Pair,
    real::{Real, factorial},
};
use mlir_atomics_ir::Value;
use std::f64::consts::LOG2_E;

/// `(expm1(x) - x) / x²`, in `x` from -1 to 1, for `f32`. It is fitted as `erf`'s polynomials are.
const EXPM1: [f64; 8] = [
    0.5,
    1.666_666_7e-1,
    4.166_671_6e-2,
    8.333_296_5e-3,
    1.388_583_3e-3,
    1.984_692e-4,
    2.533_241_6e-5,
    2.755_233e-6,
];
/// From here on, `tanh` rounds to 1.
const TANH_SATURATES: f64 = 20.0;

/// Beyond this in either direction, a power of two is infinite or zero.
fn exponent_limit(x: Real) -> f64 {
    (x.bias() + x.fraction_bits() + 3).into()
}

fn clamp(x: Real, limit: f64) -> Real {
    x.at_most(limit).unless(x.is_below(-limit), -limit)
}

/// `n` and `r` with `x = n ln 2 + r`, and `r` within `ln 2 / 2`. The high part of `r` is exact.
fn reduce(x: Real) -> (Value, [Real; 2]) {
    let x = clamp(x, exponent_limit(x) * LN_2[0]);
    let ((n, exponent), [high, low]) = (x.rounded_product(LOG2_E), x.parts(LN_2));
    (exponent, [n.mul_add(-high, x), n * -low])
}

/// `(exp(r) - 1 - r) / r²`, for a reduced `r`.
fn curvature(r: Real) -> Real {
    r.series([6, 12], |k| 1.0 / factorial(k + 2))
}

/// `exp(x)` as a number near 1, and a power of two.
fn unscaled_exp(x: Real) -> (Real, Value) {
    let (exponent, [high, low]) = reduce(x);
    let r = high + low;
    (curvature(r).mul_add(r, 1.0).mul_add(r, 1.0), exponent)
}

pub fn exp(x: Real) -> Real {
    let (near_one, exponent) = unscaled_exp(x);
    near_one.scaled(exponent)
}

pub fn exp2(x: Real) -> Real {
    let x = clamp(x, exponent_limit(x));
    let (n, exponent) = x.rounded_product(1.0);
    let near_one = (x - n).series([8, 14], |k| LN_2[0].powi(k) / factorial(k));
    near_one.scaled(exponent)
}

/// Only its last rounding is large, so a result that the type can hold comes out exactly.
pub fn precise_exp(x: Pair) -> Real {
    let is_in_range = x.high.abs().is_below(exponent_limit(x.high) * LN_2[0]);
    let (exponent, [high, low]) = reduce(x.high);
    let r = Pair::sum(high, low.unless(is_in_range, low + x.low));
    let tail = (r.high * r.high).mul_add(curvature(r.high), r.low.mul_add(r.high, r.low));
    let head = Pair::sum(r.high.constant(1.0), r.high);
    (head.high + (head.low + tail)).scaled(exponent)
}

pub fn expm1(x: Real) -> Real {
    let taylor = Vec::from_iter((2..20).map(|k| 1.0 / factorial(k)));
    let near_zero = (x * x).mul_add(x.polynomial(x.by_width(&EXPM1[..], &taylor)), x);
    let far = x.apply("math.exp") - 1.0;
    far.unless(x.abs().is_below(1.0), near_zero).with_sign_of(x)
}

/// `exp(|x|) / 2`, which is finite for a little longer than `exp` is.
fn half_exp(x: Real) -> Real {
    let (near_one, exponent) = unscaled_exp(x.abs());
    near_one.scaled(x.b.sub(exponent, x.int(1)))
}

pub fn sinh(x: Real) -> Real {
    let (square, half) = (x * x, half_exp(x));
    let series = square.series([5, 9], |k| 1.0 / factorial(2 * k + 3));
    let near_zero = x.mul_add(square * series, x);
    let far = half - 0.25 / half;
    far.unless(x.abs().is_below(1.0), near_zero).with_sign_of(x)
}

pub fn cosh(x: Real) -> Real {
    let half = half_exp(x);
    half + 0.25 / half
}

/// It is `t / (t + 2)`, with `t = expm1(2 |x|)`.
pub fn tanh(x: Real) -> Real {
    let (exponent, [high, low]) = reduce(x.abs().at_most(TANH_SATURATES) * 2.0);
    let (r, scale) = (high + low, x.power_of_two(exponent));
    let t = scale.mul_add((r * r).mul_add(curvature(r), r), scale - 1.0);
    (t / (t + 2.0)).with_sign_of(x)
}
