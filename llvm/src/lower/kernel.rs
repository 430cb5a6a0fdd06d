//! Kernels, and how they receive their memrefs.

use crate::output::Platform;
use mlir_atomics_ir::{Attr, Builder, Error, Op, Type, Value, types_of};

pub fn is_kernel(op: Op) -> bool {
    op.name() == "gpu.func" && (op.has("gpu.kernel") || op.has("kernel"))
}

/// The axis that an id or a size is along, from 0 for x.
pub fn axis(op: Op) -> Option<usize> {
    ["x", "y", "z"]
        .iter()
        .position(|axis| op.has_keyword("dimension", &[axis]))
}

/// The inputs and results of a `func.func` or `gpu.func`.
pub fn signature(function: Op) -> (Vec<Type>, Vec<Type>) {
    let ty = function.attr("function_type").and_then(Attr::as_type);
    ty.and_then(Type::signature).unwrap_or_default()
}

pub fn set_inputs(function: Op, inputs: &[Type]) {
    let ty = (function.context()).function_type(inputs, &signature(function).1);
    function.set_attr("function_type", Attr::of_type(ty));
}

/// The sizes of a memref that is passed as a bare pointer: a static one with the identity layout.
pub fn bare_shape(ty: Type) -> Option<Vec<i64>> {
    let shape: Vec<i64> = ty.shape().into_iter().collect::<Option<_>>()?;
    (ty.is_memref() && ty == ty.element().memref(&shape, ty.memory_space())).then_some(shape)
}

/// The memref at a bare pointer.
pub fn bare_memref(b: &Builder, ty: Type, shape: &[i64], pointer: Value, index: Type) -> Value {
    let stride = |axis: usize| {
        shape[axis + 1..]
            .iter()
            .fold(1, |all, &size| size.wrapping_mul(all))
    };
    let numbers = ([0].iter().chain(shape).copied()).chain((0..shape.len()).map(stride));
    let constant = |number: i64| {
        let value = Attr::from_bits(index, number as u128);
        b.op("llvm.mlir.constant").attr("value", value).value(index)
    };
    let fields: Vec<Value> = [pointer; 2]
        .into_iter()
        .chain(numbers.map(constant))
        .collect();
    memref_from_fields(b, ty, &fields)
}

/// The memref with an expanded descriptor: two pointers, the offset, the sizes and the strides.
pub fn memref_from_fields(b: &Builder, ty: Type, fields: &[Value]) -> Value {
    let rank = ty.shape().len();
    let mut members = types_of(&fields[..3]);
    let mut positions = vec![vec![0], vec![1], vec![2]];
    for member in [3, 4].into_iter().filter(|_| rank > 0) {
        members.push(fields[2].ty().array(rank as u32));
        positions.extend((0..rank as i64).map(|axis| vec![member, axis]));
    }
    let descriptor_type = b.context().struct_type(&members);
    let mut descriptor = b.op("llvm.mlir.poison").value(descriptor_type);
    for (&field, position) in fields.iter().zip(positions) {
        let insert = b.op("llvm.insertvalue").operands(&[descriptor, field]);
        let position = b.context().i64_array_attr(&position);
        descriptor = insert.attr("position", position).value(descriptor_type);
    }
    b.cast("builtin.unrealized_conversion_cast", descriptor, ty)
}

/// The number of the address space that a kernel's memref is in.
pub fn argument_space(kernel: Op, ty: Type, platform: &Platform) -> Result<u32, Error> {
    platform.address_space(ty.memory_space()).ok_or_else(|| {
        kernel.error(format!(
            "the target lacks the memory space of {ty}: use #gpu.address_space<global>"
        ))
    })
}

/// Upstream can pass bare pointers only if every memref of every function is static.
pub(crate) fn pass_bare_pointers(
    kernel: Op,
    platform: &Platform,
    index: Type,
) -> Result<(), Error> {
    let Some(entry) = kernel.region(0).entry() else {
        return Ok(());
    };
    let b = Builder::at_start(entry, kernel.location());
    let mut inputs = signature(kernel).0;
    for (input, argument) in inputs.iter_mut().zip(entry.arguments()) {
        let ty = *input;
        if let Some(shape) = bare_shape(ty) {
            *input = b
                .context()
                .pointer_type(argument_space(kernel, ty, platform)?);
            argument.set_type(*input);
            argument.replace_with_derived(|| bare_memref(&b, ty, &shape, argument, index));
        }
    }
    set_inputs(kernel, &inputs);
    Ok(())
}
