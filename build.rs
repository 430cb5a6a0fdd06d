fn main() {
    mlir_atomics_build::compile_glue("mlir_atomics_passes", &["Passes.cpp", "Source.cpp"]);
}
