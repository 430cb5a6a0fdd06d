//! Breaks each condition for delaying an update, and sees that the code is that of `--combine=off`.
//!
//! `blocks` has the conditions of folding and packing, `sinks` those of the flush, and
//! `narrow_and_nan` those of carry repair and integer maxima.

use crate::support::{assert_contains, opt};

const ADD: &str = "%o = mem.rmw add relaxed device %v, %out[%i] : !m -> i32";

/// `body` runs in a loop, so that a register, a cache, folding and batching all have their chance.
fn kernel(body: &str) -> String {
    format!(
        "!m = memref<?xi32>
         gpu.module @m {{
           func.func private @unknown()
           gpu.func @k(%out: !m, %other: !m, %floats: memref<?xf32>, %n: index, %f: f32) kernel {{
             %t = gpu.global_id x
             scf.for %i = %t to %n step %n {{
               %v = memref.load %other[%i] : !m
               {body}
             }}
             gpu.return
           }}
         }}"
    )
}

/// Whether `--combine=on` changes the code, and what it says.
fn combine(body: &str, promises: &str) -> (bool, String) {
    let (source, promises) = (kernel(body), format!("--assume={promises}"));
    let flags = ["--convert-atomic-to-nvptx", "--target=sm_90", "--explain"];
    let [on, off] = ["--combine=on", "--combine=off"]
        .map(|mode| opt(&[&flags[..], &[&promises, mode]].concat(), &source));
    (on.success() != off.success(), on.stderr)
}

#[track_caller]
fn assert_withheld(body: &str, why: &str) {
    let (is_changed, remarks) = combine(body, "reduction");
    assert!(!is_changed, "{body}\n{remarks}");
    assert_contains(&remarks, why);
}

fn with_body(ty: &str, body: &str) -> String {
    let memory = match ty {
        "f32" => "%floats[%i] : memref<?xf32>",
        _ => "%out[%i] : !m",
    };
    format!("%r:2 = atomic.modify relaxed device {memory} -> {ty} {{\n^bb0(%x: {ty}):\n{body}\n}}")
}

#[test]
fn the_kernel_is_combined_while_nothing_is_broken_and_only_under_the_promise() {
    assert!(combine(ADD, "reduction").0);
    assert!(combine(&format!("{ADD}\ngpu.barrier"), "reduction").0);
    assert!(!combine(ADD, "reassoc,skip_unchanged,float_neighbour").0);
}

#[test]
fn the_update_must_be_relaxed_unused_and_not_volatile() {
    for ordering in ["acquire", "release", "acq_rel", "seq_cst"] {
        assert_withheld(&ADD.replace("relaxed", ordering), "not relaxed");
    }
    assert_withheld(&ADD.replace("device", "device volatile"), "is volatile");
    let add = with_body("i32", "%y = arith.addi %x, %v : i32\natomic.yield %y : i32");
    for result in ["%r#0", "%r#1"] {
        let used = format!("{add}\nmemref.store {result}, %other[%i] : !m");
        assert_withheld(&used, "result is used");
    }
}

#[test]
fn the_operation_must_be_associative_and_commutative() {
    for kind in ["xchg", "nand", "uinc_wrap", "usub_cond"] {
        assert_withheld(&ADD.replace("add", kind), "is not combined");
    }
    for body in [
        "%y = arith.subi %v, %x : i32\natomic.yield %y : i32",
        "%y = arith.muli %x, %x : i32\natomic.yield %y : i32",
        "%p = arith.muli %x, %v : i32\n%y = arith.addi %p, %v : i32\natomic.yield %y : i32",
        "%y = arith.muli %x, %v : i32\n%c = arith.cmpi ult, %x, %v : i32\natomic.yield %y if %c : i32",
    ] {
        assert_withheld(&with_body("i32", body), "is not combined");
    }
    for op in ["addf", "subf", "mulf"] {
        let body = format!("%y = arith.{op} %x, %f : f32\natomic.yield %y : f32");
        assert_withheld(&with_body("f32", &body), "the promise `reassoc` would");
        assert!(combine(&with_body("f32", &body), "reduction,reassoc").0);
    }
}

#[test]
fn nothing_may_order_the_update_before_its_flush() {
    for (statement, why) in [
        ("mem.fence release device", "fence"),
        ("mem.fence seq_cst workgroup", "fence"),
        ("nvvm.memory.barrier #nvvm.mem_scope<gpu>", "fence"),
        ("nvvm.cluster.arrive\nnvvm.cluster.wait", "fence"),
        ("func.call @unknown() : () -> ()", "@unknown"),
        (
            r#"llvm.inline_asm has_side_effects "membar.gl;", "" : () -> ()"#,
            "fence",
        ),
        (
            "mem.store release device %v, %other[%i] : !m -> i32",
            "ordered atomic",
        ),
        (
            "%p = mem.rmw add seq_cst device %v, %other[%i] : !m -> i32",
            "ordered atomic",
        ),
    ] {
        assert_withheld(&format!("{ADD}\n{statement}"), why);
    }
}

#[test]
fn nothing_may_wait_for_the_update() {
    for look in [
        "mem.load relaxed device %out[%t]",
        "mem.load relaxed device volatile %out[%t]",
        "mem.rmw add relaxed device %v, %out[%t]",
        "mem.load acquire device %other[%t]",
    ] {
        let spin = format!(
            "scf.while : () -> () {{
               %seen = {look} : !m -> i32
               %waits = arith.cmpi ult, %seen, %v : i32
               scf.condition(%waits)
             }} do {{ scf.yield }}"
        );
        assert_withheld(&format!("{ADD}\n{spin}"), "is not combined");
    }
}

#[test]
fn nothing_else_may_touch_the_memory() {
    for statement in [
        "%x = memref.load %out[%t] : !m\nmemref.store %x, %other[%t] : !m",
        "memref.store %v, %out[%t] : !m",
        "%x = mem.rmw max relaxed device %v, %out[%t] : !m -> i32",
        "%x, %ok = mem.cmpxchg relaxed relaxed device %v, %v, %out[%t] : !m -> i32",
    ] {
        assert_withheld(&format!("{ADD}\n{statement}"), "this memory");
    }
}
