//! Metal's refusals, private memory, and the intrinsic calls that a front end wrote itself.

use crate::support::{assert_contains, assert_llvm_15_reads, opt};
use regex::Regex;

fn lower(target: &str, source: &str) -> crate::support::Run {
    opt(
        &[
            "--convert-atomic-to-air",
            &format!("--target={target}"),
            "--emit=llvm",
        ],
        source,
    )
}

/// The `air.atomic` calls, with only their constant operands.
fn calls(llvm: &str) -> Vec<String> {
    let (call, constant) = (
        Regex::new(r"call .*@air\.atomic\.(\S+?)\((.*)\)").unwrap(),
        Regex::new(r"i(?:32|1) (\w+)").unwrap(),
    );
    let short = |found: regex::Captures| {
        let constants = Vec::from_iter(
            constant
                .captures_iter(&found[2])
                .map(|operand| operand[1].to_owned()),
        );
        format!("{}({})", &found[1], constants.join(","))
    };
    call.captures_iter(llvm).map(short).collect()
}

fn function(statement: &str) -> String {
    format!(
        "func.func @f(%p: !llvm.ptr<1>, %c: !llvm.ptr<2>, %t: !llvm.ptr, %v: i32, %w: i64) {{\n  {statement}\n  return\n}}"
    )
}

#[test]
fn each_refusal_has_a_reason_and_a_way_out() {
    for (target, statement, way_out) in [
        (
            "metal-4.1",
            "%o = mem.rmw add relaxed device %v, %c : !llvm.ptr<2> -> i32",
            "move the data there",
        ),
        (
            "metal-4.1",
            "%o = mem.rmw add relaxed device %v, %t : !llvm.ptr -> i32",
            "move the data there",
        ),
        (
            "metal-4.1",
            "%o = mem.rmw add relaxed device %w, %p : !llvm.ptr<1> -> i64",
            "use 32 bits",
        ),
        (
            "metal-4.1,gpu=apple7",
            "%o = mem.rmw umax relaxed device %w, %p : !llvm.ptr<1> -> i64",
            "gpu=apple8",
        ),
        (
            "metal-4.1",
            "mem.store relaxed device %v, %p {alignment = 2} : !llvm.ptr<1> -> i32",
            "align the data",
        ),
        (
            "metal-4.1",
            "llvm.fence syncscope(\"galaxy\") acquire",
            "unknown sync scope",
        ),
        (
            "metal-3.1",
            "mem.store release device %v, %p : !llvm.ptr<1> -> i32",
            "metal-3.2",
        ),
        ("metal-3.0", "mem.fence seq_cst workgroup", "metal-3.2"),
        (
            "metal-3.1",
            "%o = mem.load relaxed device %p : !llvm.ptr<1> -> i32",
            "`workgroup` scope, or metal-3.2",
        ),
    ] {
        let error = lower(target, &function(statement)).failure(1);
        assert_contains(&error, "<stdin>:2:");
        assert_contains(&error, way_out);
    }
}

#[test]
fn exact_denormals_refuses_f32_arithmetic_even_through_a_cast() {
    let body = "%f = arith.bitcast %x : i32 to f32\n%g = arith.mulf %f, %f : f32\n%n = arith.bitcast %g : f32 to i32";
    let update = format!(
        "%o, %new = atomic.modify relaxed device %p : !llvm.ptr<1> -> i32 {{\n^bb0(%x: i32):\n{body}\natomic.yield %n : i32\n}}"
    );
    let flags = ["--convert-atomic-to-air", "--exact-denormals"];
    assert_contains(
        &opt(&flags, function(&update)).failure(1),
        "may flush subnormals",
    );
    opt(
        &flags,
        function("%o = mem.load relaxed device %p : !llvm.ptr<1> -> f32"),
    )
    .success();
}

#[test]
fn explain_gives_the_cost_of_each_strengthening() {
    let remark = |statement| {
        opt(
            &["--convert-atomic-to-air", "--explain"],
            function(statement),
        )
        .stderr
    };
    let load = remark("%o = mem.load relaxed device %p : !llvm.ptr<1> -> i32");
    for part in ["costs 6x", "`workgroup` scope avoids it", "volatile bit"] {
        assert_contains(&load, part);
    }
    assert_contains(
        &remark("mem.store seq_cst device %v, %p : !llvm.ptr<1> -> i32"),
        "costs 4 to 11%",
    );
    assert!(!remark("%o = mem.load relaxed workgroup %p : !llvm.ptr<1> -> i32").contains("6x"));
}

