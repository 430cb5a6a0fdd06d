//! Builder methods for `arith` and `vector` ops.

use crate::{Attr, Builder, Type, Value};
use strum::FromRepr;

/// An integer comparison, numbered as in `arith` and `llvm`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, FromRepr)]
pub enum Predicate {
    Eq,
    Ne,
    Slt,
    Sle,
    Sgt,
    Sge,
    Ult,
    Ule,
    Ugt,
    Uge,
}

macro_rules! binary_ops {
    ($($method:ident = $name:literal,)*) => {
        $(pub fn $method(&self, left: Value, right: Value) -> Value {
            self.binary($name, left, right)
        })*
    };
}

impl Builder {
    binary_ops! {
        add = "arith.addi",
        sub = "arith.subi",
        mul = "arith.muli",
        and = "arith.andi",
        or = "arith.ori",
        xor = "arith.xori",
        shl = "arith.shli",
        shr = "arith.shrui",
    }

    pub fn binary(&self, name: &str, left: Value, right: Value) -> Value {
        self.op(name).operands(&[left, right]).value(left.ty())
    }

    pub fn unary(&self, name: &str, value: Value) -> Value {
        self.op(name).operands(&[value]).value(value.ty())
    }

    /// An op from one type to another, or nothing if they are the same.
    pub fn cast(&self, name: &str, value: Value, ty: Type) -> Value {
        match value.ty() == ty {
            true => value,
            false => self.op(name).operands(&[value]).value(ty),
        }
    }

    /// An integer or float with the low bits of `bits`, or a vector of them.
    pub fn constant(&self, ty: Type, bits: u128) -> Value {
        let value = Attr::from_bits(ty, bits);
        self.op("arith.constant").attr("value", value).value(ty)
    }

    pub fn float(&self, ty: Type, value: f64) -> Value {
        let value = Attr::from_f64(ty, value);
        self.op("arith.constant").attr("value", value).value(ty)
    }

    pub fn int(&self, bits: u32, value: u128) -> Value {
        self.constant(self.context().int_type(bits), value)
    }

    pub fn bool(&self, value: bool) -> Value {
        self.int(1, value.into())
    }

    pub fn not(&self, value: Value) -> Value {
        self.xor(value, self.constant(value.ty(), u128::MAX))
    }

    pub fn zext(&self, value: Value, ty: Type) -> Value {
        self.cast("arith.extui", value, ty)
    }

    pub fn trunc(&self, value: Value, ty: Type) -> Value {
        self.cast("arith.trunci", value, ty)
    }

    pub fn bitcast(&self, value: Value, ty: Type) -> Value {
        self.cast("arith.bitcast", value, ty)
    }

    pub fn compare(&self, predicate: Predicate, left: Value, right: Value) -> Value {
        self.comparison("arith.cmpi", predicate as i64, left, right)
    }

    pub fn compare_to(&self, predicate: Predicate, left: Value, right: u128) -> Value {
        self.compare(predicate, left, self.constant(left.ty(), right))
    }

    /// `predicate` is the number that `arith.cmpi` or `arith.cmpf` has for it.
    pub fn comparison(&self, name: &str, predicate: i64, left: Value, right: Value) -> Value {
        let ty = left.ty().with_element(self.context().int_type(1));
        let op = self.op(name).operands(&[left, right]);
        op.int("predicate", 64, predicate).value(ty)
    }

    pub fn select(&self, condition: Value, then: Value, otherwise: Value) -> Value {
        let operands = [condition, then, otherwise];
        self.op("arith.select").operands(&operands).value(then.ty())
    }

    pub fn element(&self, vector: Value, lane: u32) -> Value {
        let position = self.context().i64_array_attr(&[lane.into()]);
        let op = self.op("vector.extract").operands(&[vector]);
        op.attr("static_position", position)
            .value(vector.ty().element())
    }

    /// The elements of a 1-D vector, or a scalar alone.
    pub fn elements(&self, value: Value) -> Vec<Value> {
        match value.ty().shape()[..] {
            [Some(lanes)] => (0..lanes as u32).map(|i| self.element(value, i)).collect(),
            _ => vec![value],
        }
    }

    pub fn vector(&self, elements: &[Value]) -> Value {
        let ty = elements[0].ty().vector(elements.len() as u32);
        self.op("vector.from_elements").operands(elements).value(ty)
    }
}
