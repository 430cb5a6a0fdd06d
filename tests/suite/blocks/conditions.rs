//! When blocks are folded and turns are batched, and that the result compiles for every GPU.

use super::combine;
use crate::support::{assert_contains, opt};

const FOLDED: &str = "one block does the work of up to";
const ADD: &str =
    "%o = mem.rmw add relaxed device %v, %out[%i] assume(reduction) : memref<8xi32> -> i32";
const LOAD: &str =
    "%v = memref.load %in[%t] : memref<?xi32>\n%i = arith.index_cast %v : i32 to index";

fn module(symbols: &str, attributions: &str, body: &str) -> String {
    format!(
        "gpu.module @m {{
           {symbols}
           gpu.func @k(%out: memref<8xi32>, %in: memref<?xi32>, %n: index, %p: !llvm.ptr<1>) {attributions} kernel {{
             %t = gpu.global_id x
             %c = arith.cmpi ult, %t, %n : index
             {body}
             gpu.return
           }}
         }}"
    )
}

fn remarks(symbols: &str, attributions: &str, ops: &str) -> String {
    let source = module(symbols, attributions, &format!("{LOAD}\n{ops}\n{ADD}"));
    combine(&["--target=sm_90"], &source).1
}

fn assembly(text: &str) -> String {
    format!(r#"%a = llvm.inline_asm "{text}", "=r,l" %p : (!llvm.ptr<1>) -> i32"#)
}

#[test]
fn each_broken_condition_keeps_blocks_apart() {
    let (waits, id) = ("may wait for another block", "may depend on the block's id");
    let (meets, stack) = ("needs the other threads", "more of the stack");
    let keep = "\nmemref.store %a, %in[%n] : memref<?xi32>";
    let in_loop = |ops| format!("scf.for %j = %t to %n step %n {{\n{ops}\n}}");
    let symbols = "llvm.func @pure() -> i32 attributes {memory_effects = #llvm.memory_effects<other = none, argMem = none, inaccessibleMem = none, errnoMem = none, targetMem0 = none, targetMem1 = none>}
        llvm.func @__ockl_get_group_id(i32) -> i64
        func.func private @inner() -> index {\n%b = gpu.block_id x\nreturn %b : index\n}
        func.func private @outer() -> index {\n%b = call @inner() : () -> index\nreturn %b : index\n}";
    for (ops, reason) in [
        ("gpu.barrier".into(), meets),
        ("%a, %ok = gpu.shuffle xor %v, %v, %v : i32".into(), meets),
        (
            format!("%a = mem.load relaxed device %in[%n] : memref<?xi32> -> i32{keep}"),
            waits,
        ),
        (
            format!("%a = mem.rmw add relaxed device %v, %in[%n] : memref<?xi32> -> i32{keep}"),
            waits,
        ),
        (
            format!("%a = llvm.load volatile %p : !llvm.ptr<1> -> i32{keep}"),
            waits,
        ),
        (assembly("ld.volatile.global.u32 $0, [$1];"), waits),
        ("%a = gpu.cluster_id x".into(), "cluster"),
        (
            "%a = nvvm.read.ptx.sreg.cluster.ctarank : i32".into(),
            "cluster",
        ),
        (assembly("mov.u32 $0, %ctaid.x; add.u32 $0, $0, 1;"), id),
        ("%a = llvm.call @pure() : () -> i32".into(), id),
        (
            "%a = llvm.call @__ockl_get_group_id(%v) : (i32) -> i64".into(),
            id,
        ),
        (
            "%a = func.call @outer() : () -> index".into(),
            "id outside the kernel",
        ),
        ("%a = memref.alloca(%n) : memref<?xi32>".into(), stack),
        (in_loop("%a = memref.alloca() : memref<4xi32>"), stack),
        ("affine.for %j = 0 to %i {}".into(), "--lower-affine"),
    ] {
        let said = remarks(symbols, "", &ops);
        let why = said.split_once("blocks are not folded, as ");
        assert!(
            why.is_some_and(|(_, why)| why.contains(reason)),
            "{ops}\n{said}"
        );
    }
    let own = "workgroup(%own: memref<4xi32, #gpu.address_space<workgroup>>)";
    assert_contains(&remarks("", own, ""), "workgroup memory of its own");
}

#[test]
fn harmless_ops_let_blocks_fold() {
    let symbols = "llvm.func @__nv_abs(i32) -> i32
        func.func private @size() -> index {\n%b = gpu.grid_dim x\nreturn %b : index\n}";
    for ops in [
        "%a = func.call @size() : () -> index",
        "%a = llvm.call @__nv_abs(%v) : (i32) -> i32",
        "%a = mem.rmw max relaxed device %v, %in[%n] : memref<?xi32> -> i32",
        "scf.if %c {\n%a = memref.alloca() : memref<4xi32>\n}",
        &assembly("ld.global.u32 $0, [$1];"),
    ] {
        assert_contains(&remarks(symbols, "", ops), FOLDED);
    }
}

#[test]
fn every_spelling_of_the_id_is_rewritten() {
    let kernel = |id: &str, attributes: &str| {
        format!(
            "llvm.func @k(%out: !llvm.ptr<1>{attributes}) attributes {{gpu.kernel}} {{
               %b = {id}
               %o = mem.rmw add relaxed device %b, %out assume(reduction) : !llvm.ptr<1> -> i32
               llvm.return
             }}"
        )
    };
    for id in [
        "nvvm.read.ptx.sreg.ctaid.y : i32",
        "rocdl.workgroup.id.z : i32",
        r#"llvm.call_intrinsic "llvm.nvvm.read.ptx.sreg.ctaid.x"() : () -> i32"#,
        r#"llvm.inline_asm "mov.u32 $0, %ctaid.x;", "=r" : () -> i32"#,
    ] {
        let (ir, said) = combine(&["--target=sm_90"], &kernel(id, ""));
        assert_contains(&said, FOLDED);
        assert!(
            !ir.contains("ctaid") && !ir.contains("workgroup.id"),
            "{ir}"
        );
    }
    let copied = kernel(
        "nvvm.read.ptx.sreg.ctaid.x : i32",
        ", %s: !llvm.ptr {llvm.byval = i32}",
    );
    assert_contains(
        &combine(&["--target=sm_90"], &copied).1,
        "its copy of an argument",
    );
}

