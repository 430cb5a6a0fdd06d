fn main() {
    mlir_atomics_build::compile_glue(
        "mlir_atomics_ir",
        &["Affine.cpp", "Diagnostics.cpp", "Effects.cpp", "Ir.cpp"],
    );
}
