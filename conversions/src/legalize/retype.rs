//! Actions that keep one access, and change its type or its kind.

use super::lower_instruction;
use crate::{
    Operation, Planner, Query,
    access::Access,
    bits::{from_bits, to_bits},
};
use mlir_atomics_dialects::{
    RmwKind,
    ir::{Builder, Value},
};

pub fn as_int(query: Query) -> Query {
    query.becomes(query.operation, query.ty.as_int())
}

pub fn cast(b: &Builder, planner: &Planner, access: &Access) -> Vec<Value> {
    let ty = access.query.ty;
    let operands: Vec<_> = access
        .operands
        .iter()
        .map(|&value| to_bits(b, value, ty))
        .collect();
    let mut results = lower_instruction(b, planner, &access.with(as_int(access.query), &operands));
    if let Some(old) = results.first_mut() {
        *old = from_bits(b, *old, ty);
    }
    results
}

pub fn as_add(query: Query) -> Query {
    let kind = if query.ty.is_float() {
        RmwKind::Fadd
    } else {
        RmwKind::Add
    };
    Query {
        operation: Operation::Rmw(kind),
        ..query
    }
}

pub fn negate(b: &Builder, planner: &Planner, access: &Access) -> Vec<Value> {
    let value = access.operands[0];
    let negated = match access.query.ty.is_float() {
        true => b.unary("arith.negf", value),
        false => b.sub(b.constant(value.ty(), 0), value),
    };
    lower_instruction(b, planner, &access.with(as_add(access.query), &[negated]))
}
