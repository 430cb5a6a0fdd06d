//! Compares plans, to find the promises that would really help.

use super::{Action, Outcome, Plan, Planner, Rule};
use mlir_atomics_dialects::{Promise, Query, RmwKind::*};
use std::rc::Rc;

/// The actions that write nothing where nothing would change.
const SKIPPING: [Action; 4] = [
    Action::Skip,
    Action::LoadFirst,
    Action::LoadForNan,
    Action::OneSided,
];

/// How often an operation loops, from never to always.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Looping {
    Never,
    AtNan,
    AtRowEnd,
    ForOneSign,
    Always,
}

impl Plan {
    pub fn looping(&self) -> Looping {
        let is_loop = |rule: &Rule| matches!(rule.action, Action::Loop | Action::Looping);
        match self.outcome() {
            Outcome::Loop if self.has(Action::OneSided) => Looping::ForOneSign,
            Outcome::Loop if self.steps.iter().any(is_loop) => Looping::Always,
            Outcome::Loop if self.has(Action::LoadForNan) => Looping::AtNan,
            Outcome::Loop if self.has(Action::PadInside) => Looping::AtRowEnd,
            Outcome::Loop => Looping::Always,
            _ => Looping::Never,
        }
    }

    /// Whether lanes with one address share an update, or a loop.
    pub fn joins_lanes(&self) -> bool {
        self.has(Action::Merge) || self.has(Action::Serial)
    }
}

/// What one plan has over another.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Gain {
    LoopsLess(Looping),
    Skips,
    Merges,
}

impl Gain {
    /// The first difference decides, as loops cost most.
    fn between(query: Query, before: &Plan, after: &Plan) -> Option<Self> {
        // These change memory with nearly every operand, so a test for that would only add work.
        let seldom_idle = matches!(
            query.kind(),
            Some(Xchg | Add | Sub | Xor | Nand | Fadd | Fsub | UincWrap | UdecWrap)
        );
        let cost = |plan: &Plan| {
            let skips = !seldom_idle && SKIPPING.into_iter().any(|action| plan.has(action));
            (plan.looping(), !skips, !plan.has(Action::Merge))
        };
        match (cost(before), cost(after)) {
            (before, after) if after >= before => None,
            (before, after) if after.0 < before.0 => Some(Self::LoopsLess(after.0)),
            (before, after) if after.1 != before.1 => Some(Self::Skips),
            _ => Some(Self::Merges),
        }
    }

    /// What follows "would".
    pub fn words(self) -> &'static str {
        match self {
            Self::LoopsLess(Looping::Never) => "make it native, with no loop",
            Self::LoopsLess(Looping::AtNan) => "leave a loop only where it finds a NaN",
            Self::LoopsLess(Looping::AtRowEnd) => "leave a loop only at the ends of a row",
            Self::LoopsLess(_) => "leave a loop only for operands of one sign",
            Self::Skips => "skip the write where nothing changes",
            Self::Merges => "merge the operands of lanes that share an address",
        }
    }
}

/// The promises that would each give the operation a better plan, by `plan_of`.
pub fn gains(
    query: Query,
    mut plan_of: impl FnMut(Query) -> Option<Rc<Plan>>,
) -> Vec<(Promise, Gain)> {
    let Some(present) = plan_of(query) else {
        return Vec::new();
    };
    let gain_of = |promise: Promise| {
        let promised = plan_of(query.assuming(promise))?;
        // `reduction` says a lot, so it is named only where a narrower promise does less.
        if promise == Promise::Reduction {
            let rival = plan_of(query.assuming(Promise::SkipUnchanged));
            Gain::between(query, rival.as_ref().unwrap_or(&present), &promised)?;
        }
        Some((promise, Gain::between(query, &present, &promised)?))
    };
    Promise::ALL.iter().copied().filter_map(gain_of).collect()
}

impl Planner {
    /// For an operation of whose kernel nothing more is known.
    pub fn gains(&self, query: Query) -> Vec<(Promise, Gain)> {
        gains(query, |query| self.plan(query).ok())
    }
}
