//! What the workspace's build scripts share: mlir-tblgen, and compiling the C++ glue.

use std::{
    env,
    path::{Path, PathBuf},
    process::Command,
};

/// The prefix of the LLVM 22 installation.
pub const LLVM_PREFIX: &str = env!("LLVM_PREFIX");

const DIALECT_PARTS: [&str; 4] = ["dialect-decls", "dialect-defs", "op-decls", "op-defs"];

/// Writes `<name>.<part>.inc` into `OUT_DIR`, for each part of `ods/<name>.td`.
pub fn generate_dialect(name: &str, dialect: &str) {
    for part in DIALECT_PARTS {
        tablegen(name, part, &[&format!("-dialect={dialect}")]);
    }
}

/// Runs one mlir-tblgen generator on `ods/<name>.td`.
pub fn tablegen(name: &str, generator: &str, arguments: &[&str]) {
    println!("cargo::rerun-if-changed=ods");
    let status = Command::new(Path::new(LLVM_PREFIX).join("bin/mlir-tblgen"))
        .arg(format!("-gen-{generator}"))
        .args(arguments)
        .args(include_folders().map(|folder| format!("-I{}", folder.display())))
        .arg(format!("ods/{name}.td"))
        .arg("-o")
        .arg(out_dir().join(format!("{name}.{generator}.inc")))
        .status()
        .expect("mlir-tblgen runs");
    assert!(status.success(), "mlir-tblgen failed on ods/{name}.td");
}

/// Builds a target's dialect from `ods/<name>.td`, with the stub that all targets share.
pub fn build_target_dialect(name: &str, dialect: &str) {
    generate_dialect(name, dialect);
    tablegen(name, "enum-decls", &[]);
    let mut build = compiler();
    for part in DIALECT_PARTS.into_iter().chain(["enum-decls"]) {
        let key = part.replace('-', "_").to_uppercase();
        build.define(&key, format!("\"{name}.{part}.inc\"").as_str());
    }
    let stub = dialects_crate().join("cpp/TargetDialect.cpp");
    build
        .define("NAMESPACE", dialect)
        .file(stub)
        .compile(&format!("mlir_atomics_{dialect}"));
}

/// Compiles files of the crate's `cpp` folder into a static library.
pub fn compile_glue(library: &str, files: &[&str]) {
    println!("cargo::rerun-if-changed=cpp");
    let files = files.iter().map(|file| Path::new("cpp").join(file));
    compiler().files(files).compile(library);
}

fn compiler() -> cc::Build {
    let mut build = cc::Build::new();
    // With g++, a plugin's trait ids differ from those of a libMLIR built by clang.
    build
        .cpp(true)
        .compiler(Path::new(LLVM_PREFIX).join("bin/clang++"))
        .std("c++17")
        .flag("-fno-exceptions")
        .define("NDEBUG", None)
        .warnings(false)
        .includes(include_folders());
    build
}

fn include_folders() -> impl Iterator<Item = PathBuf> {
    let shared = dialects_crate();
    let llvm = Path::new(LLVM_PREFIX).join("include");
    [llvm, out_dir(), shared.join("ods"), shared.join("cpp")].into_iter()
}

/// The folder of the dialects crate, which tells its dependents where it is.
fn dialects_crate() -> PathBuf {
    env::var_os("DEP_MLIR_ATOMICS_DIALECTS_ROOT")
        .or_else(|| env::var_os("CARGO_MANIFEST_DIR"))
        .expect("cargo runs the build script")
        .into()
}

fn out_dir() -> PathBuf {
    env::var_os("OUT_DIR")
        .expect("cargo runs the build script")
        .into()
}
