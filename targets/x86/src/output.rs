//! The way from upstream's dialects to x86-64 code.

use crate::X86;
use mlir_atomics_llvm::output::{AuditFailure, Occurrence, Output, Platform, Requirement};

impl Output for X86 {
    fn platform(&self) -> Platform {
        Platform {
            triple: "x86_64-unknown-linux-gnu".into(),
            cpu: self.cpu.clone(),
            mapping_key: "x64",
            ..Platform::default()
        }
    }

    fn comment_starts(&self) -> &'static [&'static str] {
        &["#"]
    }

    fn audit(&self, requirement: &Requirement, code: &Occurrence) -> Result<(), AuditFailure> {
        crate::audit::audit(requirement, code)
    }
}
