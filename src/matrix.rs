//! A target's support matrix, as Markdown, from the same plans that the passes follow.

use crate::{Options, Target, query::applies};
use indexmap::{IndexMap, IndexSet};
use mlir_atomics_conversions::plan::{Outcome, Planner};
use mlir_atomics_dialects::{Operation, Ordering, Promise, Query, RmwKind, Space};
use mlir_atomics_ir::{Shape, ValueType};
use std::fmt::Write;

/// The types of its columns.
pub const TYPES: [&str; 11] = [
    "i8",
    "i16",
    "i32",
    "i64",
    "i128",
    "f16",
    "bf16",
    "f32",
    "f64",
    "vector<2xf16>",
    "vector<4xf32>",
];
const SPACES: [Space; 4] = [
    Space::Global,
    Space::Generic,
    Space::Buffer,
    Space::Workgroup,
];

/// What each relaxed, device-scope operation becomes on a target, as Markdown tables.
///
/// The layout is for people, and may change.
pub fn support_matrix(target: &Target, options: &Options) -> String {
    let mut matrix = Matrix {
        planner: Planner::new(target.0.clone(), &options.settings.plan),
        notes: IndexSet::new(),
    };
    let mut tables = IndexMap::<String, Vec<&str>>::new();
    for space in SPACES {
        let word = Query {
            space,
            ..Query::new(Operation::Rmw(RmwKind::Add), ValueType::int(32))
        };
        let planner = &matrix.planner;
        let is_spelled = planner
            .mapped(
                "memory",
                planner.dialect(),
                &planner.facts().word(space.name()),
            )
            .is_some();
        if is_spelled && planner.plan(word).is_ok() {
            tables
                .entry(matrix.table(space))
                .or_default()
                .push(space.name());
        }
    }
    let mut text = String::new();
    for (table, spaces) in tables {
        let types = TYPES.map(|ty| ty.trim_start_matches("vector<").trim_end_matches('>'));
        let _ = writeln!(
            text,
            "| {} memory | {} |",
            spaces.join(", "),
            types.join(" | ")
        );
        let _ = writeln!(text, "{}|\n{table}", "|---".repeat(TYPES.len() + 1));
    }
    for (index, note) in matrix.notes.iter().enumerate() {
        let _ = writeln!(text, "{}. {note}.", index + 1);
    }
    text
}

struct Matrix {
    planner: Planner,
    notes: IndexSet<String>,
}

impl Matrix {
    /// Operations that fare alike share a row.
    fn table(&mut self, space: Space) -> String {
        let exchange = Operation::Cmpxchg {
            failure: Ordering::Relaxed,
            weak: false,
        };
        let operations = [Operation::Load, Operation::Store, exchange].into_iter();
        let kinds = RmwKind::ALL.iter().copied().map(Operation::Rmw);
        let mut rows = IndexMap::<String, Vec<&str>>::new();
        for operation in operations
            .chain(kinds)
            .chain([Operation::Update { conditional: false }])
        {
            let types = TYPES.iter().filter_map(|ty| ty.parse::<ValueType>().ok());
            let cells: Vec<String> = types
                .map(|ty| {
                    self.cell(Query {
                        space,
                        ..Query::new(operation, ty)
                    })
                })
                .collect();
            let name = match operation {
                Operation::Rmw(kind) => kind.name(),
                Operation::Update { .. } => "any other body",
                _ => operation.name(),
            };
            rows.entry(cells.join(" | ")).or_default().push(name);
        }
        rows.iter().fold(String::new(), |table, (cells, names)| {
            table + &format!("| {} | {cells} |\n", names.join(", "))
        })
    }

    fn cell(&mut self, mut query: Query) -> String {
        if query.kind().is_some_and(|kind| !applies(kind, query.ty)) {
            return String::new();
        }
        query.per_element = query.ty.shape != Shape::Scalar
            && !matches!(query.operation, Operation::Cmpxchg { .. });
        let query = self.planner.complete(query);
        let outcome = |query| self.planner.plan(query).map(|plan| plan.outcome());
        let is_native = |query| outcome(query).is_ok_and(|outcome| outcome != Outcome::Loop);
        let promises = self.planner.gains(query).into_iter().map(|it| it.0);
        let promises = promises.filter(|&promise| {
            is_native(Query {
                promises: query.promises.with(promise),
                ..query
            })
        });
        let mut ways: Vec<String> = promises
            .map(|promise| format!("with `{promise}`"))
            .collect();
        let unused = Query {
            unused: true,
            ..query
        };
        if is_native(unused) {
            ways.push("if the result is unused".into());
        } else if is_native(unused.assuming(Promise::Reduction)) {
            ways.push("with `reduction`".into());
        }
        let (word, note) = match outcome(query) {
            Ok(Outcome::Plain | Outcome::Native) => return "native".into(),
            Ok(_) if ways.is_empty() => return "loop".into(),
            Err(refusal) if ways.is_empty() => {
                ("no", format!("Refused: {}", refusal.rule.row.reason))
            }
            other => (
                if other.is_ok() { "loop" } else { "no" },
                format!("Native {}", ways.join(", or ")),
            ),
        };
        format!("{word}<sup>{}</sup>", self.notes.insert_full(note).0 + 1)
    }
}
