//! Compiles MLIR and C for AArch64 Linux, and runs the program under qemu-user.

use super::{Missing, opt, repository, run, skip};
use mlir_atomics_build::LLVM_PREFIX;
use std::{
    path::{Path, PathBuf},
    process::Command,
};
use tempfile::TempDir;

/// A target, and the CPU that qemu plays for it. That one stops at an instruction that it lacks.
#[derive(Clone, Copy)]
pub struct Machine {
    pub target: &'static str,
    cpu: &'static str,
}

pub const ARMV8_0: Machine = Machine {
    target: "armv8.0",
    cpu: "cortex-a72",
};
pub const LSE: Machine = Machine {
    target: "neoverse-n1",
    cpu: "neoverse-n1",
};
pub const LSE2: Machine = Machine {
    target: "neoverse-v2",
    cpu: "max",
};

pub struct Program {
    machine: Machine,
    folder: TempDir,
}

/// If not, it says that the test is skipped.
pub fn is_installed() -> bool {
    let has_qemu = Command::new("qemu-aarch64")
        .arg("--version")
        .output()
        .is_ok();
    let has_all = has_qemu && Path::new("/usr/aarch64-linux-gnu/lib/libc.a").exists();
    if !has_all {
        skip(
            Missing::Program,
            "qemu-user or AArch64's C library is not installed",
        );
    }
    has_all
}

impl Machine {
    /// Links `source`, which is audited on the way, with a C file of tests/inputs/aarch64. Gives
    /// `None` after saying that the test is skipped.
    pub fn build(self, source: &str, c_file: &str, c_macro: &str) -> Option<Program> {
        if !is_installed() {
            return None;
        }
        let program = Program {
            machine: self,
            folder: TempDir::new().unwrap(),
        };
        let object = program.folder.path().join("code.o");
        let flags = [
            "--convert-atomic-to-aarch64",
            &format!("--target={}", self.target),
            "--audit",
            "--emit=obj",
            "-o",
            object.to_str().unwrap(),
        ];
        opt(&flags, source).success();
        let mut link = Command::new(Path::new(LLVM_PREFIX).join("bin/clang"));
        link.args([
            "--target=aarch64-linux-gnu",
            "-fuse-ld=lld",
            "-static",
            "-pthread",
        ])
        .arg(format!("-D{c_macro}"))
        .arg(repository().join("tests/inputs/aarch64").join(c_file))
        .arg(object)
        .args(["-lm", "-o"])
        .arg(program.path());
        run(&mut link, b"").success();
        Some(program)
    }
}

impl Program {
    fn path(&self) -> PathBuf {
        self.folder.path().join("program")
    }

    /// Asserts status 0, and gives standard output.
    pub fn run(&self, input: &[u8]) -> Vec<u8> {
        let mut qemu = Command::new("qemu-aarch64");
        let finished = run(
            qemu.args(["-cpu", self.machine.cpu]).arg(self.path()),
            input,
        );
        assert_eq!(finished.status, Some(0), "{}", finished.stderr);
        finished.stdout
    }
}
