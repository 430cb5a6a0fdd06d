//! Leaves out a write that would change nothing, under `skip_unchanged`.

use super::{Body, as_update, lower, lower_instruction};
use crate::{Operation, Planner, Query, access::Access, body::Step};
use mlir_atomics_dialects::ir::{Builder, Value};

pub fn as_conditional(query: Query) -> Query {
    query
        .settled()
        .becomes(Operation::Update { conditional: true }, query.ty)
}

fn unless_unchanged(
    b: &Builder,
    planner: &Planner,
    access: &Access,
    body: Body,
    old: Value,
) -> Step {
    let Step { new, write } = as_update::step(b, access, body, old);
    let changes = b.not(as_update::same_bits(b, access, old, new));
    // A value that is not written may be poison, which `and` would let through.
    let mut write = write.map_or(changes, |write| b.select(write, changes, b.bool(false)));
    let facts = access.query.facts(planner.facts());
    if planner.mapped("loop", "seldom_writes", &facts).is_some() {
        write = b.binary("llvm.intr.expect", write, b.bool(false));
    }
    Step {
        new,
        write: Some(write),
    }
}

/// Gives a loop an early exit.
pub fn skip(b: &Builder, planner: &Planner, access: &Access, body: Body) -> Vec<Value> {
    let update = access.with(as_conditional(access.query), &[]);
    match lower(b, planner, &update, &|b, old, _| {
        unless_unchanged(b, planner, access, body, old)
    })[..]
    {
        [old, new] => as_update::results(b, access, old, new),
        _ => vec![],
    }
}

pub fn rmw_and_load(query: Query) -> [Query; 2] {
    let query = query.settled().becomes(query.operation, query.ty);
    [
        query,
        Query {
            operation: Operation::Load,
            unused: false,
            ..query
        },
    ]
}

/// Puts a load before an instruction.
pub fn load_first(b: &Builder, planner: &Planner, access: &Access) -> Vec<Value> {
    let [rmw, load] = rmw_and_load(access.query);
    let seen = lower_instruction(b, planner, &access.with(load, &[]));
    let step = unless_unchanged(b, planner, access, &|_, old, _| Step::always(old), seen[0]);
    b.if_else(
        step.write.expect("the step is conditional"),
        |b| lower_instruction(b, planner, &access.with(rmw, &access.operands)),
        |_, types| seen[..types.len()].to_vec(),
    )
}
