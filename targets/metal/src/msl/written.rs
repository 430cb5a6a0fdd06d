//! Finds which pointers a kernel may write through.

use mlir_atomics_conversions::analysis::{callee_name, has_body};
use mlir_atomics_ir::{Op, Value};
use std::collections::{HashMap, HashSet};

/// Every value that the address of a write may come from, in any of the functions.
pub fn written_addresses(symbols: &HashMap<String, Op>) -> HashSet<Value> {
    let body_of = |call: Op| {
        let function = symbols.get(&callee_name(call)?).copied();
        function.filter(|&function| has_body(function))
    };
    let (mut pending, mut calls) = (Vec::new(), HashMap::<Op, Vec<Op>>::new());
    let mut returned = HashMap::<Op, Vec<Value>>::new();
    for &function in symbols.values() {
        function.walk(|op| {
            let is_pointer = |value: &Value| value.ty().pointer_space().is_some();
            let pointers = op.operands().into_iter().filter(is_pointer);
            let only_loads = || callee_name(op).is_some_and(|name| name.contains(".load."));
            match (op.name(), body_of(op)) {
                ("llvm.return", _) => returned.entry(function).or_default().extend(op.operands()),
                ("llvm.call", Some(callee)) => calls.entry(callee).or_default().push(op),
                ("llvm.call", None) if !only_loads() => pending.extend(pointers),
                // A pointer that is stored may be loaded again, and written through.
                ("llvm.store", _) => pending.extend(pointers),
                ("llvm.intr.memcpy" | "llvm.intr.memset", _) => pending.push(op.operand(0)),
                _ => {}
            }
        });
    }

    let mut written = HashSet::new();
    while let Some(value) = pending.pop() {
        if !written.insert(value) {
            continue;
        }
        let Some(op) = value.defining_op() else {
            let is_entry_of = |function: &Op| function.region(0).entry() == value.block();
            let owner = value.block().and_then(|block| block.parent());
            match owner.filter(|owner| owner.name() == "llvm.func" && is_entry_of(owner)) {
                Some(function) => {
                    let calls = calls.get(&function).into_iter().flatten();
                    let argument = |call: &Op| call.operands().get(value.position()).copied();
                    pending.extend(calls.filter_map(argument));
                }
                None => pending.extend(value.sources().unwrap_or_default()),
            }
            continue;
        };
        match op.name() {
            "llvm.load" => {}
            "llvm.getelementptr" => pending.push(op.operand(0)),
            "llvm.call" => {
                let results = body_of(op).and_then(|function| returned.remove(&function));
                pending.extend(results.unwrap_or_default());
            }
            _ => pending.extend(value.sources().unwrap_or_else(|| op.operands())),
        }
    }
    written
}
