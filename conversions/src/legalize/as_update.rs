//! Every access seen as an update, so that one loop builder serves them all.

use super::BuildBody;
use crate::rewrite::{BodyResult, rmw, to_bits};
use mlir_atomics_dialects::{Operation, views::MemAccess};
use mlir_atomics_ir::{Builder, Predicate, Value};

/// What any access computes from the old value, as if it were an update.
pub fn apply(b: &Builder, access: &MemAccess, body: BuildBody, old: Value) -> BodyResult {
    let operands = &access.operands;
    match access.query.operation {
        Operation::Update { .. } => body(b, old, 0),
        Operation::Rmw(kind) => BodyResult::always(rmw::apply(b, kind, old, operands[0])),
        Operation::Store => BodyResult::always(operands[0]),
        Operation::Cmpxchg { .. } => BodyResult {
            new: operands[1],
            write: Some(same_bits(b, access, old, operands[0])),
        },
        Operation::Load | Operation::Fence => BodyResult {
            new: old,
            write: Some(b.bool(false)),
        },
    }
}

/// An access's results, from those of the update that stood for it.
pub fn results(b: &Builder, access: &MemAccess, old: Value, new: Value) -> Vec<Value> {
    match access.query.operation {
        Operation::Update { .. } => vec![old, new],
        Operation::Cmpxchg { .. } => vec![old, same_bits(b, access, old, access.operands[0])],
        Operation::Load | Operation::Rmw(_) => vec![old],
        Operation::Store | Operation::Fence => vec![],
    }
}

pub fn same_bits(b: &Builder, access: &MemAccess, left: Value, right: Value) -> Value {
    let bits = |value| to_bits(b, value, access.query.ty);
    b.compare(Predicate::Eq, bits(left), bits(right))
}
