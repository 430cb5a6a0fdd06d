//! Replaces the forms of upstream's ops that its patterns leave, or get wrong. Each function takes
//! one op, and leaves it alone if upstream can lower it.

pub mod four_bits;
pub mod memory;
pub mod numbers;
pub mod switches;
pub mod vectors;

use mlir_atomics_ir::{Builder, Type, Value};

pub fn is_scalable(ty: Type) -> bool {
    ty.is_vector() && ty != ty.with_element(ty.element())
}

/// The sizes of a fixed vector.
fn fixed_shape(ty: Type) -> Option<Vec<i64>> {
    (ty.is_vector() && !is_scalable(ty)).then(|| ty.shape().into_iter().flatten().collect())
}

/// Every position in an array of this shape, row by row.
fn positions(shape: &[i64]) -> impl Iterator<Item = Vec<i64>> {
    (0..shape.iter().copied().fold(1, i64::saturating_mul)).map(move |mut number| {
        let mut position = shape.to_vec();
        for size in position.iter_mut().rev() {
            (number, *size) = (number / *size, number % *size);
        }
        position
    })
}

/// `operands` are the vector, and then the dynamic parts of the position.
fn extract(b: &Builder, operands: &[Value], position: &[i64], ty: Type) -> Value {
    let position = b.context().i64_array_attr(position);
    let op = b.op("vector.extract").operands(operands);
    op.attr("static_position", position).value(ty)
}

/// `operands` are the part, the vector, and then the dynamic parts of the position.
fn insert(b: &Builder, operands: &[Value], position: &[i64]) -> Value {
    let position = b.context().i64_array_attr(position);
    let op = b.op("vector.insert").operands(operands);
    op.attr("static_position", position).value(operands[1].ty())
}
