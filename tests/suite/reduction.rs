//! The promise `reduction`: where it is acted on, and what it allows.

mod llvm_ir;
mod mlir;
#[cfg(target_arch = "x86_64")]
mod runs;

use crate::support::{assert_contains, opt, opt_file};
use mlir_atomics::{Options, Ordering, Outcome, Promise, Query, RmwKind, Space, plan};

const ADVICE: &str = "promise `reduction`";
const IGNORED: &str = "the promise reduction is not acted on, as ";
const TO_AIR: [&str; 2] = ["--convert-atomic-to-air", "--emit=llvm"];
const ASSUME: &str = "--assume=reduction";

/// Why the legalizer's first remark on an add of `i64` says that the promise is not acted on, if it does.
fn obstacle(flags: &[&str], source: &str) -> Option<String> {
    let run = opt(&[flags, &["--explain", ASSUME]].concat(), source);
    run.success();
    let is_on_add = |remark: &String| remark.contains(" add of i64 becomes ");
    let remark = run.remarks().into_iter().find(is_on_add).expect(source);
    remark.split_once(IGNORED).map(|(_, why)| why.into())
}

#[track_caller]
fn assert_obstacle(found: Option<String>, expected: &str, case: &str) {
    match found {
        Some(why) => assert!(
            !expected.is_empty() && why.contains(expected),
            "{case}\n{why}"
        ),
        None => assert!(expected.is_empty(), "it is acted on despite\n{case}"),
    }
}

#[test]
fn metal_names_the_promise_for_a_wide_add_and_then_takes_it() {
    for name in ["i64-add.mlir", "bincount.mlir"] {
        let path = format!("tests/inputs/reduction/{name}");
        assert_contains(&opt_file(&TO_AIR, &path).failure(1), ADVICE);
        let code = opt_file(&[&TO_AIR[..], &[ASSUME]].concat(), &path).success();
        assert_eq!(
            code.matches("call i32 @air.atomic.global.add").count(),
            2,
            "{code}"
        );
    }
}

#[test]
fn a_refusal_names_the_promise_just_where_it_would_help() {
    let read = "%x = llvm.load %p : !llvm.ptr<1> -> i64";
    for (op, ty, rest, helps) in [
        ("add relaxed device", "i64", "", true),
        ("sub relaxed system", "index", "", true),
        ("and relaxed workgroup", "i64", "", true),
        ("xor relaxed device", "vector<2xi32>", "", true),
        ("or relaxed device per_element", "vector<3xi64>", "", true),
        ("max relaxed device", "i64", "", false),
        ("xchg relaxed device", "i64", "", false),
        ("fadd relaxed device", "f64", "", false),
        ("add relaxed device", "i128", "", false),
        ("add release device", "i64", "", false),
        ("add relaxed device volatile", "i64", "", false),
        (
            "add relaxed device",
            "i64",
            "%used = arith.addi %o, %o : i64",
            false,
        ),
        ("add relaxed device", "i64", read, false),
        (
            "add relaxed device",
            "i64",
            "mem.fence release device",
            false,
        ),
    ] {
        let source = format!(
            "func.func @f(%p: !llvm.ptr<1>, %v: {ty}) {{
               %o = mem.rmw {op} %v, %p : !llvm.ptr<1> -> {ty}\n{rest}\nreturn\n}}"
        );
        let refusal = opt(&TO_AIR, &source).failure(1);
        assert_eq!(refusal.contains(ADVICE), helps, "{refusal}");
        let promised = opt(&[&TO_AIR[..], &[ASSUME]].concat(), &source);
        assert_eq!(
            promised.status == Some(0),
            helps,
            "{source}\n{}",
            promised.stderr
        );
        assert!(!promised.stderr.contains(ADVICE));
    }
}

#[test]
fn a_query_counts_it_only_on_an_unused_relaxed_update() {
    let ask = |query| plan(query, &"metal-3.0".parse().unwrap(), &Options::default());
    let add = Query::rmw(RmwKind::Add, "i64").unwrap();
    let promised = add.assume(Promise::Reduction);
    for space in [Space::Global, Space::Workgroup] {
        assert_eq!(
            ask(promised.unused().space(space)).unwrap().outcome(),
            Outcome::Native
        );
    }
    assert_contains(&ask(add.unused()).unwrap_err().to_string(), ADVICE);
    for refused in [add, promised, promised.unused().ordering(Ordering::Release)] {
        assert!(!ask(refused).unwrap_err().to_string().contains(ADVICE));
    }
}

#[test]
fn it_survives_bytecode() {
    let source = "func.func @f(%p: !llvm.ptr<1>, %v: i64) {
        %o = mem.rmw add relaxed device %v, %p assume(reduction) : !llvm.ptr<1> -> i64\nreturn\n}";
    let bytecode = opt(&["--emit=bytecode"], source).stdout;
    assert_contains(&opt(&[], &bytecode).success(), "assume(reduction)");
    assert_contains(&opt(&TO_AIR, &bytecode).success(), "air.atomic.global.add");
}

#[test]
fn it_allows_skipping_padding_and_merging_outside_a_kernel() {
    let (pointer, memref) = ("%p : !llvm.ptr<1>", "%m[%i] : memref<?xf16>");
    for (kind, place, ty, sign, is_allowed) in [
        ("umax", pointer, "i32", "mem.load", true),
        ("add", pointer, "i32", "mem.ballot", true),
        ("fadd", memref, "f16", "vector<2xf16>", true),
        // Floats are regrouped only under `reassoc`.
        ("fadd", pointer, "f32", "mem.ballot", false),
        // These neighbours may be of any type.
        ("fadd", pointer, "f16", "vector<2xf16>", false),
        (
            "fadd",
            "%s[%i] : memref<?xf16, strided<[2]>>",
            "f16",
            "vector<2xf16>",
            false,
        ),
    ] {
        let legalized = |flags: &[&str], fence: &str| {
            let source = format!(
                "func.func @f(%p: !llvm.ptr<1>, %m: memref<?xf16>, %s: memref<?xf16, strided<[2]>>, %i: index, %v: {ty}) {{
                   %o = mem.rmw {kind} relaxed device %v, {place} -> {ty}\n{fence}\nreturn\n}}"
            );
            opt(
                &[&["--legalize-mem", "--target=sm_90"], flags].concat(),
                source,
            )
            .success()
        };
        assert_eq!(
            legalized(&[ASSUME], "").contains(sign),
            is_allowed,
            "{kind} {place}"
        );
        assert!(!legalized(&[], "").contains(sign));
        let fence = "mem.fence acquire device";
        assert_eq!(legalized(&[ASSUME], fence), legalized(&[], fence));
    }
}
