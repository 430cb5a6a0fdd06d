//! Fails early, with advice, before mlir-sys can fail without any.

mod llvm;

fn main() {
    println!("cargo::rerun-if-env-changed={}", llvm::PREFIX_VARIABLE);
    match llvm::prefix() {
        Ok(prefix) => println!("cargo::rustc-env=LLVM_PREFIX={}", prefix.display()),
        Err(advice) => println!("cargo::error={advice}"),
    }
}
