//! Ops of `arith`, `math` and `complex`.

use super::{fixed_shape, is_scalable};
use mlir_atomics_ir::{Builder, Op, Predicate, Type, Value};

/// Upstream's expansion adds a -1 of only 64 bits, which is wrong for wider integers.
pub fn divide_downwards(op: Op) {
    let (b, dividend, divisor) = (Builder::before(op), op.operand(0), op.operand(1));
    let quotient = b.binary("arith.divsi", dividend, divisor);
    // At level 0, LLVM cannot compile a narrow division beside its remainder for every GPU.
    let remainder = b.sub(dividend, b.mul(quotient, divisor));
    let was_rounded_up = b.and(
        b.compare_to(Predicate::Ne, remainder, 0),
        b.compare_to(Predicate::Slt, b.xor(remainder, divisor), 0),
    );
    let below = b.sub(quotient, b.constant(quotient.ty(), 1));
    op.replace_with(&[b.select(was_rounded_up, below, quotient)]);
}

/// Upstream has no pattern for `math.isinf` and `math.isnormal`.
pub fn test_float_class(op: Op) {
    const INFINITIES: i64 = 0x204;
    const NORMALS: i64 = 0x108;
    let (value, flag) = (op.operand(0), op.result(0).ty());
    if value.ty().element().float().is_some() && value.ty().shape().len() <= 1 {
        let classes = if op.name() == "math.isinf" {
            INFINITIES
        } else {
            NORMALS
        };
        let test = Builder::before(op)
            .op("llvm.intr.is.fpclass")
            .operands(&[value]);
        op.replace_with(&[test.int("bit", 32, classes).value(flag)]);
    }
}

/// For the ops that upstream lowers only on vectors of one dimension.
pub fn flatten(op: Op) {
    let Some(shape) = fixed_shape(op.result(0).ty()).filter(|shape| shape.len() != 1) else {
        return;
    };
    let Ok(count) = u32::try_from(shape.into_iter().fold(1, i64::saturating_mul)) else {
        return;
    };
    let (b, operands) = (Builder::before(op), op.operands());
    let flat = |ty: Type| ty.element().vector(count);
    let to_row = |&value: &Value| b.cast("vector.shape_cast", value, flat(value.ty()));
    let copy = b.copy(op, &operands, &Vec::from_iter(operands.iter().map(to_row)));
    let from_row = |row: Value| {
        let ty = row.ty();
        row.set_type(flat(ty));
        b.cast("vector.shape_cast", row, ty)
    };
    op.replace_with(&Vec::from_iter(copy.results().into_iter().map(from_row)));
}

/// Upstream's pattern for `arith.addui_extended` forgets to convert an `index`.
pub fn add_indices_with_carry(op: Op) {
    let (b, left) = (Builder::before(op), op.operand(0));
    if left.ty().element().is_index() && !is_scalable(left.ty()) {
        let sum = b.add(left, op.operand(1));
        op.replace_with(&[sum, b.compare(Predicate::Ult, sum, left)]);
    }
}

pub fn clamp(op: Op) {
    let b = Builder::before(op);
    let capped = b.binary("arith.minimumf", op.operand(0), op.operand(2));
    op.replace_with(&[b.binary("arith.maximumf", capped, op.operand(1))]);
}

/// A C library's `powi` takes an `int`.
pub fn widen_exponent(op: Op) {
    let (b, exponent) = (Builder::before(op), op.operand(1));
    let ty = exponent.ty();
    if matches!(ty.element().int_width(), Some(..32)) && !is_scalable(ty) {
        let word = ty.with_element(b.context().int_type(32));
        op.set_operands(&[op.operand(0), b.cast("arith.extsi", exponent, word)]);
    }
}

