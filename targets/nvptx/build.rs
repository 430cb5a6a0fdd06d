fn main() {
    mlir_atomics_build::build_target_dialect("Ptx", "ptx");
    mlir_atomics_build::compile_glue("mlir_atomics_nvvm_patterns", &["Patterns.cpp"]);
}
