//! Kernels whose code Apple's compiler would get wrong, or that were once refused.

use crate::support::{
    assert_contains, assert_llvm_15_reads,
    host_air::{HostAir, emit_air},
    repository,
};
use regex::Regex;
use std::fs;

fn fault(name: &str) -> String {
    fs::read_to_string(repository().join("tests/inputs/faults/metal").join(name)).unwrap()
}

#[test]
fn each_becomes_what_apples_compiler_takes() {
    // A file, what its code must hold, and what it must not.
    for (name, wanted, unwanted) in [
        ("assert.mlir", "icmp slt", "trap|unreachable"),
        ("bf16-math.mlir", "@air.exp.f32", r"\.bf16"),
        (
            "bool-vector-any.mlir",
            "extractelement <4 x i1>",
            r"bitcast|\bi4\b|reduce",
        ),
        (
            "dynamic-shared.mlir",
            "load i8, ptr addrspace(3)",
            " global ",
        ),
        ("erf.mlir", "@air.fma.f32", r"llvm\.fma|\.erf"),
        ("exp2-of-int.mlir", "@air.", r"@llvm\."),
        ("expm1.mlir", "@air.fma.f32", r"\.expm1"),
        ("remf.mlir", "@air.fmod.f32", "frem"),
        ("round.mlir", "-2147483648", r"llvm\.round"),
        ("signed-overflow.mlir", "icmp", "overflow"),
        ("subgroup-reduce.mlir", "convergent", r"@llvm\."),
        (
            "unordered-load.ll",
            "load i32, ptr addrspace(1) %p",
            r"atomic[ .]",
        ),
        (
            "unordered-pointer.ll",
            "store ptr addrspace(1) %v",
            r"atomic[ .]",
        ),
    ] {
        for flags in [&["--target=metal-3.0"][..], &["-O2"]] {
            let air = emit_air(flags, &fault(name)).success();
            assert_contains(&air, wanted);
            assert!(
                !Regex::new(unwanted).unwrap().is_match(&air),
                "{name}:\n{air}"
            );
            assert_llvm_15_reads(&air);
        }
    }
}

#[test]
fn a_byte_has_one_offset() {
    let offset =
        Regex::new(r"(%\w+) = getelementptr (?:inbounds )?i8, ptr addrspace\(1\) (%\w+)").unwrap();
    for flags in [&[][..], &["-O2"]] {
        let air = emit_air(flags, &fault("byte-gep-chain.mlir")).success();
        let pairs = Vec::from_iter(offset.captures_iter(&air).map(|it| it.extract().1));
        let is_offset = |value| pairs.iter().any(|&[result, _]| result == value);
        assert_eq!(pairs.len(), 2, "{air}");
        assert!(!pairs.iter().any(|&[_, base]| is_offset(base)), "{air}");
    }
}

#[test]
fn memory_that_metal_lacks_is_refused() {
    for (name, line, cause) in [
        ("mutable-global.mlir", 3, "no mutable globals"),
        ("threadgroup-initialiser.mlir", 3, "never initialises"),
        ("threadgroup-size.mlir", 4, "needs 262144"),
    ] {
        let error = emit_air(&[], &fault(name)).failure(1);
        assert!(error.starts_with(&format!("<stdin>:{line}:")), "{error}");
        assert_contains(&error, cause);
    }
}

#[test]
fn a_failed_assertion_in_a_helper_leaves_the_kernel() {
    let source = r#"
        func.func private @check(%x: i32) attributes {no_inline} {
          %zero = arith.constant 0 : i32
          %holds = arith.cmpi sge, %x, %zero : i32
          cf.assert %holds, "not negative"
          return
        }
        func.func @double(%p: !llvm.ptr<1>) {
          %x = llvm.load %p : !llvm.ptr<1> -> i32
          call @check(%x) : (i32) -> ()
          %y = arith.addi %x, %x : i32
          llvm.store %y, %p : i32, !llvm.ptr<1>
          return
        }"#;
    for flags in [&[][..], &["-O2"]] {
        let air = HostAir::load(&emit_air(flags, source).success());
        assert_eq!([3, -3].map(air.function::<i32>("double")), [6, -3]);
    }
}

#[test]
fn dynamic_threadgroup_memory_is_the_last_threadgroup_slot_and_reaches_helpers() {
    let source = "!shared = memref<?xi8, #gpu.address_space<workgroup>>
        gpu.module @kernels {
          func.func @put(%at: index, %x: f32) {
            %bytes = gpu.dynamic_shared_memory : !shared
            %floats = memref.view %bytes[%at][] : !shared to memref<f32, #gpu.address_space<workgroup>>
            %old = mem.rmw fadd relaxed workgroup %x, %floats[] : memref<f32, #gpu.address_space<workgroup>> -> f32
            return
          }
          gpu.func @k(%given: memref<4xf32, 3>, %x: f32) workgroup(%own: memref<4xf32, 3>) kernel {
            %t = gpu.thread_id x
            func.call @put(%t, %x) : (index, f32) -> ()
            gpu.return
          }
        }";
    let air = emit_air(&[], source).success();
    assert_contains(
        &air,
        "call void @put(i64 %7, float %5, ptr addrspace(3) %2,",
    );
    let binding = r#"!{i32 2, !"air.buffer", !"air.location_index", i32 1, i32 1, !"air.read_write", !"air.address_space", i32 3"#;
    assert_contains(&air, binding);
}
