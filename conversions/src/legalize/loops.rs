//! The one compare-exchange loop builder.

use super::{BuildBody, as_update, lower_instruction};
use crate::{
    plan::{LoopPlan, Planner},
    rewrite::{from_bits, reinterpret, to_bits},
};
use mlir_atomics_dialects::{
    Operation,
    views::{MemAccess, build_fence},
};
use mlir_atomics_ir::{Builder, Value};

/// Builds a compare-exchange of expected and new bits, and gives the bits found and its success.
pub type Exchange<'a> = &'a dyn Fn(&Builder, Value, Value) -> (Value, Value);

impl LoopPlan {
    pub fn first_load(&self, b: &Builder, planner: &Planner, access: &MemAccess) -> Value {
        lower_instruction(b, planner, &access.with(self.first, &[]))[0]
    }

    pub fn exchange(
        &self,
        b: &Builder,
        planner: &Planner,
        access: &MemAccess,
        expected: Value,
        new: Value,
    ) -> (Value, Value) {
        let results = lower_instruction(b, planner, &access.with(self.exchange, &[expected, new]));
        (results[0], results[1])
    }

    /// Repeats `attempt` on the value last seen. It gives whether to try again, then the value that
    /// it saw followed by any further results.
    pub fn build(
        &self,
        b: &Builder,
        planner: &Planner,
        access: &MemAccess,
        attempt: impl FnOnce(&Builder, Value, Exchange) -> (Value, Vec<Value>),
    ) -> Vec<Value> {
        let exchange =
            |b: &Builder, expected, new| self.exchange(b, planner, access, expected, new);
        self.before.map(|fence| build_fence(b, fence));
        let first = self.first_load(b, planner, access);
        let results = b.repeat(&[first], |b, seen| attempt(b, seen[0], &exchange));
        self.after.map(|fence| build_fence(b, fence));
        results
    }
}

pub fn update(b: &Builder, planner: &Planner, access: &MemAccess, body: BuildBody) -> Vec<Value> {
    let ty = access.query.ty;
    let needs_new =
        matches!(access.query.operation, Operation::Update { .. }) && !access.query.unused;
    let retry = LoopPlan::for_update(planner, access.query);
    let carried = retry.first.ty;
    let results = retry.build(b, planner, access, |b, seen, exchange| {
        let result = as_update::apply(b, access, body, reinterpret(b, seen, carried, ty));
        let new = to_bits(b, result.new, ty);
        let try_writing = |b: &Builder| {
            let (found, written) = exchange(b, to_bits(b, seen, carried), new);
            vec![b.not(written), from_bits(b, found, carried), new]
        };
        let leave = |b: &Builder, _: &_| vec![b.bool(false), seen, to_bits(b, seen, carried)];
        let mut results = match result.write {
            None => try_writing(b),
            Some(write) => b.if_else(write, try_writing, leave),
        };
        results.truncate(if needs_new { 3 } else { 2 });
        (results.remove(0), results)
    });
    let old = reinterpret(b, results[0], carried, ty);
    let new = results.get(1).map_or(old, |&new| from_bits(b, new, ty));
    as_update::results(b, access, old, new)
}
