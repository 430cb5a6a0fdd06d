//! An error about an op or an instruction is at its line.

use super::*;

/// `instruction` is on line 7, with other code all around it.
fn llvm_with(instruction: &str) -> String {
    format!(
        "define void @before() {{
           ret void
         }}
         define i32 @f(ptr addrspace(1) %p, i32 %v, double %d) {{
           %a = atomicrmw add ptr addrspace(1) %p, i32 %v monotonic
           %b = mul i32 %a, %v
           {instruction}
           %c = atomicrmw xchg ptr addrspace(1) %p, i32 %b monotonic
           ret i32 %c
         }}
         declare void @other(i32)"
    )
}

/// `op` is on line 4.
fn mlir_with(op: &str) -> String {
    format!(
        "llvm.func @other(i32)
         llvm.func @f(%p: !llvm.ptr<1>, %v: i32) -> i32 {{
           %a = mem.rmw add relaxed device %v, %p : !llvm.ptr<1> -> i32
           {op}
           %b = llvm.mul %a, %v : i32
           llvm.return %b : i32
         }}"
    )
}

#[test]
fn invalid_llvm_ir() {
    let source = fault("refused/invalid-unlocated.ll");
    assert_error(opt(&X86, &source), 10, "does not dominate");
    assert_error(opt(&[], &source), 10, "does not dominate");
    for instruction in [
        "%x = add i32 %x, 1",
        "%x = phi i32 [ 0, %0 ]",
        "%x = load atomic i24, ptr addrspace(1) %p acquire, align 4",
        "%x = load i32, ptr addrspace(1) %p, !range !{i32 1}",
        "ret void\nlater:",
    ] {
        assert_error(opt(&X86, llvm_with(instruction)), 7, "error");
    }
    for symbol in [
        "@g = common global i32 1",
        "define void @g(i32 byval(i8) %a) { ret void }",
    ] {
        assert_error(
            opt(&X86, format!("{}\n{symbol}", llvm_with(""))),
            12,
            "invalid",
        );
    }
}

#[test]
fn what_mlir_cannot_import() {
    let constant = "store ptr no_cfi @before, ptr addrspace(1) %p";
    assert_error(opt(&[], llvm_with(constant)), 7, "cannot import");
    let variable = llvm_with("") + "\n@g = global ptr no_cfi @before";
    assert_error(opt(&[], variable), 12, "cannot import");
}

#[test]
fn what_a_back_end_refuses_in_llvm_ir() {
    for (target, instruction) in [
        (X86, "call void @llvm.amdgcn.s.sleep(i32 1)"),
        (NVPTX, "call void @llvm.amdgcn.s.sleep(i32 1)"),
        (AMDGPU, "call void @llvm.nvvm.membar.gl()"),
        (X86, r#"call void asm sideeffect "nonsense", ""()"#),
        (X86, r#"call void asm sideeffect "", "i"(i32 %v)"#),
    ] {
        assert_error(opt(&target, llvm_with(instruction)), 7, "LLVM cannot");
    }
    let audited = llvm_with("call void @llvm.nvvm.membar.gl()");
    assert_error(opt_with(AMDGPU, &["--audit"], &audited), 7, "LLVM cannot");
}

#[test]
fn what_llvm_refuses_in_mlir() {
    for (target, op) in [
        (
            X86,
            r#"llvm.call_intrinsic "llvm.nvvm.membar.gl"() : () -> ()"#,
        ),
        (
            AMDGPU,
            r#"llvm.call_intrinsic "llvm.nvvm.membar.gl"() : () -> ()"#,
        ),
        (NVPTX, r#"llvm.call_intrinsic "llvm.nonsense"() : () -> ()"#),
        (
            X86,
            r#"llvm.inline_asm has_side_effects "", "i" %v : (i32) -> ()"#,
        ),
        (
            METAL,
            r#"llvm.call_intrinsic "llvm.amdgcn.s.sleep"(%v) : (i32) -> ()"#,
        ),
    ] {
        assert_error(opt(&target, mlir_with(op)), 4, "error");
    }
}

#[test]
fn a_gpu_cannot_compute_with_a_float_of_128_bits() {
    for (op, ty) in [("arith.cmpf olt,", "i1"), ("arith.addf", "f128")] {
        let source = format!(
            "func.func @f(%a: f128, %b: f128) -> {ty} {{\n%r = {op} %a, %b : f128\nreturn %r : {ty}\n}}"
        );
        for target in [NVPTX, AMDGPU] {
            assert_error(opt(&target, &source), 2, "cannot compute with f128");
        }
        opt(&X86, &source).success();
    }
}

#[test]
fn an_atomic_outside_a_function() {
    let start = "%p = llvm.mlir.zero : !llvm.ptr<1>";
    let load = "%x = mem.load relaxed device %p : !llvm.ptr<1> -> i32";
    let sources = [
        fault("wrong/parent-module.mlir"),
        format!("{start}\n{load}"),
        format!("{start}\nmem.fence seq_cst device"),
        format!("gpu.module @m {{ {start}\n{load} }}"),
        format!("module {{ module {{ {start}\n{load} }} }}"),
        format!("{start} scf.execute_region {{\n{load}\nscf.yield }}"),
    ];
    for source in sources {
        for target in [X86, AMDGPU, NVPTX, METAL] {
            assert_error(opt(&target, &source), 2, "outside any function");
        }
    }
}

#[test]
fn no_stored_fault_is_blamed_on_the_start_of_its_file() {
    for folder in ["analysis", "wrong", "refused"] {
        for entry in fs::read_dir(repository().join("tests/inputs/faults").join(folder)).unwrap() {
            let path = entry.unwrap().path();
            if path
                .extension()
                .is_some_and(|it| it == "ll" || it == "mlir")
            {
                // Metal refuses the most.
                let errors = opt(&METAL, fs::read(&path).unwrap()).stderr;
                assert!(!errors.contains("<stdin>:1:1:"), "{path:?}: {errors}");
            }
        }
    }
}
