//! With some constant operands, an RMW is also a simpler one, which the target may have.

use crate::plan::{Outcome, Planner, equivalent_rmw};
use mlir_atomics_dialects::{Operation, Query};
use mlir_atomics_ir::Op;

/// An instruction to use in place of an RMW that would be a loop, and the bits of its operand.
pub fn simpler_instruction(op: Op, query: Query, planner: &Planner) -> Option<(Query, u128)> {
    let kind = query.kind()?;
    let operand = op.operands().pop()?;
    let bits = operand.ty().int_width()?;
    let (kind, operand) = equivalent_rmw(kind, operand.constant()?.as_bits()?, bits)?;
    // `reduction` speaks of the kind that was written, which the other updates may keep.
    let simpler = (query.without_skipping()).becomes(Operation::Rmw(kind), query.ty);
    let outcome = |query| planner.plan(query).ok().map(|plan| plan.outcome());
    (outcome(query) == Some(Outcome::Loop) && outcome(simpler) == Some(Outcome::Native))
        .then_some((simpler, operand))
}
