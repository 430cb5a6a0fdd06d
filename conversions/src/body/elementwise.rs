//! Bodies that treat each element of a vector alone, and can so be applied to a part of it.

use super::Step;
use crate::{Symbols, legalize::slice};
use mlir_atomics_dialects::ir::{Builder, Error, Op, Region, Value};
use rustc_hash::FxHashSet;

pub fn check(update: Op, symbols: &Symbols) -> Result<(), Error> {
    let lanes = update.result(0).ty().shape();
    follow(update.region(0), &[true], &lanes, symbols).map(|_| ())
}

/// Given which arguments depend on the old value, tells which results do.
fn follow(
    region: Region,
    arguments: &[bool],
    lanes: &[Option<i64>],
    symbols: &Symbols,
) -> Result<Vec<bool>, Error> {
    let refuse = |op: Op| {
        op.error(format!(
            "a per_element body must be elementwise in the old value, and '{}' is not; use \
             elementwise ops and selects, or drop per_element",
            op.name()
        ))
    };
    let block = region.entry().expect("a body has a block");
    let exit = block.last().expect("a block has a terminator");
    if region.blocks().count() > 1 {
        return Err(refuse(exit));
    }
    let marked = |values: Vec<Value>, marks: &[bool]| -> Vec<Value> {
        values
            .into_iter()
            .zip(marks)
            .filter_map(|(value, &mark)| mark.then_some(value))
            .collect()
    };
    let mut varying: FxHashSet<Value> = marked(block.arguments(), arguments).into_iter().collect();
    for op in block.ops() {
        let inputs: Vec<bool> = op
            .inputs()
            .iter()
            .map(|input| varying.contains(input))
            .collect();
        let body = symbols
            .callee(op)
            .and_then(|function| function.regions().next());
        if op == exit {
            return Ok(inputs);
        } else if !inputs.contains(&true) || super::is_annotation(op) {
            continue;
        } else if let Some(body) = body.filter(|body| body.entry().is_some()) {
            varying.extend(marked(
                op.results(),
                &follow(body, &inputs, lanes, symbols)?,
            ));
        } else if is_elementwise(op) && op.results().iter().all(|r| r.ty().shape() == lanes) {
            varying.extend(op.results());
        } else {
            return Err(refuse(op));
        }
    }
    Ok(Vec::new())
}

fn is_elementwise(op: Op) -> bool {
    let crosses_lanes = ["vector", "element", "matrix", "call", "asm"];
    let is_llvm = op.dialect() == "llvm" && !op.results().is_empty();
    op.is_elementwise() || (is_llvm && !crosses_lanes.iter().any(|word| op.name().contains(word)))
}

/// Inlines a body on `old`, which is a vector's elements from `first` on, by retyping its ops.
pub fn narrow(b: &Builder, old: Value, first: u32, inline: impl FnOnce(&Builder) -> Step) -> Step {
    let lanes = old.ty().shape().first().copied().flatten().unwrap_or(1) as u32;
    let scratch = b.op("scf.execute_region").regions(1).build();
    let step = inline(&b.enter(scratch.region(0), &[]).0);
    let block = scratch.region(0).entry().expect("it was just added");

    let mut varying = FxHashSet::from_iter([old]);
    let narrowed = |b: &Builder, value: Value, varying: &FxHashSet<Value>| match varying
        .contains(&value)
        || !value.ty().is_vector()
    {
        true => value,
        false => slice(b, value, first, lanes),
    };
    for op in block.ops() {
        if op
            .operands()
            .iter()
            .any(|operand| varying.contains(operand))
        {
            let (b, operands) = (Builder::before(op), op.operands());
            op.set_operands(&Vec::from_iter(
                operands.iter().map(|&v| narrowed(&b, v, &varying)),
            ));
            for result in op.results() {
                result.set_type(old.ty().with_element(result.ty().element()));
                varying.insert(result);
            }
        }
    }
    b.take_ops(block);
    scratch.erase();
    Step {
        new: narrowed(b, step.new, &varying),
        ..step
    }
}
