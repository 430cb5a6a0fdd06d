//! What `clang -O2 -g` makes of C and C++.

use crate::support::{assert_contains, opt, run};
use std::{path::Path, process::Command};

const HOST: &str = "x86_64-unknown-linux-gnu";

fn tool(name: &str) -> Command {
    Command::new(
        Path::new(mlir_atomics_build::LLVM_PREFIX)
            .join("bin")
            .join(name),
    )
}

/// `form` is `-S` for text, and `-c` for bitcode.
fn compile(language: &str, triple: &str, form: &str) -> Vec<u8> {
    let mut clang = tool("clang");
    clang.args([
        "-O2",
        "-g",
        "-emit-llvm",
        "-nogpulib",
        "-fPIC",
        "-w",
        "-o",
        "-",
        form,
    ]);
    clang.args(["-target", triple, "-x", language, "-"]);
    let compiled = run(&mut clang, include_bytes!("../../inputs/atomics.c"));
    compiled.success();
    compiled.stdout
}

fn lower(conversion: &str, input: &[u8]) -> String {
    let output = opt(&[conversion, "--emit=llvm"], input).success();
    let mut verify = tool("opt");
    // It refuses AIR's triple.
    verify.args(conversion.ends_with("air").then_some("-mtriple=x86_64"));
    let verified = run(
        verify.args(["-passes=verify", "-disable-output"]),
        output.as_bytes(),
    );
    verified.success();
    assert_eq!(verified.stderr, "");
    assert!(!output.contains("__atomics"), "{output}");
    output
}

#[test]
fn host_programs_keep_their_debug_info_and_run() {
    let folder = tempfile::tempdir().unwrap();
    let program = folder.path().join("program");
    for (language, form) in [("c", "-S"), ("c", "-c"), ("c++", "-S"), ("c++", "-c")] {
        let input = compile(language, HOST, form);
        let output = lower("--convert-atomic-to-x86", &input);
        assert_contains(&output, "!DILocalVariable(name: \"expected\"");
        assert_contains(&output, "\"target-cpu\"=\"x86-64\"");
        for line in output.lines().filter(|line| line.contains("= cmpxchg")) {
            assert_contains(line, "!dbg");
        }
        let mut link = tool("clang++");
        run(
            link.args(["-x", "ir", "-", "-o"]).arg(&program),
            output.as_bytes(),
        )
        .success();
        run(&mut Command::new(&program), b"").success();

        assert_contains(
            &opt(&["--import-atomics"], &input).success(),
            "mem.rmw nand",
        );
    }
}

#[test]
fn x86_still_tests_bits_and_flags_in_the_instruction() {
    let flags = ["--convert-atomic-to-x86", "--emit=asm"];
    let output = opt(&flags, compile("c", HOST, "-S")).success();
    assert_contains(&output, "btsl");
    assert_contains(&output, "decl");
}

#[test]
fn gpu_code_is_lowered() {
    for (conversion, triple, part) in [
        (
            "--convert-atomic-to-air",
            "spir64",
            "@air.atomic.global.add",
        ),
        (
            "--convert-atomic-to-amdgpu",
            "amdgcn-amd-amdhsa",
            "!DISubprogram",
        ),
        (
            "--convert-atomic-to-nvptx",
            "nvptx64-nvidia-cuda",
            "!DISubprogram",
        ),
    ] {
        let output = lower(conversion, &compile("c", triple, "-c"));
        assert_contains(&output, part);
        assert!(!output.contains("atomicrmw nand"), "{output}");
    }
}

#[test]
fn remarks_on_bitcode_point_at_the_source() {
    let explained = opt(
        &["--convert-atomic-to-x86", "--emit=llvm", "--explain"],
        compile("c", HOST, "-c"),
    );
    explained.success();
    assert_contains(&explained.stderr, "<stdin>:9:");
}

#[test]
fn gpu_code_becomes_assembly() {
    for (conversion, triple, part) in [
        (
            "--convert-atomic-to-amdgpu",
            "amdgcn-amd-amdhsa",
            "flat_atomic_add",
        ),
        ("--convert-atomic-to-nvptx", "nvptx64-nvidia-cuda", "atom."),
    ] {
        let flags = [conversion, "--emit=asm"];
        assert_contains(&opt(&flags, compile("c", triple, "-S")).success(), part);
    }
}

#[test]
fn errors_in_bitcode_without_debug_info_name_the_function() {
    let source = super::function_of("fence syncscope(\"galaxy\") release");
    let bitcode = run(&mut tool("llvm-as"), source.as_bytes()).stdout;
    let error = opt(&["--convert-atomic-to-x86", "--emit=llvm"], bitcode).failure(1);
    assert_contains(&error, "<stdin>, in @f");
}
