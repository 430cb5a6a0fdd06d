//! Logarithms and the inverse hyperbolic functions.
//!
//! Each rests on `log(1 + f) = 2 atanh(s)` with `s = f / (2 + f)`, where `2 s` is `f - s f`.

use super::{
    pair::Pair,
    real::{Constant, Real},
};
use std::f64::consts::{self, FRAC_1_SQRT_2};

pub const LN_2: Constant = [consts::LN_2, 2.319_046_813_846_299_6e-17];
const LOG2_E: Constant = [consts::LOG2_E, 2.035_527_374_093_103_3e-17];
const LOG10_E: Constant = [consts::LOG10_E, 1.098_319_650_216_765e-17];
const TWO_THIRDS: Constant = [2.0 / 3.0, 3.700_743_415_417_188e-17];
/// From here on, `x² + 1` rounds to `x²`.
const LARGE: f64 = (1 << 28) as f64;

/// `n` and `f` with `x = 2ⁿ (1 + f)`, and `1 + f` between √½ and √2.
fn decompose(x: Real) -> (Real, Real) {
    let (b, digits) = (x.b, x.fraction_bits());
    let is_subnormal = x.is_below(x.by_width(f32::MIN_POSITIVE.into(), f64::MIN_POSITIVE));
    let bits = x.unless(is_subnormal, x * 2f64.powi(digits)).bits();
    let shift = x.int(digits.into());
    let above_root = b.sub(bits, x.constant(FRAC_1_SQRT_2).bits());
    let exponent = b.binary("arith.shrsi", above_root, shift);
    let near_one = x.converted("arith.bitcast", b.sub(bits, b.shl(exponent, shift)));
    let n = x.converted("arith.sitofp", b.trunc(exponent, b.context().int_type(32)));
    (
        n.unless(is_subnormal, n - f64::from(digits)),
        near_one - 1.0,
    )
}

/// `s`, and the factor that makes it `log(1 + f) - f`.
fn correction(f: Real, terms: [i32; 2]) -> (Real, Real) {
    let s = f / (2.0 + f);
    let square = s * s;
    let series = square.series(terms, |k| 2.0 / f64::from(2 * k + 3));
    (s, square.mul_add(series, -f))
}

/// `n`, `f` and `c` with `log(x) = n ln 2 + f + c`.
fn summands(x: Real) -> [Real; 3] {
    let (n, f) = decompose(x);
    let (s, factor) = correction(f, [4, 10]);
    [n, f, s * factor]
}

/// `result`, or the logarithm of an `x` that is not positive and finite.
fn with_edges<'a>(x: Real<'a>, result: Real<'a>) -> Real<'a> {
    x.unless(x.is_below(0.0), f64::NAN)
        .unless(x.equals(0.0), f64::NEG_INFINITY)
        .unless(x.is_positive_and_finite(), result)
}

pub fn log(x: Real) -> Real {
    let ([n, f, c], [high, low]) = (summands(x), x.parts(LN_2));
    with_edges(x, n.mul_add(high, f + n.mul_add(low, c)))
}

pub fn log2(x: Real) -> Real {
    let ([n, f, c], [high, low]) = (summands(x), x.parts(LOG2_E));
    with_edges(x, n + f.mul_add(high, c.mul_add(high, f * low)))
}

pub fn log10(x: Real) -> Real {
    with_edges(x, (precise_log(x) * Pair::constant(x, LOG10_E)).rounded())
}

/// It has about a dozen more bits than the type, which a power would otherwise lose.
pub fn precise_log(x: Real) -> Pair {
    let (n, f) = decompose(x);
    let s = Pair::quotient(f, Pair::sum(x.constant(2.0), f));
    let square = s * s;
    let series = square.high.series([5, 11], |k| 2.0 / f64::from(2 * k + 5));
    let factor = Pair::constant(x, TWO_THIRDS) + square.rounded() * series;
    let sum = Pair::constant(x, LN_2) * n + s * (square * factor + x.constant(2.0));
    Pair {
        high: with_edges(x, sum.high),
        ..sum
    }
}

pub fn log1p(x: Real) -> Real {
    let (s, factor) = correction(x, [7, 17]);
    let is_small = x.b.and(x.is_above(-0.5), x.is_below(1.0));
    let far = (1.0 + x).apply("math.log");
    far.unless(is_small, s.mul_add(factor, x)).with_sign_of(x)
}

/// `log1p(argument)`, or `log(2 x)` for a large `x`, whose square might overflow.
fn log1p_or_log_of_twice<'a>(argument: Real<'a>, x: Real<'a>) -> Real<'a> {
    let is_large = x.is_above(LARGE);
    let result = log1p(argument.unless(is_large, x - 1.0));
    result.unless(is_large, result + LN_2[0])
}

pub fn asinh(x: Real) -> Real {
    let size = x.abs();
    let ratio = size / (1.0 + size.mul_add(size, 1.0).sqrt());
    log1p_or_log_of_twice(size.mul_add(ratio, size), size).with_sign_of(x)
}

pub fn acosh(x: Real) -> Real {
    let t = x - 1.0;
    log1p_or_log_of_twice(t + t.mul_add(t, t + t).sqrt(), x).unless(x.is_below(1.0), f64::NAN)
}

pub fn atanh(x: Real) -> Real {
    let size = x.abs();
    (log1p((size + size) / (1.0 - size)) * 0.5).with_sign_of(x)
}
