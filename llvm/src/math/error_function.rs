//! `erf` and `erfc`.
//!
//! The polynomials for `f32` are least-squares fits of the relative error at Chebyshev points. Each
//! coefficient was rounded to `f32` before the later ones were fitted. The one for `f64`
//! interpolates at Chebyshev points.

use super::real::{Real, alternating, factorial};

/// `erf(x) / x - 1`, in `x²` from 0 to 1.
const ERF: [f64; 7] = [
    1.283_791_7e-1,
    -3.761_262_6e-1,
    1.128_358_24e-1,
    -2.685_364_3e-2,
    5.187_962_7e-3,
    -8.006_793e-4,
    7.842_288e-5,
];
/// `erfc(x) * exp(x²) / t`, in `t = 2 / (2 + x)`, for `x` from 0.5 to 10.5.
const ERFC: [f64; 9] = [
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
/// `erfc(x) * exp(x²) * (1 + 2 x)`, in `(x - 4) / (x + 4)`, for `x` from 0.5 to 27.5.
const DOUBLE_ERFC: [f64; 22] = [
    1.2329951186255526,
    -0.13962111684056253,
    0.015379652102619127,
    0.06809705425469505,
    -0.10103906603626016,
    0.09373283499827546,
    -0.0663303658134497,
    0.03716751553844642,
    -0.01619773404021866,
    0.005031969972671415,
    -0.00075777343482625,
    -0.00019925669365832713,
    0.0001506224355538403,
    -2.4399065923152382e-5,
    -1.122457422226363e-5,
    5.708855199403216e-6,
    2.9930534208115295e-7,
    -8.228929299321569e-7,
    6.724741028727314e-8,
    1.0597059762801646e-7,
    -1.2307439672359532e-8,
    -1.0584315800092537e-8,
];
/// The slope of `erf` at zero, less one.
const EXCESS_SLOPE: f64 = 0.128_379_167_095_512_57;

pub fn erf(x: Real) -> Real {
    let size = x.abs();
    let far = 1.0 - large_erfc(size);
    (far.unless(size.is_below(1.0), small_erf(size))).with_sign_of(x)
}

pub fn erfc(x: Real) -> Real {
    let size = x.abs();
    let tail = large_erfc(size);
    let far = tail.unless(x.is_below(0.0), 2.0 - tail);
    far.unless(size.is_below(0.5), 1.0 - small_erf(x))
}

fn small_erf(x: Real) -> Real {
    let term = |k| (1.0 + EXCESS_SLOPE) * alternating(k) / factorial(k) / f64::from(2 * k + 1);
    let taylor = Vec::from_iter([EXCESS_SLOPE].into_iter().chain((1..18).map(term)));
    x.mul_add((x * x).polynomial(x.by_width(&ERF[..], &taylor)), x)
}

fn large_erfc(x: Real) -> Real {
    // From there on, it rounds to zero.
    let x = x.at_most(x.by_width(10.5, 27.5));
    let scaled = match x.width() {
        64 => ((x - 4.0) / (x + 4.0)).polynomial(&DOUBLE_ERFC) / x.mul_add(2.0, 1.0),
        _ => {
            let t = 2.0 / (2.0 + x);
            t * t.polynomial(&ERFC)
        }
    };
    // `exp` would magnify the rounding error of the square, so that error is a factor of its own.
    let square = x * x;
    let error = (-x).mul_add(x, square);
    scaled.mul_add(error, scaled) * (-square).apply("math.exp")
}
