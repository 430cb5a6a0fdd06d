//! Compiles the tests in `tests/gpu`, and runs them if there is an NVIDIA GPU.

use crate::support::{Missing, repository, run, skip};
use std::{path::Path, process::Command};

/// Compiling all the chosen kernels of `tests/gpu/combining` is slow, and left to `make test-gpu`.
const FEW_KERNELS: &str = "--random=0:2";
/// The status of `run.py` without a GPU or CuPy.
const SKIPPED: i32 = 77;

fn script(name: &str) -> Command {
    let mut command = Command::new("python3");
    command.arg(repository().join("tests/gpu").join(name));
    command.arg(FEW_KERNELS);
    command
}

#[test]
fn litmus_tests_merged_lanes_and_combined_updates_compile_and_hold_on_a_gpu() {
    let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).join("gpu-tests");
    let tool = env!("CARGO_BIN_EXE_dialect-opt");
    let clang = Path::new(mlir_atomics_build::LLVM_PREFIX).join("bin/clang");
    let mut compile = script("compile.py");
    run(
        compile.arg(tool).arg(&folder).arg("--clang").arg(clang),
        b"",
    )
    .success();

    let ran = run(script("run.py").arg(&folder), b"");
    let report = ran.text();
    if ran.status == Some(SKIPPED) {
        skip(Missing::Gpu, report.trim().trim_start_matches("SKIPPED: "));
    }
    assert!(
        matches!(ran.status, Some(0 | SKIPPED)),
        "{report}{}",
        ran.stderr
    );
}
