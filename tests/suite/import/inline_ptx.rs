//! Inline PTX and NVVM's intrinsics, as Triton and CUDA programmers write them.

mod kernels;
#[cfg(target_arch = "x86_64")]
mod values;

use crate::support::{Run, assert_contains, opt, opt_file};

const TRITON_LAYOUT: &str = r#"target datalayout = "e-p3:32:32-p4:32:32-p5:32:32-p6:32:32-p7:32:32-i64:64-i128:128-v16:16-v32:32-n16:32:64""#;

/// A function whose line 2 is `call`, and that returns its result.
fn function(call: &str) -> String {
    let ty = call
        .split(" asm ")
        .next()
        .unwrap()
        .split(" @llvm")
        .next()
        .unwrap();
    let (name, end) = match ty {
        "void" => ("", "void".into()),
        _ => ("%r = ", format!("{ty} %r")),
    };
    format!(
        "define {ty} @f(ptr %p, ptr addrspace(1) %g, ptr addrspace(3) %s, i1 %b, i16 %h, i32 %i, \
         i64 %l, i128 %q, half %x, float %f, double %d) {{\n  {name}call {call}\n  ret {end}\n}}\n"
    )
}

fn nvptx(flags: &[&str], source: &str) -> Run {
    let ran = opt(&[&["--convert-atomic-to-nvptx"], flags].concat(), source);
    ran.success();
    ran
}

/// The opcodes of the PTX's atomics.
fn opcodes(ptx: &str) -> Vec<&str> {
    let starts = ["atom.", "red.", "ld.acquire", "ld.relaxed", "st.release"];
    let is_atomic = |word: &&str| starts.iter().any(|start| word.starts_with(start));
    ptx.split_whitespace().filter(is_atomic).collect()
}

