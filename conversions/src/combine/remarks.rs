//! Puts a choice of sinks into words.

use crate::plan::{Choice, Folding, Planner, Shared};
use mlir_atomics_dialects::Query;

pub fn not_combined(planner: &Planner, query: Query, why: &str) -> String {
    withheld(&planner.target.to_string(), query, why)
}

pub fn withheld(target: &str, query: Query, why: &str) -> String {
    format!("on {target}, this {query} is not combined, as {why}")
}

pub fn combined(target: &str, query: Query, choice: &Choice, last_out: bool) -> String {
    let shared = choice.shared.map(|(shared, _)| match shared {
        Shared::Copy { slots, copies: 1 } => format!("a copy of {slots} slots"),
        Shared::Copy { slots, copies } => format!("{copies} copies of {slots} slots"),
        Shared::Cache { entries } => format!("a cache of {entries} entries"),
    });
    let stages = [
        choice.register.then(|| "in a register".into()),
        choice.runs.then(|| "across neighbouring lanes".into()),
        shared.map(|shared| format!("in {shared} in workgroup memory")),
    ];
    let stages = Vec::from_iter(stages.into_iter().flatten()).join(", then ");
    let mut text = format!("on {target}, this {query} is combined {stages}");
    text += &format!("; by rule {}", choice.row.place());
    if !choice.row.reason.is_empty() {
        text += &format!(" ({})", choice.row.reason);
    }
    if let Some(why) = &choice.passed_over {
        text += &format!("; an earlier rule is passed over, as {why}");
    }
    if choice.loops_on_chip {
        text += "; workgroup memory is updated by a compare-exchange loop";
    }
    text + match choice.shared {
        Some(_) if last_out => "; it is flushed by the last threads to leave",
        Some(_) => "; it is flushed after a barrier",
        None => "; it is flushed as each thread leaves",
    }
}

pub fn folded(folding: Option<Folding>, obstacle: Option<&str>) -> String {
    match (folding, obstacle) {
        (Some(Folding { most, .. }), _) => format!("; one block does the work of up to {most}"),
        (None, Some(why)) => format!("; blocks are not folded, as {why}"),
        (None, None) => String::new(),
    }
}
