//! Ops of `vector` that touch no memory.

use super::{extract, fixed_shape, insert, positions};
use mlir_atomics_ir::{Attr, Builder, Op, Predicate, Value};

/// Stands in a position for a part that is an operand.
const DYNAMIC: i64 = i64::MIN;

/// A `vector.contract` computes in its result's type, but upstream lowers it only if all agree.
pub fn widen_factors(op: Op) {
    let element = op.result(0).ty().element();
    let b = Builder::before(op.parent().filter(is_mask).unwrap_or(op));
    let mut operands = op.operands();
    for factor in &mut operands[..2] {
        let (ty, own) = (factor.ty(), factor.ty().element());
        let is_narrower = |own: Option<u32>, wanted| own.is_some() && own < wanted;
        let name = match () {
            _ if fixed_shape(ty).is_none() => continue,
            _ if is_narrower(own.float_width(), element.float_width()) => "arith.extf",
            _ if is_narrower(own.int_width(), element.int_width()) => "arith.extsi",
            _ => continue,
        };
        *factor = b.cast(name, *factor, ty.with_element(element));
    }
    op.set_operands(&operands);
}

fn is_mask(op: &Op) -> bool {
    op.name() == "vector.mask"
}

/// Upstream crashes on a `vector.shuffle` of rows that leaves one open.
pub fn fill_open_rows(op: Op) {
    if let Some(mask) = op
        .attr("mask")
        .filter(|_| op.result(0).ty().shape().len() > 1)
    {
        let rows = Vec::from_iter(mask.ints().into_iter().map(|row| row.max(0)));
        op.set_attr("mask", op.context().i64_array_attr(&rows));
    }
}

/// LLVM holds rows in an array, which takes only constant positions. So an extract or an insert
/// visits every row that it may mean.
pub fn choose_row(op: Op) {
    let (operands, is_insert) = (op.operands(), op.name() == "vector.insert");
    let vector = operands[usize::from(is_insert)];
    let position = op.attr("static_position").map(Attr::ints);
    let (Some(shape), Some(mut position)) = (fixed_shape(vector.ty()), position) else {
        return;
    };
    let outer_axes = 0..position.len().min(shape.len().saturating_sub(1));
    let axes = Vec::from_iter(outer_axes.filter(|&axis| position[axis] == DYNAMIC));
    if axes.is_empty() {
        return;
    }
    let b = Builder::before(op);
    let (wanted, lane) = operands[1 + usize::from(is_insert)..].split_at(axes.len());
    let part_type = if is_insert { operands[0] } else { op.result(0) }.ty();
    let mut result = is_insert.then_some(vector);
    for numbers in positions(&Vec::from_iter(axes.iter().map(|&axis| shape[axis]))) {
        let mut is_meant = b.bool(true);
        for ((&axis, &wanted), number) in axes.iter().zip(wanted).zip(numbers) {
            position[axis] = number;
            is_meant = b.and(
                is_meant,
                b.compare_to(Predicate::Eq, wanted, number as u128),
            );
        }
        let part = extract(&b, &[&[vector], lane].concat(), &position, part_type);
        result = Some(match result {
            Some(so_far) if is_insert => {
                let part = b.select(is_meant, operands[0], part);
                insert(&b, &[&[part, so_far], lane].concat(), &position)
            }
            Some(so_far) => b.select(is_meant, part, so_far),
            None => part,
        });
    }
    op.replace_with(result.as_slice());
}

/// Puts a value that changes nothing in the lanes that a reduction's mask leaves out. Upstream would
/// use LLVM's predicated intrinsics, which few targets have.
pub fn unmask_reduction(mask: Op) {
    let Some(op) = (mask.children().next()).filter(|op| op.name() == "vector.reduction") else {
        return;
    };
    let (b, mut operands) = (Builder::before(mask), op.operands());
    let (ty, kind) = (operands[0].ty(), op.attr("kind").map(Attr::keywords));
    let Some(kind) = kind.and_then(|mut words| words.pop()) else {
        return;
    };
    if fixed_shape(ty).is_none() {
        return;
    }
    let is_extremum = kind.starts_with("min") || kind.starts_with("max");
    let neutral = match operands.get(1) {
        Some(&start) if is_extremum => Some(b.cast("vector.broadcast", start, ty)),
        _ => neutral(&b, &kind, operands[0]),
    };
    let Some(neutral) = neutral else {
        return;
    };
    if is_extremum && operands.len() == 1 {
        // These may say that there is no infinity or NaN.
        op.set_attr("fastmath", b.context().parse_attr("#arith.fastmath<none>"));
    }
    operands[0] = b.select(mask.operand(0), operands[0], neutral);
    let copy = b.copy(op, &[], &[]);
    copy.set_operands(&operands);
    mask.replace_with(&copy.results());
}

fn neutral(b: &Builder, kind: &str, like: Value) -> Option<Value> {
    let ty = like.ty();
    if ty.element().float_width().is_some() {
        let value = match kind {
            "add" => -0.0,
            "mul" => 1.0,
            "minimumf" => f64::INFINITY,
            "maximumf" => f64::NEG_INFINITY,
            _ => f64::NAN,
        };
        return Some(b.float(ty, value));
    }
    let sign = || 1u128.checked_shl(ty.element().int_width()?.checked_sub(1)?);
    let bits = match kind {
        "add" | "or" | "xor" | "maxui" => 0,
        "mul" => 1,
        "maxsi" => sign()?,
        "minsi" => sign()? - 1,
        _ if ty.element().int_width() > Some(128) => return None,
        _ => u128::MAX,
    };
    Some(b.constant(ty, bits))
}
