//! Float updates that a promise turns into cheaper instructions.

use super::{lower_instruction, subword::Lane};
use crate::{
    Planner, Query,
    access::Access,
    bits::{from_bits, to_bits},
};
use mlir_atomics_dialects::ir::{Builder, Value};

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
