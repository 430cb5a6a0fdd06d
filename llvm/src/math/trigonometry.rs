//! The circular functions and their inverses.

use super::{
    quarter_turns::{self, QUARTER_TURN},
    real::{Real, alternating, factorial},
};
use mlir_atomics_ir::{Predicate, Value};
use std::f64::consts::SQRT_2;

/// An angle's size, as quarter turns and the sine and cosine of the rest.
struct Angle<'a> {
    turns: Value,
    sine: Real<'a>,
    cosine: Real<'a>,
}

impl<'a> Angle<'a> {
    fn of(x: Real<'a>) -> Self {
        let (turns, r) = quarter_turns::reduce(x);
        let square = r * r;
        let odd = square.series([4, 8], |k| -alternating(k) / factorial(2 * k + 3));
        Self {
            turns,
            sine: (r * square).mul_add(odd, r),
            cosine: square.series([6, 9], |k| alternating(k) / factorial(2 * k)),
        }
    }

    /// The sine of the angle that is `more` quarter turns larger.
    fn sine_after(&self, more: i64) -> Real<'a> {
        let (b, x) = (self.sine.b, self.sine);
        let turns = b.add(self.turns, x.int(more));
        let has = |bit| b.compare_to(Predicate::Ne, b.and(turns, x.int(bit)), 0);
        let size = self.sine.unless(has(1), self.cosine);
        size.unless(has(2), -size)
    }
}

pub fn sin(x: Real) -> Real {
    let result = Angle::of(x).sine_after(0);
    result.unless(x.has_sign_bit(), -result)
}

pub fn cos(x: Real) -> Real {
    Angle::of(x).sine_after(1)
}

pub fn tan(x: Real) -> Real {
    let angle = Angle::of(x);
    let result = angle.sine_after(0) / angle.sine_after(1);
    result.unless(x.has_sign_bit(), -result)
}

pub fn atan2<'a>(y: Real<'a>, x: Real<'a>) -> Real<'a> {
    let (height, width) = (y.abs(), x.abs());
    let is_steep = height.is_above(width);
    // Two zeros lie on an axis, and two infinities on a diagonal.
    let slope = (height.unless(is_steep, width) / width.unless(is_steep, height))
        .unless(height.equals(width), 1.0)
        .unless(height.equals(0.0), 0.0)
        .unless(x.b.not(x.equals(x)), x);
    let is_near_diagonal = slope.is_above(SQRT_2 - 1.0);
    let t = slope.unless(is_near_diagonal, (slope - 1.0) / (slope + 1.0));
    let square = t * t;
    let series = square.series([9, 20], |k| -alternating(k) / f64::from(2 * k + 3));

    // The angle is some quarter turns and a small rest, which each mirror image negates.
    let mut turns = x.constant(0.0).unless(is_near_diagonal, 0.5);
    let mut rest = (t * square).mul_add(series, t);
    for (is_mirrored, about) in [(is_steep, 1.0), (x.has_sign_bit(), 2.0)] {
        turns = turns.unless(is_mirrored, about - turns);
        rest = rest.unless(is_mirrored, -rest);
    }
    let [high, low] = x.parts(QUARTER_TURN);
    (turns.mul_add(high, turns.mul_add(low, rest))).with_sign_of(y)
}

pub fn atan(x: Real) -> Real {
    atan2(x, x.constant(1.0))
}

/// The other leg of a right triangle whose hypotenuse is 1.
fn other_leg(x: Real) -> Real {
    (-x).mul_add(x, 1.0).sqrt()
}

pub fn asin(x: Real) -> Real {
    atan2(x, other_leg(x))
}

pub fn acos(x: Real) -> Real {
    atan2(other_leg(x), x)
}
