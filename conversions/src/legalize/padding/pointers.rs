//! Pads the globals and stack slots of the llvm dialect.

use super::{WORD_BYTES, align, refusal, round_up, search::is_declaration};
use mlir_atomics_ir::{Attr, Builder, Error, Op, Type, Value};

/// The initial values that serve for any type, as an op and as an attribute.
const UNIFORM_VALUES: [(&str, &str); 3] = [
    ("llvm.mlir.zero", "#llvm.zero"),
    ("llvm.mlir.undef", "#llvm.undef"),
    ("llvm.mlir.poison", "#llvm.poison"),
];

/// Aligns the op, and gives the type that it allocates, with the bytes that this lacks of a word.
fn align_and_measure(op: Op, type_attribute: &str) -> Option<(Type, i64)> {
    let ty = op.attr(type_attribute)?.as_type()?;
    let (size, alignment) = ty.size_and_alignment(op);
    align(op, alignment);
    let spare = (-size).rem_euclid(WORD_BYTES);
    // A type's size is rounded up to its alignment.
    (alignment < WORD_BYTES && spare > 0).then_some((ty, spare))
}

pub fn pad_slot(alloca: Op) -> Result<(), Error> {
    if let Some((_, spare)) = align_and_measure(alloca, "elem_type") {
        let (b, count) = (Builder::before(alloca), alloca.operand(0));
        let per_word = if spare == 2 { 2 } else { WORD_BYTES };
        let count = match count.constant().and_then(Attr::as_int) {
            // The slot stays static only with a constant count.
            Some(count) => {
                let rounded = count.saturating_add(per_word - 1) & -per_word;
                b.llvm_constant(b.context().int_type(64), rounded as u128)
            }
            None if count.ty().int_width() >= Some(32) => round_up(&b, count, per_word),
            None => round_up(&b, b.zext(count, b.context().int_type(32)), per_word),
        };
        alloca.set_operands(&[count]);
    }
    Ok(())
}

pub fn pad_global(global: Op) -> Result<(), Error> {
    let measured = align_and_measure(global, "global_type");
    let Some((ty, spare)) = measured.filter(|_| !is_declaration(global)) else {
        return Ok(());
    };
    if global.has_keyword("linkage", &["appending"]) {
        return Err(refusal(global, "the linker decides where it ends"));
    }
    let (context, region) = (global.context(), global.region(0));
    let padded = context.struct_type(&[ty, context.int_type(8).array(spare as u32)]);
    global.set_attr("global_type", Attr::of_type(padded));
    if let Some(value) = global.attr("value") {
        global.remove_attr("value");
        let (b, _) = Builder::before(global).enter(region, &[]);
        let value = constant(&b, value, ty);
        b.op("llvm.return").operands(&[value]).build();
    }
    for exit in region.terminators() {
        exit.set_operands(&[lengthen(&Builder::before(exit), exit.operand(0), padded)]);
    }
    Ok(())
}

fn constant(b: &Builder, value: Attr, ty: Type) -> Value {
    let is_value = |(_, text): &&(&str, &str)| b.context().parse_attr(text) == value;
    match UNIFORM_VALUES.iter().find(is_value) {
        Some((name, _)) => b.op(name).value(ty),
        None => b.op("llvm.mlir.constant").attr("value", value).value(ty),
    }
}

/// A common global must stay all zeros, and workgroup memory all undefined.
fn lengthen(b: &Builder, value: Value, padded: Type) -> Value {
    let is_uniform = |op: &Op| UNIFORM_VALUES.iter().any(|&(name, _)| name == op.name());
    if let Some(uniform) = value.defining_op().filter(is_uniform) {
        return b.op(uniform.name()).value(padded);
    }
    let zeros = b.op("llvm.mlir.zero").value(padded);
    b.op("llvm.insertvalue")
        .operands(&[zeros, value])
        .attr("position", b.context().i64_array_attr(&[0]))
        .value(padded)
}
