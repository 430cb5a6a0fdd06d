//! Kernels with more arguments than Metal has slots, and with generic pointers.

use super::compile;
use crate::{
    msl_runs::{Launch, Program},
    support::assert_contains,
};

fn run_as_msl(source: &str, buffers: Vec<Vec<u8>>) -> Vec<Vec<u8>> {
    compile("air", &["--emit=metallib"], source).success();
    let program = Program::new(
        "metal-4.1",
        &[compile("air", &["--emit=msl"], source).success()],
    );
    let mut outcomes = program.unwrap().run(&[Launch::of(0, 1, buffers)]);
    outcomes.remove(0).unwrap()
}

/// Stores the sum of its `count` integers, whose widths take turns, after the first argument.
fn sum_of_scalars(count: usize) -> String {
    let (mut parameters, mut body) = (String::new(), String::new());
    for (at, bits) in (0..count).zip([8, 32, 16].into_iter().cycle()) {
        parameters += &format!(", %x{at}: i{bits}");
        body += &format!(
            "%w{at} = arith.extui %x{at} : i{bits} to i64\n%s{} = arith.addi %s{at}, %w{at} : i64\n",
            at + 1
        );
    }
    format!(
        "gpu.module @m {{ gpu.func @k(%out: memref<i64>{parameters}) kernel {{
%s0 = arith.constant 0 : i64
{body}memref.store %s{count}, %out[] : memref<i64>
gpu.return }} }}"
    )
}

#[test]
fn numbers_are_packed_as_a_struct_only_where_the_slots_run_out() {
    let separate = compile("air", &["--emit=msl"], &sum_of_scalars(30)).success();
    assert_contains(&separate, "arg30 [[buffer(30)]]");

    let mut numbers = Vec::new();
    for (value, size) in (1..=31u32).zip([1, 4, 2].into_iter().cycle()) {
        numbers.resize(numbers.len().next_multiple_of(size), 0xff);
        numbers.extend(&value.to_le_bytes()[..size]);
    }
    let results = run_as_msl(&sum_of_scalars(31), vec![vec![0; 8], numbers]);
    assert_eq!(results[0], (1..=31).sum::<u64>().to_le_bytes());
}

#[test]
fn mlx_binds_dynamic_memrefs_itself() {
    let source = include_str!("../../inputs/kernels/layer-norm-backward.mlir");
    let body = compile("air", &["--emit=msl-body"], source).success();
    assert_contains(&body, r#"output_names: ["arg0", "arg1", "arg2"]"#);
}

#[test]
fn too_many_arrays_are_refused() {
    let arrays = Vec::from_iter((0..32).map(|at| format!("%a{at}: memref<4xf32>"))).join(", ");
    let source = format!("gpu.module @m {{ gpu.func @k({arrays}) kernel {{ gpu.return }} }}");
    let error = compile("air", &["--emit=metallib"], &source).failure(1);
    assert_contains(&error, "pass several of them in one memref");
}

fn with_generic_pointers(body: &str) -> String {
    format!(
        "gpu.module @m {{
func.func @bump(%p: !llvm.ptr) {{
  %one = arith.constant 1 : i8
  %old = mem.rmw add relaxed device %one, %p : !llvm.ptr -> i8
  return
}}
gpu.func @k(%a: !llvm.ptr, %b: !llvm.ptr, %c: i1) kernel {{
%one = arith.constant 1 : i32
{body}
gpu.return
}} }}"
    )
}

#[test]
fn a_generic_argument_is_followed_through_selects_loops_branches_and_calls() {
    let source = with_generic_pointers(
        "%start = arith.select %c, %a, %b : !llvm.ptr
%four = arith.constant 4 : i32
%end = scf.for %i = %one to %four step %one iter_args(%p = %start) -> !llvm.ptr : i32 {
  func.call @bump(%p) : (!llvm.ptr) -> ()
  %next = llvm.getelementptr %p[2] : (!llvm.ptr) -> !llvm.ptr, i8
  scf.yield %next : !llvm.ptr
}
cf.cond_br %c, ^last(%end : !llvm.ptr), ^last(%a : !llvm.ptr)
^last(%q: !llvm.ptr):
%seven = arith.constant 7 : i8
llvm.store %seven, %q : i8, !llvm.ptr",
    );
    let results = run_as_msl(&source, vec![vec![0; 8], vec![0; 8], vec![0; 4]]);
    assert_eq!(results[0], [7, 0, 0, 0, 0, 0, 0, 0]);
    assert_eq!(results[1], [1, 0, 1, 0, 1, 0, 0, 0]);
}

#[test]
fn one_that_meets_the_stack_or_is_stored_is_refused() {
    let slot = "func.call @bump(%a) : (!llvm.ptr) -> ()
%slot = llvm.alloca %one x i64 : (i32) -> !llvm.ptr";
    for op in [
        "%p = llvm.select %c, %a, %slot : i1, !llvm.ptr",
        "llvm.store %a, %slot : !llvm.ptr, !llvm.ptr",
    ] {
        let source = with_generic_pointers(&format!("{slot}\n{op}"));
        let error = compile("air", &["--emit=metallib"], &source).failure(1);
        assert_contains(&error, "write !llvm.ptr<1>");
        assert_contains(&error, ":11:");
    }
}
