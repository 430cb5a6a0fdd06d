//! AArch64: its names, objects and LLVM IR input, and the faults of LLVM that it avoids.

mod audit;
#[cfg(target_arch = "x86_64")]
mod runs;

use crate::support::{ADD, Run, assert_contains, opt, run, update_with};
use mlir_atomics::Target;
use mlir_atomics_build::LLVM_PREFIX;
use std::{path::Path, process::Command};

const LINUX: &str = "aarch64-unknown-linux-gnu";
const MACOS: &str = "arm64-apple-macosx14.0.0";
const WIDE_LOAD: &str = "%r = load atomic i128, ptr %p seq_cst, align 16";

fn compile(target: &str, flags: &[&str], source: impl AsRef<[u8]>) -> Run {
    let own = ["--convert-atomic-to-aarch64", &format!("--target={target}")];
    opt(&[&own, flags].concat(), source)
}

/// Audited, with single spaces.
#[track_caller]
fn assembly(target: &str, source: &str) -> String {
    let code = compile(target, &["--emit=asm", "--audit"], source).success();
    code.replace('\t', " ")
}

/// A function whose instruction is on line 3.
fn llvm_module(triple: &str, attributes: &str, instruction: &str) -> String {
    format!(
        "target triple = \"{triple}\"\ndefine void @f(ptr %p, i32 %v) {attributes} {{\n  \
         {instruction}\n  ret void\n}}\n"
    )
}

fn llvm_tool(name: &str) -> Command {
    Command::new(Path::new(LLVM_PREFIX).join("bin").join(name))
}

#[test]
fn a_name_is_a_cpu_and_a_system() {
    for (name, shown) in [
        ("armv8.0", "armv8.0"),
        ("cortex-a76,os=linux", "cortex-a76"),
        ("apple-m2,os=macos", "apple-m2,os=macos"),
    ] {
        assert_eq!(name.parse::<Target>().unwrap().to_string(), shown);
    }
    for name in ["grace,os=windows", "grace,", "grace,+lse"] {
        let error = name.parse::<Target>().unwrap_err().to_string();
        assert_contains(&error, "neither os=linux nor os=macos");
    }
    let default = opt(&["--convert-atomic-to-aarch64"], update_with(ADD)).success();
    assert_contains(&default, "target = \"neoverse-v2\"");
}

#[test]
fn objects_are_elf_or_mach_o() {
    let object = |target| {
        let compiled = compile(target, &["--emit=obj", "--audit"], update_with(ADD));
        compiled.success();
        compiled.stdout
    };
    let elf = object("apple-m1");
    assert_eq!((&elf[..4], elf[18]), (&b"\x7fELF"[..], 183));

    let folder = tempfile::TempDir::new().unwrap();
    let [input, library] = ["code.o", "code.dylib"].map(|name| folder.path().join(name));
    std::fs::write(&input, object("apple-m1,os=macos")).unwrap();
    let mut link = llvm_tool("ld64.lld");
    link.args("-arch arm64 -platform_version macos 11.0 11.0 -dylib -fatal_warnings -o".split(' '));
    run(link.arg(&library).arg(input), b"").success();
    let code = run(llvm_tool("llvm-objdump").arg("-d").arg(library), b"").success();
    assert_contains(&code, "<_update>:");
    assert_contains(&code, "ldadd");
}

#[test]
fn only_lse_has_an_add_without_a_loop() {
    let deny = |target| compile(target, &["--deny=cas-loop"], update_with(ADD));
    assert_contains(&deny("armv8.0").failure(1), "without LSE");
    deny("a64fx").success();
}

#[test]
fn a_wide_seq_cst_load_cannot_pass_a_store() {
    let statements = format!("store atomic i32 %v, ptr %p seq_cst, align 4\n{WIDE_LOAD}");
    for (target, triple) in [
        ("grace", LINUX),
        ("c1-ultra", LINUX),
        ("apple-m1,os=macos", MACOS),
    ] {
        let code = assembly(target, &llvm_module(triple, "", &statements));
        assert_contains(&code, "stlr w1, [x0]\n dmb ish\n ldp ");
    }
}

#[test]
fn a_function_for_a_newer_cpu_does_not_get_the_weak_load() {
    for attribute in [
        r#""target-cpu"="neoverse-v2""#,
        r#""target-features"="+neon,+v8.5a""#,
    ] {
        let source = llvm_module(LINUX, attribute, WIDE_LOAD);
        let error = compile("neoverse-n1", &["--emit=llvm"], &source).failure(1);
        assert!(error.starts_with("<stdin>:3:"), "{error}");
        assert_contains(&error, "@f is for a CPU with LSE2");
        assert_contains(&assembly("neoverse-v2", &source), "dmb ish\n ldp ");
    }
}

