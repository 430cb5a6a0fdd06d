//! Memory models, litmus tests, and the check of the mapping table against them.
//!
//! This crate is internal to `dialect-check`, and nothing in it is stable.

mod graph;
pub mod litmus;
mod machine;
pub mod mapping;
mod print;
mod program;
mod witness;

pub use graph::Model;
pub use program::Test;
pub use witness::Witness;

/// A test needs more work than a check may take.
#[derive(Clone, Copy, Debug, thiserror::Error)]
#[error(
    "this test has too many executions to explore; use fewer accesses or fewer distinct values"
)]
pub struct TooLarge;

/// A thread did something that no model gives a meaning, at this place in its litmus file.
#[derive(Clone, Copy, Debug, thiserror::Error)]
#[error("{reason}")]
pub(crate) struct Fault {
    pub line: usize,
    pub column: usize,
    pub reason: &'static str,
}

/// Why a test has no verdict.
#[derive(Debug, thiserror::Error)]
pub(crate) enum Unjudged {
    #[error(transparent)]
    TooLarge(#[from] TooLarge),
    #[error(transparent)]
    Fault(Fault),
}

/// The steps that one exploration may still take.
pub(crate) struct Budget(usize);

impl Budget {
    pub fn new() -> Self {
        Self(20_000_000)
    }

    pub fn spend(&mut self, steps: usize) -> Result<(), TooLarge> {
        self.0 = self.0.checked_sub(steps).ok_or(TooLarge)?;
        Ok(())
    }
}
