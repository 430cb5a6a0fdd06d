//! Julia's ops that are given a function to call.

use super::*;
use crate::support::Library;
use std::cell::Cell;

const CALL: &str = "ptr @apply, i8 2, i8 1, ptr @plus";

#[test]
fn a_constant_function_argument_folds() {
    let direct = fault("refused/julia-function-argument.ll");
    let passed_on = direct.replace("ptr @apply,", "ptr @outer,")
        + "define i32 @outer(i32 %a, ptr %op, i32 %b) {
             %r = call i32 @apply(i32 %a, ptr %op, i32 %b)
             ret i32 %r
           }";
    for source in [direct, passed_on] {
        let code = opt_with(X86, &["--deny=cas-loop"], &source).success();
        assert_contains(&code.replace(['\t', ' '], ""), "lockaddl");
    }
}

#[test]
fn an_unknown_function_is_called_in_a_loop() {
    let source = fault("refused/julia-function-argument.ll")
        .replace(
            "define void @f(ptr %p, i32 %v) {",
            "define i32 @f(ptr %p, i32 %v) {\n%op = load volatile ptr, ptr @chosen",
        )
        .replace("ret void", "ret i32 0")
        + "@chosen = internal global ptr @plus
           define i32 @impure(i32 %a, i32 %b) {
             %op = load volatile ptr, ptr @chosen
             %r = call i32 %op(i32 %a, i32 %b)
             ret i32 %r
           }";
    for call in [
        "ptr @apply, i8 2, i8 1, ptr %op",
        "ptr %op, i8 2, i8 1",
        "ptr @impure, i8 2, i8 1",
    ] {
        let source = source.replace(CALL, call);
        let cell = Cell::new(10);
        Library::compile(&source, &[]).update("f")(&cell, 3);
        assert_eq!(cell.get(), 13, "{call}");
        assert_error(opt_with(X86, &["--deny=cas-loop"], &source), 12, "--deny");
    }
}
