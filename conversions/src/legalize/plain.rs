//! Ordinary loads and stores, for memory that no other thread can reach.

use super::{BuildBody, as_update};
use crate::{
    plan::Planner,
    rewrite::{from_bits, pointer_to, reinterpret, to_bits},
};
use mlir_atomics_dialects::{
    Operation,
    views::{Address, MemAccess},
};
use mlir_atomics_ir::{Builder, NewOp, Shape, Value, ValueType};

pub fn plain(b: &Builder, planner: &Planner, access: &MemAccess, body: BuildBody) -> Vec<Value> {
    // Only the llvm dialect's loads and stores can be volatile.
    let pointer = (access.query.volatile && access.address.base.ty().is_memref())
        .then(|| pointer_to(b, &access.address, planner).ok())
        .flatten();
    let access = &MemAccess {
        address: pointer.map_or_else(|| access.address.clone(), Address::at),
        ..access.clone()
    };
    let place = Place::of(planner, access);
    if access.query.operation == Operation::Store {
        place.store(b, access.operands[0]);
        return vec![];
    }
    let old = place.load(b);
    if access.query.operation == Operation::Load {
        return vec![old];
    }
    let result = as_update::apply(b, access, body, old);
    let new = result
        .write
        .map_or(result.new, |write| b.select(write, result.new, old));
    place.store(b, new);
    as_update::results(b, access, old, new)
}

struct Place<'a> {
    access: &'a MemAccess,
    /// The type of each load and store; a memref's element, which may be less than the whole value.
    unit: ValueType,
}

impl<'a> Place<'a> {
    fn of(planner: &Planner, access: &'a MemAccess) -> Self {
        let (base, ty) = (access.address.base.ty(), access.query.ty);
        let unit = match planner.value_type(base.element()) {
            Ok(element) if base.is_memref() => element,
            // The llvm dialect has no index, complex or 8-bit float type.
            _ if ty.shape == Shape::Scalar && !ty.is_float() && ty.to_string() != "index" => ty,
            _ => ty.as_int(),
        };
        Self { access, unit }
    }

    /// The address operands of each unit.
    fn units(&self, b: &Builder) -> Vec<Vec<Value>> {
        let count = self.access.query.ty.stored_bits() / self.unit.stored_bits();
        let unit = |offset: u32| {
            let mut operands = self.access.address.operands();
            if let (Some(last), 1..) = (operands.last_mut(), offset) {
                *last = b.add(*last, b.constant(last.ty(), offset.into()));
            }
            operands
        };
        (0..count.max(1)).map(unit).collect()
    }

    fn op<'n>(&self, b: &Builder, names: [&'n str; 2]) -> NewOp<'n> {
        match self.access.address.base.ty().is_memref() {
            true => b.op(names[0]),
            false => (b.op(names[1]).flag("volatile_", self.access.query.volatile))
                .attr("alignment", b.context().int_attr(64, self.alignment())),
        }
    }

    fn alignment(&self) -> i64 {
        let element = self.access.query.ty.element.stored_bits() / 8;
        self.access.alignment.unwrap_or(element.into())
    }

    fn load(&self, b: &Builder) -> Value {
        let (ty, unit) = (self.access.query.ty, b.context().value_type(self.unit));
        let load = |address: &Vec<Value>| {
            self.op(b, ["memref.load", "llvm.load"])
                .operands(address)
                .value(unit)
        };
        match Vec::from_iter(self.units(b).iter().map(load))[..] {
            [whole] => reinterpret(b, whole, self.unit, ty),
            ref units => {
                let bits = Vec::from_iter(units.iter().map(|&unit| to_bits(b, unit, self.unit)));
                reinterpret(
                    b,
                    b.vector(&bits),
                    self.unit.as_int().with_lanes(bits.len() as u32),
                    ty,
                )
            }
        }
    }

    fn store(&self, b: &Builder, value: Value) {
        let (ty, addresses) = (self.access.query.ty, self.units(b));
        let values = match addresses.len() as u32 {
            1 => vec![reinterpret(b, value, ty, self.unit)],
            count => {
                let bits = b.elements(reinterpret(
                    b,
                    value,
                    ty,
                    self.unit.as_int().with_lanes(count),
                ));
                bits.into_iter()
                    .map(|bits| from_bits(b, bits, self.unit))
                    .collect()
            }
        };
        for (value, address) in values.into_iter().zip(&addresses) {
            self.op(b, ["memref.store", "llvm.store"])
                .operands(&[value])
                .operands(address)
                .build();
        }
    }
}
