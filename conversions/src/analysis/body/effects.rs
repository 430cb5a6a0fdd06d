//! What an op in a body may do besides compute.

use crate::analysis::{Symbols, callee_name, is_call};
use mlir_atomics_ir::{Attr, Block, Float, Op, Region, Value};
use rustc_hash::{FxHashMap, FxHashSet};

/// Whether it only informs the compiler, so that a body is the same without it.
pub fn is_annotation(op: Op) -> bool {
    op.name().starts_with("llvm.intr.dbg.")
        || matches!(
            op.name(),
            "llvm.intr.assume" | "llvm.intr.experimental.noalias.scope.decl"
        )
        || (is_task_lookup(op) && op.is_unused())
}

/// Julia leaves this call in every function, and declares it with no attributes.
fn is_task_lookup(op: Op) -> bool {
    callee_name(op).is_some_and(|name| name == "julia.get_pgcstack")
}

/// Whether the call or its callee has one of these attributes, under any of its spellings.
fn is_marked(call: Op, symbols: &Symbols, is_mark: impl Fn(&str, &str) -> bool) -> bool {
    let marked = |op: Op| {
        op.attrs()
            .iter()
            .any(|(name, value)| match name.trim_start_matches("llvm.") {
                "passthrough" => value.items().into_iter().any(|item| {
                    let words = [item].into_iter().chain(item.items());
                    match &Vec::from_iter(words.filter_map(Attr::as_string))[..] {
                        [word] => is_mark(word, ""),
                        [name, value] => is_mark(name, value),
                        _ => false,
                    }
                }),
                name @ ("memory" | "memory_effects") => is_mark(name, &value.to_string()),
                name => is_mark(name, ""),
            })
    };
    marked(call) || symbols.callee(call).is_some_and(marked)
}

pub fn touches_no_memory(call: Op, symbols: &Symbols) -> bool {
    let is_mark = |name: &str, value: &str| match name {
        "memory" | "memory_effects" => {
            // A passthrough gives LLVM's bit mask of the accesses.
            value == "0"
                || (value.contains("none") && !value.contains("read") && !value.contains("write"))
        }
        _ => matches!(name, "readnone" | "memory(none)"),
    };
    is_task_lookup(call) || is_marked(call, symbols, is_mark)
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
                && is_marked(op, symbols, |name, _| {
                    matches!(name, "noreturn" | "no_return")
                })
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

/// Whether it needs other lanes to run it too, which those that have left a loop do not.
pub fn involves_other_lanes(op: Op) -> bool {
    const WORDS: &str = "shuffle shfl rotate subgroup_broadcast ballot vote readlane \
        readfirstlane permlane permute swizzle dpp mma mfma";
    !matches!(op.dialect(), "vector" | "llvm" | "x86vector")
        && WORDS.split(' ').any(|word| op.name().contains(word))
}

/// Whether it may run on a path where the body did not run it.
pub fn is_speculatable(op: Op) -> bool {
    op.is_pure() && op.collect(may_divide_by_zero).is_empty()
}

/// Apart from the ops in its regions. A loop counts, since its length may depend on the value.
pub fn may_trap_itself(op: Op) -> bool {
    match op.regions().next() {
        Some(_) => !matches!(
            op.name(),
            "scf.if" | "scf.execute_region" | "scf.index_switch"
        ),
        None => op.next().is_some() && !is_annotation(op) && !is_speculatable(op),
    }
}

/// Upstream marks some integer divisions as pure.
fn may_divide_by_zero(op: Op) -> bool {
    let divides = op.name().contains("div") || op.name().contains("rem");
    let [_, divisor] = op.operands()[..] else {
        return false;
    };
    let element = divisor.ty().element();
    let minus_one = u128::MAX >> 128u32.saturating_sub(element.int_width().unwrap_or(64));
    let is_safe = |bits| bits != 0 && bits != minus_one;
    divides
        && element.float_width().is_none()
        && !divisor
            .constant()
            .and_then(|c| c.as_bits())
            .is_some_and(is_safe)
}

/// Whether a machine that flushes `f32` subnormals could get it wrong.
pub fn is_f32_math(op: Op) -> bool {
    let has_range = |value: &Value| {
        let element = value.ty().element();
        match element.float_width() {
            Some(16) => element.float() == Some(Float::Bf16),
            width => width == Some(32),
        }
    };
    let only_moves = [
        "cast", "select", "yield", "return", "call", "br", "extract", "insert",
    ];
    op.operands().iter().any(has_range) && !only_moves.iter().any(|word| op.name().contains(word))
}
