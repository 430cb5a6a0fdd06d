//! The functions that Metal lacks, against this machine's `f64` ones.
#![allow(unsafe_code)]

use crate::support::host_air::{HostAir, emit_air};

unsafe extern "C" {
    safe fn erf(x: f64) -> f64;
    safe fn erfc(x: f64) -> f64;
}

/// A function that computes `%y` from `%x`, in place.
fn function(name: &str, ty: &str, code: &str) -> String {
    format!(
        "func.func @{name}(%p: !llvm.ptr<1>) {{
           %x = llvm.load %p {{alignment = 4}} : !llvm.ptr<1> -> {ty}
           {code}
           llvm.store %y, %p {{alignment = 4}} : {ty}, !llvm.ptr<1>
           return
         }}\n"
    )
}

fn load(flags: &[&str], source: &str) -> HostAir {
    HostAir::load(&emit_air(flags, source).success())
}

/// In units in the last place. A wrong sign, NaN or infinity is infinitely wrong.
fn error(actual: f32, exact: f64) -> f64 {
    let rounded = exact as f32;
    if actual.is_nan() && exact.is_nan()
        || actual.to_bits() == rounded.to_bits() && !rounded.is_finite()
    {
        return 0.0;
    }
    if !actual.is_finite()
        || !rounded.is_finite()
        || actual.is_sign_negative() != exact.is_sign_negative()
    {
        return f64::INFINITY;
    }
    let unit = rounded.abs().next_up() - rounded.abs();
    (f64::from(actual) - exact).abs() / f64::from(unit)
}

/// With this machine's `exp`, `log` and `pow` as AIR's. `METAL_MATH_STEP=1` tries every `f32`.
#[test]
fn special_functions_are_accurate() {
    type Exact = fn(f64) -> f64;
    let functions: [(&str, Exact, f64); 5] = [
        ("expm1", f64::exp_m1, 1.5),
        ("log1p", f64::ln_1p, 2.0),
        ("erf", |x| erf(x), 1.5),
        ("erfc", |x| erfc(x), 6.0),
        ("cbrt", f64::cbrt, 1.0),
    ];
    let source = functions.map(|(name, ..)| {
        function(
            &format!("our_{name}"),
            "f32",
            &format!("%y = math.{name} %x : f32"),
        )
    });
    let air = load(&["-O2"], &source.concat());
    let step = std::env::var("METAL_MATH_STEP").map_or(10_007, |text| text.parse().unwrap());
    let edges = [
        0.0,
        1e-45,
        f32::MIN_POSITIVE,
        0.5,
        1.0,
        10.5,
        88.8,
        f32::MAX,
        f32::INFINITY,
        f32::NAN,
    ];
    let edges = edges
        .into_iter()
        .flat_map(|x| [x.next_down(), x, x.next_up()])
        .flat_map(|x| [x, -x]);
    for (name, exact, bound) in functions {
        let (ours, mut worst) = (air.function::<f32>(&format!("our_{name}")), 0.0f64);
        for x in (0..=u32::MAX)
            .step_by(step)
            .map(f32::from_bits)
            .chain(edges.clone())
        {
            let error = error(ours(x), exact(x.into()));
            assert!(
                error <= bound,
                "{name}({x:e}) is {:e}, which is {error} ulp off",
                ours(x)
            );
            worst = worst.max(error);
        }
        println!("{name}: {worst:.2} ulp");
    }
}

#[test]
fn bf16_and_any_vector() {
    type Exact = fn(f32) -> f32;
    let functions: [(&str, Exact); 6] = [
        ("exp", f32::exp),
        ("expm1", f32::exp_m1),
        ("asinh", f32::asinh),
        ("tanh", f32::tanh),
        ("floor", f32::floor),
        ("rsqrt", |x| x.sqrt().recip()),
    ];
    let code = |(name, _): (&str, Exact)| {
        let code = format!(
            "%rows = vector.shape_cast %x : vector<10xf32> to vector<2x5xf32>
             %narrow = arith.truncf %rows : vector<2x5xf32> to vector<2x5xbf16>
             %result = math.{name} %narrow : vector<2x5xbf16>
             %wide = arith.extf %result : vector<2x5xbf16> to vector<2x5xf32>
             %y = vector.shape_cast %wide : vector<2x5xf32> to vector<10xf32>"
        );
        function(&format!("our_{name}"), "vector<10xf32>", &code)
    };
    let inputs = [
        0.0009765625,
        0.125,
        0.25,
        0.75,
        1.0,
        1.5,
        2.5,
        3.0,
        7.0,
        20.0,
    ];
    for target in ["--target=metal-3.0", "--target=metal-4.1"] {
        let air = load(&[target], &functions.map(code).concat());
        for (name, exact) in functions {
            let results = air.function::<[f32; 10]>(&format!("our_{name}"))(inputs);
            for (x, y) in inputs.into_iter().zip(results) {
                assert!(
                    (y - exact(x)).abs() <= exact(x) / 256.0,
                    "{name}({x}) is {y} on {target}"
                );
            }
        }
    }
}

#[test]
fn powers_clamps_and_complex_functions() {
    let parts = |ty: &str, code: &str| {
        format!(
            "%a = vector.extract %x[0] : {ty} from vector<2x{ty}>
             %b = vector.extract %x[1] : {ty} from vector<2x{ty}>
             {code}
             %y = vector.from_elements %r, %s : vector<2x{ty}>"
        )
    };
    let source = [
        (
            "ipowi",
            "i32",
            "%r = math.ipowi %a, %b : i32  %s = arith.constant 0 : i32",
        ),
        (
            "fpowi",
            "f32",
            "%n = arith.bitcast %b : f32 to i32  %r = math.fpowi %a, %n : f32, i32  %s = arith.constant 0.0 : f32",
        ),
        (
            "clamp",
            "f32",
            "%s = arith.negf %b : f32  %r = math.clampf %a to [%s, %b] : f32",
        ),
        ("circle", "f32", "%r, %s = math.sincos %a : f32"),
        (
            "complex",
            "f32",
            "%z = complex.create %a, %b : complex<f32>  %e = complex.expm1 %z : complex<f32>
                            %r = complex.re %e : complex<f32>  %s = complex.im %e : complex<f32>",
        ),
    ];
    let source =
        source.map(|(name, ty, code)| function(name, &format!("vector<2x{ty}>"), &parts(ty, code)));
    let air = load(&[], &source.concat());
    let powers = [[3, 5], [-2, 7], [0, 0], [7, -1], [-1, -3], [1, -8]]
        .map(air.function::<[i32; 2]>("ipowi"));
    assert_eq!(powers.map(|it| it[0]), [243, -128, 1, 0, -1, 1]);
    let power = |x, n: i32| air.function::<[f32; 2]>("fpowi")([x, f32::from_bits(n as u32)])[0];
    assert_eq!(
        [power(-2.0, 3), power(-2.0, -2), power(-1.0, i32::MAX)],
        [-8.0, 0.25, -1.0]
    );
    let clamped = [[5.0, 2.0], [-5.0, 2.0], [1.0, 2.0]].map(air.function::<[f32; 2]>("clamp"));
    assert_eq!(clamped.map(|it| it[0]), [2.0, -2.0, 1.0]);
    assert_eq!(
        air.function("circle")([1f32, 0.0]),
        [1f32.sin(), 1f32.cos()]
    );
    assert_eq!(air.function("complex")([1e-10f32, 0.0]), [1e-10, 0.0]);
}
