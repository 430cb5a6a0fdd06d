//! Every access seen as an update, so that one loop builder serves them all.

use super::Body;
use crate::{Operation, access::Access, bits::to_bits, body::Step, rmw};
use mlir_atomics_dialects::ir::{Builder, Predicate, Value};

/// What any access computes from the old value, as if it were an update.
pub fn step(b: &Builder, access: &Access, body: Body, old: Value) -> Step {
    let operands = &access.operands;
    match access.query.operation {
        Operation::Update { .. } => body(b, old, 0),
        Operation::Rmw(kind) => Step::always(rmw::apply(b, kind, old, operands[0])),
        Operation::Store => Step::always(operands[0]),
        Operation::Cmpxchg { .. } => Step {
            new: operands[1],
            write: Some(same_bits(b, access, old, operands[0])),
        },
        Operation::Load | Operation::Fence => Step {
            new: old,
            write: Some(b.bool(false)),
        },
    }
}

/// An access's results, from those of the update that stood for it.
pub fn results(b: &Builder, access: &Access, old: Value, new: Value) -> Vec<Value> {
    match access.query.operation {
        Operation::Update { .. } => vec![old, new],
        Operation::Cmpxchg { .. } => vec![old, same_bits(b, access, old, access.operands[0])],
        Operation::Load | Operation::Rmw(_) => vec![old],
        Operation::Store | Operation::Fence => vec![],
    }
}

pub fn same_bits(b: &Builder, access: &Access, left: Value, right: Value) -> Value {
    let bits = |value| to_bits(b, value, access.query.ty);
    b.compare(Predicate::Eq, bits(left), bits(right))
}
