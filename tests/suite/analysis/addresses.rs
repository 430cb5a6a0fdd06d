//! Which memory an address is in, and who else can reach it.

use super::{TO_PTX, fault, remark_by_both_readers, remarks};
use crate::support::{assert_contains, opt};

const GPUS: [&str; 3] = [
    "--convert-atomic-to-air",
    "--convert-atomic-to-amdgpu",
    "--convert-atomic-to-nvptx",
];

#[test]
fn a_hosts_slot_that_a_launch_counts_in_is_atomic() {
    let atomics = [
        "air.atomic.global.add",
        "atomicrmw add",
        "atom.relaxed.gpu.global.add",
    ];
    for (pass, atomic) in GPUS.into_iter().zip(atomics) {
        assert_contains(
            &fault(&[pass, "--emit=llvm"], "host-alloca-launch.mlir").success(),
            atomic,
        );
    }
}

#[test]
fn a_slot_is_not_private_to_the_threads_of_a_parallel_region() {
    let add = "%old = mem.rmw add relaxed device %v, %slot[] : memref<i32> -> i32";
    let (slot, call) = (
        "%slot = memref.alloca() : memref<i32>",
        "func.call @add(%slot, %v) : (memref<i32>, i32) -> ()",
    );
    let source = |before: &str, (open, close): (&str, &str), inside: &str| {
        let callee =
            format!("func.func private @add(%slot: memref<i32>, %v: i32) {{\n{add}\nreturn\n}}");
        let callee = if inside == call { &callee } else { "" };
        format!(
            "func.func @f(%n: index, %v: i32) {{\n{before}\n{open} {{\n{inside}\n{close}\n}}\nreturn\n}}\n{callee}"
        )
    };
    for region in [
        ("scf.parallel (%i) = (%n) to (%n) step (%n)", "scf.reduce"),
        ("scf.forall (%i) in (%n)", ""),
        ("affine.parallel (%i) = (0) to (8)", ""),
        ("omp.parallel", "omp.terminator"),
        ("%token = async.execute", "async.yield"),
    ] {
        for pass in GPUS {
            for inside in [add, call] {
                let error = opt(&[pass], source(slot, region, inside)).failure(1);
                assert_contains(
                    &error,
                    "several threads may run this atomic on one stack slot",
                );
            }
            let own = opt(
                &[pass, "--explain"],
                source("", region, &format!("{slot}\n{add}")),
            );
            assert_contains(&remarks(&own)[0], "becomes plain accesses");
        }
    }
    let serial = ("scf.for %i = %n to %n step %n", "");
    for inside in [add, call] {
        let run = opt(&[GPUS[2], "--explain"], source(slot, serial, inside));
        assert_contains(&remarks(&run)[0], "becomes plain accesses");
    }
}

#[test]
fn a_copy_of_an_argument_gets_plain_accesses() {
    let ptx = fault(&TO_PTX, "byval.mlir").success();
    assert!(!ptx.contains("atom."), "{ptx}");
    assert_contains(&ptx, "st.global");
}

#[test]
fn generic_pointers_get_their_real_space() {
    assert_contains(
        &fault(&TO_PTX, "generic-global.ll").success(),
        "atom.relaxed.gpu.global.add.f32",
    );
    assert_contains(
        &fault(&TO_PTX, "generic-shared-f32.ll").success(),
        "atom.relaxed.cta.shared.add.f32",
    );
    let denied = fault(
        &[&TO_PTX[..], &["--deny=cas-loop"]].concat(),
        "generic-shared-f32.ll",
    );
    assert_contains(&denied.failure(1), "ptxas builds a loop");
}

