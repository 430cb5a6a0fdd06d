//! Copies a checked body, and the functions that it calls, into other code.

use crate::analysis::{Symbols, is_annotation, is_debug_info, is_exit, trapping_blocks};
use mlir_atomics_ir::{Builder, Op, Region, Type, Value, types_of};

/// What a body gives for one old value.
#[derive(Clone, Copy)]
pub struct BodyResult {
    pub new: Value,
    /// Whether to write; `None` for always.
    pub write: Option<Value>,
}

impl BodyResult {
    pub fn always(new: Value) -> Self {
        Self { new, write: None }
    }
}

pub fn inline_body(
    b: &Builder,
    update: Op,
    old: Value,
    conditional: bool,
    symbols: &Symbols,
) -> BodyResult {
    let mut types = vec![update.result(0).ty()];
    types.extend(conditional.then(|| b.context().int_type(1)));
    let results = inline(b, update.region(0), &[old], &types, false, symbols);
    BodyResult {
        new: results[0],
        write: results.get(1).copied(),
    }
}

fn inline(
    b: &Builder,
    body: Region,
    arguments: &[Value],
    results: &[Type],
    is_callee: bool,
    symbols: &Symbols,
) -> Vec<Value> {
    let holder = b
        .op("scf.execute_region")
        .results(results)
        .regions(1)
        .build();
    let region = holder.region(0);
    region.copy_body(body);
    if is_callee {
        // A callee's locations carry its own debug scope, which is wrong in another function.
        holder.walk(|op| op.set_location(b.location));
        for op in holder.collect(is_debug_info) {
            op.erase();
        }
        holder.lower_affine();
    }
    holder.walk(keep_signed_zeros);
    let entry = region.entry().expect("a body has a block");
    entry.bind_arguments(arguments);
    inline_calls(region, symbols);
    dissolve(b, holder)
}

/// Finishes an `scf.execute_region` that holds a copy of a body, and gives what that returns. A
/// single block moves out to `b`.
pub fn dissolve(b: &Builder, holder: Op) -> Vec<Value> {
    let region = holder.region(0);
    let entry = region.entry().expect("a body has a block");
    let exits: Vec<Op> = region
        .terminators()
        .into_iter()
        .filter(|&op| is_exit(op))
        .collect();
    if let ([exit], 1) = (&exits[..], region.blocks().count()) {
        let values = exit.operands();
        exit.erase();
        b.take_ops(entry);
        holder.erase();
        return values;
    }
    for exit in exits {
        let (b, mut values) = (Builder::before(exit), exit.operands());
        values.resize_with(holder.results().len(), || b.bool(true));
        b.op("scf.yield").operands(&values).build();
        exit.erase();
    }
    holder.results()
}

/// Under `nnan` alone, LLVM turns a `<=` or `>=` and its select into x86's minimum or maximum, which
/// gives the other zero. Without the flag it keeps the sign.
fn keep_signed_zeros(op: Op) {
    let (name, no_flags) = match op.name() {
        "arith.cmpf" => ("fastmath", "#arith.fastmath<none>"),
        "llvm.fcmp" | "llvm.select" => ("fastmathFlags", "#llvm.fastmath<none>"),
        _ => return,
    };
    if op.has_keyword(name, &["nnan"]) && !op.has_keyword(name, &["nsz"]) {
        op.set_attr(name, op.context().parse_attr(no_flags));
    }
}

/// Calls on a path that traps stay calls: they are cold, and may be recursive.
fn inline_calls(region: Region, symbols: &Symbols) {
    let trapping = trapping_blocks(region, symbols);
    let live = region.blocks().filter(|block| !trapping.contains(block));
    for op in live.flat_map(|block| block.ops()).collect::<Vec<_>>() {
        let body = symbols
            .callee(op)
            .and_then(|function| function.regions().next());
        if is_annotation(op) {
            op.erase();
        } else if let Some(body) = body.filter(|body| body.entry().is_some()) {
            let (b, types) = (Builder::before(op), types_of(&op.results()));
            op.replace_with(&inline(&b, body, &op.operands(), &types, true, symbols));
        } else {
            op.regions().for_each(|inner| inline_calls(inner, symbols));
        }
    }
}

/// Gives a body that moved to another op that op's terminator.
pub fn rename_exits(update: Op, from: &str, to: &str) {
    for exit in update.region(0).terminators() {
        if exit.name() == from {
            Builder::before(exit)
                .op(to)
                .operands(&exit.operands())
                .build();
            exit.erase();
        }
    }
}
