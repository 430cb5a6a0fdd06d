//! Brings `math` ops to the scalars and the functions that Metal has.

use mlir_atomics_conversions::analysis::Symbols;
use mlir_atomics_ir::{Builder, Error, Float, Op, Value};
use mlir_atomics_llvm::math::{Formula, replace_by_element, widened};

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
    let ty = op.result(0).ty();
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
    replace_by_element(op, |b, scalars| scalar(b, op, scalars, symbols))
}

/// The results of `op` on scalars. Those of a narrow float may be `f32`.
fn scalar(b: &Builder, op: Op, scalars: &[Value], symbols: &Symbols) -> Result<Vec<Value>, Error> {
    if is_listed(CLASS_TESTS, op) {
        let flag = b.context().int_type(1);
        return Ok(vec![b.op(op.name()).operands(scalars).value(flag)]);
    }
    let name = op.name().trim_start_matches("math.");
    let operands = match scalars[0].ty().float() {
        Some(Float::F16) if is_listed(INEXACT, op) => scalars.to_vec(),
        _ => widened(b, scalars),
    };
    let x = operands[0];
    Ok(match Formula::of(name) {
        Some(formula) if is_listed(SPELLED_OUT, op) => vec![formula.build(b, &operands)],
        _ if name == "sincos" => vec![b.unary("math.sin", x), b.unary("math.cos", x)],
        _ if AIR_ONLY.contains(&name) => {
            let callee = format!("air.{name}.{}", x.ty());
            symbols.call(b, &callee, &[x], Some(x.ty()), |_| ())?
        }
        _ => {
            let copy = b.op(op.name()).operands(&operands);
            vec![copy.attr("fastmath", op.attr("fastmath")).value(x.ty())]
        }
    })
}
