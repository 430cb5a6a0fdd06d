//! The high half of a product, where the whole would need over 64 bits.

use mlir_atomics_ir::{Builder, Op, Value};

pub fn expand(code: Op, index_bits: u32) {
    let is_product = |op: Op| matches!(op.name(), "arith.mulsi_extended" | "arith.mului_extended");
    for op in code.collect(is_product) {
        let element = op.result(0).ty().element();
        if let Some(width @ 33..=64) = element
            .int_width()
            .or(element.is_index().then_some(index_bits))
        {
            multiply_by_halves(op, width);
        }
    }
}

fn multiply_by_halves(op: Op, width: u32) {
    let (b, ty) = (Builder::before(op), op.result(0).ty());
    let long = ty.with_element(b.context().int_type(64));
    let is_signed = op.name() == "arith.mulsi_extended";
    let (widen, narrow) = match (ty.element().is_index(), is_signed) {
        (true, _) => ("arith.index_cast", "arith.index_cast"),
        (false, true) => ("arith.extsi", "arith.trunci"),
        (false, false) => ("arith.extui", "arith.trunci"),
    };
    let [x, y] = [0, 1].map(|index| b.cast(widen, op.operand(index), long));
    let number = |value: u32| b.constant(long, value.into());
    let lower = |value: Value| b.and(value, number(u32::MAX));
    let upper = |value: Value| b.shr(value, number(32));
    // No sum overflows, as each adds 32 bits to a product of two halves.
    let first = b.add(b.mul(upper(x), lower(y)), upper(b.mul(lower(x), lower(y))));
    let second = b.add(b.mul(lower(x), upper(y)), lower(first));
    let mut high = b.add(
        b.add(b.mul(upper(x), upper(y)), upper(first)),
        upper(second),
    );
    // Read as unsigned, a negative factor is too large by 2^64.
    for (factor, other) in [(x, y), (y, x)].into_iter().filter(|_| is_signed) {
        high = b.sub(
            high,
            b.and(b.binary("arith.shrsi", factor, number(63)), other),
        );
    }
    let low = b.mul(x, y);
    if width < 64 {
        high = b.or(b.shl(high, number(64 - width)), b.shr(low, number(width)));
    }
    op.replace_with(&[low, high].map(|half| b.cast(narrow, half, ty)));
}