#[test]
fn each_spelling_stays_one_instruction_with_the_same_meaning() {
    let cases = [
        (
            r#"float asm sideeffect "mov.u32 $0, 0x0;\0A\09@$3 atom.global.gpu.relaxed.add.f32 $0, [ $1 + 0 ], $2;", "=r,l,r,b"(ptr addrspace(1) %g, float %f, i1 %b)"#,
            "atom.relaxed.gpu.global.add.f32",
        ),
        (
            r#"void asm sideeffect "@$2 red.global.sys.release.or.b32 [ $0 + 0 ], $1;", "l,r,b"(ptr addrspace(1) %g, i32 3, i1 true)"#,
            "red.release.sys.global.or.b32",
        ),
        (
            r#"float asm sideeffect "mov.u32 $0, 0x0;\0A\09atom.global.acq_rel.cta.cas.b32 $0, [ $1 + 0 ], $2, $3;", "=r,l,r,r"(ptr addrspace(1) %g, float %f, float 1.0)"#,
            "atom.acq_rel.cta.global.cas.b32",
        ),
        (
            r#"{ half, half } asm sideeffect "@$5 atom.global.gpu.acquire.add.noftz.v2.f16 { $0, $1 }, [ $2 + 0 ], { $3, $4 };", "=h,=h,l,h,h,b"(ptr addrspace(1) %g, half %x, half %x, i1 %b)"#,
            "atom.acquire.gpu.global.add.noftz.f16x2",
        ),
        (
            r#"void asm sideeffect "red.add.v4.f32 [$0], {$1,$1,$1,$1};", "l,f"(ptr %p, float %f)"#,
            "red.relaxed.gpu.global.add.v4.f32",
        ),
        (
            r#"void asm sideeffect "red.global.v2.bf16x2.max.noftz [$0+8], {$1, $1};", "l,r"(i64 %l, i32 %i)"#,
            "red.relaxed.gpu.global.max.noftz.v2.bf16x2",
        ),
        (
            r#"i32 asm sideeffect "{ atom.add.noftz.f16x2 $0,[$1],$2; }\0A", "=r,l,r,~{memory}"(ptr %p, i32 %i)"#,
            "atom.relaxed.gpu.add.noftz.f16x2",
        ),
        (
            r#"i32 asm "atom.shared::cta.inc.u32 $0, [$1], 17; // a ticket", "=r,r"(i32 %i)"#,
            "atom.relaxed.gpu.shared.inc.u32",
        ),
        (
            r#"void asm sideeffect "atom.cluster.shared::cluster.dec.u32 _, [$0], $1;", "l,n"(i64 %l, i32 5)"#,
            "atom.relaxed.cluster.shared::cluster.dec.u32",
        ),
        (
            r#"ptr asm sideeffect "atom.exch.b64 $0, [$1], $2;", "=l,l,l"(ptr %p, ptr %p)"#,
            "atom.relaxed.gpu.exch.b64",
        ),
        (
            r#"i128 asm sideeffect "atom.sys.exch.b128 $0, [$1], $0;", "=q,l,0"(ptr %p, i128 %q)"#,
            "atom.relaxed.sys.exch.b128",
        ),
        (
            r#"void asm sideeffect "red.global.min.u64 [$0], $1;", "l,l"(ptr %p, i64 %l)"#,
            "red.relaxed.gpu.global.min.u64",
        ),
        (
            r#"i32 asm sideeffect "mov.u32 $0, 0x0;\0A\09@$2 ld.global.sys.acquire.b32 $0, [ $1 + 0 ];", "=r,l,b"(ptr addrspace(1) %g, i1 %b)"#,
            "ld.acquire.sys.global.b32",
        ),
        (
            r#"void asm sideeffect "st.release.gpu.f64 [$0], $1;", "l,d"(ptr %p, double %d)"#,
            "st.release.gpu.b64",
        ),
        (
            "i32 @llvm.nvvm.atomic.max.gen.i.cta.i32.p0(ptr %p, i32 %i)",
            "atom.relaxed.cta.max.s32",
        ),
        (
            "double @llvm.nvvm.atomic.add.gen.f.sys.f64.p1(ptr addrspace(1) %g, double %d)",
            "atom.relaxed.sys.global.add.f64",
        ),
        (
            "i64 @llvm.nvvm.atomic.cas.gen.i.sys.i64.p0(ptr %p, i64 %l, i64 7)",
            "atom.relaxed.sys.cas.b64",
        ),
    ];
    let numbered = cases.iter().enumerate();
    let numbered = numbered.map(|(n, (call, _))| function(call).replace("@f(", &format!("@f{n}(")));
    let (source, expected) = (String::from_iter(numbered), cases.map(|it| it.1));

    let flags = ["--explain", "--audit", "--emit=asm"];
    let ran = nvptx(&flags, &source);
    assert_eq!(opcodes(&ran.text()), expected, "{}", ran.stderr);
    assert_eq!(ran.stderr.matches("remark:").count(), cases.len());
    assert!(!ran.stderr.contains("warning:"), "{}", ran.stderr);

    // The same holds for the llvm dialect, and for our own output.
    let mlir = opt(&[], &source).success();
    let own = nvptx(&["--emit=llvm"], &source).text();
    for input in [mlir, own] {
        let ran = nvptx(&flags, &input);
        assert_eq!(opcodes(&ran.text()), expected, "{}", ran.stderr);
        assert_eq!(ran.stderr.matches("remark:").count(), cases.len());
    }
}

