//! Applies a `per_element` access in pieces, each with the whole's ordering and scope.

use super::{Body, lower};
use crate::{Planner, Query, access::Access};
use mlir_atomics_dialects::ir::{Builder, Value};

/// Halves keep their alignment. Any other length goes element by element.
pub fn piece(query: Query) -> Query {
    let lanes = match query.ty.lanes() {
        lanes if lanes.is_power_of_two() => (lanes / 2).max(1),
        _ => 1,
    };
    Query {
        ty: query.ty.with_lanes(lanes),
        per_element: lanes > 1,
        ..query
    }
}

pub fn split(b: &Builder, planner: &Planner, access: &Access, body: Body) -> Vec<Value> {
    let query = piece(access.query);
    let (lanes, element_bytes) = (query.ty.lanes(), query.ty.element.stored_bits() / 8);
    let lower_piece = |first: u32| {
        let operands: Vec<_> = access
            .operands
            .iter()
            .map(|&v| slice(b, v, first, lanes))
            .collect();
        let piece = access.moved(access.address.piece(b, first * element_bytes, query.ty));
        lower(
            b,
            planner,
            &piece.with(query, &operands),
            &|b, old, lane| body(b, old, first + lane),
        )
    };
    let firsts = (0..access.query.ty.lanes()).step_by(lanes as usize);
    let pieces: Vec<Vec<Value>> = firsts.map(lower_piece).collect();
    let join = |result: usize| {
        let values: Vec<Value> = pieces.iter().map(|piece| piece[result]).collect();
        match lanes {
            1 => b.vector(&values),
            _ => shuffle(b, values[0], values[1], 0, 2 * lanes),
        }
    };
    (0..pieces[0].len()).map(join).collect()
}

/// Some adjacent elements of a vector; one element comes as a scalar.
pub fn slice(b: &Builder, vector: Value, first: u32, lanes: u32) -> Value {
    match lanes {
        1 => b.element(vector, first),
        _ => shuffle(b, vector, vector, first, lanes),
    }
}

fn shuffle(b: &Builder, low: Value, high: Value, first: u32, lanes: u32) -> Value {
    let mask: Vec<i64> = (first..first + lanes).map(i64::from).collect();
    let op = b.op("vector.shuffle").operands(&[low, high]);
    op.attr("mask", b.context().i64_array_attr(&mask))
        .value(low.ty().element().vector(lanes))
}
