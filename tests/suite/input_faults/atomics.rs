//! Every atomic that LLVM allows is imported, stays as exact as llc makes it, and passes the audit.

use super::*;
use crate::support::Library;
use std::cell::Cell;

fn function(name: &str, ty: &str, atomic: &str) -> String {
    format!(
        "define {ty} @{name}(ptr %p, {ty} %v) {{\n  %old = {atomic}, align 16\n  ret {ty} %old\n}}\n"
    )
}

#[test]
fn wide_updates_of_every_kind_are_imported() {
    let kinds =
        "xchg add sub and nand or xor max min umax umin uinc_wrap udec_wrap usub_cond usub_sat";
    let update = |kind| {
        function(
            kind,
            "i128",
            &format!("atomicrmw {kind} ptr %p, i128 %v seq_cst"),
        )
    };
    let source: String = kinds.split(' ').map(update).collect();
    for (target, instruction) in [(X86, "cmpxchg16b"), (NVPTX, "cas.b128")] {
        assert_contains(&opt(&target, &source).success(), instruction);
    }
    assert_contains(&opt(&[], &source).success(), "mem.rmw usub_sat seq_cst");
    let too_wide = function("f", "i256", "atomicrmw add ptr %p, i256 %v seq_cst");
    assert_error(
        opt(&X86, too_wide.replace("align 16", "align 32")),
        2,
        "128 bits",
    );
    opt(&X86, fault("refused/i128-rmw.ll")).success();
}

#[test]
fn loads_and_stores_of_every_type_move_its_bits() {
    let types = [
        "<1 x i64>",
        "<2 x i32>",
        "<8 x i8>",
        "<64 x i1>",
        "<16 x i4>",
        "<4 x half>",
        "<4 x bfloat>",
        "<2 x float>",
        "<1 x double>",
    ];
    let exchange = |(index, ty)| {
        format!(
            "define i64 @f{index}(ptr %p, i64 %bits) {{
               %old = load atomic {ty}, ptr %p acquire, align 8
               %new = bitcast i64 %bits to {ty}
               store atomic {ty} %new, ptr %p release, align 8
               %result = bitcast {ty} %old to i64
               ret i64 %result
             }}\n"
        )
    };
    let source: String = types.iter().enumerate().map(exchange).collect();
    let library = Library::compile(&source, &[]);
    let (old, new) = (0x0123_4567_89ab_cdef_i64, 0x7fa1_7c01_0001_8000_i64);
    for (index, ty) in types.iter().enumerate() {
        let cell = Cell::new(old);
        let found = library.update(&format!("f{index}"))(&cell, new);
        assert_eq!((found, cell.get()), (old, new), "{ty}");
    }
    for target in [AMDGPU, NVPTX] {
        opt(&target, &source).success();
    }
    for ty in [
        "<1 x ptr>",
        "<2 x ptr>",
        "<4 x float>",
        "fp128",
        "ppc_fp128",
    ] {
        let store = format!("store atomic {ty} %v, ptr %p release, align 16\n  ret");
        let load = function("f", ty, &format!("load atomic {ty}, ptr %p acquire"));
        opt(&[X86[0], "--emit=llvm"], load.replace("ret", &store)).success();
    }
    opt(&X86, fault("refused/vector-load.ll")).success();
}

#[test]
fn subnormals_are_flushed_only_where_llc_flushes_them() {
    let exact = fault("wrong/import-flushes.ll");
    let tagged = exact.replace("memory !0", "memory !0, !amdgpu.ignore.denormal.mode !0");
    let flushing = exact.replace(
        "%v) {",
        r#"%v) "denormal-fp-math-f32"="preserve-sign,preserve-sign" {"#,
    );
    let subtract = |source: &str| source.replace("fadd", "fsub");
    let cases = [
        (AMDGPU, "gfx90a", exact.clone(), "atomic_cmpswap"),
        (AMDGPU, "gfx90a", subtract(&exact), "atomic_cmpswap"),
        (AMDGPU, "gfx90a", tagged, "atomic_add_f32"),
        (AMDGPU, "gfx90a", flushing.clone(), "atomic_add_f32"),
        (AMDGPU, "gfx942", subtract(&exact), "atomic_add_f32"),
        (NVPTX, "sm_90", exact.clone(), "add.f32"),
        (NVPTX, "sm_90", subtract(&exact), ".cas."),
        (NVPTX, "sm_90", subtract(&flushing), "add.f32"),
        (METAL, "metal-4.1", exact.clone(), "add.f32"),
    ];
    for (target, chip, source, instruction) in cases {
        let code = opt_with(target, &[&format!("--target={chip}")], &source).success();
        assert_contains(&code, instruction);
    }
    let mlir = opt(&["--import-atomics"], &exact).success();
    let code = opt_with(AMDGPU, &["--target=gfx90a"], &mlir).success();
    assert_contains(&code, "atomic_cmpswap");
}

#[test]
fn float_updates_compile_in_a_strict_function() {
    let source = fault("refused/strictfp-max.ll");
    let mut variants = String::new();
    for kind in ["fadd", "fsub", "fmax", "fmin", "fmaximum", "fminimum"] {
        for ty in ["half", "bfloat", "float", "double"] {
            let variant = source.replace("fmax", kind).replace("double", ty);
            variants += &variant.replace("@f", &format!("@{kind}_{ty}"));
        }
    }
    for target in [AMDGPU, NVPTX, X86] {
        opt(&target, &variants).success();
    }
    assert_contains(&opt(&[X86[0], "--emit=llvm"], source).success(), "strictfp");
}

#[test]
fn the_audit_passes_right_code() {
    for (target, chip, name) in [
        (X86, "x86-64-v2", "audit-false-i128.mlir"),
        (X86, "x86-64-v3", "audit-false-i128.mlir"),
        (X86, "x86-64-v3", "audit-thread-scope.ll"),
        (AMDGPU, "gfx90a", "audit-lds-fence.ll"),
        (AMDGPU, "gfx942", "audit-lds-fence.ll"),
        (AMDGPU, "gfx1200", "audit-lds-fence.ll"),
    ] {
        let flags = ["--audit", &format!("--target={chip}")];
        opt_with(target, &flags, &fault(&format!("refused/{name}"))).success();
    }
}