#[test]
fn a_module_keeps_its_system() {
    let source = |triple| llvm_module(triple, "", "%r = atomicrmw add ptr %p, i32 %v monotonic");
    for (target, triple, advice) in [
        ("apple-m1", MACOS, "pass --target=apple-m1,os=macos"),
        ("apple-m1,os=macos", LINUX, "pass --target=apple-m1\n"),
        ("grace", "aarch64-pc-windows-msvc", "compile the source for"),
        ("grace", "aarch64-linux-android30", "compile the source for"),
        ("grace", "aarch64_be-linux-gnu", "compile the source for"),
        (
            "apple-m1,os=macos",
            "arm64e-apple-macos14",
            "compile the source for",
        ),
    ] {
        let error = compile(target, &["--emit=obj"], source(triple)).failure(1);
        assert_contains(&error, advice);
    }
    for triple in [
        "",
        "aarch64",
        "aarch64-none-elf",
        "aarch64-alpine-linux-musl",
    ] {
        assert_contains(&assembly("grace", &source(triple)), "ldadd w1");
    }
}

#[test]
fn clangs_modules_keep_their_own_cpu() {
    let source = "int add(int *p) { return __atomic_fetch_add(p, 1, __ATOMIC_ACQ_REL); }
        __int128 load(__int128 *p) { return __atomic_load_n(p, __ATOMIC_SEQ_CST); }";
    for (clang_flags, target, instruction) in [
        (
            "--target=aarch64-linux-gnu -moutline-atomics",
            "grace",
            "bl __aarch64_ldadd4_acq_rel",
        ),
        (
            "--target=aarch64-linux-gnu -mno-outline-atomics",
            "armv8.0",
            "ldaxr",
        ),
        ("--target=aarch64-linux-gnu -mcpu=grace", "grace", "ldaddal"),
        (
            "--target=arm64-apple-macos14",
            "apple-m1,os=macos",
            "ldaddal",
        ),
    ] {
        let mut clang = llvm_tool("clang");
        clang
            .args(clang_flags.split(' '))
            .args("-O1 -S -emit-llvm -xc - -o -".split(' '));
        let module = run(&mut clang, source.as_bytes()).success();
        assert_contains(&assembly(target, &module), instruction);
    }
}

/// Stock LLVM puts this body and its spills between the exclusive accesses of a weak exchange.
#[test]
fn a_large_body_stays_outside_the_exclusive_accesses() {
    let mut body = "%t0 = arith.addi %x, %v : i32\n".to_owned();
    for step in 1..40 {
        let last = step - 1;
        body += &format!("%m{step} = arith.muli %t{last}, %t{last} : i32\n");
        body += &format!("%t{step} = arith.xori %m{step}, %v : i32\n");
    }
    let source = update_with(&(body + "atomic.yield %t39 : i32"));
    let code = assembly("armv8.0", &source);
    let between = &code[code.find("ldxr").unwrap()..code.find("stxr").unwrap()];
    assert!(!between.contains("mul"), "{code}");

    let llvm = compile("armv8.0", &["--emit=llvm"], &source).success();
    let weak = llvm.replace("cmpxchg ptr", "cmpxchg weak ptr");
    let stock = opt(&["--target=armv8.0", "--emit=asm", "--audit"], weak).failure(1);
    assert_contains(&stock, "lacks `a load-exclusive shortly before it");
}

#[test]
fn macos_refuses_f128_arithmetic() {
    let source = "func.func @f(%p: !llvm.ptr, %v: f128) {
      %old = mem.rmw fmax relaxed system %v, %p : !llvm.ptr -> f128
      return
    }";
    let error = compile("apple-m1,os=macos", &[], source).failure(1);
    assert_contains(&error, "macOS has no math library for f128");
    assert!(!assembly("apple-m1", source).contains("fmaxl"));
    assembly("apple-m1,os=macos", &source.replace("fmax", "xchg"));
}

#[test]
fn every_address_space_reaches_a_wide_exclusive_access() {
    for space in [1, 270, 271] {
        let source = format!(
            "func.func @f(%p: !llvm.ptr<{space}>, %v: i128) {{
              %old = mem.rmw add seq_cst system %v, %p : !llvm.ptr<{space}> -> i128
              return
            }}"
        );
        assert_contains(&assembly("armv8.0", &source), "ldaxp");
    }
}

#[test]
fn hand_written_atomics_get_a_warning() {
    for (call, warns) in [
        (
            r#"call void asm sideeffect "1: stadd ${1:w}, [$0]", "r,r"(ptr %p, i32 %v)"#,
            true,
        ),
        (
            "call i32 @llvm.aarch64.stxr.p0(i64 0, ptr elementtype(i32) %p)",
            true,
        ),
        (
            r#"call void asm sideeffect "str ${1:w}, [$0]", "r,r"(ptr %p, i32 %v)"#,
            false,
        ),
    ] {
        let compiled = compile(
            "grace",
            &["--explain", "--emit=asm"],
            llvm_module(LINUX, "", call),
        );
        compiled.success();
        assert_eq!(
            compiled.stderr.contains("warning"),
            warns,
            "{call}: {}",
            compiled.stderr
        );
    }
}
