//! Brings `math` ops to the scalars and the functions that Metal has.

use super::{MAX_ELEMENTS, special_functions as special};
use mlir_atomics_conversions::analysis::Symbols;
use mlir_atomics_ir::{Builder, Error, Float, Op, Predicate, Type, Value};

/// What Metal has for `f16` and `f32`, but upstream does not lower.
const AIR_ONLY: [&str; 3] = ["acosh", "asinh", "atanh"];
/// The ops that Metal's library lacks.
const SPELLED_OUT: &str = "cbrt clampf erf erfc expm1 fpowi ipowi log1p sincos";
/// The ops that Metal has for `f16` and `f32` scalars, and that round their result.
const INEXACT: &str = "acos acosh asin asinh atan atan2 atanh cos cosh exp exp2 log log10 log2 \
    powf rsqrt sin sinh sqrt tan tanh";

/// The tests that upstream lowers only up to one dimension.
const CLASS_TESTS: &str = "isinf isnormal";

fn is_listed(list: &str, op: Op) -> bool {
    let name = op.name().strip_prefix("math.");
    name.is_some_and(|name| list.split_whitespace().any(|listed| listed == name))
}

/// Gives an error for each op that it had to leave.
pub fn expand(code: Op) -> Vec<Error> {
    let symbols = Symbols::default();
    let ops = code.collect(|op| {
        is_listed(SPELLED_OUT, op)
            || is_listed(INEXACT, op)
            || (is_listed(CLASS_TESTS, op) && op.result(0).ty().shape().len() > 1)
    });
    let errors = ops.into_iter().map(|op| expand_op(op, &symbols).err());
    errors.flatten().collect()
}

fn expand_op(op: Op, symbols: &Symbols) -> Result<(), Error> {
    let (b, ty) = (Builder::before(op), op.result(0).ty());
    let element = ty.element();
    let is_native = matches!(element.float(), Some(Float::F16 | Float::F32));
    let is_air_only = AIR_ONLY.iter().any(|name| is_listed(name, op));
    let can_stay = is_native && !ty.is_vector() && !is_air_only && is_listed(INEXACT, op);
    let is_number = element.float_width().is_some_and(|width| width <= 32)
        || element.int_width().is_some()
        || element.is_index();
    if element.float_width() > Some(32) {
        return Err(op.error(format!("Metal has no {element}: use a narrower type")));
    }
    if can_stay || !is_number {
        return Ok(());
    }
    let split = |&operand: &Value| elements(&b, operand).map_err(|why| op.error(why));
    let operands: Vec<_> = op.operands().iter().map(split).collect::<Result<_, _>>()?;
    let mut results = vec![Vec::new(); op.results().len()];
    for lane in 0..operands[0].len() {
        let scalars = Vec::from_iter(operands.iter().map(|operand| operand[lane]));
        for (all, own) in results.iter_mut().zip(scalar(&b, op, &scalars, symbols)?) {
            all.push(b.cast("arith.truncf", own, element));
        }
    }
    let join = |scalars: Vec<Value>| from_elements(&b, &scalars, ty);
    op.replace_with(&Vec::from_iter(results.into_iter().map(join)));
    Ok(())
}

/// The results of `op` on scalars. Those of a narrow float may be `f32`.
fn scalar(b: &Builder, op: Op, scalars: &[Value], symbols: &Symbols) -> Result<Vec<Value>, Error> {
    if is_listed(CLASS_TESTS, op) {
        let flag = b.context().int_type(1);
        return Ok(vec![b.op(op.name()).operands(scalars).value(flag)]);
    }
    let name = op.name().trim_start_matches("math.");
    let keeps_half = is_listed(INEXACT, op) && scalars[0].ty().float() == Some(Float::F16);
    let widen = |&value: &Value| match value.ty().float_width().is_some() && !keeps_half {
        true => b.cast("arith.extf", value, b.context().float_type(Float::F32)),
        false => value,
    };
    let operands = Vec::from_iter(scalars.iter().map(widen));
    let x = operands[0];
    Ok(vec![match name {
        "cbrt" => special::cbrt(b, x),
        "erf" => special::erf(b, x),
        "erfc" => special::erfc(b, x),
        "expm1" => special::expm1(b, x),
        "log1p" => special::log1p(b, x),
        "fpowi" => special::integer_power(b, x, operands[1]),
        "ipowi" => power_by_squaring(b, x, operands[1]),
        "sincos" => return Ok(vec![b.unary("math.sin", x), b.unary("math.cos", x)]),
        "clampf" => {
            let capped = b.binary("arith.minimumf", x, operands[2]);
            b.binary("arith.maximumf", capped, operands[1])
        }
        _ if AIR_ONLY.contains(&name) => {
            let callee = format!("air.{name}.{}", x.ty());
            symbols.call(b, &callee, &[x], Some(x.ty()), |_| ())?[0]
        }
        _ => (b.op(op.name()).operands(&operands))
            .attr("fastmath", op.attr("fastmath"))
            .value(x.ty()),
    }])
}

/// With a negative exponent it is 1 / base to that power, rounded towards zero.
fn power_by_squaring(b: &Builder, base: Value, exponent: Value) -> Value {
    let [zero, one] = [0, 1].map(|value| b.constant(base.ty(), value));
    let power = b.repeat(&[one, base, exponent], |b, state| {
        let [power, square, rest] = [state[0], state[1], state[2]];
        let is_odd = b.compare(Predicate::Ne, b.and(rest, one), zero);
        let power = b.select(is_odd, b.binary("arith.muli", power, square), power);
        let goes_on = b.compare(Predicate::Ugt, rest, one);
        let square = b.binary("arith.muli", square, square);
        (goes_on, vec![power, square, b.shr(rest, one)])
    })[0];
    // Only the powers of 1 and -1 are their own reciprocals.
    let is_unit = b.or(
        b.compare(Predicate::Eq, base, one),
        b.compare_to(Predicate::Eq, base, u128::MAX),
    );
    let is_whole = b.or(is_unit, b.compare(Predicate::Sge, exponent, zero));
    b.select(is_whole, power, zero)
}

pub fn is_nan(b: &Builder, value: Value) -> Value {
    const UNORDERED_OR_DIFFERENT: i64 = 13;
    b.comparison("arith.cmpf", UNORDERED_OR_DIFFERENT, value, value)
}

/// The elements of a vector of any rank, row by row, or a scalar alone.
pub fn elements(b: &Builder, value: Value) -> Result<Vec<Value>, String> {
    let ty = value.ty();
    if !ty.is_vector() {
        return Ok(vec![value]);
    }
    let shape = Vec::from_iter(ty.shape().into_iter().flatten());
    let count = shape.iter().copied().fold(1, i64::saturating_mul);
    let is_scalable = ty != ty.with_element(ty.element());
    if count > MAX_ELEMENTS.into() || is_scalable {
        return Err(format!(
            "Metal computes this element by element: use a fixed vector of at most \
             {MAX_ELEMENTS} elements"
        ));
    }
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
