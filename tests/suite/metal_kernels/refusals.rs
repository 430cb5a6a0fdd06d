//! What is not on the list is refused where it was written.

use crate::support::{assert_contains, host_air::emit_air, opt};

#[track_caller]
fn assert_refused(flags: &[&str], source: &str, line: usize, cause: &str) {
    let error = emit_air(flags, source).failure(1);
    assert!(error.starts_with(&format!("<stdin>:{line}:")), "{error}");
    assert_contains(&error, cause);
}

/// LLVM IR with `instructions` on line 4, between harmless ones.
fn function_of(instructions: &str, rest: &str) -> String {
    format!(
        "define void @f(ptr addrspace(1) %p, i32 %n, ptr %q) {{
           store volatile i32 1, ptr addrspace(1) %p
           call void @later(ptr addrspace(1) %p)
           {instructions}
           store volatile i32 2, ptr addrspace(1) %p
           ret void
         }}
         define void @later(ptr addrspace(1) %p) noinline {{
           store volatile i32 3, ptr addrspace(1) %p
           ret void
         }}
         {rest}\n"
    )
}

#[test]
fn llvm_ir_is_checked_too() {
    let wide_division = "%a = load i128, ptr %q  %b = udiv i128 7, %a  store i128 %b, ptr %q";
    let shared = "store volatile i32 %n, ptr addrspace(3) @g";
    let kernel = "@g = addrspace(3) global [8193 x i32] undef\n!air.kernel = !{!0}\n!0 = !{ptr @f}";
    for (instructions, rest, cause) in [
        ("store volatile double 1.0, ptr %q", "", "no double"),
        (wide_division, "", "no i128"),
        (
            "call void @sleep()",
            "declare void @sleep()",
            "@sleep is only declared",
        ),
        ("call void %q()", "", "only direct calls"),
        (
            "store volatile ptr @later, ptr %q",
            "",
            "no function pointers",
        ),
        (
            r#"call void asm sideeffect "nop", ""()"#,
            "",
            "no inline assembly",
        ),
        ("call void @llvm.debugtrap()", "", "no `llvm.debugtrap`"),
        (
            "%s = alloca i32, i32 %n  store volatile ptr %s, ptr %q",
            "",
            "no dynamic stack",
        ),
        (
            "%c = addrspacecast ptr %q to ptr addrspace(1)  store volatile ptr addrspace(1) %c, ptr %q",
            "",
            "no casts",
        ),
        (
            "%v = va_arg ptr %q, i32  store volatile i32 %v, ptr %q",
            "",
            "no `va_arg`",
        ),
        (
            "%v = load volatile [5000 x i32], ptr %q",
            "",
            "so large an aggregate",
        ),
        (
            "store volatile i32 %n, ptr addrspace(1) @g",
            "@g = addrspace(1) global i32 0",
            "no mutable globals",
        ),
        (
            shared,
            "@g = addrspace(3) global i32 7",
            "never initialises",
        ),
        (shared, kernel, "needs 32772"),
    ] {
        assert_refused(&[], &function_of(instructions, rest), 4, cause);
    }
    assert_refused(&["-O2"], &function_of(wide_division, ""), 4, "no i128");
    let flags = ["--convert-atomic-to-air", "--emit=metallib"];
    assert_contains(
        &opt(&flags, function_of(shared, kernel)).failure(1),
        "needs 32772",
    );
}

#[test]
fn a_kernel_is_told_why() {
    for (statement, cause) in [
        (
            "%y = gpu.subgroup_reduce add %x cluster(size = 16, stride = 4) : (f32) -> f32",
            "spans 64 lanes",
        ),
        (
            "scf.execute_region { %y = gpu.all_reduce add %x {} : (f32) -> f32  scf.yield }",
            "mark it `uniform`",
        ),
        ("%y, %valid = gpu.rotate %x, 1, 64 : f32", "32 lanes"),
        (
            "%y = gpu.subgroup_broadcast %m, first_active_lane : memref<4xf32>",
            "cannot exchange memref",
        ),
        (
            "%d = arith.extf %x : f32 to f64  %y = math.erf %d : f64",
            "no f64",
        ),
        (
            "%v = vector.broadcast %x : f32 to vector<5000xf32>  %y = math.erf %v : vector<5000xf32>",
            "at most 4096",
        ),
        (
            "func.call @elsewhere() : () -> ()",
            "@elsewhere is only declared",
        ),
        (
            "%s = gpu.dynamic_shared_memory : !shared  %i = gpu.lane_id  %n = memref.dim %s, %i : !shared",
            "pass the size",
        ),
    ] {
        let source = format!(
            "!shared = memref<?xi8, #gpu.address_space<workgroup>>
             gpu.module @kernels {{
               func.func private @elsewhere()
               gpu.func @k(%x: f32, %m: memref<4xf32>) kernel {{
                 {statement}
                 gpu.return
               }}
             }}"
        );
        assert_refused(&[], &source, 5, cause);
    }
}

#[test]
fn each_kernel_has_its_own_threadgroup_memory() {
    let module = |own_words: u32| {
        format!(
            "gpu.module @kernels {{
               memref.global @first : memref<8000xi32, 3> = uninitialized
               memref.global @second : memref<8000xi32, 3> = uninitialized
               gpu.func @a() workgroup(%own: memref<{own_words}xi32, 3>) kernel {{
                 %m = memref.get_global @first : memref<8000xi32, 3>
                 gpu.return
               }}
               gpu.func @b() kernel {{
                 %m = memref.get_global @second : memref<8000xi32, 3>
                 gpu.return
               }}
             }}"
        )
    };
    emit_air(&[], &module(192)).success();
    assert_refused(&[], &module(193), 4, "needs 32772");
}
