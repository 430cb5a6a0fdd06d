//! Runs a GPU's math on this machine, and holds it to the bounds in docs/math.md.
#![allow(unsafe_code)]

use super::samples::{BF16, F16, F32, F64, Format};
use crate::support::{host_air::HostAir, opt, repository, run};
use regex::Regex;
use std::{ffi::c_void, fs, process::Command};

/// A 16-bit result is rounded from an `f32` one.
const NARROW_BOUND: f64 = 0.501;

/// Each op in the page's table, with its bound.
fn documented_bounds() -> Vec<(String, f64)> {
    let page = fs::read_to_string(repository().join("docs/math.md")).unwrap();
    let row = Regex::new(r"(?m)^\| `(\w+\.\w+)` \|.*\| ([\d.]+) \|$").unwrap();
    let rows = row.captures_iter(&page);
    Vec::from_iter(rows.map(|row| (row[1].into(), row[2].parse().unwrap())))
}

fn operand_count(op: &str) -> i32 {
    1 + i32::from(matches!(op, "math.atan2" | "math.powf" | "arith.remf"))
}

/// A function that reads `%x` and `%y` from two 64-bit slots, and writes `%r` to the first.
fn function(name: &str, ty: &str, code: &str) -> String {
    format!(
        "func.func @our_{name}(%p: !llvm.ptr<1>) {{
           %q = llvm.getelementptr %p[1] : (!llvm.ptr<1>) -> !llvm.ptr<1>, i64
           %x = llvm.load %p : !llvm.ptr<1> -> {ty}
           %y = llvm.load %q : !llvm.ptr<1> -> {ty}
           {code}
           llvm.store %r, %p : {ty}, !llvm.ptr<1>
           return
         }}\n"
    )
}

