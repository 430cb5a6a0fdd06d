fn main() {
    mlir_atomics_build::compile_glue(
        "mlir_atomics_llvm",
        &[
            "Batch.cpp",
            "Conversion.cpp",
            "Flow.cpp",
            "Inline.cpp",
            "Kernel.cpp",
            "Llvm.cpp",
            "Outline.cpp",
            "Parts.cpp",
            "Raise.cpp",
            "Read.cpp",
            "Tags.cpp",
        ],
    );
}
