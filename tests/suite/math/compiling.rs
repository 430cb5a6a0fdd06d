//! Math compiles to final code that calls nothing outside itself.

use crate::support::{assert_contains, opt};

const COMMON: &str = "exp exp2 log log2 sqrt rsqrt tanh erf sin cos";
const OTHERS: &str = "acos acosh asin asinh atan atanh cbrt cosh erfc expm1 log10 log1p sinh tan";

/// Applies each op to the result of the one before, from `%x0` to `%y`.
fn chain(ops: &str, ty: &str) -> String {
    let ops = Vec::from_iter(ops.split(' '));
    let step = |(n, op)| format!("%x{} = math.{op} %x{n} : {ty}\n", n + 1);
    let steps = String::from_iter(ops.iter().enumerate().map(step));
    format!("{steps}%y = math.powf %x{}, %x0 : {ty}\n", ops.len())
}

fn kernel(number: usize, ops: &str, ty: &str) -> String {
    format!(
        "gpu.func @plain{number}(%p: !llvm.ptr<1>) kernel {{
           %x0 = llvm.load %p : !llvm.ptr<1> -> {ty}
           {}
           llvm.store %y, %p : {ty}, !llvm.ptr<1>
           gpu.return
         }}\n",
        chain(ops, ty)
    )
}

fn in_body(ty: &str) -> String {
    format!(
        "gpu.func @body_{ty}(%m: memref<8x{ty}>) kernel {{
           %i = gpu.thread_id x
           %old, %new = atomic.modify relaxed device %m[%i] : memref<8x{ty}> -> {ty} {{
           ^bb0(%x0: {ty}):
             {}
             atomic.yield %y : {ty}
           }}
           gpu.return
         }}\n",
        chain(COMMON, ty)
    )
}

fn module(has_f64: bool) -> String {
    let all = format!("{COMMON} {OTHERS}");
    let mut cases = vec![
        ("f32", &*all),
        ("vector<2xf16>", COMMON),
        ("vector<2xbf16>", "exp log1p"),
    ];
    cases.extend(has_f64.then_some(("f64", &*all)));
    let kernels = cases
        .iter()
        .enumerate()
        .map(|(n, (ty, ops))| kernel(n, ops, ty));
    let kernels = String::from_iter(kernels.chain([in_body("bf16")]));
    format!("gpu.module @kernels {{\n{kernels}}}")
}

#[test]
fn on_every_gpu() {
    let flags = [
        "--convert-atomic-to-nvptx",
        "--target=sm_70",
        "--emit=asm",
        "--audit",
    ];
    let ptx = opt(&flags, module(true)).success();
    assert!(
        !ptx.contains(".extern") && !ptx.contains(".approx"),
        "{ptx}"
    );
    // The linker would refuse an undefined symbol.
    opt(&["--convert-atomic-to-amdgpu", "--emit=obj"], module(true)).success();
    opt(
        &["--convert-atomic-to-air", "--emit=metallib"],
        module(false),
    )
    .success();
}

#[test]
fn amd_chips_use_their_own_exponential_and_logarithm() {
    let source = format!("gpu.module @kernels {{ {} }}", kernel(0, "exp log2", "f32"));
    let assembly = opt(&["--target=gfx1100", "--emit=asm"], source).success();
    assert_contains(&assembly, "v_exp_f32");
    assert_contains(&assembly, "v_log_f32");
}

#[test]
fn a_function_of_the_input_keeps_its_name() {
    let source = "func.func private @mlir_atomics_tanh_f32(i32)
      func.func @f(%x: f32, %n: i32) -> f32 {
        func.call @mlir_atomics_tanh_f32(%n) : (i32) -> ()
        %y = math.tanh %x : f32
        return %y : f32
      }";
    let module = opt(&["--target=sm_90", "--emit=llvm"], source).success();
    assert_contains(&module, "declare void @mlir_atomics_tanh_f32(i32)");
    assert_contains(&module, "define internal float @mlir_atomics_tanh_f32_(");
}

#[test]
fn intrinsics_that_llvm_cannot_compile() {
    let source = "define void @f(ptr addrspace(1) %p, <2 x half> %h, float %x, double %d) {
        %a = call <2 x half> @llvm.tanh.v2f16(<2 x half> %h)
        %b = call float @llvm.exp.f32(float %x)
        %c = call double @llvm.pow.f64(double %d, double %d)
        store volatile <2 x half> %a, ptr addrspace(1) %p
        store volatile float %b, ptr addrspace(1) %p
        store volatile double %c, ptr addrspace(1) %p
        ret void
      }";
    let ptx = opt(&["--target=sm_90", "--emit=asm"], source).success();
    assert!(
        !ptx.contains(".extern") && !ptx.contains(".visible .func (.param"),
        "{ptx}"
    );
    opt(&["--target=gfx90a", "--emit=obj"], source).success();
    let module = opt(&["--target=sm_90", "--emit=llvm"], source).success();
    assert_contains(&module, "call float @llvm.exp.f32");
}
