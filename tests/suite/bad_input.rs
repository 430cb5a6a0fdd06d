//! Bad input gets its cause and place, the right status, and no output file.

use crate::support::{ADD, MULTIPLY, assert_contains, opt, update_with};
use std::fs;

/// Gives standard error.
#[track_caller]
fn refused(flags: &[&str], source: &str, status: i32) -> String {
    let folder = tempfile::tempdir().unwrap();
    let output = folder.path().join("out");
    let errors = opt(&[flags, &["-o", output.to_str().unwrap()]].concat(), source).failure(status);
    assert_eq!(fs::read_dir(&folder).unwrap().count(), 0, "a file was left");
    assert!(!errors.contains("see current operation"), "{errors}");
    errors
}

#[test]
fn a_syntax_error() {
    let errors = refused(&[], &update_with(ADD).replace("relaxed", "lazy"), 1);
    assert_contains(&errors, "<stdin>:2:");
    assert_contains(&errors, "relaxed");
}

#[test]
fn a_body_with_side_effects() {
    let source = update_with("llvm.store %x, %p : i32, !llvm.ptr\natomic.yield %v : i32");
    let errors = refused(&["--convert-atomic-to-x86"], &source, 1);
    assert_contains(&errors, "<stdin>:4:5: ");
    assert_contains(&errors, "side effect");
}

#[test]
fn a_body_that_needs_other_lanes_or_a_stack_slot() {
    for (statement, advice) in [
        ("%y, %ok = gpu.shuffle xor %x, %v, %v : i32", "other lanes"),
        ("%slot = memref.alloca() : memref<i32>", "mem2reg"),
    ] {
        let source = update_with(&format!("{statement}\natomic.yield %v : i32"));
        assert_contains(&refused(&["--convert-atomic-to-nvptx"], &source, 1), advice);
    }
}

#[test]
fn a_complex_integer() {
    let source = update_with("atomic.yield %v : i32").replace("i32", "complex<i16>");
    assert_contains(
        &refused(&["--convert-atomic-to-x86"], &source, 1),
        "no atomic type",
    );
}

#[test]
fn a_wrong_yield_type() {
    let source = update_with("%y = arith.extsi %x : i32 to i64\natomic.yield %y : i64");
    let errors = refused(&["--convert-atomic-to-x86"], &source, 1);
    let message = errors.lines().next().unwrap();
    for part in ["<stdin>:5:1: error", "i64", "i32"] {
        assert_contains(message, part);
    }
}

#[test]
fn an_unknown_target_in_the_input() {
    let source = format!(
        "module attributes {{mem.target = \"z80\"}} {{\n{}}}",
        update_with(ADD)
    );
    let errors = refused(&["--convert-atomic-to-x86"], &source, 1);
    let message = errors.lines().next().unwrap();
    assert_contains(message, "<stdin>:");
    assert_contains(message, "z80");
}

#[test]
fn wrong_calls() {
    let calls: [(&[&str], &str); 12] = [
        (&["--frobnicate"], "--frobnicate"),
        (&["--convert-atomic-to-x86", "--target=z80"], "z80"),
        (
            &["--convert-atomic-to-x86", "--target=sm_90"],
            "--convert-atomic-to-nvptx",
        ),
        (&["--assume=luck"], "luck"),
        (&["--deny=everything"], "everything"),
        (
            &["--pass-pipeline=builtin.module(no-such-pass)"],
            "no-such-pass",
        ),
        (&["--emit=pdf"], "pdf"),
        (&["-O2"], "--emit"),
        (&["--emit=asm", "-O4"], "0..=3"),
        (&["--convert-atomic-to-air", "--emit=asm"], "--emit=llvm"),
        (&["--convert-atomic-to-nvptx", "--emit=obj"], "--emit=asm"),
        (
            &["--split-input-file", "--emit=bytecode"],
            "--split-input-file",
        ),
    ];
    for (flags, cause) in calls {
        assert_contains(&refused(flags, &update_with(ADD), 2), cause);
    }
}

#[test]
fn an_atomic_that_no_pass_lowered() {
    let flags = ["--target=x86-64", "--emit=llvm"];
    assert_contains(&refused(&flags, &update_with(ADD), 1), "<stdin>:2:");

    let function = |op| format!("llvm.func @f(%p: !llvm.ptr, %v: i32) {{\n{op}\nllvm.return\n}}");
    for op in [
        "llvm.atomicrmw add %p, %v monotonic : !llvm.ptr, i32",
        "llvm.cmpxchg %p, %v, %v monotonic monotonic : !llvm.ptr, i32",
        "llvm.fence seq_cst",
        "llvm.load %p atomic acquire {alignment = 4} : !llvm.ptr -> i32",
        "llvm.store %v, %p atomic release {alignment = 4} : i32, !llvm.ptr",
    ] {
        let errors = refused(&flags, &function(op), 1);
        assert_contains(&errors, "<stdin>:2:1: error");
        assert_contains(&errors, "no pass lowered it; add --convert-atomic-to-x86");
    }
    let plain = opt(&flags, function("llvm.store %v, %p : i32, !llvm.ptr"));
    assert_contains(&plain.success(), "store i32");
}

#[test]
fn a_denied_loop() {
    let flags = ["--convert-atomic-to-x86", "--deny=cas-loop"];
    let errors = refused(&flags, &update_with(MULTIPLY), 1);
    assert_contains(&errors, "<stdin>:2:16: error");
    assert_contains(&errors, "loop");
    assert_contains(&opt(&flags, update_with(ADD)).success(), "x64.rmw add");
}
