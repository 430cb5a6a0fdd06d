//! What the suite's modules share.

pub mod bodies;
#[cfg(target_arch = "x86_64")]
pub mod differential;
#[cfg(target_arch = "x86_64")]
pub mod host_air;
#[cfg(target_arch = "x86_64")]
pub mod host_gpu;
mod library;
pub mod metallib;
pub mod page;
#[cfg(target_arch = "x86_64")]
pub mod qemu;
mod run;

pub use library::Library;
pub use run::{Run, command, opt, opt_file, repository, run};

/// Every family of targets, from the one registry.
pub fn families() -> impl Iterator<Item = &'static mlir_atomics_conversions::setup::Family> {
    mlir_atomics::internal::REGISTRY.families.iter().copied()
}

/// A function `@update(%p: !llvm.ptr, %v: i32) -> i32` of one `atomic.modify`, which is on line 2.
/// `body` starts on line 4, and sees the old value as `%x`.
pub fn update_with(body: &str) -> String {
    format!(
        "func.func @update(%p: !llvm.ptr, %v: i32) -> i32 {{
  %old, %new = atomic.modify relaxed system %p : !llvm.ptr -> i32 {{
  ^bb0(%x: i32):
    {body}
  }}
  return %old : i32
}}
"
    )
}

/// A body that every target has an instruction for.
pub const ADD: &str = "%y = arith.addi %x, %v : i32\natomic.yield %y : i32";
/// A body that every target needs a loop for.
pub const MULTIPLY: &str = "%y = arith.muli %x, %v : i32\natomic.yield %y : i32";

#[track_caller]
pub fn assert_contains(text: &str, part: &str) {
    assert!(text.contains(part), "no `{part}` in:\n{text}");
}

/// What a check needs, and this machine lacks.
pub enum Missing {
    Gpu,
    #[allow(dead_code, reason = "no test runs Apple's tools yet")]
    AppleTools,
    LitmusCorpus,
    /// One that scripts/setup.sh installs.
    Program,
}

/// Says that a check did not run. With `CI=true` it fails instead, if CI could have what is missing.
#[track_caller]
pub fn skip(missing: Missing, reason: &str) {
    let is_ci = std::env::var_os("CI").is_some_and(|value| value == "true");
    let is_excused = matches!(
        missing,
        Missing::Gpu | Missing::AppleTools | Missing::LitmusCorpus
    );
    assert!(is_excused || !is_ci, "CI may not skip this: {reason}");
    // The test harness would hide `eprintln!`.
    let _ = std::io::Write::write_all(
        &mut std::io::stderr(),
        format!("SKIPPED: {reason}\n").as_bytes(),
    );
}

/// Asserts that LLVM 15 reads the text, as Apple's compiler must.
#[track_caller]
pub fn assert_llvm_15_reads(text: &str) {
    let assembler = || std::process::Command::new("llvm-as-15");
    match assembler().arg("--version").output() {
        Ok(_) => {
            _ = run(
                assembler().args(["--opaque-pointers", "--disable-output"]),
                text.as_bytes(),
            )
            .success()
        }
        Err(_) => skip(Missing::Program, "llvm-as-15 is not installed"),
    }
}
