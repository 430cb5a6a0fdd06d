//! Float updates that a promise turns into cheaper instructions.

use super::{lower_instruction, subword::WordPart};
use crate::{
    plan::{Planner, parts},
    rewrite::{from_bits, to_bits},
};
use mlir_atomics_dialects::views::MemAccess;
use mlir_atomics_ir::{Builder, Predicate, Value};

/// Adds to both halves of the word: -0.0 changes no number, not even a zero's sign.
pub fn pad(b: &Builder, planner: &Planner, access: &MemAccess) -> Vec<Value> {
    let ((word, part), pair) = (WordPart::of(b, access), parts::as_pair(access.query));
    let addends = from_bits(
        b,
        part.insert(b, b.int(32, 0x8000_8000), access.operands[0]),
        pair.ty,
    );
    let old = lower_instruction(b, planner, &word.with(pair, &[addends]));
    old.into_iter()
        .map(|old| part.extract(b, to_bits(b, old, pair.ty)))
        .collect()
}

/// Pads an element whose neighbour is in the same row of the memref. What lies outside may be of any
/// type, and a memref may start anywhere in a word, so this is tested as the kernel runs.
pub fn pad_inside(b: &Builder, planner: &Planner, access: &MemAccess) -> Vec<Value> {
    let ([padded, alone], address) = (parts::padded_and_alone(access.query), &access.address);
    let (dimension, index) = (address.indices.len() - 1, b.context().index_type());
    let number = |value: i64| b.constant(index, value as u128);
    let length = match address.base.ty().shape()[dimension] {
        Some(length) => number(length),
        None => (b
            .op("memref.dim")
            .operands(&[address.base, number(dimension as i64)]))
        .value(index),
    };
    let is_low = b.compare_to(Predicate::Eq, address.word(b).1, 0);
    let at_end = b.select(is_low, b.sub(length, number(1)), number(0));
    let apply =
        |b: &Builder, query| lower_instruction(b, planner, &access.with(query, &access.operands));
    b.if_else(
        b.compare(Predicate::Ne, address.indices[dimension], at_end),
        |b| apply(b, padded),
        |b, _| apply(b, alone),
    )
}

/// Without NaNs, positive floats are ordered as signed integers, and negative ones against unsigned.
pub fn extremum(b: &Builder, planner: &Planner, access: &MemAccess) -> Vec<Value> {
    let bits = to_bits(b, access.operands[0], access.query.ty);
    by_sign(b, planner, access, bits)
}

/// The integer minimum or maximum that the sign of the operand's `bits` calls for.
pub fn by_sign(b: &Builder, planner: &Planner, access: &MemAccess, bits: Value) -> Vec<Value> {
    let (ty, [positive, negative]) = (access.query.ty, parts::as_integers(access.query));
    let apply = |b: &Builder, query| lower_instruction(b, planner, &access.with(query, &[bits]));
    let old = b.if_else(
        b.compare_to(Predicate::Sge, bits, 0),
        |b| apply(b, positive),
        |b, _| apply(b, negative),
    );
    old.into_iter().map(|old| from_bits(b, old, ty)).collect()
}
