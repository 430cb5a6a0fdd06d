//! Which kernels' lanes merge, and what the remark says when they do not.

use super::{TO_PTX, fault, remark_by_both_readers, remarks};
use crate::support::{assert_contains, opt};

const MERGES: &str = "merge by rule";
const ADD: &str = "%old = atomicrmw add ptr %p, i32 1 monotonic";

#[test]
fn every_spelling_of_a_kernel_merges_alike() {
    assert_contains(&fault(&TO_PTX, "merge.ll").success(), "shfl.sync");
    let run = fault(&TO_PTX, "three-spellings.mlir");
    let remarks = remarks(&run);
    assert_contains(&remarks[0], MERGES);
    assert_eq!(remarks, [remarks[0].as_str(); 3]);
    assert_eq!(
        run.text().matches("atom.relaxed.gpu.global.add").count(),
        3 * fault(&TO_PTX, "merge.ll").text().matches("atom.").count()
    );
}

#[test]
fn what_real_hosts_call_does_not_prevent_merging() {
    let remarks = remarks(&fault(
        &["--convert-atomic-to-nvptx", "--explain"],
        "never-merged.mlir",
    ));
    let merged = Vec::from_iter(remarks.iter().map(|remark| remark.contains(MERGES)));
    assert_eq!(merged, [true, true, true, true, true, false, true, true]);
    assert_contains(
        &remarks[5],
        "no kernel of this module reaches @device_function",
    );
}

#[test]
fn a_fence_in_inline_ptx_prevents_merging() {
    let run = fault(&TO_PTX, "merge-past-asm-fence.mlir");
    assert!(!run.success().contains("shfl"));
    let place = "tests/inputs/faults/analysis/merge-past-asm-fence.mlir:12:1";
    assert_contains(
        &remarks(&run)[0],
        &format!("as 'llvm.inline_asm' at {place} may act as a fence"),
    );
}

#[test]
fn only_what_may_fence_prevents_merging() {
    for (statement, merges) in [
        (
            "call void @llvm.nvvm.barrier.cta.sync.aligned.all(i32 0)",
            true,
        ),
        ("%t = call i32 @llvm.nvvm.read.ptx.sreg.tid.x()", true),
        (
            "%t = call i32 @llvm.nvvm.shfl.sync.idx.i32(i32 -1, i32 0, i32 0, i32 31)",
            true,
        ),
        ("%e = call float @__nv_expf(float 1.0)", true),
        (
            "%l = call i32 asm sideeffect \"ld.global.b32 $0, [$1];\", \"=r,l\"(ptr %p)",
            true,
        ),
        ("call void @reads(ptr %p)", true),
        ("call void @llvm.nvvm.membar.gl()", false),
        ("call void @llvm.nvvm.barrier.cluster.arrive()", false),
        ("call void asm \"fence.acq_rel.gpu;\", \"\"()", false),
        ("call void @__nv_unheard_of()", false),
        ("call void @replaceable()", false),
        ("call void %p()", false),
    ] {
        let source = format!(
            "define ptx_kernel void @k(ptr %p) {{\n{statement}\n{ADD}\nret void\n}}
            declare float @__nv_expf(float) convergent\ndeclare void @__nv_unheard_of()
            declare void @reads(ptr) memory(read)\ndefine weak void @replaceable() {{\nret void\n}}"
        );
        let flags = ["--convert-atomic-to-nvptx", "--explain"];
        for format in ["--emit=llvm", "--emit=mlir"] {
            let remark = &remarks(&opt(&[&flags[..], &[format]].concat(), &source))[0];
            assert_eq!(remark.contains(MERGES), merges, "{statement}: {remark}");
            assert_eq!(
                remark.contains("<stdin>:2:1 may act as a fence"),
                !merges,
                "{statement}: {remark}"
            );
        }
    }
}

#[test]
fn a_device_function_merges_if_every_kernel_that_reaches_it_may() {
    let call = "call void @outer(ptr %p)";
    let kernel = |name: &str, body: &str| {
        format!("define ptx_kernel void @{name}(ptr %p) {{\n{body}\nret void\n}}\n")
    };
    let (clean, fence) = (kernel("clean", call), "call void @llvm.nvvm.membar.gl()");
    for (linkage, kernels, expected) in [
        ("internal", clean.clone(), MERGES),
        ("internal", clean.clone() + &kernel("apart", fence), MERGES),
        (
            "internal",
            clean.clone() + &kernel("fenced", &format!("{call}\n{fence}")),
            "may act as a fence",
        ),
        (
            "internal",
            clean.clone() + "@table = global ptr @outer",
            "unseen code may call @outer",
        ),
        ("", clean, "unseen code may call @outer"),
        (
            "internal",
            String::new(),
            "no kernel of this module reaches @inner",
        ),
    ] {
        let source = format!(
            "define internal void @inner(ptr %p) {{\n{ADD}\n{call}\nret void\n}}
            define {linkage} void @outer(ptr %p) {{\ncall void @inner(ptr %p)\nret void\n}}\n{kernels}"
        );
        for remark in remark_by_both_readers(&source) {
            assert_contains(&remark, expected);
        }
    }
}

#[test]
fn a_gpu_module_is_a_whole_program_unless_another_is_linked_with_it() {
    let module = "gpu.module @m {
        func.func @add(%p: !llvm.ptr, %v: i32) {\n%o = mem.rmw add relaxed device %v, %p : !llvm.ptr -> i32\nreturn\n}
        gpu.func @k(%p: !llvm.ptr, %v: i32) kernel {\nfunc.call @add(%p, %v) : (!llvm.ptr, i32) -> ()\ngpu.return\n}\n}";
    assert_contains(&remarks(&opt(&TO_PTX, module))[0], MERGES);
    let linked =
        format!("{module}\ngpu.module @other {{\nfunc.func private @add(!llvm.ptr, i32)\n}}");
    assert_contains(
        &remarks(&opt(&TO_PTX, linked))[0],
        "unseen code may call @add",
    );
}

#[test]
fn the_remark_names_what_the_atomic_itself_lacks() {
    for (atomic, reason) in [
        (
            "%o = mem.rmw add acq_rel device %v, %p : !llvm.ptr -> i32",
            "this atomic is acq_rel, not relaxed",
        ),
        (
            "%o = mem.rmw add relaxed device volatile %v, %p : !llvm.ptr -> i32",
            "this atomic is volatile",
        ),
        (
            "%o, %n = atomic.modify relaxed device %p : !llvm.ptr -> i32 {\n^bb0(%x: i32):\n%y = arith.remui %v, %x : i32\natomic.yield %y : i32\n}",
            "'arith.remui' at <stdin>:4:6 may trap",
        ),
    ] {
        let source = format!(
            "func.func @k(%p: !llvm.ptr, %v: i32) attributes {{gpu.kernel}} {{\n{atomic}\nreturn\n}}"
        );
        let flags = ["--convert-atomic-to-nvptx", "--explain"];
        assert_contains(&remarks(&opt(&flags, &source))[0], reason);
        let unasked = opt(&[&flags[..], &["--merge-lanes=off"]].concat(), &source);
        assert!(!remarks(&unasked)[0].contains("lanes"));
    }
}
