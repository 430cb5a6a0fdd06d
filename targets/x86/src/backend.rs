//! The way from upstream's dialects to x86-64 code.

use crate::X86;
use mlir_atomics_dialects::Float;
use mlir_atomics_emit::{Backend, Platform, SoftFloats};

impl Backend for X86 {
    fn platform(&self) -> Platform {
        Platform {
            triple: "x86_64-unknown-linux-gnu".into(),
            cpu: self.cpu.clone(),
            mapping_key: "x64",
            // Older runtimes lack LLVM's bf16 routines, and the bf16 instruction flushes subnormals.
            soft_floats: SoftFloats {
                formats: &[Float::Bf16],
                incomplete: &[Float::F16, Float::F128],
            },
            ..Platform::default()
        }
    }
}
