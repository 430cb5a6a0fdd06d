fn main() {
    mlir_atomics_build::compile_glue("mlir_atomics_tools", &["Process.cpp"]);
}
