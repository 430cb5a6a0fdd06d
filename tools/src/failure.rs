//! The ways a tool can fail, and the exit status of each.

use mlir_atomics::Diagnostic;
use std::io::{self, Write};

/// Why a tool stops.
#[derive(Debug, thiserror::Error)]
pub enum Failure {
    /// The command line is wrong.
    #[error("error: {0}")]
    Usage(String),
    /// The input is wrong, and the text says where and why.
    #[error("{0}")]
    Described(String),
    /// The input is refused before it is parsed.
    #[error("{0}")]
    Diagnosed(Diagnostic),
    /// The system refused.
    #[error("error: cannot {action}: {cause}")]
    Io { action: String, cause: io::Error },
    /// MLIR's diagnostics have said what is wrong.
    #[error("the input has errors")]
    Reported,
}

impl Failure {
    pub(crate) fn usage(cause: impl ToString) -> Self {
        Self::Usage(cause.to_string())
    }

    /// Tells the user, and gives the exit status.
    pub(crate) fn report(&self) -> i32 {
        if !matches!(self, Self::Reported) {
            // With standard error closed, there is nobody to tell.
            let _ = writeln!(io::stderr(), "{self}");
        }
        self.status()
    }

    pub(crate) fn status(&self) -> i32 {
        match self {
            Self::Usage(_) => 2,
            _ => 1,
        }
    }
}
