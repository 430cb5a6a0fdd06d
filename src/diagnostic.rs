//! Errors and remarks as values.

use crate::pass_callbacks;
use melior::{diagnostic::DiagnosticSeverity, ir::Module};
use mlir_atomics_ir::Location;
use std::{
    fmt,
    sync::{Arc, Mutex, PoisonError},
};

/// An error, or a remark such as those of the `explain` option.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Diagnostic {
    /// Whether it is an error.
    pub is_error: bool,
    /// The file, line and column, if the op's location has them.
    pub position: Option<(String, u32, u32)>,
    /// For an error, the cause and the way out.
    pub message: String,
}

impl fmt::Display for Diagnostic {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        if let Some((file, line, column)) = &self.position {
            write!(f, "{file}:{line}:{column}: ")?;
        }
        write!(
            f,
            "{}: {}",
            if self.is_error { "error" } else { "remark" },
            self.message
        )
    }
}

/// Why a module could not be lowered or compiled.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{}", Vec::from_iter(diagnostics.iter().map(ToString::to_string)).join("\n"))]
#[non_exhaustive]
pub struct Error {
    /// The errors, and any remarks that came with them.
    pub diagnostics: Vec<Diagnostic>,
}

/// Runs `step`, and keeps its diagnostics from the context's other handlers and from the terminal.
pub(crate) fn capture<T>(
    module: &mut Module,
    step: impl FnOnce(&melior::Context, &mut Module) -> Option<T>,
) -> Result<(T, Vec<Diagnostic>), Error> {
    let context = module.context();
    let (context, found) = (
        pass_callbacks::as_context(&context),
        Arc::new(Mutex::new(Vec::new())),
    );
    let sink = found.clone();
    let handler = context.attach_diagnostic_handler(move |diagnostic| {
        sink.lock()
            .unwrap_or_else(PoisonError::into_inner)
            .push(Diagnostic {
                is_error: matches!(diagnostic.severity(), DiagnosticSeverity::Error),
                position: Location::of(diagnostic.location()).position(),
                message: diagnostic.to_string(),
            });
        true
    });
    let value = step(context, module);
    context.detach_diagnostic_handler(handler);
    let diagnostics = std::mem::take(&mut *found.lock().unwrap_or_else(PoisonError::into_inner));
    match value {
        Some(value) => Ok((value, diagnostics)),
        None => Err(Error { diagnostics }),
    }
}
