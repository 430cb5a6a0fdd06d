//! The parts of a body that compute nothing: annotations, and the paths that end in a trap.

use crate::analysis::{Symbols, call_attributes, callee_name, is_call};
use mlir_atomics_ir::{Block, Op, Region};
use rustc_hash::{FxHashMap, FxHashSet};

/// Whether it only informs the compiler, so that a body is the same without it.
pub fn is_annotation(op: Op) -> bool {
    is_debug_info(op)
        || matches!(
            op.name(),
            "llvm.intr.assume" | "llvm.intr.experimental.noalias.scope.decl"
        )
        || (is_task_lookup(op) && op.is_unused())
}

pub fn is_debug_info(op: Op) -> bool {
    matches!(
        op.name(),
        "llvm.intr.dbg.declare" | "llvm.intr.dbg.label" | "llvm.intr.dbg.value"
    )
}

/// Julia leaves this call in every function, and declares it with no attributes.
fn is_task_lookup(op: Op) -> bool {
    callee_name(op).is_some_and(|name| name == "julia.get_pgcstack")
}

pub fn never_returns(op: Op, symbols: &Symbols) -> bool {
    // A helper that only traps is seldom marked.
    let entry = symbols
        .callee(op)
        .and_then(|function| function.regions().next()?.entry());
    is_trap(op, symbols) || entry.is_some_and(|entry| entry.ops().any(|op| is_trap(op, symbols)))
}

fn is_trap(op: Op, symbols: &Symbols) -> bool {
    match op.name() {
        "llvm.unreachable" | "ub.unreachable" | "llvm.intr.trap" | "llvm.intr.ubsantrap" => true,
        "cf.assert" => op.operand(0).constant().and_then(|c| c.as_bits()) == Some(0),
        _ => {
            is_call(op)
                && call_attributes(op, symbols)
                    .iter()
                    .any(|(name, _)| name == "noreturn" || name == "no_return")
        }
    }
}

/// The blocks from which every path ends in a trap. They may do anything.
pub fn trapping_blocks(region: Region, symbols: &Symbols) -> FxHashSet<Block> {
    let traps = |block: &Block| block.ops().any(|op| never_returns(op, symbols));
    let mut pending: Vec<Block> = region.blocks().filter(traps).collect();
    let mut trapping: FxHashSet<Block> = pending.iter().copied().collect();
    if trapping.is_empty() {
        return trapping;
    }
    let mut predecessors = FxHashMap::<Block, Vec<Block>>::default();
    let mut live_exits = FxHashMap::default();
    for block in region.blocks() {
        let successors = block.last().map_or(Vec::new(), Op::successors);
        live_exits.insert(block, successors.len());
        for successor in successors {
            predecessors.entry(successor).or_default().push(block);
        }
    }
    while let Some(block) = pending.pop() {
        for predecessor in predecessors.remove(&block).unwrap_or_default() {
            let live = live_exits
                .entry(predecessor)
                .and_modify(|count| *count -= 1);
            if *live.or_default() == 0 && trapping.insert(predecessor) {
                pending.push(predecessor);
            }
        }
    }
    trapping
}
