//! The final x86-64 assembly.

mod bf16;
mod bitwise;
mod floats;

use crate::support::{Run, assert_contains, opt};

fn compile(source: &str, flags: &[&str]) -> Run {
    opt(
        &[&["--convert-atomic-to-x86", "--emit=asm"], flags].concat(),
        source,
    )
}

/// The instructions and labels, one to a line, with single spaces.
#[track_caller]
fn assembly(source: &str, flags: &[&str]) -> String {
    let text = compile(source, flags).success();
    let lines = text.lines().map(|line| {
        let code = line.split('#').next().unwrap();
        code.split_whitespace().collect::<Vec<_>>().join(" ")
    });
    let is_code = |line: &String| line.ends_with(':') || line.starts_with(char::is_alphabetic);
    lines.filter(is_code).map(|line| line + "\n").collect()
}

#[track_caller]
fn assert_lacks(text: &str, part: &str) {
    assert!(!text.contains(part), "`{part}` in:\n{text}");
}

/// `@update`, which returns the old value. `body` makes `%y` from `%x` and `%v`.
fn update(order_and_scope: &str, ty: &str, body: &str) -> String {
    format!(
        "func.func @update(%p: !llvm.ptr, %v: {ty}) -> {ty} {{
           %old, %new = atomic.modify {order_and_scope} %p : !llvm.ptr -> {ty} {{
           ^bb0(%x: {ty}):
             {body}
             atomic.yield %y : {ty}
           }}
           return %old : {ty}
         }}"
    )
}

fn binary(op: &str, ty: &str) -> String {
    update(
        "relaxed system",
        ty,
        &format!("%y = arith.{op} %x, %v : {ty}"),
    )
}

fn without_result(source: &str) -> String {
    source.replace("return %old", "return %v")
}

fn exchange(ty: &str) -> String {
    update("relaxed system", ty, "").replace("yield %y", "yield %v")
}

#[test]
fn integer_updates_are_single_instructions() {
    for (ty, suffix) in [("i8", 'b'), ("i16", 'w'), ("i32", 'l'), ("i64", 'q')] {
        let unused = ["add", "sub", "and", "or", "xor"].map(|op| {
            (
                without_result(&binary(&format!("{op}i"), ty)),
                format!("lock {op}"),
            )
        });
        let used = ["addi", "subi"].map(|op| (binary(op, ty), "lock xadd".into()));
        let exchanges =
            [exchange(ty), without_result(&exchange(ty))].map(|source| (source, "xchg".into()));
        for (source, instruction) in unused.into_iter().chain(used).chain(exchanges) {
            let code = assembly(&source, &["--deny=cas-loop"]);
            assert_contains(&code, &format!("\n{instruction}{suffix} "));
        }
    }
}

#[test]
fn an_identity_update_keeps_a_locked_instruction() {
    for (op, identity) in [("addi", 0), ("ori", 0), ("andi", -1)] {
        let body = format!("%c = arith.constant {identity} : i32\n%y = arith.{op} %x, %c : i32");
        let source = update("relaxed device", "i32", &body);
        assert_contains(&assembly(&source, &[]), "lock ");
        assert_contains(&assembly(&without_result(&source), &[]), "lock ");
    }
}

const WIDE_LOAD: &str = "func.func @load(%p: !llvm.ptr) -> i128 {
  %v = mem.load acquire system %p : !llvm.ptr -> i128
  return %v : i128
}";
const WIDE_STORE: &str = "func.func @store(%p: !llvm.ptr, %v: i128) {
  mem.store release system %v, %p : !llvm.ptr -> i128
  return
}";

#[test]
fn wide_atomics_never_need_libatomic() {
    let add = binary("addi", "i128");
    for (source, on_v3) in [
        (WIDE_LOAD, "vmov"),
        (WIDE_STORE, "vmov"),
        (&add, "lock cmpxchg16b"),
    ] {
        for (target, instruction) in [
            ("--target=x86-64-v2", "lock cmpxchg16b"),
            ("--target=x86-64-v3", on_v3),
        ] {
            let code = assembly(source, &[target]);
            assert_contains(&code, instruction);
            assert_lacks(&code, "call");
        }
        assert_contains(
            &compile(source, &["--target=x86-64"]).failure(1),
            "use x86-64-v2 or later",
        );
    }
}

#[test]
fn a_fence_between_threads_is_real_at_every_scope() {
    let ours = ["subgroup", "workgroup", "cluster", "device", "system"]
        .map(|scope| format!("mem.fence seq_cst {scope}"));
    let imported =
        ["agent", "workgroup"].map(|scope| format!("llvm.fence syncscope(\"{scope}\") seq_cst"));
    for fence in ours.iter().chain(&imported) {
        let code = assembly(&format!("func.func @fence() {{\n{fence}\nreturn\n}}"), &[]);
        assert!(
            code.contains("lock or") || code.contains("mfence"),
            "{fence}:\n{code}"
        );
    }
}

/// Whether a branch comes before the first locked instruction.
fn may_exit_early(source: &str, flags: &[&str]) -> bool {
    let code = assembly(source, flags);
    let (before, _) = code.split_once("lock ").expect(&code);
    before
        .lines()
        .any(|line| line.starts_with('j') && !line.starts_with("jmp"))
}

#[test]
fn only_a_relaxed_update_under_skip_unchanged_exits_early() {
    let skip = ["--assume=skip_unchanged"];
    for (op, kind) in [
        ("maxsi", "max"),
        ("minui", "umin"),
        ("ori", "or"),
        ("andi", "and"),
    ] {
        let relaxed = binary(op, "i32");
        assert!(may_exit_early(&relaxed, &skip), "{op}");
        assert!(may_exit_early(&without_result(&relaxed), &skip), "{op}");
        assert!(!may_exit_early(&relaxed, &[]), "{op}");
        for order in ["acquire", "release", "acq_rel", "seq_cst"] {
            assert!(
                !may_exit_early(&relaxed.replace("relaxed", order), &skip),
                "{op} {order}"
            );
        }
        let volatile = format!(
            "func.func @update(%p: !llvm.ptr, %v: i32) -> i32 {{
               %old = mem.rmw {kind} relaxed system volatile %v, %p : !llvm.ptr -> i32
               return %old : i32
             }}"
        );
        assert!(!may_exit_early(&volatile, &skip), "{op}");
        assert!(
            may_exit_early(&volatile.replace("volatile", ""), &skip),
            "{op}"
        );
    }
}

#[test]
fn llvm_is_told_that_a_skip_is_the_usual_way() {
    let llvm = |op, promise| {
        let flags = ["--convert-atomic-to-x86", "--emit=llvm", "-O2", promise];
        opt(&flags, binary(op, "i32")).success()
    };
    for op in ["maxsi", "ori"] {
        assert_contains(&llvm(op, "--assume=skip_unchanged"), "branch_weights");
        assert_lacks(&llvm(op, "--assume=reassoc"), "branch_weights");
    }
}

#[test]
fn a_named_cpu_brings_its_features() {
    for (cpu, instruction) in [
        ("nehalem", "cmpxchg16b"),
        ("haswell", "vmov"),
        ("sapphirerapids", "vmov"),
        ("znver5", "vmov"),
    ] {
        assert_contains(
            &assembly(WIDE_LOAD, &[&format!("--target={cpu}")]),
            instruction,
        );
    }
}

#[test]
fn an_unknown_or_32_bit_cpu_is_an_error() {
    for cpu in ["znver99", "x86-64-v5", "i686"] {
        assert_contains(
            &compile(WIDE_LOAD, &[&format!("--target={cpu}")]).failure(2),
            cpu,
        );
    }
}