#[test]
fn stack_memory_is_accessed_plainly() {
    let text = lower(
        "metal-3.0",
        include_str!("../../snapshots/private-memory.mlir"),
    )
    .success();
    assert_eq!(calls(&text), [""; 0]);
    assert_contains(&text, "alloca");
    let may_be_shared = "%one = llvm.mlir.constant(1 : i32) : i32\n%s = llvm.alloca %one x i32 : (i32) -> !llvm.ptr\n\
        %k = llvm.trunc %v : i32 to i1\n%q = llvm.select %k, %s, %t : i1, !llvm.ptr\n\
        %o = mem.rmw add relaxed device %v, %q : !llvm.ptr -> i32";
    assert_contains(
        &lower("metal-4.1", &function(may_be_shared)).failure(1),
        "move the data there",
    );
}

const OWN_CALLS: &str = include_str!("../inputs/air-calls.ll");

#[test]
fn own_calls_take_the_form_of_the_target() {
    let ordered = [
        "global.add.s.i32(4,2,1,false)",
        "global.cmpxchg.weak.i32(2,0,2,3,false)",
        "fence(2,3,1)",
        "local.add.f32(0,1,0,false)",
    ];
    assert_eq!(calls(&lower("metal-4.1", OWN_CALLS).success()), ordered);
    for (target, tail) in [("metal-3.2", "true"), ("metal-4.0,air=2.9", "0,true")] {
        let fenced = [
            "fence(1,5,2)".into(),
            format!("global.add.s.i32(0,2,{tail})"),
            "fence(1,5,2)".into(),
            format!("global.cmpxchg.weak.i32(0,0,2,{tail})"),
            "fence(3,5,2)".into(),
            "fence(2,5,1)".into(),
            format!("local.load.i32(0,1,{tail})"),
            format!("local.cmpxchg.weak.i32(0,0,1,{tail})"),
        ];
        assert_eq!(calls(&lower(target, OWN_CALLS).success()), fenced);
    }
    assert_contains(&lower("metal-3.1", OWN_CALLS).failure(1), "metal-3.2");
}

#[test]
fn legalizing_own_calls_twice_changes_nothing() {
    for target in ["metal-3.2", "metal-4.0,air=2.9", "metal-4.1"] {
        let once = lower(target, OWN_CALLS).success();
        assert_eq!(calls(&lower(target, &once).success()), calls(&once));
        let flags = [
            "--convert-atomic-to-air",
            "--convert-target-to-llvm",
            &format!("--target={target}"),
        ];
        let once = opt(&flags, OWN_CALLS).success();
        assert_eq!(opt(&flags, &once).success(), once);
    }
}

#[test]
fn an_air_kernel_keeps_its_metadata_and_its_intrinsics_lose_their_memory_attribute() {
    let text = lower("metal-3.2", OWN_CALLS).success();
    for kept in [
        "!air.kernel",
        "\"air.buffer\"",
        "\"front-end\"=\"kept\"",
        "{ mustprogress nounwind willreturn }",
    ] {
        assert_contains(&text, kept);
    }
    assert!(!text.contains("argmem"), "{text}");
    assert_llvm_15_reads(&text);
}

#[test]
fn a_module_for_another_version_is_refused() {
    let stating = |air_minor: u32| {
        format!(
            "{OWN_CALLS}!air.version = !{{!8}}\n!8 = !{{i32 2, i32 {air_minor}, i32 0}}\n\
             !air.language_version = !{{!9}}\n!9 = !{{!\"Metal\", i32 3, i32 2, i32 0}}\n"
        )
    };
    for (air_minor, own) in [(7, "metal-3.2"), (9, "metal-3.2,air=2.9")] {
        let error = lower("metal-4.1", &stating(air_minor)).failure(1);
        assert_contains(&error, &format!("pass --target={own}, or"));
        let text = lower(own, &stating(air_minor)).success();
        assert_contains(&text, &format!("triple = \"air64_v2{air_minor}-"));
    }
    let barrier = format!("{OWN_CALLS}declare void @air.wg.barrier(i32, i32, i32)\n");
    assert_contains(&lower("metal-4.0", &barrier).failure(1), "air=2.9");
    lower("metal-4.1", &barrier).success();
}

#[test]
fn a_helper_must_name_the_space_of_its_callers_slot() {
    let module = |ty: &str| {
        format!(
            "func.func @helper(%m: {ty}, %v: i32) {{
               %o = mem.rmw add relaxed device %v, %m[] : {ty} -> i32
               return
             }}
             func.func @caller(%v: i32) {{
               %slot = memref.alloca() : {ty}
               call @helper(%slot, %v) : ({ty}, i32) -> ()
               return
             }}"
        )
    };
    let error = lower("metal-4.1", &module("memref<i32>")).failure(1);
    assert_contains(&error, "<stdin>:2:");
    assert_contains(&error, "a caller's stack slot");
    let private = module("memref<i32, #gpu.address_space<private>>");
    assert_eq!(calls(&lower("metal-4.1", &private).success()), [""; 0]);
}