#[test]
fn a_launch_folds_unless_it_uses_its_cluster() {
    let host = |clusters: &str, id: &str| {
        format!(
            "func.func @host(%out: memref<8xi32, 1>, %v: i32, %n: index) {{
               gpu.launch {clusters} blocks(%bx, %by, %bz) in (%gx = %n, %gy = %n, %gz = %n)
                   threads(%tx, %ty, %tz) in (%sx = %n, %sy = %n, %sz = %n) {{
                 %o = mem.rmw add relaxed device %v, %out[{id}] assume(reduction) : memref<8xi32, 1> -> i32
                 gpu.terminator
               }}
               return
             }}"
        )
    };
    let said = |source: String| combine(&["--target=sm_90"], &source).1;
    assert_contains(&said(host("", "%by")), FOLDED);
    let clusters = "clusters(%cx, %cy, %cz) in (%kx = %n, %ky = %n, %kz = %n)";
    assert_contains(&said(host(clusters, "%cx")), "involves the block's cluster");
}

/// A guard, an early return, and a loop of the kernel's own.
fn shapes() -> [String; 3] {
    let strided = LOAD.replace("%t", "%j");
    [
        format!("scf.if %c {{\n{LOAD}\n{ADD}\n}}"),
        format!("cf.cond_br %c, ^work, ^end\n^work:\n{LOAD}\n{ADD}\ncf.br ^end\n^end:"),
        format!("%s = gpu.grid_dim x\nscf.for %j = %t to %n step %s {{\n{strided}\n{ADD}\n}}"),
    ]
}

#[test]
fn a_batch_issues_its_loads_before_its_updates() {
    let first_loads = |body: &str| {
        let ir = combine(&["--target=sm_90"], &module("", "", body)).0;
        let before_updates = ir.split("mem.rmw").next().unwrap();
        before_updates.matches("memref.load %arg1").count()
    };
    for body in shapes() {
        assert!(first_loads(&body) >= 4, "{body}");
    }
    let with_barrier = shapes()[2].replace("%o =", "gpu.barrier\n%o =");
    assert!(first_loads(&with_barrier) <= 1);
}

#[test]
fn folded_kernels_compile_for_every_gpu() {
    for flags in [
        ["--convert-atomic-to-nvptx", "--emit=asm"],
        ["--convert-atomic-to-amdgpu", "--emit=asm"],
        ["--convert-atomic-to-air", "--emit=metallib"],
        ["--convert-atomic-to-air", "--emit=msl"],
    ] {
        for body in shapes() {
            let flags = [
                &flags[..],
                &["--combine=on", "--explain", "-o", "/dev/null"],
            ]
            .concat();
            let run = opt(&flags, module("", "", &body));
            run.success();
            assert_contains(&run.stderr, FOLDED);
        }
    }
}
