//! What the audit asks of a target, and the forms of its answer.

use super::Listing;
use mlir_atomics_conversions::setup::TargetOpKind;
use std::collections::BTreeMap;

/// What the table requires of one op.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Requirement {
    pub kind: TargetOpKind,
    /// The attributes of the op in the target's dialect, as text.
    pub attributes: BTreeMap<String, String>,
}

impl Requirement {
    /// Empty for a flag.
    pub fn get(&self, attribute: &str) -> Option<&str> {
        self.attributes.get(attribute).map(String::as_str)
    }
}

/// Where an atomic ended up.
pub struct Occurrence<'l> {
    pub listing: &'l Listing,
    /// The lines that carry its tag.
    pub lines: &'l [usize],
}

impl Occurrence<'_> {
    /// Its lines that `is_access` accepts, of which there must be one.
    pub fn accesses(&self, is_access: impl Fn(&str) -> bool) -> Result<Vec<usize>, AuditFailure> {
        let lines = Vec::from_iter(
            self.lines
                .iter()
                .copied()
                .filter(|&line| is_access(&self.listing.lines[line].text)),
        );
        if lines.is_empty() {
            Err(AuditFailure::NoInstruction)
        } else {
            Ok(lines)
        }
    }

    pub fn require(&self, line: usize, required: &str, is_met: bool) -> Result<(), AuditFailure> {
        let instruction = self.listing.lines[line].text.clone();
        is_met.then_some(()).ok_or(AuditFailure::Encoding {
            required: required.into(),
            instruction,
        })
    }
}

/// What is wrong with an atomic in the final code.
#[derive(Debug, thiserror::Error)]
pub enum AuditFailure {
    #[error("cannot be checked, as the target's final code is made elsewhere")]
    NoFinalCode,
    #[error("has no instruction of its kind")]
    NoInstruction,
    #[error("lacks `{required}`, which the mapping table calls for, at `{instruction}`")]
    Encoding {
        required: String,
        instruction: String,
    },
}
