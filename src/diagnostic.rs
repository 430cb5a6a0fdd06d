//! Errors and remarks as values.

use crate::{diagnostic_handler::capture, pass_callbacks};
use melior::{Context, ir::Module};
use mlir_atomics_conversions::plan::{Advice, CitedRule, Explanation, Outcome};
use mlir_atomics_dialects::Promise;
use mlir_atomics_ir::{Location, Op, Reported};
use std::{
    fmt,
    panic::{AssertUnwindSafe, catch_unwind},
};

pub(crate) const INTERNAL_ERROR: &str =
    "internal error in mlir-atomics; please report it with this input";

/// An error, a warning, or a remark such as those of the `explain` option.
///
/// It displays as `dialect-opt` prints it, with a line for each note, but without the source.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Diagnostic {
    /// Whether it is an error.
    pub is_error: bool,
    /// Whether it is a warning.
    pub is_warning: bool,
    /// The file, line and column, if the op's location has them.
    pub position: Option<(String, u32, u32)>,
    /// For an error, the cause and the way out. For a remark, what the op became, and why.
    pub message: String,
    pub(crate) notes: Vec<Note>,
    /// Its text is empty, as the fields above hold that.
    pub(crate) data: Box<Explanation>,
}

/// A further line of a [`Diagnostic`].
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Note {
    /// The file, line and column, which may differ from those of its diagnostic.
    pub position: Option<(String, u32, u32)>,
    /// Such as a rule, an obstacle or a piece of advice.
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

    /// The lines that follow the message.
    pub fn notes(&self) -> &[Note] {
        &self.notes
    }

    /// What the op became, for our remarks and for the error of `deny=cas-loop`.
    pub fn outcome(&self) -> Option<Outcome> {
        self.data.outcome
    }

    /// The rows of the tables that decided it, in their order.
    pub fn rules(&self) -> &[CitedRule] {
        &self.data.rules
    }

    /// Each set of promises and flags that would give a better outcome, or lift the refusal.
    pub fn advice(&self) -> &[Advice] {
        &self.data.advice
    }

    /// The promises that would each help alone.
    pub fn promises(&self) -> Vec<Promise> {
        self.data.promises()
    }

    /// The flags of `dialect-opt` that would each help alone.
    pub fn flags(&self) -> Vec<&str> {
        self.data.flags()
    }

    /// An error without a position.
    #[doc(hidden)]
    pub fn error(message: impl ToString) -> Self {
        Self {
            is_error: true,
            is_warning: false,
            position: None,
            message: message.to_string(),
            notes: Vec::new(),
            data: Box::default(),
        }
    }

    /// Emits a remark on other code at `op`. The user's promises do not reach that code, so it keeps
    /// only its outcome and its rules.
    pub(crate) fn relay_remark(&self, op: Op, message: String) {
        let remark = Explanation {
            message,
            advice: Vec::new(),
            ..(*self.data).clone()
        };
        remark.emit_remark(op);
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
        write!(
            f,
            "{}{}: {}",
            place(&self.position),
            self.severity(),
            self.message
        )?;
        let write_note =
            |note: &Note| write!(f, "\n{}note: {}", place(&note.position), note.message);
        self.notes.iter().try_for_each(write_note)
    }
}

fn place(position: &Option<(String, u32, u32)>) -> String {
    (position.as_ref()).map_or(String::new(), |(file, line, column)| {
        format!("{file}:{line}:{column}: ")
    })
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
