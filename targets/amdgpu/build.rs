fn main() {
    mlir_atomics_build::build_target_dialect("Gcn", "gcn");
    mlir_atomics_build::compile_glue("mlir_atomics_rocdl_patterns", &["Patterns.cpp"]);
    println!(
        "cargo::rustc-env=LLVM_PREFIX={}",
        mlir_atomics_build::LLVM_PREFIX
    );
}
