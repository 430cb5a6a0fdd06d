//! Puts a plan into words.

use super::{Action, Outcome, Plan, Planner, Rule};
use mlir_atomics_dialects::{Promise, Query, table::Row};
use std::fmt::Write;

/// The actions that write nothing where nothing would change.
const SKIPPING: [Action; 4] = [
    Action::Skip,
    Action::LoadFirst,
    Action::LoadForNan,
    Action::OneSided,
];

/// What the operation becomes, by which rules, and which promises would make it faster.
pub fn explain(planner: &Planner, plan: &Plan) -> String {
    let query = plan.steps[0].query;
    let outcome = match plan.outcome() {
        Outcome::Plain => "plain accesses",
        Outcome::Native => "a native instruction",
        Outcome::Loop if plan.has(Action::OneSided) => {
            "a load, then at most an integer instruction or a compare-exchange loop"
        }
        Outcome::Loop if loops_only_for(Action::LoadForNan, plan) => {
            "a native instruction, or a loop where it finds a NaN"
        }
        Outcome::Loop if loops_only_for(Action::PadInside, plan) => {
            "a native instruction, or a loop for a word that leaves its row of the memref"
        }
        Outcome::Loop => "a compare-exchange loop",
    };
    let mut text = format!("on {}, this {query} becomes {outcome}", planner.target);

    // A loop's own compare-exchange needs no mention.
    let last = plan
        .steps
        .iter()
        .position(|rule| rule.action == Action::Loop);
    for rule in &plan.steps[..last.map_or(plan.steps.len(), |index| index + 1)] {
        let _ = write!(text, "; {} by rule {}", rule.action, cite(rule.row));
    }

    let matches = plan.rules().find_map(|&rule| planner.matches_row(rule));
    let back_off = plan.rules().find_map(|&rule| planner.back_off_row(rule));
    for (what, found) in [
        ("lanes that are no neighbours merge too", matches),
        ("the loop backs off", back_off),
    ] {
        if let Some((_, row)) = found {
            let _ = write!(text, "; {what} by rule {}", cite(row));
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

/// Whether the plan has the action, and loops only in its rare case.
fn loops_only_for(action: Action, plan: &Plan) -> bool {
    let is_loop = |rule: &Rule| matches!(rule.action, Action::Loop | Action::Looping);
    plan.has(action) && !plan.steps.iter().any(is_loop)
}

fn cite(row: &Row) -> String {
    match row.reason.as_str() {
        "" => row.place(),
        reason => format!("{} ({reason})", row.place()),
    }
}

impl Planner {
    /// What to add to the refusal of an operation that `reduction` would allow. It is empty otherwise.
    pub fn advice(&self, refused: Query) -> &'static str {
        match self.plan(refused.assuming(Promise::Reduction)) {
            Ok(_) => {
                ", or promise `reduction` if its kernel only ever updates this memory in this way"
            }
            Err(_) => "",
        }
    }

    /// The promises that would each give the operation a faster plan.
    pub fn faster_with(&self, query: Query) -> Vec<Promise> {
        let cost = |query| {
            let plan = self.plan(query).ok()?;
            let skips = SKIPPING.into_iter().any(|action| plan.has(action));
            Some((plan.outcome(), !skips, !plan.has(Action::Merge)))
        };
        let is_faster = |&promise: &Promise| {
            // `reduction` says a lot, so it is named only where a narrower promise does less.
            let rival = match promise {
                Promise::Reduction => query.assuming(Promise::SkipUnchanged),
                _ => query,
            };
            cost(query.assuming(promise))
                .zip(cost(rival))
                .is_some_and(|(with, without)| with < without)
        };
        Promise::ALL.iter().copied().filter(is_faster).collect()
    }
}
