//! What an op in a body may do comes from its exact name, or from its attributes.

use super::fault;
use crate::support::{assert_contains, opt, update_with};

#[test]
fn a_body_cannot_involve_other_lanes() {
    let error = fault(&["--convert-atomic-to-amdgpu"], "lanes-in-body.mlir").failure(1);
    assert_contains(
        &error,
        "lanes-in-body.mlir:5:10: error: @llvm.amdgcn.readfirstlane.i32 involves other lanes",
    );

    let declaration =
        "llvm.func @vote(i32) -> i32 attributes {passthrough = [\"convergent\", \"readnone\"]}";
    for op in [
        "rocdl.readfirstlane %x : i32",
        "nvvm.shfl.sync bfly %v, %x, %v, %v : i32 -> i32",
        "amdgpu.swizzle_bitmode %x 1 2 4 : i32",
        "gpu.subgroup_reduce add %x : (i32) -> i32",
        "llvm.call @vote(%x) : (i32) -> i32",
        "llvm.call_intrinsic \"llvm.amdgcn.wave.reduce.umax\"(%x, %v) : (i32, i32) -> i32",
        "llvm.inline_asm \"activemask.b32 $0;\", \"=r\" : () -> i32",
    ] {
        let source = update_with(&format!("%y = {op}\natomic.yield %y : i32")) + declaration;
        assert_contains(
            &opt(&["--convert-atomic-to-mem"], source).failure(1),
            "involves other lanes",
        );
    }
}

#[test]
fn a_body_may_call_what_only_computes() {
    let declaration = "llvm.func @__nv_popc(i32) -> i32 attributes {convergent}";
    for op in [
        "llvm.call @__nv_popc(%x) : (i32) -> i32",
        "llvm.call_intrinsic \"llvm.nvvm.mul24.i\"(%x, %v) : (i32, i32) -> i32",
        "llvm.inline_asm \"brev.b32 $0, $1;\", \"=r,r\" %x : (i32) -> i32",
    ] {
        let source = update_with(&format!("%y = {op}\natomic.yield %y : i32")) + declaration;
        assert_contains(
            &opt(&["--convert-atomic-to-mem"], source).success(),
            "mem.update",
        );
    }
}

#[test]
fn only_moves_are_exact_where_subnormals_flush() {
    let flags = ["--convert-atomic-to-air", "--exact-denormals"];
    let refusal = "all f32 arithmetic on Metal may flush subnormals";
    assert_contains(&fault(&flags, "denormal-cbrt.mlir").failure(1), refusal);

    let source = |op: &str| {
        let body = format!(
            "%f = arith.bitcast %x : i32 to f32\n%c = arith.cmpi ult, %x, %v : i32\n%one = arith.constant 1.0 : f32
            %g = {op}\n%y = arith.bitcast %g : f32 to i32\natomic.yield %y : i32"
        );
        update_with(&body).replace("!llvm.ptr", "!llvm.ptr<1>")
            + "llvm.func @pure(f32) -> f32 attributes {passthrough = [\"readnone\"]}"
    };
    assert_contains(
        &opt(&flags, source("llvm.call @pure(%f) : (f32) -> f32")).failure(1),
        refusal,
    );
    assert_contains(
        &opt(&flags, source("arith.select %c, %f, %one : f32")).success(),
        "air.cmpxchg",
    );
}
