//! The form in which operands are joined: one scalar of at least a word for each element.

use crate::{
    plan::{sum_operation, sum_type},
    rewrite::{from_bits, rmw, to_bits},
};
use mlir_atomics_dialects::{Operation, Query, RmwKind::*};
use mlir_atomics_ir::{Builder, Predicate::*, Scalar, Shape, Type, Value, ValueType};

/// The arithmetic of one operation. "Sum" stands for its minima and products too.
#[derive(Clone, Copy)]
pub struct Sums {
    pub query: Query,
}

impl Sums {
    /// How many scalars a sum has.
    pub fn width(self) -> u32 {
        self.query.ty.lanes()
    }

    pub fn scalar(self) -> ValueType {
        sum_type(self.query)
    }

    /// The element in the user's memory.
    fn element(self) -> ValueType {
        self.query.ty.element.into()
    }

    /// Whether floats are held as integers in the same order.
    fn is_ordered(self) -> bool {
        sum_operation(self.query) != self.query.operation
    }

    pub fn join(self, b: &Builder, left: Value, right: Value) -> Value {
        apply(b, sum_operation(self.query), left, right)
    }

    /// One scalar of a sum of nothing.
    pub fn identity(self, b: &Builder) -> Value {
        self.widen(b, self.narrow_identity(b))
    }

    /// Of the element's own width.
    fn narrow_identity(self, b: &Builder) -> Value {
        let ty = self.narrow_type(b);
        let sign = 1 << (self.element().stored_bits() - 1);
        match sum_operation(self.query) {
            // Adding +0.0 would turn a stored -0.0 into +0.0.
            Operation::Rmw(Fadd | Max) => b.constant(ty, sign),
            Operation::Rmw(Min) => b.constant(ty, sign - 1),
            Operation::Rmw(And | Umin) => b.constant(ty, u128::MAX),
            Operation::Rmw(_) => b.constant(ty, 0),
            _ if self.scalar().is_float() => b.float(ty, 1.0),
            _ => b.constant(ty, 1),
        }
    }

    fn narrow_type(self, b: &Builder) -> Type {
        b.context().value_type(self.narrow())
    }

    /// A scalar of a sum, before it is widened.
    fn narrow(self) -> ValueType {
        match self.scalar().is_float() {
            true => self.element(),
            false => self.element().as_int(),
        }
    }

    fn widen(self, b: &Builder, narrow: Value) -> Value {
        let name = match sum_operation(self.query) {
            _ if self.scalar().is_float() => "arith.extf",
            Operation::Rmw(Min | Max) => "arith.extsi",
            _ => "arith.extui",
        };
        b.cast(name, narrow, b.context().value_type(self.scalar()))
    }

    fn shorten(self, b: &Builder, scalar: Value) -> Value {
        let name = if self.scalar().is_float() {
            "arith.truncf"
        } else {
            "arith.trunci"
        };
        b.cast(name, scalar, self.narrow_type(b))
    }

    /// The sum of one operand.
    pub fn of_operand(self, b: &Builder, operand: Value) -> Vec<Value> {
        let lift = |element| match self.scalar().is_float() {
            true => element,
            false if self.is_ordered() => self.ordered(b, to_bits(b, element, self.element())),
            false => to_bits(b, element, self.element()),
        };
        let elements = b.elements(operand).into_iter();
        elements.map(|it| self.widen(b, lift(it))).collect()
    }

    /// The operand that does what the sum's operands did.
    pub fn to_operand(self, b: &Builder, sum: &[Value]) -> Value {
        let lower = |&scalar: &Value| match self.shorten(b, scalar) {
            narrow if self.scalar().is_float() => narrow,
            narrow if self.is_ordered() => from_bits(b, self.flip(b, narrow), self.element()),
            narrow => from_bits(b, narrow, self.element()),
        };
        let elements = Vec::from_iter(sum.iter().map(lower));
        match self.query.ty.shape {
            Shape::Scalar => elements[0],
            _ => b.vector(&elements),
        }
    }

    /// Whether it differs from a sum of nothing. One that does not would change no memory.
    pub fn is_something(self, b: &Builder, sum: &[Value]) -> Value {
        let identity = to_bits(b, self.narrow_identity(b), self.narrow());
        let differs = |&scalar: &Value| {
            b.compare(
                Ne,
                to_bits(b, self.shorten(b, scalar), self.narrow()),
                identity,
            )
        };
        (sum.iter().map(differs).reduce(|any, next| b.or(any, next))).expect("a sum has a scalar")
    }

    /// A float's bits as a signed integer in the same order, with -0.0 below +0.0. A NaN goes to
    /// the end that wins or to the one that loses. Both ends are NaNs again when flipped back.
    fn ordered(self, b: &Builder, bits: Value) -> Value {
        let Scalar::Float(float) = self.query.ty.element else {
            return bits;
        };
        let highest = (1u128 << (float.bits() - 1)) - 1;
        let infinity = highest >> float.mantissa_bits() << float.mantissa_bits();
        let nan = match self.query.kind() {
            Some(Fmaximum | Fmin) => highest,
            _ => highest + 1,
        };
        let is_nan = b.compare_to(Ugt, b.and(bits, b.constant(bits.ty(), highest)), infinity);
        b.select(is_nan, b.constant(bits.ty(), nan), self.flip(b, bits))
    }

    /// Reverses the order of the negative numbers. It is its own inverse.
    fn flip(self, b: &Builder, bits: Value) -> Value {
        let top = self.element().stored_bits() - 1;
        let signs = b.binary("arith.shrsi", bits, b.constant(bits.ty(), top.into()));
        b.xor(bits, b.and(signs, b.constant(bits.ty(), (1 << top) - 1)))
    }
}

/// The one operation that is no RMW kind is a multiplication.
pub fn apply(b: &Builder, operation: Operation, left: Value, right: Value) -> Value {
    match operation {
        Operation::Rmw(kind) => rmw::apply(b, kind, left, right),
        _ if left.ty().element().float_width().is_some() => b.binary("arith.mulf", left, right),
        _ => b.mul(left, right),
    }
}
