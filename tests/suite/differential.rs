//! Every target's expansion of an atomic computes what its body does.
#![cfg(target_arch = "x86_64")]

mod control;
mod mem_ops;
mod types;

use crate::support::differential::{Case, Inputs, Type, check, race};
use regex::Regex;

/// One part of `bodies.mlir`, as a case.
fn sample(part: &str) -> Case {
    let shape = r"(?s)^(.*)func.func @\w+\(%m: memref<\?x(\w+)>, %i: index([^)]*)\).*?\^bb0\(%o: \w+\):\n(.*)\n  \}\n  return";
    let (_, [helpers, ty, operands, body]) =
        Regex::new(shape).unwrap().captures(part).unwrap().extract();
    // The samples' own values must not take the harness's names.
    let renamed = Regex::new(r"%(\w+)")
        .unwrap()
        .replace_all(body, |name: &regex::Captures| match &name[1] {
            "o" => "%x".to_owned(),
            name if operands.contains(&format!("%{name}:")) => format!("%{name}"),
            name => format!("%local_{name}"),
        });
    let mut case = Case::new(ty, &renamed);
    case.helpers = helpers.into();
    for (name, ty) in operands
        .split(", %")
        .filter_map(|operand| operand.split_once(": "))
    {
        case.operands["abc".find(name).unwrap()] = Type::named(ty);
    }
    if body.contains("reassoc") {
        case.inputs = Inputs::Whole;
    }
    if body.contains("arith.bitcast") {
        case.compared_as = Type::named("f32");
    }
    if body.contains("arith.div") {
        // `%b` may be zero only where the guard keeps the division from running.
        let rows = [
            [0, 7, 0, 0],
            [0, 7, 2, 0],
            [1, 7, 2, 0],
            [5, 0xffff_ffff, 3, 0],
        ];
        case.inputs = Inputs::Rows(rows.into());
    }
    case
}

#[test]
fn the_sample_bodies() {
    let parts = include_str!("../inputs/bodies.mlir").split("\n// -----\n");
    let cases: Vec<_> = parts.map(sample).collect();
    assert!(cases.len() >= 48);
    check(cases);
}

#[test]
fn threads_lose_no_integer_update() {
    let mut cases = Vec::new();
    for ty in ["i4", "i8", "i16", "i32", "i64", "i128"] {
        cases.extend(["arith.addi", "arith.xori", "arith.muli"].map(|op| Case::binary(ty, op)));
    }
    let guarded = "%less = arith.cmpi slt, %x, %a : $T\natomic.yield %b if %less : $T";
    cases.extend(["i8", "i32"].map(|ty| Case::new(ty, guarded)));
    let skipping =
        |ty| Case::binary(ty, "arith.maxsi").with(|case| case.promises = "skip_unchanged");
    cases.extend(["i8", "i32"].map(skipping));
    race(cases);
}

#[test]
fn threads_lose_no_float_update() {
    let mut cases =
        Vec::from(["f16", "f32", "f64", "vector<2xf16>"].map(|ty| Case::binary(ty, "arith.addf")));
    cases.extend(["complex<f32>", "complex<f64>"].map(|ty| Case::binary(ty, "complex.add")));
    cases.push(Case::binary("f32", "arith.maximumf").with(|case| case.promises = "no_nan"));
    cases.push(Case::binary("f16", "arith.addf").with(|case| case.promises = "float_neighbour"));
    let per_element = |ty| Case::binary(ty, "arith.addf").with(|case| case.per_element = true);
    cases.extend(["vector<3xf16>", "vector<4xf32>"].map(per_element));
    race(cases);
}
