//! Actions that keep one access, and change its type or its kind.

use super::lower_instruction;
use crate::{
    plan::{Planner, parts},
    rewrite::{from_bits, reinterpret, to_bits},
};
use mlir_atomics_dialects::views::MemAccess;
use mlir_atomics_ir::{Builder, Value};

pub fn cast(b: &Builder, planner: &Planner, access: &MemAccess) -> Vec<Value> {
    let ty = access.query.ty;
    let operands: Vec<_> = access
        .operands
        .iter()
        .map(|&value| to_bits(b, value, ty))
        .collect();
    let mut results = lower_instruction(
        b,
        planner,
        &access.with(parts::as_int(access.query), &operands),
    );
    if let Some(old) = results.first_mut() {
        *old = from_bits(b, *old, ty);
    }
    results
}

pub fn as_vector(b: &Builder, planner: &Planner, access: &MemAccess) -> Vec<Value> {
    let (ty, pair) = (access.query.ty, parts::as_vector(access.query));
    let operand = reinterpret(b, access.operands[0], ty, pair.ty);
    let old = lower_instruction(b, planner, &access.with(pair, &[operand]));
    Vec::from_iter(old.into_iter().map(|old| reinterpret(b, old, pair.ty, ty)))
}

pub fn negate(b: &Builder, planner: &Planner, access: &MemAccess) -> Vec<Value> {
    let value = access.operands[0];
    let negated = match access.query.ty.is_float() {
        true => b.unary("arith.negf", value),
        false => b.sub(b.constant(value.ty(), 0), value),
    };
    lower_instruction(
        b,
        planner,
        &access.with(parts::as_add(access.query), &[negated]),
    )
}
