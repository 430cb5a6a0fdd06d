//! Applies an access under a vector mask, each element with the whole's ordering and scope.

use super::{BuildBody, as_update, lower, plain::plain};
use crate::{
    plan::{Action, Planner, parts},
    rewrite::{from_elements, slice, zeros},
};
use mlir_atomics_dialects::{
    Operation, Query,
    views::{Address, MemAccess},
};
use mlir_atomics_ir::{Builder, Value};

pub fn by_element(
    b: &Builder,
    planner: &Planner,
    access: &MemAccess,
    body: BuildBody,
) -> Vec<Value> {
    let bits = b.elements(access.mask.expect("its query has a vector mask"));
    let access = MemAccess {
        mask: None,
        ..access.clone()
    };
    let each = |b: &Builder| each_element(b, planner, &access, &bits, body);
    let Some(whole) = parts::with_every_element(planner, access.query) else {
        return each(b);
    };
    let are_all_on = bits[1..].iter().fold(bits[0], |all, &bit| b.and(all, bit));
    b.if_else(
        are_all_on,
        |b| lower(b, planner, &access.with(whole, &access.operands), body),
        |b, _| each(b),
    )
}

fn each_element(
    b: &Builder,
    planner: &Planner,
    access: &MemAccess,
    bits: &[Value],
    body: BuildBody,
) -> Vec<Value> {
    let query = parts::element(access.query);
    let lower_element = |(lane, &is_on): (u32, &Value)| {
        let apply = |b: &Builder| {
            let operands = Vec::from_iter(access.operands.iter().map(|&v| slice(b, v, lane, 1)));
            let element = access.with(query, &operands);
            at_lane(b, planner, &element, lane, &|b, old, _| body(b, old, lane))
        };
        b.if_else(is_on, apply, |b, types| zeros(b, types, query.ty))
    };
    let elements = Vec::from_iter((0..).zip(bits).map(lower_element));
    let join = |result: usize| {
        let values = Vec::from_iter(elements.iter().map(|element| element[result]));
        from_elements(b, &values, access.query.ty)
    };
    (0..elements[0].len()).map(join).collect()
}

/// `element` has the type and the operands of one element, and still the address of the whole.
fn at_lane(
    b: &Builder,
    planner: &Planner,
    element: &MemAccess,
    lane: u32,
    body: BuildBody,
) -> Vec<Value> {
    let (whole, ty) = (&element.address, element.query.ty);
    let (size, base) = (ty.stored_bits() / 8, whole.base.ty());
    let stored = planner.value_type(base.element()).ok();
    let stored_size = (stored.filter(|_| base.is_memref())).map(|it| it.stored_bits() / 8);
    // Ordinary loads and stores cannot use a `mem.piece`.
    let is_plain = planner.rule(element.query).action == Action::Plain;
    let address = match stored_size {
        Some(step) if size.is_multiple_of(step) => advanced(b, whole, lane * size / step),
        Some(step) if is_plain => {
            let lanes = (1..=step).find(|lanes| (lanes * size).is_multiple_of(step));
            let lanes = lanes.unwrap_or(step);
            let group = advanced(b, whole, (lane - lane % lanes) * size / step);
            let group = element.moved(group);
            return within_group(b, planner, &group, lanes, lane % lanes, body);
        }
        None if is_plain => {
            let (byte, bytes) = (b.context().int_type(8), b.int(32, (lane * size).into()));
            Address::at(b.offset_pointer(whole.base, byte, bytes))
        }
        _ => whole.piece(b, lane * size, ty),
    };
    lower(b, planner, &element.moved(address), body)
}

/// The address so many elements further on in a memref.
fn advanced(b: &Builder, address: &Address, count: u32) -> Address {
    let mut address = address.clone();
    if let (Some(last), 1..) = (address.indices.last_mut(), count) {
        *last = b.add(*last, b.constant(last.ty(), count.into()));
    }
    address
}

/// In private memory, for a memref that is read and written only `lanes` elements at a time.
fn within_group(
    b: &Builder,
    planner: &Planner,
    element: &MemAccess,
    lanes: u32,
    lane: u32,
    body: BuildBody,
) -> Vec<Value> {
    let on_group = |operation, operands: &[Value]| {
        let query = Query {
            unused: false,
            ..(element.query).becomes(operation, element.query.ty.with_lanes(lanes))
        };
        plain(b, planner, &element.with(query, operands), body)
    };
    let mut values = b.elements(on_group(Operation::Load, &[])[0]);
    let old = values[lane as usize];
    let result = as_update::apply(b, element, body, old);
    let new = (result.write).map_or(result.new, |write| b.select(write, result.new, old));
    if element.query.operation != Operation::Load {
        values[lane as usize] = new;
        on_group(Operation::Store, &[b.vector(&values)]);
    }
    as_update::results(b, element, old, new)
}