/// Such code is plain arithmetic, so only the name of its chip has to go.
fn load(target: &str, source: &str) -> HostAir {
    let module = opt(&[target, "--emit=llvm", "-O1"], source).success();
    let chip = Regex::new(r#""target-(cpu|features)"="[^"]*""#).unwrap();
    HostAir::load(&chip.replace_all(&module, "nounwind"))
}

type UlpError = unsafe extern "C" fn(*const c_void, i32, f64, f64, f64, i32, i32) -> f64;

fn oracle() -> libloading::Library {
    let folder = tempfile::TempDir::new().unwrap();
    let (mut cc, shared) = (Command::new("cc"), folder.path().join("errors.so"));
    cc.arg(repository().join("tests/inputs/math_errors.c"));
    run(cc.args(["-shared", "-fPIC", "-lm", "-o"]).arg(&shared), b"").success();
    // SAFETY: it has no initialisers.
    unsafe { libloading::Library::new(shared) }.unwrap()
}

/// Prints the page's figures. `MATH_SAMPLES` sets how many random arguments each function gets.
fn check_bounds(target: &str, formats: &[Format], count: usize) {
    let count = std::env::var("MATH_SAMPLES").map_or(count, |text| text.parse().unwrap());
    let (bounds, oracle) = (documented_bounds(), oracle());
    assert_eq!(bounds.len(), 27);
    let name = |op: &str, format: &Format| format!("{}_{}", op.replace('.', "_"), format.name);
    let mut source = String::new();
    for format in formats {
        for (op, _) in &bounds {
            let operands = ["%x", "%x, %y"][operand_count(op) as usize - 1];
            let code = format!("%r = {op} {operands} : {}", format.name);
            source += &function(&name(op, format), format.name, &code);
        }
    }
    let (code, mut faults) = (load(target, &source), Vec::new());
    for format in formats {
        let samples = [format.arguments(count), format.pairs(count)];
        for (op, bound) in &bounds {
            let in_c = match op.split_once('.').unwrap().1 {
                "powf" => "powl".into(),
                "remf" => "fmodl".into(),
                name => format!("{name}l"),
            };
            let ours = code.function::<[u64; 2]>(&format!("our_{}", name(op, format)));
            // SAFETY: math_errors.c has this signature, and calls the function as what it is.
            let (exact, ulp_error) = unsafe {
                let exact = *oracle.get::<*const c_void>(in_c.as_bytes()).unwrap();
                (exact, *oracle.get::<UlpError>(b"ulp_error").unwrap())
            };
            let (operands, mut worst) = (operand_count(op), (0.0, [0.0; 3]));
            let (exponent_bits, fraction_bits) = (format.exponent_bits, format.fraction_bits);
            for &sample in &samples[operands as usize - 1] {
                let [x, y, r] = [sample[0], sample[1], ours(sample)[0]].map(|it| format.decode(it));
                // SAFETY: as above.
                let error =
                    unsafe { ulp_error(exact, operands, x, y, r, exponent_bits, fraction_bits) };
                if error > worst.0 {
                    worst = (error, [x, y, r]);
                }
            }
            let (error, [x, y, r]) = worst;
            let line = format!(
                "{op} {}: {error:.3} ulp: {x:e}, {y:e} gave {r:e}",
                format.name
            );
            println!("{line}");
            let is_narrow = format.fraction_bits < F32.fraction_bits;
            if error
                > if is_narrow {
                    bound.min(NARROW_BOUND)
                } else {
                    *bound
                }
            {
                faults.push(line);
            }
        }
    }
    assert!(faults.is_empty(), "{faults:#?}");
}

#[test]
fn formulas_keep_their_bounds() {
    check_bounds("--target=sm_90", &[F32, F64], 6000);
}

#[test]
fn narrow_floats_are_rounded_from_f32() {
    check_bounds("--target=sm_90", &[F16, BF16], 1000);
}

#[test]
fn exact_results_are_exact() {
    let cases = [
        ("pow", "%r = math.powf %x, %y : f32"),
        ("exp2", "%r = math.exp2 %x : f32"),
        ("log2", "%r = math.log2 %x : f32"),
        ("log10", "%r = math.log10 %x : f32"),
        (
            "powi",
            "%n = arith.fptosi %y : f32 to i64  %r = math.fpowi %x, %n : f32, i64",
        ),
        (
            "cube",
            "%n = arith.constant 3 : i32  %r = math.fpowi %x, %n : f32, i32",
        ),
        (
            "square",
            "%n = arith.constant 2.0 : f32  %r = math.powf %x, %n : f32",
        ),
        (
            "clamp",
            "%n = arith.negf %y : f32  %r = math.clampf %x to [%n, %y] : f32",
        ),
        (
            "circle",
            "%s, %c = math.sincos %x : f32  %r = arith.subf %s, %c : f32",
        ),
        (
            "lanes",
            "%v = vector.from_elements %x, %y, %y, %y : vector<2x2xf32>
             %w = vector.from_elements %y, %y, %x, %y : vector<2x2xf32>
             %z = math.powf %v, %w : vector<2x2xf32>
             %r = vector.extract %z[1, 0] : f32 from vector<2x2xf32>",
        ),
    ];
    let source = cases.map(|(name, code)| function(name, "f32", code));
    let code = load("--target=sm_80", &source.concat());
    let call = |name: &str, x: f32, y: f32| {
        let function = code.function::<[u64; 2]>(&format!("our_{name}"));
        f32::from_bits(function([x, y].map(|it| it.to_bits().into()))[0] as u32)
    };
    for base in -40i64..=40 {
        for exponent in 0..=4 {
            let (x, y, power) = (base as f32, exponent as f32, base.pow(exponent) as f32);
            assert_eq!(
                [call("pow", x, y), call("powi", x, y)],
                [power; 2],
                "{x}^{y}"
            );
        }
    }
    for exponent in -149..128 {
        let (n, power) = (exponent as f32, 2f64.powi(exponent) as f32);
        assert_eq!([call("exp2", n, 0.0), call("log2", power, 0.0)], [power, n]);
    }
    for exponent in 0..=10 {
        assert_eq!(
            call("log10", 10u64.pow(exponent) as f32, 0.0),
            exponent as f32
        );
    }
    let others = ["cube", "square", "clamp", "lanes"].map(|name| call(name, -3.0, 2.0));
    assert_eq!(others, [-27.0, 9.0, -2.0, 0.125]);
    assert_eq!(call("circle", 0.0, 0.0), -1.0);
}
