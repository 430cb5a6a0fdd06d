//! Where a kernel's allocations go, and who runs the iterations of a mapped loop.

use super::compile;
use crate::support::{
    assert_contains,
    host_gpu::{Buffer, Program},
    opt,
};

const SHARED: &str = "memref<4xi32, #gpu.address_space<workgroup>>";

pub fn kernel(body: &str) -> String {
    format!(
        "gpu.module @m {{ gpu.func @k(%out: memref<64xi32>, %n: index) kernel {{
%c0 = arith.constant 0 : index
%one = arith.constant 1 : i32
{body}
gpu.return
}} }}"
    )
}

fn nvptx_ir(body: &str) -> String {
    compile("nvptx", &["--emit=llvm"], &kernel(body)).success()
}

#[test]
fn each_iteration_runs_once_in_any_launch_and_is_seen_after_the_loop() {
    let body = "%seen = memref.alloca() : memref<64xi32, 3>
scf.forall (%i) in (64) {
  %j = arith.index_cast %i : index to i32
  memref.store %j, %seen[%i] : memref<64xi32, 3>
} {mapping = [#gpu.thread<x>]}
scf.forall (%row) = (1) to (%n) step (3) {
  scf.forall (%i, %j) = (0, -1) to (2, %n) step (1, 3) {
    %at = affine.apply affine_map<(row, i, j) -> (row * 8 + i * 4 + (j + 1) floordiv 3)>(%row, %i, %j)
    %mirror = affine.apply affine_map<(at) -> (63 - at)>(%at)
    %v = memref.load %seen[%mirror] : memref<64xi32, 3>
    %old = memref.atomic_rmw addi %v, %out[%at] : (i32, memref<64xi32>) -> i32
  } {mapping = [#gpu.thread<x>, #gpu.thread<z>]}
} {mapping = [#gpu.block<y>]}";
    let program = Program::of_nvptx_ir(&nvptx_ir(body));
    for (grid, block, n) in [
        ([1, 1, 1], [1, 1, 1], 8),
        ([2, 1, 2], [3, 2, 2], 8),
        ([1, 2, 1], [1, 5, 1], 5),
        ([2, 1, 1], [8, 1, 1], -4),
    ] {
        let mut expected = [0; 64];
        for row in (1..n).step_by(3) {
            for (i, j) in (-1..n).step_by(3).flat_map(|j| [(0, j), (1, j)]) {
                let at = row * 8 + i * 4 + (j + 1) / 3;
                expected[at as usize] += 63 - at as i32;
            }
        }
        let (out, n): (_, i64) = (Buffer::new(&[0i32; 64]), n);
        program.kernel("k").grid(grid).block(block).run(&[&out, &n]);
        assert_eq!(out.to_vec::<i32>(), expected, "{grid:?} {block:?} {n}");
    }
}

#[test]
fn blocks_are_not_folded_around_a_mapped_loop() {
    let update = "%t = gpu.global_id x
%at = arith.remui %t, %n : index
%old = mem.rmw add relaxed device %one, %out[%at] assume(reduction) : memref<64xi32> -> i32";
    let is_folded = |mapping: &str| {
        let body = format!("{update}\nscf.forall (%i) in (4) {{\n}} {mapping}");
        let combined = compile("nvptx", &[], &kernel(&body)).success();
        combined.contains("gpu.grid_dim")
    };
    assert!(is_folded(""));
    assert!(!is_folded("{mapping = [#gpu.block<x>]}"));
}

#[test]
fn a_parallel_loop_becomes_a_kernel_or_gets_a_warning() {
    let compile = |update: &str| {
        let source = format!(
            "func.func @f(%out: memref<?xi32>, %zero: index, %n: index, %step: index, %v: i32) {{
scf.parallel (%i) = (%zero) to (%n) step (%step) {{
  %old = {update}
}}
return }}"
        );
        let upstream = [
            "--gpu-map-parallel-loops",
            "--convert-parallel-loops-to-gpu",
        ];
        let ours = ["--convert-atomic-to-nvptx", "--emit=asm"];
        let ran = opt(&[upstream, ours].concat(), source);
        (ran.success().contains(".entry f_kernel"), ran.stderr)
    };
    let converted = compile("memref.atomic_rmw addi %v, %out[%i] : (i32, memref<?xi32>) -> i32");
    assert_eq!(converted, (true, String::new()));
    let (is_kernel, warning) =
        compile("mem.rmw add relaxed device %v, %out[%i] : memref<?xi32> -> i32");
    assert!(!is_kernel);
    assert_contains(&warning, "2:1: warning: this loop did not become a kernel");
}

#[test]
fn only_a_small_allocation_that_stays_in_its_function_moves_to_the_stack() {
    let store = "memref.store %one, %m[%c0]";
    let update = "%old = mem.rmw add relaxed device %one, %m[%c0]";
    for (size, access, result, is_on_heap) in [
        (1024, store, "", false),
        (1025, store, "", true),
        (4, update, "-> i32", true),
    ] {
        let ty = format!("memref<{size}xi32>");
        let code = nvptx_ir(&format!(
            "%m = memref.alloc() : {ty}\n{access} : {ty} {result}\nmemref.dealloc %m : {ty}"
        ));
        let calls = ["@malloc", "@free"].map(|name| code.contains(name));
        assert_eq!(calls, [is_on_heap; 2], "{code}");
    }
}

#[test]
fn what_cannot_be_placed_is_refused_at_its_line() {
    let threads = "{mapping = [#gpu.thread<x>]}";
    for (body, advice) in [
        (
            "%m = memref.alloc(%n) : memref<?xi32, #gpu.address_space<workgroup>>".into(),
            "use gpu.dynamic_shared_memory",
        ),
        (
            format!(
                "%m = scf.execute_region -> {SHARED} {{ %a = memref.alloc() : {SHARED}
                 scf.yield %a : {SHARED} }}"
            ),
            "before its loops",
        ),
        (
            "scf.forall (%i) in (4) {} {mapping = [#gpu.warp<x>]}".into(),
            "distribute it first",
        ),
        (
            format!("scf.forall (%i) in (4) {{ scf.forall (%j) in (4) {{}} {threads} }} {threads}"),
            "drop this mapping",
        ),
    ] {
        let error = compile("nvptx", &["--emit=llvm"], &kernel(&body)).failure(1);
        assert_contains(&error, advice);
        assert_contains(&error, ":4:");
    }
}
