//! Leaves out a write that would change nothing, under `skip_unchanged`.

use super::{BuildBody, as_update, lower, lower_instruction};
use crate::{
    plan::{Planner, parts},
    rewrite::BodyResult,
};
use mlir_atomics_dialects::views::MemAccess;
use mlir_atomics_ir::{Builder, Value};

fn unless_unchanged(
    b: &Builder,
    planner: &Planner,
    access: &MemAccess,
    body: BuildBody,
    old: Value,
) -> BodyResult {
    let BodyResult { new, write } = as_update::apply(b, access, body, old);
    let changes = b.not(as_update::same_bits(b, access, old, new));
    // A value that is not written may be poison, which `and` would let through.
    let mut write = write.map_or(changes, |write| b.select(write, changes, b.bool(false)));
    let facts = access.query.facts(planner.facts());
    if planner.mapped("loop", "seldom_writes", &facts).is_some() {
        write = b.binary("llvm.intr.expect", write, b.bool(false));
    }
    BodyResult {
        new,
        write: Some(write),
    }
}

/// Gives a loop an early exit.
pub fn skip(b: &Builder, planner: &Planner, access: &MemAccess, body: BuildBody) -> Vec<Value> {
    let update = access.with(parts::as_conditional(access.query), &[]);
    match lower(b, planner, &update, &|b, old, _| {
        unless_unchanged(b, planner, access, body, old)
    })[..]
    {
        [old, new] => as_update::results(b, access, old, new),
        _ => vec![],
    }
}

/// Puts a load before an instruction.
pub fn load_first(b: &Builder, planner: &Planner, access: &MemAccess) -> Vec<Value> {
    let [rmw, load] = parts::rmw_and_load(access.query);
    let seen = lower_instruction(b, planner, &access.with(load, &[]));
    let result = unless_unchanged(
        b,
        planner,
        access,
        &|_, old, _| BodyResult::always(old),
        seen[0],
    );
    b.if_else(
        result.write.expect("the write is conditional"),
        |b| lower_instruction(b, planner, &access.with(rmw, &access.operands)),
        |_, types| seen[..types.len()].to_vec(),
    )
}
