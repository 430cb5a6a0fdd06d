//! `--combine-updates` on kernels in LLVM IR.

mod conditions;
#[cfg(target_arch = "x86_64")]
mod runs;
mod targets;

use crate::support::{Run, opt, repository, run};
use std::{path::Path, process::Command};

const CUDA: &[&str] = &["-xcuda", "--offload-arch=sm_90", "--cuda-feature=+ptx87"];
const HIP: &[&str] = &["-xhip", "--offload-arch=gfx942"];
const SM_90: [&str; 2] = ["--convert-atomic-to-nvptx", "--target=sm_90"];
const PROMISES: &str = "--assume=reduction,reassoc";
const TILED: &str = include_str!("../inputs/combining/tiled.ll");
const EXCHANGED: &str = include_str!("../inputs/combining/exchanged.ll");

const COMBINED: &str = " is combined ";
const FOLDED: &str = "one block does the work of";

/// What clang makes of `inputs/combining/kernels.cu`.
fn from_clang(language: &[&str], flags: &[&str]) -> Vec<u8> {
    let mut clang = Command::new(Path::new(mlir_atomics_build::LLVM_PREFIX).join("bin/clang"));
    clang.args(language).args(flags);
    clang.args("--offload-device-only -nogpuinc -nogpulib -O2 -emit-llvm -o -".split(' '));
    let compiled = run(
        clang.arg(repository().join("tests/inputs/combining/kernels.cu")),
        b"",
    );
    compiled.success();
    compiled.stdout
}

/// To LLVM IR, with the promises and remarks.
fn combine(flags: &[&str], source: impl AsRef<[u8]>) -> Run {
    let ran = opt(
        &[&[PROMISES, "--explain", "--emit=llvm"], flags].concat(),
        source,
    );
    ran.success();
    ran
}
