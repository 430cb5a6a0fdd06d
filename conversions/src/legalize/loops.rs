//! The one compare-exchange loop builder.

use super::{
    BuildBody, as_update,
    back_off::{self, Attempt},
    lower_instruction,
};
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
        self.repeat(b, planner, access, &[], |b, state| {
            attempt(b, state[0], &exchange)
        })
    }

    /// A loop between its fences, whose state is the value last seen followed by `more`.
    fn repeat(
        &self,
        b: &Builder,
        planner: &Planner,
        access: &MemAccess,
        more: &[Value],
        attempt: impl FnOnce(&Builder, &[Value]) -> (Value, Vec<Value>),
    ) -> Vec<Value> {
        self.before.map(|fence| build_fence(b, fence));
        let first = self.first_load(b, planner, access);
        let results = b.repeat(&[&[first], more].concat(), attempt);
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
    let back_off = planner.back_off(planner.rule(access.query));
    let failures = back_off::first_state(b, back_off);
    let results = retry.repeat(b, planner, access, &failures, |b, state| {
        let (seen, failures) = (state[0], &state[1..]);
        let result = as_update::apply(b, access, body, reinterpret(b, seen, carried, ty));
        let new = to_bits(b, result.new, ty);
        let try_writing = |b: &Builder| {
            let attempt = Attempt::start(b, back_off, failures);
            let (found, written) =
                retry.exchange(b, planner, access, to_bits(b, seen, carried), new);
            let (has_failed, found) = (b.not(written), from_bits(b, found, carried));
            let reload = |b: &Builder| retry.first_load(b, planner, access);
            let next = attempt.map_or(found, |it| it.finish(b, has_failed, found, reload));
            vec![has_failed, next, new]
        };
        let leave = |b: &Builder, _: &_| vec![b.bool(false), seen, to_bits(b, seen, carried)];
        let mut results = match result.write {
            None => try_writing(b),
            Some(write) => b.if_else(write, try_writing, leave),
        };
        results.truncate(if needs_new { 3 } else { 2 });
        results.splice(2..2, back_off::next_state(b, failures));
        (results.remove(0), results)
    });
    let old = reinterpret(b, results[0], carried, ty);
    let new = (results.get(1 + failures.len())).map_or(old, |&new| from_bits(b, new, ty));
    as_update::results(b, access, old, new)
}
