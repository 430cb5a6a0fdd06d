//! Bodies that treat each element of a vector alone, and can so be applied to a part of it.

use crate::analysis::Symbols;
use mlir_atomics_ir::{Error, Op, Region, Value};
use rustc_hash::FxHashSet;

/// The values that depend on the old value.
type Varying = FxHashSet<Value>;

pub fn check(update: Op, symbols: &Symbols) -> Result<(), Error> {
    let lanes = update.result(0).ty().shape();
    let body = update.region(0);
    follow(body, &[true], &mut Varying::default(), &lanes, symbols).map(|_| ())
}

/// Given which arguments depend on the old value, tells which results do.
fn follow(
    region: Region,
    arguments: &[bool],
    varying: &mut Varying,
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
    varying.extend(marked(block.arguments(), arguments));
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
                &follow(body, &inputs, &mut Varying::default(), lanes, symbols)?,
            ));
        } else if op.name() == "scf.if" {
            for branch in op.regions().filter(|branch| branch.entry().is_some()) {
                let results = follow(branch, &[], varying, lanes, symbols)?;
                varying.extend(marked(op.results(), &results));
            }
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
    op.is_elementwise()
        || op.name() == "vector.bitcast"
        || (is_llvm && !crosses_lanes.iter().any(|word| op.name().contains(word)))
}
