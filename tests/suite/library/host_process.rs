//! The library leaves its host's process as it found it.

use crate::support::{ADD, assert_contains, update_with};
use mlir_atomics::{Format, Options, Pass, melior::ir::Module};
use std::{fs, thread};

fn emit_for_x86(source: &str) -> Result<Vec<u8>, mlir_atomics::Error> {
    let context = mlir_atomics::context();
    let mut module = Module::parse(&context, source).unwrap();
    let mut options = Options::default();
    options.set("target", "x86-64").unwrap();
    mlir_atomics::run(&mut module, &[Pass::ConvertAtomicToX86], &options)?;
    mlir_atomics::emit(&mut module, Format::Asm, None, &options)
}

/// Rust's runtime has handlers for SIGSEGV and SIGBUS, so this looks at LLVM's others.
fn catches_crash_signals() -> bool {
    const ILL_TRAP_ABRT_FPE: u64 = 0b1011_1000;
    let status = fs::read_to_string("/proc/self/status").unwrap();
    let mask = status.lines().find_map(|line| line.strip_prefix("SigCgt:"));
    u64::from_str_radix(mask.unwrap().trim(), 16).unwrap() & ILL_TRAP_ABRT_FPE != 0
}

#[test]
fn no_signal_handler_is_installed_while_llvm_runs() {
    let copy = |number| update_with(ADD).replace("@update", &format!("@update{number}"));
    let source = String::from_iter((0..100).map(copy));
    let compiler = thread::spawn(move || emit_for_x86(&source));
    while !compiler.is_finished() {
        assert!(!catches_crash_signals());
    }
    compiler.join().unwrap().unwrap();
}

#[test]
fn a_fatal_error_of_llvm_is_returned_and_the_next_module_compiles() {
    let unselectable = r#"llvm.func @f() -> i32 {
      %lane = llvm.call_intrinsic "llvm.nvvm.read.ptx.sreg.laneid"() : () -> i32
      llvm.return %lane : i32
    }"#;
    for _ in 0..2 {
        let error = emit_for_x86(unselectable).unwrap_err();
        assert_contains(&error.to_string(), "Cannot select");
        emit_for_x86(&update_with(ADD)).unwrap();
    }
}
