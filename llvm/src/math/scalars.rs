//! Brings an op on vectors and narrow floats to the scalars that formulas take.

use mlir_atomics_ir::{Builder, Error, Float, Op, Type, Value};

/// Each element gets code of its own, so one short op could otherwise make any amount.
pub const MAX_ELEMENTS: u32 = 4096;

/// Replaces `op` by `scalar` on each element. That gives all the results, whose floats may be wider.
pub fn replace_by_element(
    op: Op,
    mut scalar: impl FnMut(&Builder, &[Value]) -> Result<Vec<Value>, Error>,
) -> Result<(), Error> {
    let (b, ty) = (Builder::before(op), op.result(0).ty());
    let split = |&operand: &Value| elements(&b, operand).map_err(|why| op.error(why));
    let operands: Vec<_> = op.operands().iter().map(split).collect::<Result<_, _>>()?;
    let mut results = vec![Vec::new(); op.results().len()];
    for lane in 0..operands[0].len() {
        let scalars = Vec::from_iter(operands.iter().map(|operand| operand[lane]));
        for (all, own) in results.iter_mut().zip(scalar(&b, &scalars)?) {
            all.push(b.cast("arith.truncf", own, ty.element()));
        }
    }
    let join = |scalars: Vec<Value>| from_elements(&b, &scalars, ty);
    op.replace_with(&Vec::from_iter(results.into_iter().map(join)));
    Ok(())
}

/// The scalars, with `f32` in place of each narrower float.
pub fn widened(b: &Builder, scalars: &[Value]) -> Vec<Value> {
    let widen = |&value: &Value| match value.ty().float_width() {
        Some(..32) => b.cast("arith.extf", value, b.context().float_type(Float::F32)),
        _ => value,
    };
    scalars.iter().map(widen).collect()
}

/// The number of elements of a scalar or a vector, if each may have code of its own.
pub fn element_count(ty: Type) -> Option<i64> {
    if !ty.is_vector() {
        return Some(1);
    }
    let count = (ty.shape().into_iter().flatten()).fold(1, i64::saturating_mul);
    let is_scalable = ty != ty.with_element(ty.element());
    (count <= MAX_ELEMENTS.into() && !is_scalable).then_some(count)
}

/// The elements of a vector of any rank, row by row, or a scalar alone.
pub fn elements(b: &Builder, value: Value) -> Result<Vec<Value>, String> {
    let ty = value.ty();
    if !ty.is_vector() {
        return Ok(vec![value]);
    }
    let count = element_count(ty).ok_or_else(|| {
        format!(
            "this is computed element by element: use a fixed vector of at most \
             {MAX_ELEMENTS} elements"
        )
    })?;
    let shape = Vec::from_iter(ty.shape().into_iter().flatten());
    let element = |mut index: i64| {
        let mut position = shape.clone();
        for size in position.iter_mut().rev() {
            (index, *size) = (index / *size, index % *size);
        }
        (b.op("vector.extract").operands(&[value]))
            .attr("static_position", b.context().i64_array_attr(&position))
            .value(ty.element())
    };
    Ok((0..count).map(element).collect())
}

pub fn from_elements(b: &Builder, elements: &[Value], ty: Type) -> Value {
    match ty.is_vector() {
        true => b.op("vector.from_elements").operands(elements).value(ty),
        false => elements[0],
    }
}
