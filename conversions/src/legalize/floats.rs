//! Float updates that a promise turns into cheaper instructions.

use super::{lower_instruction, subword::Lane};
use crate::{
    Operation, Planner, Query,
    access::Access,
    bits::{from_bits, to_bits},
};
use mlir_atomics_dialects::{
    RmwKind::*,
    ir::{Builder, Predicate, Value},
};

pub fn as_pair(query: Query) -> Query {
    Query {
        ty: query.ty.with_lanes(2),
        per_element: true,
        ..query
    }
}

/// Adds to both halves of the word: -0.0 changes no number, not even a zero's sign.
pub fn pad(b: &Builder, planner: &Planner, access: &Access) -> Vec<Value> {
    let ((word, lane), pair) = (Lane::of(b, access), as_pair(access.query));
    let addends = from_bits(
        b,
        lane.insert(b, b.int(32, 0x8000_8000), access.operands[0]),
        pair.ty,
    );
    let old = lower_instruction(b, planner, &word.with(pair, &[addends]));
    old.into_iter()
        .map(|old| lane.extract(b, to_bits(b, old, pair.ty)))
        .collect()
}

/// The operations for an operand without, and with, its sign bit.
pub fn as_integers(query: Query) -> [Query; 2] {
    let kinds = match query.kind() {
        Some(Fmax | Fmaximum) => [Max, Umin],
        _ => [Min, Umax],
    };
    kinds.map(|kind| query.becomes(Operation::Rmw(kind), query.ty.as_int()))
}

/// Without NaNs, positive floats are ordered as signed integers, and negative ones against unsigned.
pub fn extremum(b: &Builder, planner: &Planner, access: &Access) -> Vec<Value> {
    let (ty, [positive, negative]) = (access.query.ty, as_integers(access.query));
    let bits = to_bits(b, access.operands[0], ty);
    let apply = |b: &Builder, query| lower_instruction(b, planner, &access.with(query, &[bits]));
    let old = b.if_else(
        b.compare_to(Predicate::Sge, bits, 0),
        |b| apply(b, positive),
        |b, _| apply(b, negative),
    );
    old.into_iter().map(|old| from_bits(b, old, ty)).collect()
}
