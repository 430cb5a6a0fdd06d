//! The table rows that a test's lowering goes through.

use super::Case;
use crate::program::{Action, Instruction, Mode};
use indexmap::IndexMap;
use mlir_atomics_conversions::plan::{self, Outcome, Planner};
use mlir_atomics_dialects::{Operation, Query, Space, table::Row};

pub fn space(case: &Case) -> Space {
    if case.in_buffer {
        Space::Buffer
    } else {
        Space::Global
    }
}

pub fn queries(case: &Case) -> impl Iterator<Item = Query> {
    case.test
        .threads
        .iter()
        .flat_map(|thread| &thread.code)
        .filter_map(|instruction| {
            let access = match instruction {
                Instruction::Fence(mode) => return Some(Query::fence(mode.order, mode.scope)),
                Instruction::Access(access) => access,
                _ => return None,
            };
            let operation = match access.action {
                action if access.as_loop => Operation::Update {
                    conditional: matches!(action, Action::Cmpxchg { .. }),
                },
                Action::Load => Operation::Load,
                Action::Store(_) => Operation::Store,
                Action::Rmw(operator, _) => Operation::Rmw(operator.to_string().parse().ok()?),
                Action::Cmpxchg { failure, .. } => Operation::Cmpxchg {
                    failure,
                    weak: false,
                },
            };
            let Mode {
                order: ordering,
                scope,
            } = access.mode?;
            Some(Query {
                ordering,
                scope,
                space: space(case),
                ..Query::new(operation, case.ty(access.location).parse().ok()?)
            })
        })
}

/// The mapping table's rows for one operation, each with its section.
pub fn of(planner: &Planner, query: Query) -> Vec<(&'static str, Row)> {
    let Ok(plan) = planner.plan(query) else {
        return Vec::new();
    };
    let mut rows = Vec::new();
    if plan.outcome() == Outcome::Loop {
        rows.extend(
            planner
                .mapping
                .matching("loop", &query.facts(planner.facts()))
                .map(|row| ("loop", row.clone())),
        );
    }
    let instructions = plan
        .rules()
        .filter(|rule| matches!(rule.action, plan::Action::Native | plan::Action::Looping));
    let mut pending = Vec::from_iter(instructions.map(|rule| rule.query));
    while let Some(sequence) = pending.pop().and_then(|query| planner.sequence(query).ok()) {
        rows.extend(sequence.rows.iter().cloned());
        pending.extend(sequence.before.into_iter().chain(sequence.after));
    }
    rows
}

pub fn describe(planner: &Planner, case: &Case) -> String {
    let mut lines = IndexMap::new();
    for (section, row) in queries(case)
        .flat_map(|query| of(planner, query))
        .filter(|(section, _)| *section != "memory")
    {
        let is_shown =
            |key: &str| key == planner.dialect() || !matches!(section, "scope" | "order");
        let settings = row
            .settings
            .iter()
            .filter(|(key, _)| is_shown(key))
            .map(|(key, value)| format!(" {key}={value}"));
        let settings =
            String::from_iter(settings.map(|setting| setting.trim_end_matches('=').to_owned()));
        lines.insert(
            row.line,
            format!("{} [{section}] {} =>{settings}\n", row.place(), row.pattern),
        );
    }
    lines.sort_keys();
    lines.into_values().collect()
}
