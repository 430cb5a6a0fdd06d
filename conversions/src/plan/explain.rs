//! Puts a plan into words.

use super::{Action, Outcome, Plan, Planner};
use mlir_atomics_dialects::{Promise, Query};
use std::fmt::Write;

/// What the operation becomes, by which rules, and which promises would make it faster.
pub fn explain(planner: &Planner, plan: &Plan) -> String {
    let query = plan.steps[0].query;
    let outcome = match plan.outcome() {
        Outcome::Plain => "plain accesses",
        Outcome::Native => "a native instruction",
        Outcome::Loop => "a compare-exchange loop",
    };
    let mut text = format!("on {}, this {query} becomes {outcome}", planner.target);

    // A loop's own compare-exchange needs no mention.
    let last = plan
        .steps
        .iter()
        .position(|rule| rule.action == Action::Loop);
    for rule in &plan.steps[..last.map_or(plan.steps.len(), |index| index + 1)] {
        let _ = write!(text, "; {} by rule {}", rule.action, rule.row.place());
        if !rule.row.reason.is_empty() {
            let _ = write!(text, " ({})", rule.row.reason);
        }
    }

    let mut mentioned = Vec::new();
    let is_instruction = |action| matches!(action, Action::Native | Action::Looping);
    let instructions = plan.rules().filter(|rule| is_instruction(rule.action));
    for sequence in instructions.filter_map(|rule| planner.sequence(rule.query).ok()) {
        for (section, row) in &sequence.rows {
            let costs = matches!(*section, "access" | "encoding") && !row.reason.is_empty();
            if costs && !mentioned.contains(&row.line) {
                mentioned.push(row.line);
                let _ = write!(text, "; by {}, {}", row.place(), row.reason);
            }
        }
    }

    let promises: Vec<_> = planner
        .faster_with(query)
        .into_iter()
        .map(Promise::name)
        .collect();
    if !promises.is_empty() {
        let _ = write!(
            text,
            "; the promise {} would make it faster",
            promises.join(" or ")
        );
    }
    text
}

impl Planner {
    /// The promises that would each give the operation a faster plan.
    pub fn faster_with(&self, query: Query) -> Vec<Promise> {
        let cost = |query| {
            let plan = self.plan(query).ok()?;
            let skips = plan.has(Action::Skip) || plan.has(Action::LoadFirst);
            Some((plan.outcome(), !skips, !plan.has(Action::Merge)))
        };
        let is_faster = |&promise: &Promise| {
            let promised = Query {
                promises: query.promises.with(promise),
                ..query
            };
            cost(promised)
                .zip(cost(query))
                .is_some_and(|(with, without)| with < without)
        };
        Promise::ALL.iter().copied().filter(is_faster).collect()
    }
}
