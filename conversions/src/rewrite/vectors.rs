//! Parts of vectors and of complex numbers.

use mlir_atomics_ir::{Builder, Shape, Value, ValueType};

/// Some adjacent elements of a vector, or one part of a complex number. One comes as a scalar.
pub fn slice(b: &Builder, vector: Value, first: u32, lanes: u32) -> Value {
    match lanes {
        1 if !vector.ty().is_vector() => complex_part(b, vector, first),
        1 => b.element(vector, first),
        _ => adjacent_elements(b, vector, vector, first, lanes),
    }
}

fn complex_part(b: &Builder, number: Value, part: u32) -> Value {
    let ty = number.ty().value_type().expect("it is an atomic's type");
    let name = ["complex.re", "complex.im"][part as usize];
    b.cast(name, number, b.context().value_type(ty.with_lanes(1)))
}

/// The vector or the complex number with these elements.
pub fn from_elements(b: &Builder, elements: &[Value], ty: ValueType) -> Value {
    match ty.shape {
        Shape::Complex => {
            (b.op("complex.create").operands(elements)).value(b.context().value_type(ty))
        }
        _ => b.vector(elements),
    }
}

/// Adjacent elements of two vectors that are laid end to end.
pub fn adjacent_elements(b: &Builder, low: Value, high: Value, first: u32, lanes: u32) -> Value {
    let mask: Vec<i64> = (first..first + lanes).map(i64::from).collect();
    let op = b.op("vector.shuffle").operands(&[low, high]);
    op.attr("mask", b.context().i64_array_attr(&mask))
        .value(low.ty().element().vector(lanes))
}
