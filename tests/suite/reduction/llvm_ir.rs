//! The same for LLVM IR, which is read twice: as an LLVM module, and in MLIR.

use super::{ADVICE, ASSUME, TO_AIR, assert_obstacle, obstacle};
use crate::support::{assert_contains, opt};

const ADD: &str = "%o = atomicrmw add ptr %out, i64 1 monotonic";
const ACCESS: &str = "may also read or write this memory";

/// `body` starts on line 2.
#[track_caller]
fn check(body: &str, expected: &str) {
    let source = format!(
        "define ptx_kernel void @k(ptr %out, ptr %in, i64 %i, i1 %c, {{ptr, ptr}} %pair) {{
{body}
           ret void
         }}
         define internal void @read(ptr %p) {{\n%x = load i64, ptr %p\nret void\n}}
         define internal ptr @at(ptr %p, i64 %i) {{\n%q = getelementptr i64, ptr %p, i64 %i\nret ptr %q\n}}
         declare void @unknown()\n@total = global [2 x i64] zeroinitializer"
    );
    for format in ["--emit=llvm", "--emit=mlir"] {
        let found = obstacle(&["--convert-atomic-to-nvptx", format], &source);
        assert_obstacle(found, expected, &format!("{format}\n{body}"));
    }
}

#[test]
fn the_remark_names_what_else_the_kernel_does() {
    let barrier = "call void @llvm.nvvm.barrier.cta.sync.aligned.all(i32 0)";
    let fenced_barrier = format!(
        "fence syncscope(\"workgroup\") release\n{barrier}\nfence syncscope(\"workgroup\") acquire"
    );
    for (statements, expected) in [
        (
            "%x = load i64, ptr %in\nstore ptr %out, ptr %in\ncall void @read(ptr %in)",
            "",
        ),
        (
            "%x = atomicrmw sub ptr %out, i64 %i monotonic\n%y = atomicrmw or ptr %in, i64 1 monotonic",
            "",
        ),
        (
            "call void @llvm.assume(i1 true) [\"align\"(ptr %out, i64 16)]",
            "",
        ),
        (
            "%a = select i1 %c, ptr %out, ptr null\n%b = select i1 %c, ptr %in, ptr null
          %x = atomicrmw add ptr %a, i64 1 monotonic\n%y = load i64, ptr %b",
            "",
        ),
        (&fenced_barrier, ""),
        (
            "%x = load i64, ptr %out",
            "load' at <stdin>:3:1 may also read",
        ),
        (
            "%p = getelementptr i64, ptr %out, i64 %i\nstore i64 0, ptr %p",
            ACCESS,
        ),
        (
            "%p = call ptr @at(ptr %out, i64 %i)\ncall void @read(ptr %p)",
            ACCESS,
        ),
        (
            "%n = ptrtoint ptr %out to i64\n%m = add i64 %i, %n\n%p = inttoptr i64 %m to ptr\nstore i8 0, ptr %p",
            ACCESS,
        ),
        (
            "call void @llvm.memset.p0.i64(ptr %out, i8 0, i64 8, i1 false)",
            ACCESS,
        ),
        (
            "%x = call i32 asm sideeffect \"ld.global.b32 $0, [$1];\", \"=r,l\"(ptr %out)",
            ACCESS,
        ),
        (
            "%x = atomicrmw volatile add ptr %out, i64 1 monotonic",
            ACCESS,
        ),
        (
            "%x = atomicrmw add ptr %out, i64 1 monotonic\nstore i64 %x, ptr %in",
            ACCESS,
        ),
        (
            "%x = atomicrmw umax ptr %out, i64 1 monotonic",
            "another operation",
        ),
        (
            "%x = atomicrmw add ptr %out, i32 1 monotonic",
            "another operation",
        ),
        ("fence seq_cst", "fence' at <stdin>:3:1 may act as a fence"),
        (
            "fence syncscope(\"workgroup\") release",
            "may act as a fence",
        ),
        ("call void @unknown()", "of @unknown at <stdin>:3:1"),
        (
            "%x = load atomic i32, ptr %in acquire, align 4",
            "is an ordered atomic",
        ),
        (
            "%x = cmpxchg ptr %in, i32 0, i32 1 monotonic acquire",
            "is an ordered atomic",
        ),
        (
            "%x = call i32 asm sideeffect \"ld.acquire.gpu.b32 $0, [$1];\", \"=r,l\"(ptr %in)",
            "is an ordered atomic",
        ),
        (
            "%x = call i32 asm sideeffect \"ld.acquire.gpu.b8 $0, [$1];\", \"=r,l\"(ptr %in)",
            "may be an ordered atomic",
        ),
    ] {
        check(&format!("{ADD}\n{statements}"), expected);
    }
}

#[test]
fn addresses_are_followed_through_structs_slots_and_variables() {
    let field = |n: u32| format!("extractvalue {{ptr, ptr}} %pair, {n}");
    let built = |n: u32| format!("extractvalue {{ptr, ptr}} %both, {n}");
    let entry = |n: u32| format!("load ptr, ptr %entry{n}");
    let variable = |n: u32| format!("getelementptr i64, ptr @total, i64 {n}");
    let (slot, argument) = ("load ptr, ptr %slot", "getelementptr i8, ptr %out, i64 8");
    let start = "%slot = alloca ptr\nstore ptr %out, ptr %slot
        %half = insertvalue {ptr, ptr} poison, ptr %out, 0\n%both = insertvalue {ptr, ptr} %half, ptr %in, 1
        %entry1 = getelementptr ptr, ptr %in, i64 1\n%entry2 = getelementptr ptr, ptr %in, i64 2";
    for (updated, read, expected) in [
        (field(0), field(1), ""),
        (field(1), field(1), ACCESS),
        (built(0), built(1), ""),
        (built(0), argument.into(), ACCESS),
        (entry(1), entry(2), ""),
        (entry(1), entry(1), ACCESS),
        (slot.into(), entry(1), ""),
        (slot.into(), argument.into(), ACCESS),
        (variable(0), variable(1), ACCESS),
    ] {
        let add = ADD.replace("%out", "%a");
        check(
            &format!("{start}\n%a = {updated}\n%b = {read}\n{add}\n%x = load i64, ptr %b"),
            expected,
        );
    }
}

#[test]
fn metal_takes_wide_updates_from_llvm_ir() {
    for (kind, space, call) in [
        ("add", 1, "global.add"),
        ("sub", 3, "local.add"),
        ("xor", 1, "global.xor"),
    ] {
        let source = format!(
            "define void @f(ptr addrspace({space}) %p, i64 %v) {{
               %o = atomicrmw {kind} ptr addrspace({space}) %p, i64 %v monotonic\nret void\n}}"
        );
        assert_contains(&opt(&TO_AIR, &source).failure(1), ADVICE);
        let code = opt(&[&TO_AIR[..], &[ASSUME]].concat(), &source).success();
        assert_eq!(
            code.matches(&format!("call i32 @air.atomic.{call}"))
                .count(),
            2,
            "{code}"
        );
    }
}