#[test]
fn addresses_are_traced_through_casts_choices_and_calls() {
    const SHARED: &str = "addrspacecast (ptr addrspace(3) @shared to ptr)";
    let select = |other: &str| format!("%p = select i1 %c, ptr %a, ptr {other}");
    for (definition, space) in [
        ("%p = getelementptr i32, ptr %a, i64 %n".into(), "global"),
        (format!("%p = getelementptr i32, ptr {SHARED}, i64 %n"), "workgroup"),
        ("%p = getelementptr i32, ptr @variable, i64 %n".into(), "global"),
        ("%p = alloca i32".into(), "private"),
        ("%p = getelementptr i8, ptr %written, i64 8".into(), "private"),
        ("%p = inttoptr i64 %n to ptr".into(), "global"),
        ("%p = extractvalue {ptr, i64} %pair, 0".into(), "global"),
        ("%p = load ptr, ptr %unwritten".into(), "global"),
        ("%p = call ptr @next(ptr %a)".into(), "global"),
        (format!("%p = call ptr @next(ptr {SHARED})"), "workgroup"),
        (select("addrspacecast (ptr addrspace(1) @global to ptr)"), "global"),
        (select("null"), "global"),
        ("br label %l\nl:\n%p = phi ptr [%a, %entry], [%q, %l]\n%q = getelementptr i32, ptr %p, i64 1\nbr i1 %c, label %l, label %e\ne:".into(), "global"),
        // These may be in more than one space.
        (select(SHARED), "generic"),
        ("%p = load ptr, ptr %a".into(), "generic"),
        (format!("store ptr {SHARED}, ptr %written\n%p = load ptr, ptr %written"), "generic"),
        ("%p = call ptr @external(ptr %a)".into(), "generic"),
        ("%p = call ptr @exported(ptr %a)".into(), "generic"),
        (format!("%q = call ptr @next(ptr {SHARED})\n%p = call ptr @next(ptr %a)"), "generic"),
        ("store ptr @next, ptr %a\n%p = call ptr @next(ptr %a)".into(), "generic"),
        ("%m = add i64 %n, 4\n%p = inttoptr i64 %m to ptr".into(), "generic"),
        ("%m = ptrtoint ptr addrspace(3) @shared to i64\n%p = inttoptr i64 %m to ptr".into(), "generic"),
        ("%p = getelementptr i8, ptr null, i64 %n".into(), "generic"),
    ] {
        let source = format!(
            "@shared = addrspace(3) global i32 undef\n@global = addrspace(1) global i32 0\n@variable = global i32 0
            declare ptr @external(ptr)
            define ptr @exported(ptr %p) {{\nret ptr %p\n}}
            define internal ptr @next(ptr %p) {{\n%q = getelementptr i32, ptr %p, i64 1\nret ptr %q\n}}
            define ptx_kernel void @k(ptr %a, i64 %n, i1 %c, {{ptr, i64}} %pair,
                ptr readonly byval({{ptr, i64}}) %unwritten, ptr byval({{ptr, i64}}) %written) {{
            entry:\n{definition}\n%old = atomicrmw xchg ptr %p, i32 1 monotonic\nret void\n}}"
        );
        for remark in remark_by_both_readers(&source) {
            assert!(remark.contains(&format!("in {space} memory")), "{definition}: {remark}");
        }
    }
}

#[test]
fn every_spelling_of_a_kernel_gets_global_memory() {
    let body = "(%p: !llvm.ptr, %v: i32)";
    for (head, tail, end) in [
        ("gpu.func", "kernel", "gpu"),
        ("func.func", "attributes {gpu.kernel}", "func"),
        ("llvm.func", "attributes {rocdl.kernel}", "llvm"),
        ("llvm.func", "attributes {nvvm.kernel}", "llvm"),
        ("llvm.func amdgpu_kernelcc", "", "llvm"),
        ("llvm.func ptx_kernelcc", "", "llvm"),
        ("llvm.func spir_kernelcc", "", "llvm"),
    ] {
        let source = format!(
            "gpu.module @m {{\n{head} @k{body} {tail} {{\n%o = mem.rmw add relaxed device %v, %p : !llvm.ptr -> i32\n{end}.return\n}}\n}}"
        );
        assert_contains(&opt(&[GPUS[1]], source).success(), "gcn.rmw add global");
    }
    let annotated =
        "define void @k(ptr %p) {\n%o = atomicrmw add ptr %p, i32 1 monotonic\nret void\n}
        !nvvm.annotations = !{!0}\n!0 = !{ptr @k, !\"kernel\", i32 1}";
    for remark in remark_by_both_readers(annotated) {
        assert_contains(&remark, "in global memory");
    }
}

#[test]
fn each_address_that_a_loop_carries_keeps_its_own_memory() {
    let source = "func.func @k(%out: !llvm.ptr, %n: index, %v: i32) attributes {gpu.kernel} {
        %slot = llvm.alloca %v x i32 : (i32) -> !llvm.ptr
        %ends:2 = scf.for %i = %n to %n step %n iter_args(%a = %out, %b = %slot) -> (!llvm.ptr, !llvm.ptr) {
          %0 = mem.rmw add relaxed device %v, %a : !llvm.ptr -> i32
          %1 = mem.rmw add relaxed device %v, %b : !llvm.ptr -> i32
          scf.yield %a, %b : !llvm.ptr, !llvm.ptr
        }
        return
    }";
    let remarks = remarks(&opt(&["--convert-atomic-to-nvptx", "--explain"], source));
    assert_contains(&remarks[0], "in global memory");
    assert_contains(&remarks[1], "in private memory");
}
