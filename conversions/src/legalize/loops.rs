//! The one compare-exchange loop builder.

use super::{Body, as_update, lower_instruction};
use crate::{
    Operation, Planner, Query,
    access::{Access, build_fence},
    bits::{from_bits, reinterpret, to_bits},
};
use mlir_atomics_dialects::{
    Ordering,
    ir::{Builder, Value},
};

/// The operations of a loop. It always compares integer bits, and carries them too, unless the
/// mapping table says that the target's float registers keep every bit.
pub struct Loop {
    before: Option<Query>,
    first: Query,
    exchange: Query,
    after: Option<Query>,
}

/// Builds a compare-exchange of expected and new bits, and gives the bits found and its success.
pub type Exchange<'a> = &'a dyn Fn(&Builder, Value, Value) -> (Value, Value);

impl Loop {
    pub fn for_update(planner: &Planner, query: Query) -> Self {
        let may_not_write = matches!(
            query.operation,
            Operation::Update { conditional: true } | Operation::Cmpxchg { .. } | Operation::Load
        );
        let mut parts = Self::new(planner, query, may_not_write, true);
        let facts = query.facts(planner.facts());
        if planner.mapped("loop", "carries_float", &facts).is_some() {
            parts.first.ty = query.ty;
        }
        parts
    }

    /// With `may_end_at_load`, the first load is as strong as a load that the user wrote.
    pub fn new(planner: &Planner, query: Query, may_end_at_load: bool, weak: bool) -> Self {
        let facts = query.facts(planner.facts());
        let on_exchange = planner.mapped("loop", "on_exchange", &facts).is_some();
        let fence = |side| {
            let ordering = planner.mapped("loop", side, &facts)?.parse().ok()?;
            (!on_exchange).then(|| Query::fence(ordering, query.scope))
        };
        let ordering = if on_exchange {
            query.strongest_ordering()
        } else {
            Ordering::Relaxed
        };
        let failure = match may_end_at_load || !weak {
            true => ordering.without_write(),
            false => Ordering::Relaxed,
        };
        let part = |operation, ordering| Query {
            ordering,
            unused: false,
            ..query.settled().becomes(operation, query.ty.as_int())
        };
        let first = match may_end_at_load {
            true => part(Operation::Load, failure),
            false => Query {
                seed: true,
                ..part(Operation::Load, Ordering::Relaxed)
            },
        };
        let exchange = part(Operation::Cmpxchg { failure, weak }, ordering);
        Self {
            before: fence("before"),
            first,
            exchange,
            after: fence("after"),
        }
    }

    pub fn parts(&self) -> Vec<Query> {
        let fences = self.before.into_iter().chain(self.after);
        [self.exchange, self.first]
            .into_iter()
            .chain(fences)
            .collect()
    }

    pub fn first_load(&self, b: &Builder, planner: &Planner, access: &Access) -> Value {
        lower_instruction(b, planner, &access.with(self.first, &[]))[0]
    }

    pub fn exchange(
        &self,
        b: &Builder,
        planner: &Planner,
        access: &Access,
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
        access: &Access,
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

pub fn update(b: &Builder, planner: &Planner, access: &Access, body: Body) -> Vec<Value> {
    let ty = access.query.ty;
    let needs_new =
        matches!(access.query.operation, Operation::Update { .. }) && !access.query.unused;
    let retry = Loop::for_update(planner, access.query);
    let carried = retry.first.ty;
    let results = retry.build(b, planner, access, |b, seen, exchange| {
        let step = as_update::step(b, access, body, reinterpret(b, seen, carried, ty));
        let new = to_bits(b, step.new, ty);
        let try_writing = |b: &Builder| {
            let (found, written) = exchange(b, to_bits(b, seen, carried), new);
            vec![b.not(written), from_bits(b, found, carried), new]
        };
        let leave = |b: &Builder, _: &_| vec![b.bool(false), seen, to_bits(b, seen, carried)];
        let mut results = match step.write {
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
