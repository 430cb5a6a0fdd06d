//! An `f32` or `f64` with the place to compute on it, so that formulas read as formulas.

use mlir_atomics_ir::{Builder, Predicate, Value};
use std::ops::{Add, Div, Mul, Neg, Sub};

/// A number as a sum of two `f64`, the second of which is the rounding error of the first.
pub type Constant = [f64; 2];

#[derive(Clone, Copy)]
pub struct Real<'a> {
    pub b: &'a Builder,
    pub value: Value,
}

/// Another value, or a literal.
pub trait Operand: Copy {
    fn beside(self, other: Real) -> Value;
}

impl Operand for Real<'_> {
    fn beside(self, _: Real) -> Value {
        self.value
    }
}

impl Operand for f64 {
    fn beside(self, other: Real) -> Value {
        other.b.float(other.value.ty(), self)
    }
}

macro_rules! operators {
    ($($trait:ident $method:ident $op:literal,)*) => {$(
        impl<T: Operand> $trait<T> for Real<'_> {
            type Output = Self;
            fn $method(self, other: T) -> Self {
                self.with($op, other)
            }
        }

        impl<'a> $trait<Real<'a>> for f64 {
            type Output = Real<'a>;
            fn $method(self, other: Real<'a>) -> Real<'a> {
                other.constant(self).with($op, other)
            }
        }
    )*};
}

operators! {
    Add add "arith.addf",
    Sub sub "arith.subf",
    Mul mul "arith.mulf",
    Div div "arith.divf",
}

impl Neg for Real<'_> {
    type Output = Self;
    fn neg(self) -> Self {
        self.apply("arith.negf")
    }
}

impl Real<'_> {
    fn holding(self, value: Value) -> Self {
        Self { value, ..self }
    }

    /// The first for `f32`, and the second for `f64`.
    pub fn by_width<T>(self, single: T, double: T) -> T {
        match self.value.ty().float_width() {
            Some(64) => double,
            _ => single,
        }
    }

    pub fn width(self) -> i32 {
        self.by_width(32, 64)
    }

    /// The stored bits of the significand.
    pub fn fraction_bits(self) -> i32 {
        self.by_width(23, 52)
    }

    pub fn bias(self) -> i32 {
        self.by_width(127, 1023)
    }

    pub fn constant(self, value: f64) -> Self {
        self.holding(value.beside(self))
    }

    /// Takes from `number` what this type can hold of it. Gives that, and the rest.
    pub fn split(self, [high, low]: Constant) -> (f64, Constant) {
        let head = self.by_width(f64::from((high + low) as f32), high);
        (head, self.by_width([high - head, low], [low, 0.0]))
    }

    /// A number as a sum of two literals of this type.
    pub fn parts(self, number: Constant) -> [f64; 2] {
        let (head, rest) = self.split(number);
        [head, self.split(rest).0]
    }

    pub fn apply(self, op: &str) -> Self {
        self.holding(self.b.unary(op, self.value))
    }

    pub fn with(self, op: &str, other: impl Operand) -> Self {
        self.holding(self.b.binary(op, self.value, other.beside(self)))
    }

    pub fn abs(self) -> Self {
        self.apply("math.absf")
    }

    pub fn sqrt(self) -> Self {
        self.apply("math.sqrt")
    }

    pub fn with_sign_of(self, other: Self) -> Self {
        self.with("math.copysign", other)
    }

    pub fn mul_add(self, factor: impl Operand, addend: impl Operand) -> Self {
        let operands = [self.value, factor.beside(self), addend.beside(self)];
        let op = self.b.op("math.fma").operands(&operands);
        self.holding(op.value(self.value.ty()))
    }

    /// The coefficients start with the constant one.
    pub fn polynomial(self, coefficients: &[f64]) -> Self {
        let terms = coefficients.iter().rev().map(|&it| self.constant(it));
        let horner = terms.reduce(|sum, term| sum.mul_add(self, term));
        horner.expect("there is a coefficient")
    }

    /// The first terms of a power series: so many for `f32`, and so many for `f64`.
    pub fn series(self, [single, double]: [i32; 2], coefficient: impl Fn(i32) -> f64) -> Self {
        let powers = 0..self.by_width(single, double);
        self.polynomial(&Vec::from_iter(powers.map(coefficient)))
    }

    /// Like the other comparisons, it is false for a NaN.
    pub fn is_below(self, other: impl Operand) -> Value {
        self.compare(4, other)
    }

    pub fn is_above(self, other: impl Operand) -> Value {
        self.compare(2, other)
    }

    pub fn equals(self, other: impl Operand) -> Value {
        self.compare(1, other)
    }

    fn compare(self, predicate: i64, other: impl Operand) -> Value {
        (self.b).comparison("arith.cmpf", predicate, self.value, other.beside(self))
    }

    pub fn is_positive_and_finite(self) -> Value {
        self.b.and(self.is_above(0.0), self.is_below(f64::INFINITY))
    }

    pub fn has_sign_bit(self) -> Value {
        self.b.compare_to(Predicate::Slt, self.bits(), 0)
    }

    /// This value, or `other` where the condition holds.
    pub fn unless(self, condition: Value, other: impl Operand) -> Self {
        self.holding(self.b.select(condition, other.beside(self), self.value))
    }

    /// A NaN stays.
    pub fn at_most(self, limit: f64) -> Self {
        self.unless(self.is_above(limit), limit)
    }

    /// An integer of the same width.
    pub fn int(self, value: i64) -> Value {
        self.b.int(self.width() as u32, value as u128)
    }

    pub fn bits(self) -> Value {
        let ty = self.b.context().int_type(self.width() as u32);
        self.b.bitcast(self.value, ty)
    }

    /// A float of this type that `op` makes of an integer.
    pub fn converted(self, op: &str, integer: Value) -> Self {
        self.holding(self.b.cast(op, integer, self.value.ty()))
    }

    /// The exponent's field, which starts at 1, and the significand as an integer. There is no sign.
    pub fn fields(self) -> (Value, Value) {
        let (b, one, shift) = (self.b, self.int(1), self.int(self.fraction_bits().into()));
        let bits = self.abs().bits();
        let exponent = b.binary("arith.maxui", b.shr(bits, shift), one);
        (exponent, b.sub(bits, b.shl(b.sub(exponent, one), shift)))
    }

    /// The whole number nearest to `self * factor`, which must be small, as a float and an integer.
    pub fn rounded_product(self, factor: f64) -> (Self, Value) {
        // The sum has no bits left for a fraction. Unlike a conversion, a NaN makes no poison here.
        let offset = self.constant(1.5 * 2f64.powi(self.fraction_bits()));
        let sum = self.mul_add(factor, offset);
        (sum - offset, self.b.sub(sum.bits(), offset.bits()))
    }

    /// It must be a normal number of this type.
    pub fn power_of_two(self, exponent: Value) -> Self {
        let field = self.b.add(exponent, self.int(self.bias().into()));
        let bits = self.b.shl(field, self.int(self.fraction_bits().into()));
        self.converted("arith.bitcast", bits)
    }

    /// Multiplies by a power of two in two steps, so the power itself may overflow or be subnormal.
    pub fn scaled(self, exponent: Value) -> Self {
        let half = self.b.binary("arith.shrsi", exponent, self.int(1));
        self * self.power_of_two(half) * self.power_of_two(self.b.sub(exponent, half))
    }
}

pub fn factorial(n: i32) -> f64 {
    (1..=n).map(f64::from).product()
}

/// The sign of a term of an alternating series.
pub fn alternating(term: i32) -> f64 {
    if term % 2 == 0 { 1.0 } else { -1.0 }
}
