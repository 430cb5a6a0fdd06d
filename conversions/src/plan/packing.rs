//! Chooses how many adjacent updates are packed into one.

use super::{Action, Combining, Planner};
use mlir_atomics_dialects::Query;

/// The lengths of vector for which the update is one instruction, longest first, up to the limit in
/// the `[packing]` section of the target's combining table.
pub fn packing_widths(planner: &Planner, mode: Combining, scalar: Query) -> Vec<u32> {
    let facts = (scalar.facts(planner.facts())).word_if("forced", mode == Combining::On);
    let limit =
        (planner.target.combining()).and_then(|table| table.get("packing", "lanes", &facts));
    let limit: u32 = limit.and_then(|(text, _)| text.parse().ok()).unwrap_or(1);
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
