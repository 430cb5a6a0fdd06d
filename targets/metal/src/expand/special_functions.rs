//! The `f32` functions that Metal's library lacks, without branches.
//!
//! The fitted polynomials are least-squares fits of the relative error at Chebyshev points. Each
//! coefficient was rounded to `f32` before the later ones were fitted. docs/metal-kernels.md gives
//! the measured errors.

use mlir_atomics_ir::{Builder, Predicate, Value};

/// `(expm1(x) - x) / x²`, in `x` from -1 to 1.
const EXPM1: [f32; 8] = [
    0.5,
    1.666_666_7e-1,
    4.166_671_6e-2,
    8.333_296_5e-3,
    1.388_583_3e-3,
    1.984_692e-4,
    2.533_241_6e-5,
    2.755_233e-6,
];
/// `erf(x) / x - 1`, in `x²` from 0 to 1.
const ERF: [f32; 7] = [
    1.283_791_7e-1,
    -3.761_262_6e-1,
    1.128_358_24e-1,
    -2.685_364_3e-2,
    5.187_962_7e-3,
    -8.006_793e-4,
    7.842_288e-5,
];
/// `erfc(x) * exp(x²) / t`, in `t = 2 / (2 + x)`, for `x` from 0.5 to `ERFC_VANISHES`.
const ERFC: [f32; 9] = [
    2.820_765e-1,
    2.825_756e-1,
    2.414_395_4e-1,
    2.101_109_9e-1,
    -4.608_725e-2,
    3.087_806e-1,
    -5.156_789e-1,
    2.987_173e-1,
    -6.192_633e-2,
];
/// From here on, `erfc` rounds to zero.
const ERFC_VANISHES: f32 = 10.5;

/// A value and the place to compute with it, so that formulas read as formulas.
#[derive(Clone, Copy)]
struct Real<'a>(&'a Builder, Value);

macro_rules! operators {
    ($($trait:ident $method:ident $op:literal,)*) => {$(
        impl std::ops::$trait for Real<'_> {
            type Output = Self;
            fn $method(self, other: Self) -> Self {
                self.with($op, other)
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

impl Real<'_> {
    fn constant(self, value: f32) -> Self {
        Self(self.0, self.0.float(self.1.ty(), value.into()))
    }

    fn apply(self, op: &str) -> Self {
        Self(self.0, self.0.unary(op, self.1))
    }

    fn with(self, op: &str, other: Self) -> Self {
        Self(self.0, self.0.binary(op, self.1, other.1))
    }

    fn mul_add(self, factor: Self, addend: Self) -> Self {
        let op = self
            .0
            .op("math.fma")
            .operands(&[self.1, factor.1, addend.1]);
        Self(self.0, op.value(self.1.ty()))
    }

    /// The coefficients start with the constant one.
    fn polynomial(self, coefficients: &[f32]) -> Self {
        let terms = coefficients.iter().rev().map(|&it| self.constant(it));
        let horner = terms.reduce(|sum, term| sum.mul_add(self, term));
        horner.expect("there is a coefficient")
    }

    /// False for a NaN.
    fn is_below(self, other: Self) -> Value {
        const LESS: i64 = 4;
        self.0.comparison("arith.cmpf", LESS, self.1, other.1)
    }
}

fn choose<'a>(condition: Value, then: Real<'a>, otherwise: Real) -> Real<'a> {
    Real(then.0, then.0.select(condition, then.1, otherwise.1))
}

pub fn expm1(b: &Builder, x: Value) -> Value {
    let x = Real(b, x);
    let one = x.constant(1.0);
    let near_zero = (x * x).mul_add(x.polynomial(&EXPM1), x);
    let is_small = x.apply("math.absf").is_below(one);
    let result = choose(is_small, near_zero, x.apply("math.exp") - one);
    result.with("math.copysign", x).1
}

/// Near zero, `log(1 + x)` is `2 atanh(s)` with `s = x / (2 + x)`, and `2 s` is `x - s x`.
pub fn log1p(b: &Builder, x: Value) -> Value {
    let x = Real(b, x);
    let s = x / (x.constant(2.0) + x);
    let series = [3.0, 5.0, 7.0, 9.0, 11.0, 13.0, 15.0].map(|odd| 2.0 / odd);
    let square = s * s;
    let near_zero = s.mul_add(
        square.mul_add(square.polynomial(&series), x.apply("arith.negf")),
        x,
    );
    let one = x.constant(1.0);
    let is_small = b.and(x.constant(-0.5).is_below(x), x.is_below(one));
    let result = choose(is_small, near_zero, (one + x).apply("math.log"));
    result.with("math.copysign", x).1
}

pub fn erf(b: &Builder, x: Value) -> Value {
    let x = Real(b, x);
    let (size, one) = (x.apply("math.absf"), x.constant(1.0));
    let result = choose(size.is_below(one), small_erf(size), one - large_erfc(size));
    result.with("math.copysign", x).1
}

pub fn erfc(b: &Builder, x: Value) -> Value {
    let x = Real(b, x);
    let size = x.apply("math.absf");
    let tail = large_erfc(size);
    let far = choose(x.is_below(x.constant(0.0)), x.constant(2.0) - tail, tail);
    let is_small = size.is_below(x.constant(0.5));
    choose(is_small, x.constant(1.0) - small_erf(x), far).1
}

fn small_erf(x: Real) -> Real {
    x.mul_add((x * x).polynomial(&ERF), x)
}

fn large_erfc(x: Real) -> Real {
    let (limit, two) = (x.constant(ERFC_VANISHES), x.constant(2.0));
    let x = choose(limit.is_below(x), limit, x);
    let t = two / (two + x);
    // `exp` would magnify the rounding error of the square, so that error is a factor of its own.
    let square = x * x;
    let error = x.apply("arith.negf").mul_add(x, square);
    let scaled = t * t.polynomial(&ERFC);
    scaled.mul_add(error, scaled) * square.apply("arith.negf").apply("math.exp")
}

/// A third is no `f32`, so one step of Newton's method follows the power.
pub fn cbrt(b: &Builder, x: Value) -> Value {
    let x = Real(b, x);
    let (size, third) = (x.apply("math.absf"), x.constant(1.0 / 3.0));
    let guess = size.with("math.powf", third);
    let root = (size / (guess * guess) - guess).mul_add(third, guess);
    let is_finite = size.is_below(x.constant(f32::INFINITY));
    let is_ordinary = b.and(x.constant(0.0).is_below(size), is_finite);
    choose(is_ordinary, root.with("math.copysign", x), x).1
}

/// The sign comes from the integer, since a large one is even as a float.
pub fn integer_power(b: &Builder, x: Value, exponent: Value) -> Value {
    let x = Real(b, x);
    let as_float = Real(b, b.cast("arith.sitofp", exponent, x.1.ty()));
    let size = x.apply("math.absf").with("math.powf", as_float);
    let low_bit = b.and(exponent, b.constant(exponent.ty(), 1));
    let is_odd = b.compare_to(Predicate::Ne, low_bit, 0);
    choose(is_odd, size.with("math.copysign", x), size).1
}
