//! Loops on 16-bit floats call no library.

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

/// LLVM's own loop hangs on these values, because `vcvtneps2bf16` changes the one it expects.
#[cfg(target_arch = "x86_64")]
#[test]
fn bf16_add_ends_on_a_subnormal_and_a_signalling_nan() {
    use crate::support::Library;
    use std::{
        sync::{atomic::AtomicU16, mpsc},
        thread,
        time::Duration,
    };

    const SOURCE: &str = "func.func @add(%p: !llvm.ptr, %bits: i16) -> i16 {
      %v = arith.bitcast %bits : i16 to bf16
      %old = mem.rmw fadd relaxed system %v, %p : !llvm.ptr -> bf16
      %result = arith.bitcast %old : bf16 to i16
      return %result : i16
    }";
    const ONE: u16 = 0x3f80;
    assert_lacks(&assembly(SOURCE, &["--target=znver5"]), "vcvtneps2bf16");
    if !(is_x86_feature_detected!("avx512bf16") && is_x86_feature_detected!("avx512vbmi2")) {
        return;
    }
    let library = Library::compile(SOURCE, &["--target=znver5"]);
    let (sender, receiver) = mpsc::channel();
    thread::spawn(move || {
        let add = library.update::<AtomicU16, u16>("add");
        let outcomes = [0x0001, 0x7f81]
            .map(AtomicU16::new)
            .map(|cell| (add(&cell, ONE), cell.into_inner()));
        sender.send(outcomes).unwrap();
    });
    let [subnormal, (old, new)] = receiver
        .recv_timeout(Duration::from_secs(120))
        .expect("the loop ends");
    assert_eq!(subnormal, (0x0001, ONE));
    assert_eq!(old, 0x7f81);
    assert!(new & 0x7fff > 0x7f80, "{new:#x} is no NaN");
}
