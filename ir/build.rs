fn main() {
    mlir_atomics_build::compile_glue("mlir_atomics_ir", &["Effects.cpp", "Ir.cpp"]);
}
