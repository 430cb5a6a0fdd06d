//! Parts of vectors.

use mlir_atomics_ir::{Builder, Value};

/// Some adjacent elements of a vector; one element comes as a scalar.
pub fn slice(b: &Builder, vector: Value, first: u32, lanes: u32) -> Value {
    match lanes {
        1 => b.element(vector, first),
        _ => adjacent_elements(b, vector, vector, first, lanes),
    }
}

/// Adjacent elements of two vectors that are laid end to end.
pub fn adjacent_elements(b: &Builder, low: Value, high: Value, first: u32, lanes: u32) -> Value {
    let mask: Vec<i64> = (first..first + lanes).map(i64::from).collect();
    let op = b.op("vector.shuffle").operands(&[low, high]);
    op.attr("mask", b.context().i64_array_attr(&mask))
        .value(low.ty().element().vector(lanes))
}
