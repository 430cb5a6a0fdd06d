//! The shared library, as the C API and as a plugin of stock `mlir-opt`.

use crate::support::{MULTIPLY, Run, assert_contains, opt, repository, run, update_with};
use mlir_atomics_build::LLVM_PREFIX;
use std::{fs, process::Command, sync::LazyLock};

const FOLDER: &str = env!("CARGO_TARGET_TMPDIR");

pub static LIBRARY: LazyLock<String> = LazyLock::new(|| {
    let path = format!("{FOLDER}/libmlir_atomics.so");
    let script = repository().join("tools/capi/link.sh");
    run(Command::new(script).arg(&path), b"").success();
    path
});

const IMPORTED: &str = "func.func @add(%m: memref<f32>, %v: f32) -> f32 {
  %old = memref.atomic_rmw addf %v, %m[] : (f32, memref<f32>) -> f32
  return %old : f32
}";

fn llvm_tool(name: &str) -> Command {
    let mut command = Command::new(format!("{LLVM_PREFIX}/bin/{name}"));
    command.current_dir(repository());
    command
}

/// Links a program as docs/embedding-c.md says, and runs it.
pub fn run_host(compiler: &str, standard: &str, source: &str) -> Run {
    let folder = tempfile::tempdir().unwrap();
    let program = folder.path().join("host");
    let mut compile = llvm_tool(compiler);
    compile
        .args([standard, "-Wall", "-Wextra", "-pedantic", "-Werror", source])
        .args(["-Itools/capi/include", "-isystem"])
        .arg(format!("{LLVM_PREFIX}/include"))
        .arg(&*LIBRARY)
        .arg(format!("-L{LLVM_PREFIX}/lib"))
        .arg(format!("-Wl,-rpath,{FOLDER}:{LLVM_PREFIX}/lib"))
        .args(["-lMLIRCAPIRegisterEverything", "-lMLIRCAPIIR"])
        .args(["-lMLIR", "-lLLVM", "-lstdc++", "-fuse-ld=lld", "-o"])
        .arg(&program);
    run(&mut compile, b"").success();
    run(&mut Command::new(program), b"")
}

fn pipeline_flag(passes: &str) -> String {
    format!("--pass-pipeline=builtin.module({passes})")
}

/// Runs stock `mlir-opt` with the library as each of these kinds of plugin.
fn stock(kinds: &[&str], passes: &str, input: &str) -> Run {
    let load = |kind| format!("--load-{kind}-plugin={}", *LIBRARY);
    let mut command = llvm_tool("mlir-opt");
    command.args(kinds.iter().map(load));
    run(command.arg(pipeline_flag(passes)), input.as_bytes())
}

/// Gives the output.
#[track_caller]
fn assert_same_as_dialect_opt(kinds: &[&str], passes: &str, input: &str) -> String {
    let output = stock(kinds, passes, input).success();
    let expected = opt(&[&pipeline_flag(passes)], input).success();
    assert_eq!(output.trim_end(), expected.trim_end(), "{passes}");
    output
}

#[test]
fn a_cpp_host_gets_answers_and_errors_as_values() {
    let host = run_host("clang++", "-std=c++17", "tools/capi/tests/calls.cpp");
    assert_eq!(host.success(), "");
    assert_eq!(host.stderr, "");
}

#[test]
fn the_library_exports_only_its_entry_points() {
    let flags = ["--dynamic", "--defined-only", "--just-symbol-name"];
    let symbols = run(llvm_tool("llvm-nm").args(flags).arg(&*LIBRARY), b"").success();
    let expected = [
        "mlirAtomicsAddPipeline",
        "mlirAtomicsPlan",
        "mlirAtomicsRegisterDialects",
        "mlirAtomicsRegisterPasses",
        "mlirAtomicsVersion",
        "mlirGetDialectPluginInfo",
        "mlirGetPassPluginInfo",
    ];
    assert_eq!(Vec::from_iter(symbols.lines()), expected);
}

#[test]
fn each_step_gives_what_dialect_opt_gives() {
    let mut module = update_with(MULTIPLY) + IMPORTED;
    for step in [
        "import-atomics",
        "convert-atomic-to-mem",
        "legalize-mem",
        "convert-mem-to-target",
        "convert-target-to-llvm",
    ] {
        let pass = format!("{step}{{target=sm_80}}");
        let next = assert_same_as_dialect_opt(&["dialect"], &pass, &module);
        assert_ne!(next, module, "{step} changed nothing");
        module = next;
    }
}

#[test]
fn each_target_gives_what_dialect_opt_gives() {
    let input = fs::read_to_string(repository().join("examples/histogram.mlir")).unwrap();
    for target in crate::support::families().map(|family| family.name) {
        let passes = format!("convert-atomic-to-{target},convert-target-to-llvm,canonicalize");
        let output = assert_same_as_dialect_opt(&["dialect"], &passes, &input);
        assert!(!output.contains("atomic.modify"), "{output}");
    }
}

#[test]
fn it_loads_as_either_kind_of_plugin_or_both() {
    let passes = "convert-atomic-to-nvptx{target=sm_80 assume=reassoc},convert-target-to-llvm";
    for kinds in [&["dialect"][..], &["pass"], &["dialect", "pass"]] {
        let output = assert_same_as_dialect_opt(kinds, passes, IMPORTED);
        assert!(!output.contains("memref.atomic_rmw"), "{output}");
    }
}

#[test]
fn options_reach_the_pass() {
    let pass = "convert-atomic-to-nvptx{target=sm_80 import-scope=workgroup explain}";
    let explained = stock(&["dialect"], pass, IMPORTED);
    assert_contains(&explained.success(), "sm_80");
    assert_contains(&explained.success(), "cta");
    assert_contains(&explained.stderr, "<stdin>:2:10: remark:");
}

#[test]
fn a_bad_option_is_refused() {
    let errors = stock(&["dialect"], "legalize-mem{assume=luck}", IMPORTED).failure(1);
    assert_contains(&errors, "unknown promise 'luck'");
}

#[test]
fn an_error_has_its_location() {
    let pass = "convert-atomic-to-x86{deny=cas-loop}";
    let errors = stock(&["dialect"], pass, &update_with(MULTIPLY)).failure(1);
    assert_contains(&errors, "<stdin>:2:16: error:");
}
