//! What a metallib cannot hold is an error with a reason.

use super::HISTOGRAM;
use crate::support::{Run, assert_contains, opt};

fn emit(source: &str) -> Run {
    opt(
        &["--convert-atomic-to-air", "--emit=metallib", "-O0"],
        source,
    )
}

/// The statement is on line 2.
fn kernel(statement: &str, rest: &str) -> String {
    format!(
        "define void @k(ptr addrspace(1) %p) {{\n  {statement}\n  ret void\n}}\n{rest}\n\
         !air.kernel = !{{!0}}\n!0 = !{{ptr @k, !{{}}, !{{!{{i32 0}}}}}}\n"
    )
}

#[test]
fn an_instruction_that_cannot_be_written_is_refused_at_its_line() {
    for (statement, rest, reason) in [
        (
            "call void @f() [ \"x\"() ]",
            "declare void @air.x()",
            "operand bundles",
        ),
        (
            "call void @f() returns_twice",
            "declare void @air.x()",
            "`returns_twice`",
        ),
        (
            "call void @f(ptr addrspace(1) %p)",
            "declare void @air.x(ptr addrspace(1))",
            "!arg_eltypes",
        ),
        (
            "%q = call ptr addrspace(2) @f()",
            "declare ptr addrspace(2) @air.x()",
            "result of @air.x",
        ),
        (
            "call void (...) @f()",
            "declare void @air.x(...)",
            "variadic",
        ),
        (
            "call void @elsewhere()",
            "declare void @elsewhere()",
            "@elsewhere",
        ),
        (
            "store ptr @k, ptr addrspace(1) %p",
            "",
            "call the function directly",
        ),
        (
            "store i8 0, ptr addrspace(1) %p, align 1073741824",
            "",
            "alignment",
        ),
    ] {
        let error = emit(&kernel(&statement.replace("@f", "@air.x"), rest)).failure(1);
        assert_contains(&error, reason);
        assert_contains(&error, "<stdin>:2:");
    }
}

#[test]
fn nothing_with_an_effect_is_left_out() {
    let load = "%v = load volatile i8, ptr addrspace(2) @g";
    for (statement, rest, reason) in [
        (load, "@g = external addrspace(2) constant i8", "@g"),
        (
            load,
            "@g = addrspace(2) constant i8 1, section \"s\"",
            "section",
        ),
        (
            load,
            "@g = thread_local addrspace(2) constant i8 1",
            "thread_local",
        ),
        (
            "",
            "@llvm.global_ctors = appending global [0 x { i32, ptr, ptr }] []",
            "@llvm.global_ctors",
        ),
        (
            "call void @g(ptr addrspace(1) byval(i32) %p)",
            "define void @g(ptr addrspace(1) %q) { ret void }",
            "`byval`",
        ),
        ("", "module asm \"nop\"", "assembly"),
        ("", "!air.vertex = !{!0}", "only compute kernels"),
        (
            "",
            "!air.function_constants = !{!0}",
            "!air.function_constants",
        ),
        ("", "!air.kernel = !{!0}", "lists @k twice"),
        (
            "",
            "!air.extra = !{!1}\n!1 = !{!DIExpression()}",
            "debug information",
        ),
    ] {
        assert_contains(&emit(&kernel(statement, rest)).failure(1), reason);
    }
}

#[test]
fn a_kernel_must_be_one_that_metal_can_launch() {
    let good = kernel("", "");
    emit(&good).success();
    let long_name = format!("@{}", "k".repeat(70_000));
    for (source, reason) in [
        ("func.func @f() { return }".into(), "this module has none"),
        (
            good.replace("!air.kernel", "!other"),
            "this module has none",
        ),
        (good.replace("ptr @k, ", ""), "each node of !air.kernel"),
        (good.replace("!{i32 0}", ""), "one node for each parameter"),
        (
            good.replace("ret void", "ret i8 0").replace("void", "i8"),
            "must return void",
        ),
        (good.replace("@k", "@0"), "needs a name"),
        (good.replace("@k", &long_name), "name is too large"),
        (
            good.replace("define", "define spir_kernel"),
            "calling convention",
        ),
    ] {
        assert_contains(&emit(&source).failure(1), reason);
    }
}

#[test]
fn only_metal_has_its_formats() {
    let names = crate::support::families().map(|family| family.name);
    for target in names.filter(|&name| name != "air") {
        for format in ["--emit=metallib", "--emit=msl", "--emit=msl-body"] {
            let run = opt(
                &[&format!("--convert-atomic-to-{target}"), format],
                HISTOGRAM,
            );
            assert_contains(&run.failure(2), "only for Metal");
        }
    }
    for flag in ["--split-input-file", "--audit"] {
        let run = opt(
            &["--convert-atomic-to-air", "--emit=metallib", flag],
            HISTOGRAM,
        );
        assert_contains(&run.failure(2), flag);
    }
}