#[test]
fn what_is_not_understood_stays_with_a_warning() {
    let add =
        |text: &str| format!(r#"i32 asm sideeffect "{text}", "=r,l,r,l"(ptr %p, i32 %i, i64 %l)"#);
    let cases = [
        (
            add("atom.add.L2::cache_hint.u32 $0, [$1], $2, $3;"),
            "its qualifier .L2::cache_hint would be lost",
        ),
        (
            add("atom.add.u32 $0, [$1], $2; membar.gl;"),
            "other statements follow",
        ),
        (
            add("membar.gl; atom.add.u32 $0, [$1], $2;"),
            "`membar.gl` is not understood",
        ),
        (add("L: atom.add.u32 $0, [$1], $2;"), "is not understood"),
        (add("@p atom.add.u32 $0, [$1], $2;"), "is not understood"),
        (
            add(".reg .b32 t; mov.b32 t, $2; atom.add.u32 $0, [$1], t;"),
            "`.reg .b32 t` is not",
        ),
        (
            add("mov.b32 $2, 1; atom.add.u32 $0, [$1], $2;"),
            "`mov.b32 $2, 1` is not",
        ),
        (
            add("mov.b32 $0, 1; red.add.u32 [$1], $2;"),
            "is not understood",
        ),
        (add("atom.add.u32 $0, [table], $2;"), "is not understood"),
        (
            add("atom.shared.add.u32 $0, [$1], $2;"),
            "is not understood",
        ),
        (add("atom.add.u64 $0, [$1], $3;"), "is not understood"),
        (add("atom.add.noftz.f32 $0, [$1], $2;"), "is not understood"),
        (
            add("atom.relaxed.acquire.add.u32 $0, [$1], $2;"),
            "its qualifier .acquire",
        ),
        (
            add("multimem.ld_reduce.add.u32 $0, [$1];"),
            "its qualifier .ld_reduce",
        ),
        (
            r#"i16 asm sideeffect "atom.cas.b16 $0, [$1], $2, $2;", "=h,l,h"(ptr %p, i16 %h)"#
                .into(),
            "would not stay that instruction on sm_90",
        ),
        (
            r#"float asm sideeffect "atom.add.f32 $0, [$1], $2;", "=f,l,f"(ptr %p, float %f)"#
                .into(),
            "would not stay that instruction on sm_90",
        ),
    ];
    let numbered = cases.iter().enumerate();
    let numbered = numbered.map(|(n, (call, _))| function(call).replace("@f(", &format!("@f{n}(")));
    let source = String::from_iter(numbered);
    for format in ["--emit=llvm", "--emit=mlir"] {
        // The last case flushes subnormals, whatever the option says.
        let ran = nvptx(&["--explain", "--exact-denormals", format], &source);
        for (number, (call, reason)) in cases.iter().enumerate() {
            assert_contains(&ran.text(), call.split('"').nth(1).unwrap());
            let place = format!("<stdin>:{}:3: warning: ", 4 * number + 2);
            let warning = ran.stderr.lines().find(|line| line.starts_with(&place));
            assert_contains(warning.unwrap_or(&ran.stderr[..0]), reason);
        }
    }

    let source = function(&cases[0].0);
    assert_eq!(nvptx(&["--emit=asm"], &source).stderr, "");
    for flag in ["--deny=cas-loop", "--audit"] {
        assert_contains(
            &nvptx(&[flag, "--emit=asm"], &source).stderr,
            "looks atomic",
        );
    }
}

#[test]
fn other_assembly_gets_no_warning() {
    let text =
        "redux.sync.add.s32 $0, $1, -1; bar.red.popc.u32 $0, 0, 1; /* atom.add */ // red.add";
    let source = function(&format!(r#"i32 asm "{text}", "=r,r"(i32 %i)"#));
    assert_eq!(nvptx(&["--explain", "--emit=llvm"], &source).stderr, "");
}

#[test]
fn shared_memory_may_have_short_pointers() {
    for (opcode, expected) in [
        ("add.u32 $0, [$1], $2", "atom.relaxed.gpu.shared.add.u32"),
        ("add.u32 $0, [$1+4], $2", "atom.relaxed.gpu.shared.add.u32"),
    ] {
        let call = format!(
            r#"i32 asm sideeffect "atom.shared.{opcode};", "=r,r,r"(ptr addrspace(3) %s, i32 %i)"#
        );
        let source = format!("{TRITON_LAYOUT}\n{}", function(&call));
        let lowered = nvptx(&["--emit=llvm"], &source).text();
        assert_contains(&lowered, expected);
        assert_contains(&lowered, "ptrtoint ptr addrspace(3)");
    }
}

#[test]
fn the_nvvm_dialect_is_read_too() {
    let source = r#"llvm.func @f(%p: !llvm.ptr<1>, %v: i32, %on: i1) -> i32 {
  %old = nvvm.inline_ptx "atom.acquire.global.min.s32 {$w0}, [{$r0}], {$r1};" ro(%p, %v : !llvm.ptr<1>, i32) -> i32
  nvvm.inline_ptx "red.cta.global.xor.b32 [$0], $1;" ro(%p, %old : !llvm.ptr<1>, i32), predicate = %on
  llvm.return %old : i32
}"#;
    let imported = opt(&["--import-atomics"], source).success();
    assert_contains(&imported, "mem.rmw min acquire device %arg1, %arg0 :");
    assert_contains(
        &imported,
        "mem.rmw xor relaxed workgroup %0, %arg0 if %arg2",
    );
}

#[test]
fn a_lone_half_add_is_explained_and_denied() {
    let path = "tests/inputs/faults/hosts/asm-red.ll";
    let flags = ["--convert-atomic-to-nvptx", "--emit=asm", "--audit"];
    let explained = opt_file(&[&flags[..], &["--explain"]].concat(), path);
    explained.success();
    assert_contains(&explained.stderr, "asm-red.ll:3:3: remark: ");
    let denied = opt_file(&[&flags[..], &["--deny=cas-loop"]].concat(), path);
    assert_contains(&denied.failure(1), "asm-red.ll:3:3: error: --deny=cas-loop");
}
