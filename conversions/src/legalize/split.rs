//! Applies a `per_element` access in pieces, each with the whole's ordering and scope.

use super::{BuildBody, lower};
use crate::{
    plan::{Planner, parts},
    rewrite::{adjacent_elements, from_elements, slice},
};
use mlir_atomics_dialects::views::MemAccess;
use mlir_atomics_ir::{Builder, Value};

pub fn split(b: &Builder, planner: &Planner, access: &MemAccess, body: BuildBody) -> Vec<Value> {
    let query = parts::piece(access.query);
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
            1 => from_elements(b, &values, access.query.ty),
            _ => adjacent_elements(b, values[0], values[1], 0, 2 * lanes),
        }
    };
    (0..pieces[0].len()).map(join).collect()
}
