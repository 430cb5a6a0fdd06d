//! Runs `--convert-atomic-to-mem` on many bodies at once, and proves each that it folds.

use super::{
    refinement::{Inputs, Verdict, prove},
    solver::Solver,
    tally::Tally,
};
use crate::support::opt;
use mlir_atomics::melior::{Context, ir::Module};
use mlir_atomics_ir::{Attr, Builder, Op, Value, types_of};
use std::collections::HashMap;

/// The functions whose names start so are proved.
pub const PREFIX: &str = "proved_";
pub const ANY_INPUTS: Inputs = Inputs {
    may_be_poison: true,
    at_every_offset: false,
};
const SEPARATOR: &str = "\n// -----\n";

pub fn parse<'c>(context: &'c Context, text: &str) -> Module<'c> {
    Module::parse(context, text).unwrap_or_else(|| panic!("invalid MLIR:\n{text}"))
}

/// The functions to prove, by name, in order.
pub fn functions(module: &Module) -> Vec<(String, Op)> {
    let all = Op::of_module(module).collect(|op| op.name() == "func.func");
    let named = all
        .into_iter()
        .filter_map(|op| Some((op.string_attr("sym_name")?, op)));
    let has_atomic = |op: Op| {
        !op.collect(|op| matches!(op.dialect(), "atomic" | "mem"))
            .is_empty()
    };
    Vec::from_iter(named.filter(|(name, op)| name.starts_with(PREFIX) && has_atomic(*op)))
}

/// The output for each module that is not refused.
fn fold(sources: &[String]) -> Vec<String> {
    let run = opt(
        &["--convert-atomic-to-mem", "--split-input-file"],
        sources.join(SEPARATOR),
    );
    match (run.status, sources.len()) {
        (Some(0), _) => run.text().split(SEPARATOR).map(String::from).collect(),
        (Some(1), 1) => Vec::new(),
        (Some(1), count) => [fold(&sources[..count / 2]), fold(&sources[count / 2..])].concat(),
        _ => panic!("dialect-opt crashed: {}", run.stderr),
    }
}

/// The functions to prove must have distinct names across the modules.
pub fn prove_folds(solver: &mut Solver, context: &Context, sources: &[String], tally: &mut Tally) {
    let outputs = Vec::from_iter(fold(sources).iter().map(|text| parse(context, text)));
    let folded: HashMap<_, _> = outputs.iter().flat_map(functions).collect();
    for source in sources {
        for (name, before) in functions(&parse(context, source)) {
            let is_folded = |after: &&Op| after.collect(|op| op.name() == "mem.update").is_empty();
            if let Some(&after) = folded.get(&name).filter(is_folded) {
                let verdict = prove(solver, before, after, ANY_INPUTS);
                tally.add(verdict, || format!("{before}\n{after}"));
            }
        }
    }
}

/// Proves `@after` against `@before` in one module.
pub fn prove_pair(solver: &mut Solver, text: &str, inputs: Inputs) -> Verdict {
    let context = mlir_atomics::context();
    let module = parse(&context, text);
    let [before, after] = ["before", "after"].map(|name| {
        let mut ops = Op::of_module(&module).children();
        (ops.find(|op| op.string_attr("sym_name").as_deref() == Some(name))).expect(name)
    });
    prove(solver, before, after, inputs)
}

/// Gives each `atomic.modify` a function of its own to prove, numbered from `count`.
pub fn with_isolated_atomics(module: &Module, count: &mut usize) -> String {
    let root = Op::of_module(module);
    for atomic in root.collect(|op| op.name() == "atomic.modify") {
        isolate(atomic, &format!("{PREFIX}{count}"));
        *count += 1;
    }
    root.to_string()
}

/// The values that `op` needs. Constants and arithmetic come along as ops, up to `depth` deep, as a
/// fold may look at them. The rest become arguments, which may hold anything.
fn gather(op: Op, depth: u32, arguments: &mut Vec<Value>, ops: &mut Vec<Op>) {
    for value in op.inputs() {
        let is_arithmetic = |it: &Op| depth > 0 && it.dialect() == "arith";
        match value
            .defining_op()
            .filter(|it| value.constant().is_some() || is_arithmetic(it))
        {
            Some(inner) if !ops.contains(&inner) => {
                gather(inner, depth.saturating_sub(1), arguments, ops)
            }
            None if !arguments.contains(&value) => arguments.push(value),
            _ => {}
        }
    }
    ops.push(op);
}

fn isolate(atomic: Op, name: &str) {
    let (mut originals, mut ops) = (Vec::new(), Vec::new());
    gather(atomic, 4, &mut originals, &mut ops);
    let is_in_module = |op: &Op| op.parent().is_some_and(|it| it.name().ends_with(".module"));
    let b = Builder::before(atomic.ancestors().find(is_in_module).unwrap());
    let used = Vec::from_iter(atomic.results().into_iter().filter(|it| it.is_used()));
    let signature = b
        .context()
        .function_type(&types_of(&originals), &types_of(&used));
    let function = (b.op("func.func").string("sym_name", name))
        .attr("function_type", Attr::of_type(signature))
        .regions(1)
        .build();
    let (b, mut copies) = b.enter(function.region(0), &types_of(&originals));
    for op in ops {
        copies.extend(b.copy(op, &originals, &copies).results());
        originals.extend(op.results());
    }
    let first_result = copies.len() - atomic.results().len();
    let results = Vec::from_iter(used.iter().map(|it| copies[first_result + it.position()]));
    b.op("func.return").operands(&results).build();
}
