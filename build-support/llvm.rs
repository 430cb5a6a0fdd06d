//! Finds the LLVM 22 installation that mlir-sys links.

use std::{env, path::PathBuf, process::Command};

pub const PREFIX_VARIABLE: &str = "MLIR_SYS_220_PREFIX";

/// The installation's prefix, or advice on what to install.
pub fn prefix() -> Result<PathBuf, String> {
    let llvm_config = match env::var_os(PREFIX_VARIABLE) {
        Some(prefix) => PathBuf::from(prefix).join("bin/llvm-config"),
        None => PathBuf::from("llvm-config"),
    };
    let ask = |question| {
        let output = Command::new(&llvm_config).arg(question).output().ok()?;
        Some(String::from_utf8_lossy(&output.stdout).trim().to_owned())
    };
    let problem = match (ask("--version"), ask("--prefix").map(PathBuf::from)) {
        (Some(version), _) if !version.starts_with("22.") => {
            format!("{} is LLVM {version}", llvm_config.display())
        }
        (_, Some(prefix)) => {
            let needed = ["bin/mlir-tblgen", "bin/clang++", "include/mlir-c/IR.h"];
            match needed.iter().find(|file| !prefix.join(file).exists()) {
                Some(file) => format!("{} has no {file}", prefix.display()),
                None => return Ok(prefix),
            }
        }
        _ => format!("{} does not run", llvm_config.display()),
    };
    Err(format!(
        "mlir-atomics needs LLVM and MLIR 22, but {problem}. On Debian or Ubuntu: \
         `apt-get install llvm-22-dev llvm-22-tools libmlir-22-dev mlir-22-tools clang-22 \
         libclang-22-dev lld-22 libpolly-22-dev libzstd-dev`, then build with \
         /usr/lib/llvm-22/bin first on the PATH."
    ))
}
