//! A plan: the rules that a target follows for an operation.

use super::short_name;
use mlir_atomics_dialects::{Operation, Query, table::Row};
use std::fmt;
use strum::{Display, EnumString, IntoStaticStr, VariantNames};

/// What a row of a legality table names.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Display, EnumString, VariantNames)]
#[strum(serialize_all = "snake_case")]
pub enum Action {
    Native,
    /// One instruction to us, which LLVM or the driver turns into a loop.
    Looping,
    Plain,
    Cast,
    Negate,
    AsVector,
    ByElement,
    Split,
    Widen,
    Loop,
    Skip,
    LoadFirst,
    Pad,
    PadInside,
    Halves,
    Carry,
    AsInteger,
    LoadForNan,
    OneSided,
    SignNan,
    Merge,
    Serial,
    Reject,
}

#[derive(Clone, Copy, Debug)]
pub struct Rule {
    pub query: Query,
    pub action: Action,
    pub row: &'static Row,
}

/// What an operation ends as. A plan has one of the first three, which go from cheap to dear.
/// The others are for the remarks of `combine-updates`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, EnumString, IntoStaticStr)]
#[strum(serialize_all = "snake_case")]
#[non_exhaustive]
pub enum Outcome {
    /// Accesses that are not atomic, on memory that no other thread can reach.
    Plain,
    /// Atomic instructions, with no retry.
    Native,
    /// A compare-exchange loop, whoever builds it.
    Loop,
    /// Joined on chip with the kernel's other updates of that memory.
    Combined,
    /// Part of one update of a vector, with its neighbours.
    Packed,
    /// Not combined, or not packed.
    Unchanged,
}

impl Outcome {
    /// Its name in JSON and in Python.
    pub fn name(self) -> &'static str {
        self.into()
    }
}

#[derive(Debug)]
pub struct Plan {
    /// The rules that take the operation to its main instruction.
    pub steps: Vec<Rule>,
    /// The rules of the loads, fences and further instructions that come with it.
    pub others: Vec<Rule>,
}

impl Plan {
    pub fn outcome(&self) -> Outcome {
        let outcome = |rule: &Rule| match (rule.action, rule.query.operation) {
            (Action::Plain, _) => Outcome::Plain,
            (Action::Loop | Action::Looping, _) => Outcome::Loop,
            (Action::OneSided, _) => Outcome::Loop,
            (Action::Widen, Operation::Cmpxchg { .. }) => Outcome::Loop,
            _ => Outcome::Native,
        };
        self.rules().map(outcome).max().unwrap_or(Outcome::Native)
    }

    pub fn rules(&self) -> impl Iterator<Item = &Rule> {
        self.steps.iter().chain(&self.others)
    }

    /// Whether it may access bytes beside its own.
    pub fn reaches_whole_word(&self) -> bool {
        self.has(Action::Widen) || self.has(Action::Pad) || self.has(Action::Carry)
    }

    pub fn has(&self, action: Action) -> bool {
        self.rules().any(|rule| rule.action == action)
    }
}

#[derive(Clone, Debug)]
pub struct Refusal {
    pub target: String,
    pub asked: Query,
    /// The rule that refuses the operation, or something that it needs.
    pub rule: Rule,
}

impl fmt::Display for Refusal {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{} has no {}", self.target, self.asked)?;
        // Only what differs from the operation is said again.
        let (asked, needed) = (self.asked, self.rule.query);
        let setting = |query: Query| (query.ordering, query.scope, query.space);
        if setting(needed) != setting(asked) {
            write!(f, ", which needs the {needed}")?;
        } else if short_name(needed) != short_name(asked) {
            write!(f, ", which needs the {}", short_name(needed))?;
        }
        write!(f, ": {}", self.rule.row.reason)
    }
}
