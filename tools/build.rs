use mlir_atomics_build::LLVM_PREFIX;
use std::{
    env, fs,
    path::{Path, PathBuf},
    process::Command,
};

/// Shared libraries that many machines lack, or have in an older version.
const LINKED_STATICALLY: [&str; 2] = ["libstdc++.a", "libzstd.a"];

fn main() {
    list_unused_back_ends();
    let mut glue = vec!["PassRegistry.cpp", "Process.cpp"];
    // Debian has lld's libraries in a package of their own. Without it, the tools run `ld.lld`.
    let lld = Path::new(LLVM_PREFIX).join("lib/liblldELF.a");
    let has_lld = lld.exists();
    glue.extend(has_lld.then_some("Linker.cpp"));
    mlir_atomics_build::compile_glue("mlir_atomics_tools", &glue);

    println!("cargo::rustc-check-cfg=cfg(has_lld)");
    if has_lld {
        println!("cargo::rustc-cfg=has_lld");
        println!("cargo::rustc-link-lib=lldELF");
        println!("cargo::rustc-link-lib=lldCommon");
    } else {
        // So that installing them later is noticed.
        println!("cargo::rerun-if-changed={LLVM_PREFIX}/lib");
    }
    prefer_archives();
}

/// Those that LLVM has and the registry does not name. SPIRV stays, for upstream's gpu-module-to-binary.
fn list_unused_back_ends() {
    let mut llvm_config = Command::new(Path::new(LLVM_PREFIX).join("bin/llvm-config"));
    let built = llvm_config.arg("--targets-built").output().unwrap().stdout;
    let used = env::var("DEP_MLIR_ATOMICS_BACK_ENDS").unwrap() + " SPIRV";
    let mut lines = String::new();
    for name in String::from_utf8_lossy(&built).split_whitespace() {
        if !used.split(' ').any(|it| it == name) {
            lines += &format!("LEAVE_OUT({name})\n");
        }
    }
    let folder = PathBuf::from(env::var_os("OUT_DIR").unwrap());
    fs::write(folder.join("UnusedBackEnds.inc"), lines).unwrap();
}

/// mlir-sys names these libraries, so the linker takes an archive only if it finds that first.
fn prefer_archives() {
    let folder = PathBuf::from(env::var_os("OUT_DIR").unwrap()).join("archives");
    fs::create_dir_all(&folder).unwrap();
    for name in LINKED_STATICALLY {
        if let Some(archive) = system_library(name) {
            fs::copy(archive, folder.join(name)).unwrap();
        }
    }
    println!("cargo::rustc-link-search=native={}", folder.display());
}

fn system_library(name: &str) -> Option<PathBuf> {
    let question = format!("-print-file-name={name}");
    let answer = Command::new("cc").arg(question).output().ok()?;
    let path = PathBuf::from(String::from_utf8(answer.stdout).ok()?.trim());
    path.is_absolute().then_some(path)
}
