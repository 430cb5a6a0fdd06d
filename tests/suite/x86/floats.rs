//! Loops on floats call no library, and end on any value.

use super::{assembly, assert_lacks, update};
use crate::support::{assert_contains, opt, run};
use std::{fs, process::Command};

/// A module with one function for each body.
fn updates(ty: &str) -> String {
    let binary = ["addf", "mulf", "minimumf", "maximumf", "minnumf", "maxnumf"]
        .map(|op| format!("%y = arith.{op} %x, %v : {ty}"));
    let others = [
        format!("%y = math.fma %x, %v, %v : {ty}"),
        format!("%less = arith.cmpf olt, %x, %v : {ty}\n%y = arith.select %less, %v, %x : {ty}"),
    ];
    let function = |(index, body): (usize, &String)| {
        update("relaxed system", ty, body).replace("@update", &format!("@update{index}")) + "\n"
    };
    binary
        .iter()
        .chain(&others)
        .enumerate()
        .map(function)
        .collect()
}

fn assert_needs_no_library(ty: &str, cpu: &str) {
    let (source, target) = (updates(ty), format!("--target={cpu}"));
    let code = assembly(&source, &[&target]);
    assert_contains(&code, "lock cmpxchgw");
    assert_lacks(&code, "call");

    let folder = tempfile::tempdir().unwrap();
    let object = opt(&["--convert-atomic-to-x86", &target, "--emit=obj"], &source);
    object.success();
    fs::write(folder.path().join("code.o"), object.stdout).unwrap();
    fs::write(folder.path().join("main.c"), "int main(void) { return 0; }").unwrap();
    run(
        Command::new("cc")
            .args(["main.c", "code.o"])
            .current_dir(&folder),
        b"",
    )
    .success();
}

#[test]
fn f16_needs_no_library_from_v3_on() {
    for cpu in ["x86-64-v3", "x86-64-v4", "znver5"] {
        assert_needs_no_library("f16", cpu);
    }
}

#[test]
fn bf16_needs_no_library_on_any_cpu() {
    for cpu in [
        "x86-64",
        "x86-64-v2",
        "x86-64-v3",
        "x86-64-v4",
        "sapphirerapids",
        "znver5",
    ] {
        assert_needs_no_library("bf16", cpu);
    }
}

#[test]
fn a_loop_loads_f32_and_f64_straight_into_sse() {
    for (ty, load) in [("f32", "vmovss (%rdi)"), ("f64", "vmovsd (%rdi)")] {
        let body = format!("%y = arith.addf %x, %v : {ty}");
        assert_contains(&assembly(&update("relaxed system", ty, &body), &[]), load);
    }
}

/// `@add`, which takes its operand and gives the old value as the low bits of an `i64`.
fn add_bits(ty: &str, bits: u32) -> String {
    format!(
        "func.func @add(%p: !llvm.ptr, %wide: i64) -> i64 {{
           %lanes = llvm.bitcast %wide : i64 to vector<{lanes}x{ty}>
           %v = vector.extract %lanes[0] : {ty} from vector<{lanes}x{ty}>
           %old = mem.rmw fadd relaxed system %v, %p : !llvm.ptr -> {ty}
           %all = vector.insert %old, %lanes[0] : {ty} into vector<{lanes}x{ty}>
           %result = llvm.bitcast %all : vector<{lanes}x{ty}> to i64
           return %result : i64
         }}",
        lanes = 64 / bits
    )
}

/// A loop never ends if the value that it expects is changed on the way.
#[cfg(target_arch = "x86_64")]
fn assert_ends_on_a_subnormal_and_a_signalling_nan(ty: &str, flags: &[&str]) {
    use crate::support::Library;
    use std::{
        sync::{atomic::AtomicU64, mpsc},
        thread,
        time::Duration,
    };

    let (bits, one, infinity) = match ty {
        "bf16" => (16, 0x3f80, 0x7f80),
        "f32" => (32, 0x3f80 << 16, 0x7f80 << 16),
        _ => (64, 0x3ff0 << 48, 0x7ff0 << 48),
    };
    let library = Library::compile(&add_bits(ty, bits), flags);
    let (sender, receiver) = mpsc::channel();
    thread::spawn(move || {
        let add = library.update::<AtomicU64, u64>("add");
        let outcomes = [1, infinity + 1]
            .map(AtomicU64::new)
            .map(|cell| (add(&cell, one), cell.into_inner()));
        sender.send(outcomes).unwrap();
    });
    let [subnormal, (old, new)] = receiver
        .recv_timeout(Duration::from_secs(120))
        .expect("the loop ends");
    assert_eq!(subnormal, (1, one));
    assert_eq!(old, infinity + 1);
    assert!(new & !(1 << (bits - 1)) > infinity, "{new:#x} is no NaN");
}

#[cfg(target_arch = "x86_64")]
#[test]
fn a_float_that_a_loop_carries_keeps_its_bits() {
    for (ty, level) in [
        ("f32", "-O0"),
        ("f32", "-O2"),
        ("f64", "-O0"),
        ("f64", "-O2"),
    ] {
        assert_ends_on_a_subnormal_and_a_signalling_nan(ty, &["--target=x86-64", level]);
    }
}

/// LLVM's own loop hangs, because `vcvtneps2bf16` changes the value that it expects.
#[cfg(target_arch = "x86_64")]
#[test]
fn bf16_add_ends_on_a_subnormal_and_a_signalling_nan() {
    let flags = ["--target=znver5"];
    assert_lacks(&assembly(&add_bits("bf16", 16), &flags), "vcvtneps2bf16");
    if is_x86_feature_detected!("avx512bf16") && is_x86_feature_detected!("avx512vbmi2") {
        assert_ends_on_a_subnormal_and_a_signalling_nan("bf16", &flags);
    }
}
