//! Everything but atomics, on its way to LLVM IR, assembly and objects.

use crate::support::{assert_contains, assert_llvm_15_reads, opt};

const KERNELS: &str = include_str!("emit/kernels.mlir");
const FUNCTIONS: &str = include_str!("emit/functions.mlir");
const INDEX_WIDTHS: [&str; 2] = ["--index-bitwidth=32", "--index-bitwidth=64"];

fn unary(op: &str, ty: &str) -> String {
    format!("func.func @f(%x: {ty}) -> {ty} {{\n  %y = {op} %x : {ty}\n  return %y : {ty}\n}}")
}

#[test]
fn upstream_dialects_compile_for_every_back_end() {
    for width in INDEX_WIDTHS {
        for target in ["--target=x86-64-v3", "--target=gfx942", "--target=sm_90"] {
            let assembly = opt(&[target, width, "--emit=asm"], FUNCTIONS).success();
            assert_contains(&assembly, "exact_math");
        }
    }
}

#[test]
fn kernels_are_linked_and_their_host_is_left_out() {
    for width in INDEX_WIDTHS {
        let ptx = opt(&["--target=sm_90", width, "--emit=asm"], KERNELS).success();
        assert_contains(&ptx, ".entry mixed(");
        assert_contains(&ptx, ".f32 fill_param_1");
        assert!(!ptx.contains("host_main"));

        let object = opt(&["--target=gfx942", width, "--emit=obj"], KERNELS).success();
        assert!(object.starts_with("\x7fELF"));
        assert_contains(&object, "mixed.kd");
    }
}

#[test]
fn metal_kernels_take_buffers_and_ids() {
    let air = opt(&["--target=metal-3.2", "--emit=llvm"], KERNELS).success();
    for part in [
        "air64_v27-apple-macosx15.0.0",
        "define void @fill(ptr addrspace(1) %0, ptr addrspace(2) %1, <3 x i32> %2)",
        "!\"air.thread_position_in_grid\"",
        "addrspace(3) global [64 x float] undef",
        "addrspace(2) constant [4 x float]",
        "call void @air.wg.barrier(i32 3, i32 1)",
        "convergent",
    ] {
        assert_contains(&air, part);
    }
}

#[test]
fn metal_gets_the_ir_of_llvm_15() {
    for input in [KERNELS, FUNCTIONS] {
        for level in ["-O0", "-O2"] {
            let air = opt(&["--target=metal-4.1", "--emit=llvm", level], input).success();
            for newer in [
                "llvm.minimum",
                "llvm.vector.reduce",
                "llvm.scmp",
                "splat (",
                "memory(",
            ] {
                assert!(!air.contains(newer), "{newer} in:\n{air}");
            }
            assert_llvm_15_reads(&air);
        }
    }
}

#[test]
fn a_call_of_a_vendors_library_needs_that_library() {
    for (target, callee) in [
        ("--target=sm_90", "__nv_erff"),
        ("--target=gfx942", "__ocml_erf_f32"),
    ] {
        let input = format!(
            "func.func @f(%x: f32) -> f32 {{\n  %y = call @{callee}(%x) : (f32) -> f32
               return %y : f32
             }}
             func.func private @{callee}(f32) -> f32"
        );
        assert_contains(&opt(&[target, "--emit=llvm"], &input).success(), callee);
        let error = opt(&[target, "--emit=asm"], &input).failure(1);
        assert_contains(&error, &format!(":2:8: error: this needs `{callee}`"));
        assert_contains(&error, "--link");
    }
    let input = unary("math.erf", "f32");
    assert_contains(
        &opt(&["--target=x86-64", "--emit=asm"], &input).success(),
        "erff",
    );
}

#[test]
fn what_a_target_lacks_is_refused() {
    for (target, input, cause) in [
        ("--target=x86-64", KERNELS.into(), "cannot run a kernel"),
        (
            "--target=metal-4.1",
            unary("arith.negf", "f64"),
            "Metal has no f64",
        ),
        (
            "--target=sm_90",
            unary("arith.negf", "tensor<4xf32>"),
            "`arith.negf` has no lowering",
        ),
    ] {
        assert_contains(&opt(&[target, "--emit=llvm"], input).failure(1), cause);
    }
}

#[test]
fn a_fatal_error_in_llvm_is_an_error() {
    let input = r#"llvm.func @f() -> i32 {
      %id = llvm.call_intrinsic "llvm.nvvm.read.ptx.sreg.tid.x"() : () -> i32
      llvm.return %id : i32
    }"#;
    let error = opt(&["--target=x86-64", "--emit=obj"], input).failure(1);
    assert_contains(&error, "LLVM cannot compile this module: Cannot select");
}
