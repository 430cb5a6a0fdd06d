//! Chooses how many adjacent updates are packed into one.

use super::{Action, Combining, Planner, combining_table::number};
use mlir_atomics_dialects::{Query, table::Row};

/// The row of `[packing]` that is for the update.
pub fn packing_row(planner: &Planner, mode: Combining, scalar: Query) -> Option<&'static Row> {
    let facts = (scalar.facts(planner.facts())).word_if("forced", mode == Combining::On);
    let found = planner.target.combining()?.get("packing", "lanes", &facts);
    found.map(|(_, row)| row)
}

/// The lengths of vector for which the update is one instruction, longest first, up to the limit in
/// the `[packing]` section of the target's combining table.
pub fn packing_widths(planner: &Planner, mode: Combining, scalar: Query) -> Vec<u32> {
    let limit = packing_row(planner, mode, scalar).and_then(|row| number(row, "lanes"));
    let limit = limit.unwrap_or(1);
    let is_native = |&lanes: &u32| {
        let vector = Query {
            ty: scalar.ty.with_lanes(lanes),
            per_element: true,
            contiguous: false,
            ..scalar
        };
        (planner.plan(vector)).is_ok_and(|plan| plan.steps[0].action == Action::Native)
    };
    let lengths = (1..=limit.ilog2()).rev().map(|shift| 1 << shift);
    lengths.filter(is_native).collect()
}
