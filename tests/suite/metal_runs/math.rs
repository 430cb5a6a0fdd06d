//! The arithmetic around atomics, above all what is expanded or respelled for Apple's compiler.

use super::case::{Buffer, Case, Element, THREADS, draw};
use std::f64::consts::FRAC_2_SQRT_PI;

/// An op on `%a` and `%b`, without its type, and its reference.
type Function<T> = (&'static str, fn(T, T) -> T);

const LIBRARY: &[Function<f32>] = &[
    ("math.exp %a", |a, _| a.exp()),
    ("math.exp2 %a", |a, _| a.exp2()),
    ("math.log %a", |a, _| a.ln()),
    ("math.log2 %a", |a, _| a.log2()),
    ("math.sin %a", |a, _| a.sin()),
    ("math.cos %a", |a, _| a.cos()),
    ("math.tanh %a", |a, _| a.tanh()),
    ("math.sqrt %a", |a, _| a.sqrt()),
    ("math.rsqrt %a", |a, _| a.sqrt().recip()),
    ("math.powf %a, %b", f32::powf),
    ("math.atan2 %a, %b", f32::atan2),
];
/// Metal lacks these, and the obvious formulas lose every digit near zero.
const EXPANDED: &[Function<f32>] = &[
    ("math.erf %a", |a, _| erf(a.into()) as f32),
    ("math.expm1 %a", |a, _| a.exp_m1()),
    ("math.log1p %a", |a, _| a.ln_1p()),
];
const EXACT: &[Function<f32>] = &[
    ("math.floor %a", |a, _| a.floor()),
    ("math.ceil %a", |a, _| a.ceil()),
    ("math.trunc %a", |a, _| a.trunc()),
    ("math.roundeven %a", |a, _| a.round_ties_even()),
    ("math.absf %a", |a, _| a.abs()),
    ("math.copysign %a, %b", f32::copysign),
    ("math.fma %a, %b, %b", |a, b| a.mul_add(b, b)),
    ("math.round %a", |a, _| a.round()),
    ("arith.remf %a, %b", |a, b| a % b),
];
const INTEGER: &[Function<i32>] = &[
    ("math.ctlz %a", |a, _| a.leading_zeros() as i32),
    ("math.cttz %a", |a, _| a.trailing_zeros() as i32),
    ("math.ctpop %a", |a, _| a.count_ones() as i32),
    ("math.absi %a", |a, _| a.abs()),
    ("arith.divsi %a, %b", |a, b| a / b),
    ("arith.remsi %a, %b", |a, b| a % b),
    ("arith.divui %a, %b", |a, b| (a as u32 / b as u32) as i32),
    ("arith.minsi %a, %b", i32::min),
];

pub fn cases() -> Vec<Case> {
    let fractions = |seed| draw(THREADS, seed, |random| random.u8(16..112) as f32 / 128.0);
    let near_zero = draw(THREADS, 3, |random| {
        (random.f32() * 3.0 - 0.9) / (1 << random.u8(..24)) as f32
    });
    let halves = draw(THREADS, 4, |random| random.i8(-10..10) as f32 / 2.0);
    let odd_quarters = Vec::from_iter(halves.iter().map(|half| half + 0.25));
    let divisors = draw(THREADS, 5, |random| random.u8(1..6) as f32 - 2.5);
    let integers = |seed| draw(THREADS, seed, |random| random.i32(..) >> random.u8(..32));
    let odd = Vec::from_iter(integers(7).iter().map(|number| number | 1));
    let library = |name, ty, tolerance| {
        let mut case = table(name, ("f32", ty), LIBRARY, &fractions(1), &fractions(2));
        case.buffers[0].tolerance = Some(tolerance);
        case
    };
    let same = ("f32", "f32");
    let mut expanded = table("math_expanded", same, EXPANDED, &near_zero, &near_zero);
    expanded.buffers[0].tolerance = Some(2e-5);
    vec![
        library("math_f32", "f32", 1e-4),
        library("math_f16", "f16", 1e-2),
        library("math_bf16", "bf16", 1e-2),
        expanded,
        table("math_exact", same, EXACT, &odd_quarters, &divisors),
        table("math_ties", same, EXACT, &halves, &divisors),
        table("math_i32", ("i32", "i32"), INTEGER, &integers(6), &odd),
        math_on_vectors(&fractions(8)),
        nans_and_zeros(),
    ]
}

/// Its Taylor series, which is enough for small arguments.
fn erf(x: f64) -> f64 {
    let (mut term, mut sum) = (x, 0.0);
    for n in (0..40).map(f64::from) {
        sum += term / (2.0 * n + 1.0);
        term *= -x * x / (n + 1.0);
    }
    sum * FRAC_2_SQRT_PI
}

/// Fills a row for each function. Memory holds the type `stored`, and the ops compute in `ty`.
fn table<T: Element>(
    name: &str,
    (stored, ty): (&str, &str),
    functions: &[Function<T>],
    a: &[T],
    b: &[T],
) -> Case {
    let rows = format!("memref<{}x{THREADS}x{stored}>", functions.len());
    let list = format!("memref<{THREADS}x{stored}>");
    let (narrow, widen) = match stored == ty {
        true => ("arith.bitcast", "arith.bitcast"),
        false => ("arith.truncf", "arith.extf"),
    };
    let mut body = format!(
        "%stored_a = memref.load %all_a[%t] : {list}
         %stored_b = memref.load %all_b[%t] : {list}
         %a = {narrow} %stored_a : {stored} to {ty}
         %b = {narrow} %stored_b : {stored} to {ty}\n"
    );
    let mut expected = Vec::new();
    for (row, (op, reference)) in functions.iter().enumerate() {
        body += &format!(
            "%row{row} = arith.constant {row} : index
             %result{row} = {op} : {ty}
             %wide{row} = {widen} %result{row} : {ty} to {stored}
             memref.store %wide{row}, %out[%row{row}, %t] : {rows}\n"
        );
        expected.extend(a.iter().zip(b).map(|(&a, &b)| reference(a, b)));
    }
    let signature = format!("(%out: {rows}, %all_a: {list}, %all_b: {list})");
    let buffers = vec![
        Buffer::output(&expected),
        Buffer::input(a),
        Buffer::input(b),
    ];
    Case::new(name, &signature, &body, buffers)
}

/// Five lanes, for which AIR has no functions.
fn math_on_vectors(values: &[f32]) -> Case {
    let sum = |value: &f32| (1..=5u8).map(|k| (value * f32::from(k)).exp()).sum::<f32>();
    let sums = Vec::from_iter(values.iter().map(sum));
    Case::new(
        "math_on_vectors",
        "(%sums: memref<256xf32>, %values: memref<256xf32>)",
        "%v = memref.load %values[%t] : memref<256xf32>
         %lanes = vector.broadcast %v : f32 to vector<5xf32>
         %factors = arith.constant dense<[1.0, 2.0, 3.0, 4.0, 5.0]> : vector<5xf32>
         %scaled = arith.mulf %lanes, %factors : vector<5xf32>
         %powers = math.exp %scaled : vector<5xf32>
         %sum = vector.reduction <add>, %powers : vector<5xf32> into f32
         memref.store %sum, %sums[%t] : memref<256xf32>",
        vec![Buffer::output(&sums).within(1e-4), Buffer::input(values)],
    )
}

/// `fmaximum` on every pair of special values. A loop that compared floats would hang on the NaN.
fn nans_and_zeros() -> Case {
    // The NaN that a maximum writes, so that the bits can be compared.
    let nan = f32::from_bits(0x7fff_ffff);
    let specials = [nan, f32::NEG_INFINITY, -1.0, -0.0, 0.0, 1.0, f32::MAX];
    let initial = Vec::from_iter((0..THREADS).map(|t| specials[t % 7]));
    let values = Vec::from_iter((0..THREADS).map(|t| specials[t / 7 % 7]));
    let maximum = |(&x, &v): (&f32, &f32)| match x.is_nan() || v.is_nan() {
        true => nan,
        false => std::cmp::max_by(x, v, f32::total_cmp),
    };
    let expected = Vec::from_iter(initial.iter().zip(&values).map(maximum));
    Case::new(
        "nans_and_zeros",
        "(%memory: memref<256xf32>, %values: memref<256xf32>)",
        "%v = memref.load %values[%t] : memref<256xf32>
         %old = mem.rmw fmaximum relaxed device %v, %memory[%t] : memref<256xf32> -> f32",
        vec![Buffer::updated(&initial, &expected), Buffer::input(&values)],
    )
}
