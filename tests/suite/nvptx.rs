//! What the PTX holds. `gpu` runs the same lowerings on a GPU.

use crate::support::{assert_contains, opt};

fn ptx(flags: &[&str], source: &str) -> String {
    opt(
        &[
            &["--convert-atomic-to-nvptx", "--emit=asm", "--audit"],
            flags,
        ]
        .concat(),
        source,
    )
    .success()
}

fn kernel(statements: &str) -> String {
    let helpers = "func.func @fences() {\nmem.fence acquire device\nreturn\n}\nfunc.func @calls() {\nfunc.call @fences() : () -> ()\nreturn\n}\n\
        func.func @harmless() {\nreturn\n}\nfunc.func private @unknown()";
    format!(
        "gpu.module @m {{\n{helpers}\ngpu.func @k(%p: !llvm.ptr<1>, %v: i32, %f: f32) kernel {{\n{statements}\ngpu.return\n}}\n}}"
    )
}

const ADD: &str = "%r = mem.rmw add relaxed device %v, %p : !llvm.ptr<1> -> i32";
const FLOAT_ADD: &str = "%r = mem.rmw fadd relaxed device %f, %p : !llvm.ptr<1> -> f32";

#[test]
fn a_widened_bf16_sum_is_the_native_add() {
    let body = "%w = arith.extf %x : bf16 to f32\n%u = arith.extf %h : bf16 to f32\n%s = arith.addf %w, %u : f32\n%n = arith.truncf %s : f32 to bf16";
    let update = format!(
        "%h = arith.truncf %f : f32 to bf16\n%o, %new = atomic.modify relaxed device %p : !llvm.ptr<1> -> bf16 {{\n^bb0(%x: bf16):\n{body}\natomic.yield %n : bf16\n}}"
    );
    assert_contains(&ptx(&[], &kernel(&update)), "add.noftz.bf16 ");
}

fn update(operation: &str) -> String {
    format!(
        "%o, %n = atomic.modify relaxed device %p : !llvm.ptr<1> -> i32 {{\n^bb0(%x: i32):\n%y = {operation} %v, %x : i32\natomic.yield %y : i32\n}}"
    )
}

#[test]
fn lanes_merge_only_where_that_is_allowed() {
    let after_call = |callee| format!("func.call @{callee}() : () -> ()\n{ADD}");
    for (flags, statements, merges) in [
        ("", ADD.into(), true),
        ("--merge-lanes=off", ADD.into(), false),
        ("--target=sm_80", ADD.into(), false),
        ("--target=sm_80 --merge-lanes=on", ADD.into(), true),
        ("--merge-lanes=on", ADD.replace("relaxed", "release"), false),
        (
            "--merge-lanes=on",
            ADD.replace("device", "device volatile"),
            false,
        ),
        (
            "--merge-lanes=on",
            format!("mem.fence release device\n{ADD}"),
            false,
        ),
        ("--merge-lanes=on", after_call("calls"), false),
        ("--merge-lanes=on", after_call("unknown"), false),
        ("--merge-lanes=on", after_call("harmless"), true),
        ("--merge-lanes=on", FLOAT_ADD.into(), false),
        ("--merge-lanes=on --assume=reassoc", FLOAT_ADD.into(), true),
        ("--merge-lanes=on", update("arith.muli"), true),
        ("--merge-lanes=on", update("arith.divui"), false),
    ] {
        let text = ptx(
            &Vec::from_iter(flags.split_whitespace()),
            &kernel(&statements),
        );
        assert_eq!(text.contains("shfl.sync"), merges, "{flags} {statements}");
    }
}

#[test]
fn a_spin_lock_keeps_its_orderings_and_scope() {
    let lock = "scf.while : () -> () {\n%held = mem.rmw xchg acquire system %v, %p : !llvm.ptr<1> -> i32\n\
        %again = arith.cmpi eq, %held, %v : i32\nscf.condition(%again)\n} do {\nscf.yield\n}\n\
        %r = mem.rmw xchg release system %v, %p : !llvm.ptr<1> -> i32";
    let text = ptx(&[], &kernel(lock));
    assert_contains(&text, "atom.acquire.sys.global.exch.b32");
    assert_contains(&text, "atom.release.sys.global.exch.b32");
}

#[test]
fn a_promise_is_needed_for_each_faster_form() {
    let half = "%h = arith.truncf %f : f32 to f16\n%r = mem.rmw fadd relaxed device %h, %p : !llvm.ptr<1> -> f16";
    for (promise, statements, faster) in [
        (
            "no_nan",
            FLOAT_ADD.replace("fadd", "fmax"),
            "global.max.s32",
        ),
        ("skip_unchanged", ADD.replace("add", "umax"), "ld.relaxed"),
        ("float_neighbour", half.into(), "f16x2"),
    ] {
        let source = kernel(&statements);
        assert_contains(&ptx(&[&format!("--assume={promise}")], &source), faster);
        assert!(!ptx(&[], &source).contains(faster), "{promise}");
        assert_contains(
            &opt(&["--convert-atomic-to-nvptx", "--explain"], &source).stderr,
            promise,
        );
    }
}

#[test]
fn vectors_are_packed_only_per_element() {
    let add = |qualifier, ty| {
        kernel(&format!(
            "%w = llvm.load %p : !llvm.ptr<1> -> {ty}\n%r = mem.rmw fsub acq_rel device {qualifier} %w, %p : !llvm.ptr<1> -> {ty}"
        ))
    };
    let pieces = ptx(&[], &add("per_element", "vector<8xf32>"));
    assert_eq!(
        pieces.matches("atom.acq_rel.gpu.global.add.v4.f32").count(),
        2
    );
    assert_contains(
        &ptx(&[], &add("per_element", "vector<8xbf16>")),
        "add.noftz.v4.bf16x2",
    );
    assert_contains(&ptx(&[], &add("", "vector<4xf32>")), "cas.b128");
    assert_contains(
        &ptx(&["--exact-denormals"], &add("per_element", "vector<4xf32>")),
        "cas.b32",
    );
}
