//! AMD's buffer intrinsics, the atomics that are only warned of, and text of a newer LLVM.

use crate::support::{Run, assert_contains, opt, opt_file};

/// A function whose line 3 is a buffer atomic. An offset out of range masks it, as in Triton.
fn buffer(name: &str, ty: &str, values: &str, scalar_offset: &str, aux: i32) -> String {
    format!(
        "define {ty} @f(ptr addrspace(8) inreg %buffer, i32 %at, i1 %on, {ty} %v, {ty} %w) {{
  %offset = select i1 %on, i32 %at, i32 -2147483648
  %old = call {ty} @llvm.amdgcn.raw.ptr.buffer.atomic.{name}({values}, ptr addrspace(8) %buffer, i32 %offset, i32 {scalar_offset}, i32 {aux})
  fence syncscope(\"agent\") acquire
  ret {ty} %old
}}"
    )
}

fn amdgpu(chip: &str, flags: &[&str], source: &str) -> Run {
    let own = ["--convert-atomic-to-amdgpu", &format!("--target={chip}")];
    let ran = opt(&[&own[..], flags].concat(), source);
    ran.success();
    ran
}

/// The instructions of the final code, without their waits.
fn instructions(code: &str) -> Vec<&str> {
    let is_instruction = |line: &&str| {
        ["buffer_", "global_", "v_"]
            .iter()
            .any(|start| line.starts_with(start))
    };
    code.lines().map(str::trim).filter(is_instruction).collect()
}

#[test]
fn a_buffer_atomic_keeps_its_instruction_and_its_scope() {
    for (chip, name, ty, values, aux, described) in [
        (
            "gfx942",
            "fadd.f32",
            "float",
            "float %v",
            1,
            "device-scope fadd of f32",
        ),
        (
            "gfx942",
            "fadd.v2f16",
            "<2 x half>",
            "<2 x half> %v",
            17,
            "system-scope fadd",
        ),
        (
            "gfx942",
            "cmpswap.i64",
            "i64",
            "i64 %v, i64 %w",
            0,
            "device-scope cmpxchg of i64",
        ),
        (
            "gfx90a",
            "smax.i32",
            "i32",
            "i32 %v",
            0,
            "system-scope max of i32",
        ),
        ("gfx1100", "swap.f32", "float", "float %v", 0, "xchg of i32"),
        (
            "gfx1200",
            "dec.i32",
            "i32",
            "i32 %v",
            16,
            "device-scope udec_wrap",
        ),
        (
            "gfx1200",
            "umin.i32",
            "i32",
            "i32 %v",
            8,
            "workgroup-scope umin",
        ),
    ] {
        let source = buffer(name, ty, values, "0", aux);
        let ran = amdgpu(chip, &["--explain", "--audit", "--emit=asm"], &source);
        assert_contains(&ran.stderr, described);
        assert_contains(&ran.stderr, "in buffer memory");

        let unfenced = source.replace("fence syncscope", "; ");
        let flags = [&format!("--target={chip}"), "--emit=asm"];
        let stock = opt(&flags, &unfenced).success();
        let ours = amdgpu(chip, &["--emit=asm"], &unfenced).text();
        assert_eq!(
            instructions(&ours),
            instructions(&stock),
            "{name} on {chip}"
        );
    }
}

#[test]
fn a_buffer_atomic_that_says_more_than_we_can_stays() {
    for (scalar_offset, aux, reason) in [("%at", 0, "a scalar offset"), ("0", 2, "aux bits, 0x2")] {
        let source = buffer("add.i32", "i32", "i32 %v", scalar_offset, aux);
        let ran = amdgpu("gfx942", &["--explain", "--emit=llvm"], &source);
        let kept = format!("i32 %offset, i32 {scalar_offset}, i32 {aux})");
        assert_contains(&ran.text(), &kept);
        assert_contains(&ran.stderr, "<stdin>:3:3: warning: 'llvm.amdgcn.raw.ptr");
        assert_contains(&ran.stderr, reason);
    }
}

#[test]
fn the_rocdl_ops_are_read_too() {
    let source = "llvm.func @f(%buffer: vector<4xi32>, %at: i32, %new: i32, %expected: i32) -> i32 {
  %zero = llvm.mlir.constant(0 : i32) : i32
  %old = rocdl.raw.buffer.atomic.cmpswap(%new, %expected, %buffer, %at, %zero, %zero) : i32, vector<4xi32>
  llvm.return %old : i32
}";
    let imported = opt(&["--import-atomics", "--target=gfx942"], source).success();
    assert_contains(
        &imported,
        "mem.cmpxchg relaxed relaxed device %arg3, %arg2,",
    );
    assert_contains(&imported, "!llvm.ptr<7>");
}

#[test]
fn atomics_without_an_import_are_warned_of() {
    for (family, call) in [
        (
            "x86",
            r#"void asm sideeffect "lock; incl ($0)", "r"(ptr %p)"#,
        ),
        ("x86", "i32 @__atomic_fetch_add_4(ptr %p, i32 1, i32 5)"),
        (
            "amdgpu",
            r#"void asm sideeffect "flat_atomic_add $0, $1", "v,v"(ptr %p, i32 1)"#,
        ),
        (
            "amdgpu",
            "i32 @llvm.amdgcn.struct.ptr.buffer.atomic.add.i32(i32 1, ptr addrspace(8) null, i32 0, i32 0, i32 0, i32 0)",
        ),
    ] {
        let source = format!(
            "define void @f(ptr %p) {{\n  call {call}\n  ret void\n}}
             declare i32 @__atomic_fetch_add_4(ptr, i32, i32)"
        );
        for format in ["--emit=llvm", "--emit=mlir"] {
            let pass = format!("--convert-atomic-to-{family}");
            let ran = opt(&[&pass, "--explain", format], &source);
            ran.success();
            assert_contains(&ran.stderr, "<stdin>:2:3: warning: ");
        }
    }
}

#[test]
fn text_of_a_newer_llvm_is_said_to_be_so() {
    let flags = ["--convert-atomic-to-amdgpu", "--emit=llvm"];
    for name in ["new-triple", "new-memory"] {
        let error = opt_file(&flags, format!("tests/inputs/faults/hosts/{name}.ll")).failure(1);
        assert_contains(&error, "this looks newer than LLVM 22");
    }
    for older in [
        "define void @f() { ret add }",
        "target triple = \"aarch64-linux\"",
    ] {
        assert!(!opt(&flags, older).failure(1).contains("newer"));
    }
}
