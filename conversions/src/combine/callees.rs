//! Copies the device functions that hold updates into their kernels, where the sinks are.

use crate::{
    analysis::{Event, MlirProgram, Program, Role, Symbols, is_debug_info},
    rewrite::dissolve,
};
use mlir_atomics_ir::{Builder, Op, types_of};
use rustc_hash::{FxHashMap, FxHashSet};

/// How many ops may be copied for each call in a kernel. It also ends a recursion.
const MAX_OPS: usize = 512;

/// Inlines the calls that lead from a kernel to one of `holders`.
pub fn inline_holders(program: &MlirProgram, holders: Vec<Op>) {
    let (mut callers, mut kernel_calls) = (FxHashMap::<Op, Vec<Op>>::default(), Vec::new());
    for function in program.functions() {
        program.scan(function, |event| match event {
            Event::Calls(call, _) if program.role(function) == Role::Kernel => {
                kernel_calls.push(call)
            }
            Event::Calls(_, callee) => callers.entry(callee).or_default().push(function),
            _ => {}
        });
    }
    let (mut sizes, mut pending, mut seen) = (FxHashMap::default(), holders, FxHashSet::default());
    while let Some(function) = pending.pop() {
        if seen.insert(function) && program.role(function) != Role::Kernel && can_inline(function) {
            sizes.insert(function, function.collect(|_| true).len());
            pending.extend(callers.remove(&function).unwrap_or_default());
        }
    }

    let symbols = Symbols::default();
    for call in kernel_calls {
        let (mut calls, mut budget) = (vec![call], MAX_OPS);
        while let Some(call) = calls.pop() {
            let sized = |callee| Some((callee, budget.checked_sub(*sizes.get(&callee)?)?));
            if let Some((callee, left)) = symbols.callee(call).and_then(sized) {
                calls.extend(inline(call, callee, &symbols));
                budget = left;
            }
        }
    }
}

/// A stack slot would be made anew in each turn of a caller's loop, and `byval` asks for a copy.
fn can_inline(function: Op) -> bool {
    let attributes = function
        .attr("arg_attrs")
        .map_or(Vec::new(), |all| all.items());
    let is_slot = |op: Op| matches!(op.name(), "llvm.alloca" | "memref.alloca");
    matches!(function.name(), "func.func" | "llvm.func")
        && !function.has("no_inline")
        && !function.has("mem.target")
        && attributes
            .iter()
            .all(|own| own.entry("llvm.byval").is_none())
        && function.collect(is_slot).is_empty()
}

/// Gives the calls that came with the callee's body.
fn inline(call: Op, callee: Op, symbols: &Symbols) -> Vec<Op> {
    let parameters = callee.region(0).entry().map(|entry| entry.arguments());
    if parameters.map(|all| types_of(&all)) != Some(types_of(&call.operands())) {
        return Vec::new();
    }
    let b = Builder::before(call);
    let holder = b
        .op("scf.execute_region")
        .results(&types_of(&call.results()));
    let holder = holder.regions(1).build();
    holder.region(0).copy_body(callee.region(0));
    (holder.region(0).entry().expect("it has a body")).bind_arguments(&call.operands());
    // Locations may carry the callee's debug scope, which is wrong in another function.
    holder.walk(|op| {
        let place = op.location().position();
        op.set_location(place.map_or(b.location, |(file, line, column)| {
            b.context().file_location(&file, line, column)
        }));
    });
    holder
        .collect(is_debug_info)
        .into_iter()
        .for_each(Op::erase);
    holder.lower_affine();
    let calls = holder.collect(|op| symbols.callee(op).is_some());
    call.replace_with(&dissolve(&b, holder));
    calls
}
