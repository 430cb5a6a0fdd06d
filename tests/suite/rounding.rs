//! An op whose result is a narrow float rounds once, on every target. APFloat is the reference.

use crate::support::{Library, opt};
use rustc_apfloat::{
    Float, FloatConvert, Round,
    ieee::{BFloat, Double, Float8E4M3FN, Float8E5M2, Half},
};
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

/// The first is this machine. The rest get `bf16` wrong when it is left to their compilers.
const TARGETS: [&str; 5] = ["x86-64-v3", "gfx942", "sm_70", "metal-3.0", "metal-4.1"];

/// `body` makes `%y` from `%x`, and from `%a` and `%b`, which are stored 16 and 32 bytes after it.
fn function(name: &str, ty: &str, operand: &str, body: &str) -> String {
    let text = format!(
        "func.func @{name}(%p: !llvm.ptr<1>, %unused: i64) -> i64 {{
           %pa = llvm.getelementptr %p[16] : (!llvm.ptr<1>) -> !llvm.ptr<1>, i8
           %pb = llvm.getelementptr %p[32] : (!llvm.ptr<1>) -> !llvm.ptr<1>, i8
           %a = llvm.load %pa : !llvm.ptr<1> -> {operand}
           %b = llvm.load %pb : !llvm.ptr<1> -> {operand}
           %old, %new = atomic.modify relaxed device %p : !llvm.ptr<1> -> $T {{
           ^bb0(%x: $T):
             {body}
             atomic.yield %y : $T
           }}
           return %unused : i64
         }}\n"
    );
    text.replace("$T", ty)
}

fn legalize(target: &str, source: &str) -> String {
    let target = format!("--target={target}");
    opt(
        &[&target, "--convert-atomic-to-mem", "--legalize-mem"],
        source,
    )
    .success()
}

/// The bits that the function leaves in memory.
fn run(library: &Library, name: &str, [x, a, b]: [u128; 3]) -> u128 {
    #[repr(align(16))]
    struct Memory([AtomicU64; 6]);
    let memory = Memory([x, 0, a, a >> 64, b, b >> 64].map(|word| AtomicU64::new(word as u64)));
    library.update::<Memory, u64>(name)(&memory, 0);
    memory.0[0].load(Relaxed).into()
}

#[track_caller]
fn assert_same<F: Float>(found: u128, expected: F, case: impl Fn() -> String) {
    let found = F::from_bits(found & ((1 << F::BITS) - 1));
    let (found_bits, bits) = (found.to_bits(), expected.to_bits());
    let agrees = found_bits == bits || found.is_nan() && expected.is_nan();
    assert!(agrees, "{}: {found_bits:#x} for {bits:#x}", case());
}

fn check_fma<F: Float>(ty: &str, targets: &[&str], hard: &[[u128; 3]]) {
    let body = "%f = arith.bitcast %a : $I to $T\n%g = arith.bitcast %b : $I to $T
                %y = math.fma %x, %f, %g : $T";
    let [scalar, vector] = [("scalar", ""), ("vector", "vector<2x")].map(|(name, start)| {
        let end = if start.is_empty() { "" } else { ">" };
        let ints = format!("{start}i{}{end}", F::BITS);
        function(
            name,
            &format!("{start}{ty}{end}"),
            &ints,
            &body.replace("$I", &ints),
        )
    });
    let two = F::from_u128(2).value;
    let edges = [
        F::ZERO,
        F::SMALLEST,
        F::smallest_normalized(),
        two,
        F::largest(),
        F::INFINITY,
    ];
    let edges = Vec::from_iter(edges.iter().flat_map(|&it| [it.to_bits(), (-it).to_bits()]));
    let (count, mut random) = (edges.len(), fastrand::Rng::with_seed(1));
    let mut inputs = hard.to_vec();
    inputs.extend(
        (0..count.pow(3)).map(|n| [n, n / count, n / count / count].map(|i| edges[i % count])),
    );
    inputs.extend((0..8000).map(|_| [(); 3].map(|()| random.u128(..1 << F::BITS))));
    let exact = |input: &[u128; 3]| {
        let [x, a, b] = input.map(F::from_bits);
        x.mul_add(a, b).value
    };
    let expected = Vec::from_iter(inputs.iter().map(exact));
    for target in targets {
        let legal = legalize(target, &format!("{scalar}{vector}"));
        // This machine's lowering would otherwise mend what the target's left.
        assert!(!legal.contains("math.fma"), "{target}:\n{legal}");
        let library = Library::compile(&legal, &["--target=x86-64-v3"]);
        for (&input, &expected) in inputs.iter().zip(&expected) {
            let case = || format!("{ty} on {target}, {input:x?}");
            assert_same(run(&library, "scalar", input), expected, case);
            let high = run(&library, "vector", input.map(|bits| bits << F::BITS));
            assert_same(high >> F::BITS, expected, case);
        }
    }
}

#[test]
fn a_fused_multiply_add_rounds_once() {
    check_fma::<BFloat>("bf16", &TARGETS, &[[0x3fc0, 0x3f83, 0x0d80]]);
    check_fma::<Half>("f16", &TARGETS[..1], &[[0x3e00, 0x7403, 0x0001]]);
    check_fma::<Float8E5M2>("f8E5M2", &["x86-64-v3", "metal-4.1"], &[]);
    check_fma::<Float8E4M3FN>("f8E4M3FN", &["sm_90"], &[]);
}

