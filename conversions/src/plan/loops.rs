//! The operations of a compare-exchange loop, and where its ordering goes.

use super::Planner;
use mlir_atomics_dialects::{Operation, Ordering, Query};

/// The operations of a loop. It always compares integer bits, and carries them too, unless the
/// mapping table says that the target's float registers keep every bit.
pub struct LoopPlan {
    pub before: Option<Query>,
    pub first: Query,
    pub exchange: Query,
    pub after: Option<Query>,
}

impl LoopPlan {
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
            let listed = planner.mapped("loop", "order", &facts);
            listed
                .and_then(|word| word.parse().ok())
                .unwrap_or(Ordering::Relaxed)
        };
        let failure = match may_end_at_load || !weak {
            true => ordering.without_write(),
            false => Ordering::Relaxed,
        };
        let part = |operation, ordering| Query {
            ordering,
            unused: false,
            ..query
                .without_skipping()
                .becomes(operation, query.ty.as_int())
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
}
