//! Calls between functions, and values that only a kernel can receive from Metal.

use mlir_atomics_ir::{Attr, Op, Type, Value};
use mlir_atomics_llvm::lower::kernel::{set_inputs, signature};
use std::collections::{BTreeMap, BTreeSet, HashMap};

pub fn is_function(op: Op) -> bool {
    matches!(op.name(), "func.func" | "gpu.func")
}

/// Each `func.call` in `code`, with the function that holds it, under its callee.
pub fn calls_by_callee(code: Op) -> HashMap<Op, Vec<(Op, Op)>> {
    let functions = || code.children().filter(|&op| is_function(op));
    let named = |function: Op| Some((function.string_attr("sym_name")?, function));
    let by_name: HashMap<String, Op> = functions().filter_map(named).collect();
    let mut calls = HashMap::<Op, Vec<_>>::new();
    for caller in functions() {
        for call in caller.collect(|op| op.name() == "func.call") {
            let name = call.attr("callee").and_then(Attr::as_symbol);
            if let Some(&callee) = name.and_then(|name| by_name.get(&name)) {
                calls.entry(callee).or_default().push((caller, call));
            }
        }
    }
    calls
}

/// Replaces ops by parameters, which each caller hands on from its own.
///
/// `need_of` says which parameter an op stands for, and `read` makes the op's result of it. Each
/// function's new parameters come last, in the order of the set that is given for it.
pub fn pass_from_kernels<Need: Copy + Ord>(
    code: Op,
    need_of: impl Fn(Op) -> Option<Need>,
    type_of: impl Fn(Need) -> Type,
    read: impl Fn(Op, Value) -> Value,
) -> HashMap<Op, BTreeSet<Need>> {
    let mut reads = Vec::new();
    for function in code.children().filter(|&op| is_function(op)) {
        function.walk(|op| reads.extend(need_of(op).map(|need| (function, need, op))));
    }
    let mut needs = HashMap::<Op, BTreeSet<Need>>::new();
    if reads.is_empty() {
        return needs;
    }
    let calls = calls_by_callee(code);
    let calls_of = |function: Op| calls.get(&function).into_iter().flatten().copied();
    let mut pending = Vec::from_iter(reads.iter().map(|&(function, need, _)| (function, need)));
    while let Some((function, need)) = pending.pop() {
        if needs.entry(function).or_default().insert(need) {
            pending.extend(calls_of(function).map(|(caller, _)| (caller, need)));
        }
    }

    let mut parameters = HashMap::<Op, BTreeMap<Need, Value>>::new();
    for (&function, own) in &needs {
        let append = |&need: &Need| (need, append_parameter(function, type_of(need)));
        parameters.insert(function, own.iter().map(append).collect());
    }
    for (&callee, own) in &needs {
        for (caller, call) in calls_of(callee) {
            let mut operands = call.operands();
            operands.extend(own.iter().map(|need| parameters[&caller][need]));
            call.set_operands(&operands);
            pad_argument_attributes(call, operands.len());
        }
    }
    for (function, need, op) in reads {
        op.replace_with(&[read(op, parameters[&function][&need])]);
    }
    needs
}

/// It goes before a `gpu.func`'s attributions.
fn append_parameter(function: Op, ty: Type) -> Value {
    let entry = function.region(0).entry().expect("it holds an op");
    let mut inputs = signature(function).0;
    let parameter = entry.insert_argument(inputs.len(), ty, function.location());
    inputs.push(ty);
    set_inputs(function, &inputs);
    pad_argument_attributes(function, inputs.len());
    parameter
}

fn pad_argument_attributes(op: Op, count: usize) {
    if let Some(attributes) = op.attr("arg_attrs") {
        let mut items = attributes.items();
        items.resize(count, op.context().parse_attr("{}"));
        op.set_attr("arg_attrs", op.context().array_attr(&items));
    }
}