/// Numbers of `width` bits that are on, or next to, the middle between two `bf16` values.
fn near_ties(width: u32, random: &mut fastrand::Rng) -> impl Iterator<Item = u128> {
    let near = move |shift: u32| {
        let tie = (random.u128(128..256) * 2 + 1) << shift;
        [tie - 1, tie, tie + 1]
            .into_iter()
            .flat_map(|it| [it, it.wrapping_neg()])
    };
    let all = (0..=width - 9)
        .flat_map(near)
        .chain([0, 1, u128::MAX, 1 << (width - 1)]);
    all.map(move |bits| bits & u128::MAX >> (128 - width))
}

#[test]
fn an_integer_rounds_once_to_bf16() {
    let cases = [25, 32, 64, 128]
        .map(|width| [("sitofp", width), ("uitofp", width)])
        .concat();
    let source = String::from_iter(cases.iter().map(|(op, width)| {
        let body = format!("%f = arith.{op} %a : i{width} to $T\n%y = arith.mulf %x, %f : $T");
        function(&format!("{op}{width}"), "bf16", &format!("i{width}"), &body)
    }));
    for target in TARGETS.into_iter().chain(["sm_80"]) {
        let library = Library::compile(&legalize(target, &source), &[]);
        for &(op, width) in &cases {
            for bits in near_ties(width, &mut fastrand::Rng::with_seed(1)) {
                let expected = match op {
                    "sitofp" => BFloat::from_i128((bits << (128 - width)) as i128 >> (128 - width)),
                    _ => BFloat::from_u128(bits),
                };
                let found = run(&library, &format!("{op}{width}"), [0x3f80, bits, 0]);
                assert_same(found, expected.value, || {
                    format!("{op} of i{width} {bits:#x} on {target}")
                });
            }
        }
    }
}

/// The shift that finds the magnitude shows that it is done.
#[test]
fn gpus_mark_an_inexact_integer_before_they_convert_it() {
    let source =
        "func.func @f(%a: i32) -> bf16 {\n%f = arith.sitofp %a : i32 to bf16\nreturn %f : bf16\n}";
    for (pass, target, is_direct) in [
        ("amdgpu", "gfx942", false),
        ("air", "metal-4.1", false),
        ("nvptx", "sm_80", false),
        ("nvptx", "sm_90", true),
    ] {
        let flags = [
            &format!("--convert-atomic-to-{pass}"),
            &format!("--target={target}"),
            "--emit=llvm",
        ];
        let code = opt(&flags, source).success();
        assert_eq!(!code.contains("ashr"), is_direct, "{code}");
    }
}

#[test]
fn a_double_rounds_once_to_bf16_in_every_mode() {
    let modes = [
        ("", Round::NearestTiesToEven),
        ("to_nearest_even", Round::NearestTiesToEven),
        ("to_nearest_away", Round::NearestTiesToAway),
        ("downward", Round::TowardNegative),
        ("upward", Round::TowardPositive),
        ("toward_zero", Round::TowardZero),
    ];
    let source = String::from_iter(modes.map(|(mode, _)| {
        let body = format!("%f = arith.truncf %a {mode} : f64 to $T\n%y = arith.mulf %x, %f : $T");
        function(&format!("round_{mode}"), "bf16", "f64", &body)
    }));
    let (library, mut random) = (Library::compile(&source, &[]), fastrand::Rng::with_seed(1));
    let numbers = (1023 - 140..1023 + 130).flat_map(|exponent: u128| {
        let near = random.u128(..2) << 63 | exponent << 52 | random.u128(..256) << 44;
        [near - 1, near, near + 1]
    });
    let special = [0.0, -0.0, f64::INFINITY, f64::NAN].map(|it| it.to_bits().into());
    for bits in numbers.chain(special) {
        for (mode, round) in modes {
            let expected: BFloat = Double::from_bits(bits).convert_r(round, &mut false).value;
            let found = run(&library, &format!("round_{mode}"), [0x3f80, bits, 0]);
            assert_same(found, expected, || format!("{bits:#x} {mode}"));
        }
    }
}

#[test]
fn a_bf16_extremum_compiles_for_every_amd_chip_and_is_right() {
    let ops = ["maximumf", "minimumf"];
    let shapes = [
        ("bf16", "none"),
        ("bf16", "nnan"),
        ("vector<2xbf16>", "nnan,nsz"),
    ];
    let source = String::from_iter(ops.iter().flat_map(|op| {
        shapes.iter().enumerate().map(move |(number, (ty, flags))| {
            let body = format!(
                "%d = arith.mulf %x, %a fastmath<{flags}> : $T
                 %y = arith.{op} %d, %b fastmath<{flags}> : $T"
            );
            function(&format!("{op}{number}"), ty, ty, &body)
        })
    }));
    let fault = include_str!("../inputs/faults/refused/bf16-max-nnan-gfx.mlir");
    for chip in [
        "gfx90a", "gfx942", "gfx950", "gfx1030", "gfx1100", "gfx1200", "gfx1250",
    ] {
        let flags = [
            "--convert-atomic-to-amdgpu",
            &format!("--target={chip}"),
            "--emit=asm",
        ];
        opt(&flags, format!("{source}{fault}")).success();
    }
    let library = Library::compile(&legalize("gfx942", &source), &[]);
    let edges = [0, 0x8000, 1, 0x3f80, 0xbf81, 0x7f80, 0xff80, 0x7fc0, 0x7f81];
    for (x, b) in edges.iter().flat_map(|&x| edges.map(|b| (x, b))) {
        let (left, right) = (BFloat::from_bits(x), BFloat::from_bits(b));
        for (op, expected) in ops
            .into_iter()
            .zip([left.maximum(right), left.minimum(right)])
        {
            let found = run(&library, &format!("{op}0"), [x, 0x3f80, b]);
            assert_same(found, expected, || format!("{op} of {x:#x} and {b:#x}"));
        }
    }
}
