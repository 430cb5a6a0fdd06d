//! What the way through helper functions keeps, and what it refuses.

use super::function_of;
use crate::support::{assert_contains, opt};

const TO_X86: [&str; 2] = ["--convert-atomic-to-x86", "--emit=llvm"];

#[test]
fn an_air_kernel_keeps_all_but_its_llvm_atomics() {
    let source = include_str!("../../inputs/kernel.ll");
    let output = opt(&["--convert-atomic-to-air", "--emit=llvm"], source).success();
    for part in [
        "air64-apple-macosx15.0.0",
        "!air.kernel",
        "!range",
        "\"front-end\"=\"mine\"",
        "@air.atomic.global.add.s.i32(ptr addrspace(1) %p, i32 %v, i32 0, i32 2, i32 0, i1 true)",
        "@flags = internal addrspace(3) global [1 x i32] undef, align 4",
        "load i64, ptr %own",
        "%b = alloca [2 x i64], align 8\n  %3 = getelementptr",
        "call void @air.atomic.global.max.u.i64",
    ] {
        assert_contains(&output, part);
    }
    assert!(
        !output.contains("atomicrmw") && !output.contains("__atomics"),
        "{output}"
    );
}

#[test]
fn an_atomic_that_stays_one_keeps_its_metadata() {
    let source = function_of(
        "load atomic i32, ptr addrspace(1) %p acquire, align 4, !range !{i32 0, i32 2}",
    );
    assert_contains(&opt(&TO_X86, source).success(), "acquire, align 4, !range");
}

#[test]
fn remarks_point_at_the_atomic() {
    let source = function_of("atomicrmw add ptr addrspace(1) %p, i32 %v monotonic");
    let run = opt(&[TO_X86[0], TO_X86[1], "--explain"], source);
    run.success();
    assert_contains(&run.stderr, "<stdin>:2:3: remark");
}

#[test]
fn bad_modules_are_located_errors() {
    let cases = [
        (
            function_of("nonsense"),
            "<stdin>:2:3: error: expected instruction",
        ),
        (
            function_of("%a = add i32 %a, 1"),
            "<stdin>:2:3: error: the LLVM IR is invalid",
        ),
        (
            "target triple = \"aarch64-linux-gnu\"".into(),
            "the module is for aarch64",
        ),
    ];
    for (source, message) in cases {
        assert_contains(&opt(&TO_X86, source).failure(1), message);
    }
    assert_contains(
        &opt(&TO_X86, b"BC\xC0\xDEjunk").failure(1),
        "the bitcode is invalid",
    );
}

#[test]
fn an_atomic_that_no_pass_lowered_is_an_error() {
    let error = opt(
        &["--target=x86-64", "--emit=llvm"],
        function_of("fence acquire"),
    )
    .failure(1);
    assert_contains(
        &error,
        "<stdin>:2:3: error: 'llvm.fence' is atomic, and no pass lowered it",
    );
}
