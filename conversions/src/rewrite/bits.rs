//! Moves values to and from the integer that fills the same memory.

use mlir_atomics_ir::{Builder, Scalar, Shape, Type, Value, ValueType};

/// Padding bits come out zero.
pub fn to_bits(b: &Builder, value: Value, ty: ValueType) -> Value {
    let int = |bits| b.context().int_type(bits);
    let (ints, whole) = (
        value.ty().with_element(int(ty.element.bits())),
        int(ty.stored_bits()),
    );
    if ty.shape == Shape::Complex {
        let part = |name| b.cast(name, value, b.context().value_type(ty.with_lanes(1)));
        return to_bits(
            b,
            b.vector(&[part("complex.re"), part("complex.im")]),
            ty.with_lanes(2),
        );
    }
    let ints = match ty.element {
        Scalar::Int(_) => value,
        Scalar::Float(_) => b.bitcast(value, ints),
        Scalar::Index { .. } => b.cast("arith.index_cast", value, ints),
        Scalar::Pointer { .. } => b.cast("llvm.ptrtoint", value, ints),
    };
    match ty.shape {
        Shape::Scalar => b.zext(ints, whole),
        _ => b.cast("llvm.bitcast", ints, whole),
    }
}

pub fn from_bits(b: &Builder, bits: Value, ty: ValueType) -> Value {
    let result = b.context().value_type(ty);
    if ty.shape == Shape::Complex {
        let parts = b.elements(from_bits(b, bits, ty.with_lanes(2)));
        return b.op("complex.create").operands(&parts).value(result);
    }
    let ints = result.with_element(b.context().int_type(ty.element.bits()));
    let ints = match ty.shape {
        Shape::Scalar => b.trunc(bits, ints),
        // A ragged vector's integer, such as i24, is stored in more bits than the vector.
        _ => {
            let exact = b.trunc(bits, b.context().int_type(ty.stored_bits()));
            b.cast("llvm.bitcast", exact, ints)
        }
    };
    match ty.element {
        Scalar::Int(_) => ints,
        Scalar::Float(_) => b.bitcast(ints, result),
        Scalar::Index { .. } => b.cast("arith.index_cast", ints, result),
        Scalar::Pointer { .. } => b.cast("llvm.inttoptr", ints, result),
    }
}

/// The same bits as another type of the same size.
pub fn reinterpret(b: &Builder, value: Value, from: ValueType, to: ValueType) -> Value {
    let result = || b.context().value_type(to);
    let is_number = |ty: ValueType| matches!(ty.element, Scalar::Int(_) | Scalar::Float(_));
    // Parts and lanes stay apart where they can: in one integer, poison would spread between them.
    match (from.shape, to.shape) {
        _ if from == to => value,
        (Shape::Complex, Shape::Vector(2)) if from.element == to.element => {
            let part = |name| b.cast(name, value, result().element());
            b.vector(&[part("complex.re"), part("complex.im")])
        }
        (Shape::Vector(2), Shape::Complex) if from.element == to.element => {
            let parts = b.elements(value);
            b.op("complex.create").operands(&parts).value(result())
        }
        (Shape::Vector(own), Shape::Vector(lanes))
            if own == lanes && is_number(from) && is_number(to) =>
        {
            b.bitcast(value, result())
        }
        _ => from_bits(b, to_bits(b, value, from), to),
    }
}

/// The results of a masked-off op on a value of type `ty`.
pub fn zeros(b: &Builder, types: &[Type], ty: ValueType) -> Vec<Value> {
    let zero = |&result: &Type| match result.element() {
        element if element.int_width().is_some() || element.float_width().is_some() => {
            b.constant(result, 0)
        }
        _ => from_bits(b, b.int(ty.stored_bits(), 0), ty),
    };
    types.iter().map(zero).collect()
}