/// To LLVM, the mode of an `arith.truncf` only says how the machine is set to round. So this rounds
/// to nearest, and steps to the neighbour where the mode asks for that.
pub fn round_as_asked(op: Op) {
    // Numbers of `arith`'s rounding modes and float comparisons.
    const TO_NEAREST_EVEN: i64 = 0;
    const DOWNWARD: i64 = 1;
    const UPWARD: i64 = 2;
    const TOWARD_ZERO: i64 = 3;
    const EQUAL: i64 = 1;
    const ORDERED: i64 = 7;
    let Some(mode) = op.int_attr("roundingmode") else {
        return;
    };
    let (exact, nearest) = (op.operand(0), op.result(0));
    let widths = [exact, nearest].map(|value| value.ty().element().float_width());
    if mode == TO_NEAREST_EVEN {
        return op.remove_attr("roundingmode");
    }
    // The smaller formats lack an infinity or a negative zero to step from.
    let [Some(wide @ (32 | 64 | 128)), Some(narrow @ (16 | 32 | 64))] = widths else {
        return;
    };
    if is_scalable(exact.ty()) {
        return;
    }
    op.remove_attr("roundingmode");
    let b = Builder::after(op);
    let as_int =
        |value: Value, bits| b.bitcast(value, value.ty().with_element(b.context().int_type(bits)));
    let widen = |value: Value| b.cast("arith.extf", value, exact.ty());
    nearest.replace_with_derived(|| {
        let (bits, exact_bits) = (as_int(nearest, narrow), as_int(exact, wide));
        // Integers compare the magnitudes, as a target may flush subnormal floats.
        let magnitude = |bits: Value| b.and(bits, b.constant(bits.ty(), u128::MAX >> (129 - wide)));
        let [got, wanted] = [as_int(widen(nearest), wide), exact_bits].map(magnitude);
        let one = b.constant(bits.ty(), 1);
        let (inner, outer) = (b.sub(bits, one), b.add(bits, one));
        let is_too_small = b.compare(Predicate::Ult, got, wanted);
        let outward = || b.select(is_too_small, outer, bits);
        let inward = || b.select(b.compare(Predicate::Ugt, got, wanted), inner, bits);
        let is_negative = || b.compare_to(Predicate::Slt, exact_bits, 0);
        let rounded = match mode {
            TOWARD_ZERO => inward(),
            DOWNWARD => b.select(is_negative(), outward(), inward()),
            UPWARD => b.select(is_negative(), inward(), outward()),
            _ => {
                let below = b.binary("arith.subf", exact, widen(nearest));
                let above = b.binary("arith.subf", widen(b.bitcast(outer, nearest.ty())), exact);
                b.select(
                    b.comparison("arith.cmpf", EQUAL, below, above),
                    outward(),
                    bits,
                )
            }
        };
        let is_number = b.comparison("arith.cmpf", ORDERED, exact, exact);
        b.bitcast(b.select(is_number, rounded, bits), nearest.ty())
    });
}

/// The real part is in the low bits, as it is in memory on every target.
pub fn cast_complex_bits(op: Op) {
    let (b, value, ty) = (Builder::before(op), op.operand(0), op.result(0).ty());
    let width_of = |ty: Type| ty.int_width().or(ty.float_width());
    let [from_part, to_part] = [value.ty(), ty].map(complex_part);
    let part = from_part.or(to_part);
    let Some((part, width)) = part.and_then(|part| Some((part, width_of(part)?))) else {
        return;
    };
    let [half, whole] = [width, 2 * width].map(|bits| b.context().int_type(bits));
    let shift = b.constant(whole, width.into());
    let result = match (from_part, to_part) {
        (Some(_), Some(_)) if value.ty() == ty => value,
        (Some(_), Some(_)) => return,
        (Some(_), None) => {
            let [low, high] = ["complex.re", "complex.im"]
                .map(|name| b.zext(b.bitcast(b.cast(name, value, part), half), whole));
            b.bitcast(b.or(low, b.shl(high, shift)), ty)
        }
        (None, _) => {
            let bits = b.bitcast(value, whole);
            let parts = [bits, b.shr(bits, shift)].map(|it| b.bitcast(b.trunc(it, half), part));
            b.op("complex.create").operands(&parts).value(ty)
        }
    };
    op.replace_with(&[result]);
}

fn complex_part(ty: Type) -> Option<Type> {
    let text = ty.to_string();
    let part = text.strip_prefix("complex<")?.strip_suffix('>')?;
    Some(ty.context().parse_type(part))
}

/// Front ends write a Python float as an `f64` constant that is then narrowed. Upstream folds that
/// only if it is exact, and a target may have no `f64`.
pub fn narrow_constant(op: Op) {
    let (wide, ty) = (op.operand(0), op.result(0).ty());
    let number = wide.constant().and_then(|it| it.splat_element().as_f64());
    if let Some(number) = number.filter(|number| !number.is_nan())
        && wide.ty().element().float_width() == Some(64)
        && matches!(ty.element().float_width(), Some(16 | 32))
        && !op.has("roundingmode")
    {
        op.replace_with(&[Builder::before(op).float(ty, number)]);
        let unused = wide.defining_op().filter(|constant| constant.is_unused());
        unused.into_iter().for_each(Op::erase);
    }
}
