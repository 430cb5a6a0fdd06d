//! Arithmetic in twice a type's precision, on sums of two floats.

use super::real::{Constant, Real};
use std::ops::{Add, Mul};

#[derive(Clone, Copy)]
pub struct Pair<'a> {
    pub high: Real<'a>,
    /// Within a few units in the last place of `high`.
    pub low: Real<'a>,
}

impl<'a> Pair<'a> {
    pub fn constant(like: Real<'a>, number: Constant) -> Self {
        let [high, low] = like.parts(number).map(|part| like.constant(part));
        Self { high, low }
    }

    /// It is exact.
    pub fn sum(left: Real<'a>, right: Real<'a>) -> Self {
        let high = left + right;
        let from_right = high - left;
        let low = (left - (high - from_right)) + (right - from_right);
        Self { high, low }
    }

    pub fn quotient(dividend: Real<'a>, divisor: Self) -> Self {
        let inverse = 1.0 / divisor.high;
        let high = dividend * inverse;
        let remainder = (-high).mul_add(divisor.low, (-high).mul_add(divisor.high, dividend));
        let low = remainder * inverse;
        Self { high, low }
    }

    pub fn rounded(self) -> Real<'a> {
        self.high + self.low
    }

    fn with_error(self, error: Real<'a>) -> Self {
        let low = self.low + error;
        Self { low, ..self }
    }
}

impl<'a> Add<Real<'a>> for Pair<'a> {
    type Output = Self;
    fn add(self, other: Real<'a>) -> Self {
        Self::sum(self.high, other).with_error(self.low)
    }
}

impl Add for Pair<'_> {
    type Output = Self;
    fn add(self, other: Self) -> Self {
        (self + other.high).with_error(other.low)
    }
}

impl<'a> Mul<Real<'a>> for Pair<'a> {
    type Output = Self;
    fn mul(self, other: Real<'a>) -> Self {
        let high = self.high * other;
        let low = self.low.mul_add(other, self.high.mul_add(other, -high));
        Self { high, low }
    }
}

impl Mul for Pair<'_> {
    type Output = Self;
    fn mul(self, other: Self) -> Self {
        (self * other.high).with_error(self.high * other.low)
    }
}
