//! Errors and remarks as values.

use crate::{diagnostic_handler::capture, pass_callbacks};
use melior::{Context, ir::Module};
use mlir_atomics_ir::{Location, Op, Reported};
use std::{
    fmt,
    panic::{AssertUnwindSafe, catch_unwind},
};

pub(crate) const INTERNAL_ERROR: &str =
    "internal error in mlir-atomics; please report it with this input";

/// An error, a warning, or a remark such as those of the `explain` option.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Diagnostic {
    /// Whether it is an error.
    pub is_error: bool,
    /// Whether it is a warning.
    pub is_warning: bool,
    /// The file, line and column, if the op's location has them.
    pub position: Option<(String, u32, u32)>,
    /// For an error, the cause and the way out.
    pub message: String,
}

impl Diagnostic {
    /// `error`, `warning` or `remark`.
    pub fn severity(&self) -> &'static str {
        match (self.is_error, self.is_warning) {
            (true, _) => "error",
            (_, true) => "warning",
            _ => "remark",
        }
    }

    /// An error without a position.
    pub(crate) fn error(message: impl ToString) -> Self {
        Self {
            is_error: true,
            is_warning: false,
            position: None,
            message: message.to_string(),
        }
    }

    /// The failure that has only this diagnostic.
    pub(crate) fn alone(self) -> Error {
        Error {
            diagnostics: vec![self],
        }
    }
}

impl fmt::Display for Diagnostic {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        if let Some((file, line, column)) = &self.position {
            write!(f, "{file}:{line}:{column}: ")?;
        }
        write!(f, "{}: {}", self.severity(), self.message)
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

/// Runs `step`, and reports a panic in it as an error at `location`.
pub(crate) fn catching_panics<T, E: From<Reported>>(
    location: Location,
    step: impl FnOnce() -> Result<T, E>,
) -> Result<T, E> {
    catch_unwind(AssertUnwindSafe(step)).unwrap_or_else(|_| {
        location.emit_error(INTERNAL_ERROR);
        Err(Reported.into())
    })
}

/// Runs `step` on a caller's module if that is valid, and gives diagnostics and panics as values.
pub(crate) fn with_verified<T>(
    module: &mut Module,
    step: impl FnOnce(&Context, &mut Module) -> Option<T>,
) -> Result<(T, Vec<Diagnostic>), Error> {
    let (context, root) = (module.context(), Op::of_module(module));
    let context = pass_callbacks::as_context(&context);
    let (outcome, diagnostics) = capture(context, || {
        catching_panics(root.location(), || {
            // Our code relies on what the verifier checks, and a builder checks nothing.
            let value = root.verify().then(|| step(context, module));
            value.flatten().ok_or(Reported)
        })
    });
    match outcome {
        Ok(value) => Ok((value, diagnostics)),
        Err(Reported) => Err(Error { diagnostics }),
    }
}
