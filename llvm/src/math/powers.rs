//! Powers, roots and remainders.

use super::{exponential::precise_exp, logarithm::precise_log, real::Real};
use mlir_atomics_ir::{Builder, Predicate, Value};

/// Its special cases are those of C's `pow`.
pub fn pow<'a>(x: Real<'a>, y: Real<'a>) -> Real<'a> {
    let (b, base) = (x.b, x.abs());
    let is_whole = |number: Real| number.apply("math.floor").equals(number);
    let size = precise_exp(precise_log(base) * y);
    let is_odd = b.and(is_whole(y), b.not(is_whole(y * 0.5)));
    let is_complex = b.and((-x).is_positive_and_finite(), b.not(is_whole(y)));
    let stays_at_one = b.and(base.equals(1.0), y.abs().equals(f64::INFINITY));
    let is_one = b.or(b.or(x.equals(1.0), y.equals(0.0)), stays_at_one);
    size.unless(is_odd, size.with_sign_of(x))
        .unless(is_complex, f64::NAN)
        .unless(is_one, 1.0)
}

/// The sign comes from the integer, since a large one is even as a float.
pub fn integer_power(x: Real, exponent: Value) -> Real {
    let b = x.b;
    let size = (x.abs()).with("math.powf", x.converted("arith.sitofp", exponent));
    let low_bit = b.and(exponent, b.constant(exponent.ty(), 1));
    let is_odd = b.compare_to(Predicate::Ne, low_bit, 0);
    size.unless(is_odd, size.with_sign_of(x))
}

/// With a negative exponent it is 1 / base to that power, rounded towards zero.
pub fn power_by_squaring(b: &Builder, base: Value, exponent: Value) -> Value {
    let [zero, one] = [0, 1].map(|value| b.constant(base.ty(), value));
    let power = b.repeat(&[one, base, exponent], |b, state| {
        let [power, square, rest] = [state[0], state[1], state[2]];
        let is_odd = b.compare(Predicate::Ne, b.and(rest, one), zero);
        let power = b.select(is_odd, b.mul(power, square), power);
        let goes_on = b.compare(Predicate::Ugt, rest, one);
        (
            goes_on,
            vec![power, b.mul(square, square), b.shr(rest, one)],
        )
    })[0];
    // Only the powers of 1 and -1 are their own reciprocals.
    let is_unit = b.or(
        b.compare(Predicate::Eq, base, one),
        b.compare_to(Predicate::Eq, base, u128::MAX),
    );
    let is_whole = b.or(is_unit, b.compare(Predicate::Sge, exponent, zero));
    b.select(is_whole, power, zero)
}

/// A third is no float, so one step of Newton's method follows the power.
pub fn cbrt(x: Real) -> Real {
    let (size, third) = (x.abs(), 1.0 / 3.0);
    let guess = size.with("math.powf", third);
    let root = (size / (guess * guess) - guess).mul_add(third, guess);
    x.unless(size.is_positive_and_finite(), root.with_sign_of(x))
}

/// C's `fmod`, which is exact: a long division of the significands.
pub fn remainder<'a>(x: Real<'a>, y: Real<'a>) -> Real<'a> {
    let b = x.b;
    let ((x_exponent, dividend), (y_exponent, divisor)) = (x.fields(), y.fields());
    let divisor = b.binary("arith.maxui", divisor, x.int(1));
    let gap = b.binary("arith.maxsi", b.sub(x_exponent, y_exponent), x.int(0));
    let spare_bits = x.int((x.width() - x.fraction_bits() - 1).into());
    let rest = b.repeat(&[dividend, gap], |b, state| {
        let step = b.binary("arith.minui", state[1], spare_bits);
        let rest = b.binary("arith.remui", b.shl(state[0], step), divisor);
        let gap = b.sub(state[1], step);
        (b.compare_to(Predicate::Ne, gap, 0), vec![rest, gap])
    })[0];
    let unit = b.sub(y_exponent, x.int((x.bias() + x.fraction_bits()).into()));
    let size = x.converted("arith.uitofp", rest).scaled(unit);
    let is_defined = b.and(x.abs().is_below(f64::INFINITY), y.abs().is_above(0.0));
    (size.with_sign_of(x))
        .unless(x.abs().is_below(y.abs()), x)
        .unless(b.not(is_defined), f64::NAN)
}
