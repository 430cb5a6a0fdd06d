//! And, or and xor need no loop if their result is only tested.

use super::{assembly, compile};
use crate::support::assert_contains;

const OPS: [(&str, &str); 3] = [("or", "bts"), ("and", "btr"), ("xor", "btc")];
const VARIABLE_BIT: &str = "arith.shli %one, %v";

/// Changes the bits of `mask`. `test` makes the `i1` `%flag`, which is returned as `result`.
fn tested(op: &str, ty: &str, mask: &str, test: &str, result: &str) -> String {
    let operand = if op == "and" { "%inverse" } else { "%mask" };
    let test = test.replace("TYPE", ty);
    let exit = match result {
        "i1" => "return %flag : i1".into(),
        _ => format!("%wide = arith.extui %flag : i1 to {result}\nreturn %wide : {result}"),
    };
    format!(
        "func.func @update(%p: !llvm.ptr, %v: {ty}, %w: {ty}) -> {result} {{
           %zero = arith.constant 0 : {ty}
           %one = arith.constant 1 : {ty}
           %ones = arith.constant -1 : {ty}
           %mask = {mask} : {ty}
           %inverse = arith.xori %mask, %ones : {ty}
           %old, %new = atomic.modify seq_cst system %p : !llvm.ptr -> {ty} {{
           ^bb0(%x: {ty}):
             %y = arith.{op}i %x, {operand} : {ty}
             atomic.yield %y : {ty}
           }}
           {test}
           {exit}
         }}"
    )
}

fn bit_test(predicate: &str) -> String {
    format!(
        "%bit = arith.andi %old, %mask : TYPE\n%flag = arith.cmpi {predicate}, %bit, %zero : TYPE"
    )
}

fn flag_test(predicate: &str) -> String {
    format!("%flag = arith.cmpi {predicate}, %new, %zero : TYPE")
}

#[test]
fn a_tested_bit_is_one_instruction() {
    for (op, instruction) in OPS {
        for mask in ["arith.constant 8", VARIABLE_BIT] {
            for (ty, result) in [("i16", "i1"), ("i32", "i1"), ("i32", "i32"), ("i64", "i32")] {
                let code = assembly(
                    &tested(op, ty, mask, &bit_test("ne"), result),
                    &["--deny=cas-loop"],
                );
                assert_contains(&code, &format!("lock {instruction}"));
            }
        }
    }
}

#[test]
fn a_new_value_compared_with_zero_comes_from_the_flags() {
    for op in ["add", "sub", "or", "and", "xor"] {
        for predicate in ["eq", "ne", "slt"] {
            let source = tested(op, "i32", "arith.addi %v, %w", &flag_test(predicate), "i1");
            assert_contains(
                &assembly(&source, &["--deny=cas-loop"]),
                &format!("lock {op}l"),
            );
        }
    }
}

#[test]
fn deny_accepts_exactly_the_code_without_a_loop() {
    let masks = [
        "arith.constant 1",
        "arith.constant 8",
        "arith.constant 12",
        "arith.constant SIGN",
        VARIABLE_BIT,
        "arith.addi %v, %w",
    ];
    let tests = [
        bit_test("ne"),
        bit_test("eq"),
        flag_test("eq"),
        flag_test("slt"),
        flag_test("sgt"),
    ];
    let mut wrong = Vec::new();
    for (op, _) in OPS {
        for (ty, sign, result) in [("i8", "128", "i1"), ("i32", "2147483648", "i32")] {
            for mask in masks.map(|mask| mask.replace("SIGN", sign)) {
                for test in &tests {
                    let source = tested(op, ty, &mask, test, result);
                    let denied = compile(&source, &["--deny=cas-loop"]);
                    let is_accepted = denied.status == Some(0);
                    let code = if is_accepted {
                        denied.text()
                    } else {
                        assembly(&source, &[])
                    };
                    if is_accepted == code.contains("cmpxchg") {
                        wrong.push(format!(
                            "accepted={is_accepted}: {op} {ty}, {mask}, {test:?}"
                        ));
                    }
                }
            }
        }
    }
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}
