fn main() {
    mlir_atomics_build::compile_glue(
        "mlir_atomics_llvm",
        &[
            "Conversion.cpp",
            "Inline.cpp",
            "Llvm.cpp",
            "Outline.cpp",
            "Parts.cpp",
            "Read.cpp",
            "Tags.cpp",
        ],
    );
}
