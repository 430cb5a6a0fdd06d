//! NVIDIA's suffixes and PTX versions. `python/tests/test_ptxas.py` assembles the code.

use super::{assert_refused, module_for};
use crate::support::{Run, assert_contains, opt};

fn compile(flags: &[&str], source: &str) -> Run {
    let own = ["--convert-atomic-to-nvptx", "--emit=asm", "--audit"];
    opt(&[&own, flags].concat(), source)
}

fn nvvm_module(chip: &str, features: &str, statements: &str) -> String {
    let target = format!(r#"#nvvm.target<chip = "{chip}", features = "{features}">"#);
    module_for(&target, statements)
}

fn llvm_function(chip: &str, features: &str) -> String {
    format!(
        r#"define void @f(ptr %p) "target-cpu"="{chip}" "target-features"="{features}" {{
             atomicrmw add ptr %p, i32 1 monotonic
             ret void
           }}"#
    )
}

#[test]
fn a_module_keeps_its_suffix_and_its_version() {
    let wgmma = "nvvm.wgmma.fence.aligned";
    for (target, source, version, chip) in [
        (
            "sm_70",
            nvvm_module("sm_90a", "+ptx80", wgmma),
            "8.0",
            "sm_90a",
        ),
        ("sm_70", nvvm_module("sm_120f", "", ""), "8.8", "sm_120f"),
        // This is upstream's default, whatever the chip.
        ("sm_70", nvvm_module("sm_90", "+ptx60", ""), "8.7", "sm_90"),
        (
            "sm_90",
            llvm_function("sm_90a", "+ptx83,+sm_90a"),
            "8.3",
            "sm_90a",
        ),
        (
            "sm_103",
            llvm_function("sm_100f", "+ptx90"),
            "9.0",
            "sm_103f",
        ),
        ("sm_110", llvm_function("sm_80", "+ptx80"), "9.0", "sm_110"),
        (
            "sm_90,ptx=84",
            llvm_function("sm_90", "+ptx80"),
            "8.4",
            "sm_90",
        ),
    ] {
        assert_contains(
            &compile(&[&format!("--target={target}")], &source).success(),
            &format!(".version {version}\n.target {chip}\n"),
        );
    }
}

#[test]
fn what_cannot_be_honoured_is_refused() {
    for (target, reason) in [
        ("sm_90f", "the NVPTX targets are"),
        ("sm_100,ptx=80", "needs ptx=86"),
        ("sm_90,ptx=79", "no PTX version '79'"),
        ("sm_90,luck", "the only option is ptx"),
    ] {
        assert_refused(target, reason);
    }
    let wide = "%w = mem.load relaxed system %p : !llvm.ptr<1> -> i128";
    for (target, source, reason) in [
        (
            "sm_100",
            llvm_function("sm_90a", ""),
            "pass --target=sm_90a",
        ),
        (
            "sm_90,ptx=80",
            llvm_function("sm_90", "+ptx85"),
            "needs ptx=85",
        ),
        (
            "sm_90",
            nvvm_module("sm_90", "+ptx91", ""),
            "no PTX version",
        ),
        ("sm_90", nvvm_module("sm_90", "+luck", ""), "luck cannot be"),
        (
            "sm_90",
            nvvm_module("sm_90", "+ptx83", wide),
            "need PTX 8.4",
        ),
    ] {
        let errors = compile(&[&format!("--target={target}")], &source).failure(1);
        assert!(errors.starts_with("<stdin>:"), "{errors}");
        assert_contains(&errors, reason);
    }
}

/// Each of `signs` is in the code by default on the chip that was timed, and on request on a later one.
fn assert_waits_for(flag: &str, promises: &str, statements: &str, signs: &[&str]) {
    let run = |chip, flags: &[&str]| {
        let source = nvvm_module(chip, "", statements);
        // The module's own add is of another memory, and would break a promise of `reduction`.
        let source = source.replace("%r = mem.rmw add", "// ");
        compile(&[&["--explain", promises], flags].concat(), &source)
    };
    let (timed, untimed) = (run("sm_90a", &[]), run("sm_120", &[]));
    let forced = run("sm_120", &[flag]).success();
    for sign in signs {
        assert_contains(&timed.success(), sign);
        assert!(!untimed.success().contains(sign), "{sign}");
        assert_contains(&forced, sign);
    }
    assert_contains(&untimed.stderr, &format!("{flag} would"));
    assert!(!timed.stderr.contains(flag), "{}", timed.stderr);
}

#[test]
fn what_was_not_timed_waits_until_it_is_asked_for() {
    let nand = "%lane = nvvm.read.ptx.sreg.tid.x : i32
        %slot = arith.muli %lane, %v : i32
        %q = llvm.getelementptr %p[%slot] : (!llvm.ptr<1>, i32) -> !llvm.ptr<1>, i32
        %n = mem.rmw nand relaxed device %v, %q : !llvm.ptr<1> -> i32";
    let signs = ["shfl.sync", "match.any", "nanosleep"];
    assert_waits_for("--merge-lanes=on", "--assume=reassoc", nand, &signs);

    let adjacent = "%f = arith.bitcast %v : i32 to f32
        %q = llvm.getelementptr %p[1] : (!llvm.ptr<1>) -> !llvm.ptr<1>, f32
        %a = mem.rmw fadd relaxed device %f, %p : !llvm.ptr<1> -> f32
        %b = mem.rmw fadd relaxed device %f, %q : !llvm.ptr<1> -> f32";
    assert_waits_for("--combine=on", "--assume=reduction", adjacent, &["v2.f32"]);

    let histogram = include_str!("../../../examples/histogram.mlir");
    let untimed = compile(&["--target=sm_100", "--explain"], histogram);
    assert!(!untimed.success().contains(".shared"));
    assert_contains(&untimed.stderr, "--combine=on would");
}
