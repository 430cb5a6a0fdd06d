impl mlir_atomics_emit::Backend for crate::Nvptx {}
