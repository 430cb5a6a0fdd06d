//! Removes what is left of loops whose exchange now always succeeds. Correctness does not depend on
//! it, but an update merges and combines only if its old value is seen to be unused.

use super::{
    Code, Computation,
    mlir_steps::{Mlir, computation, ops_of},
};
use mlir_atomics_ir::{Block, Builder, Op, Value};
use rustc_hash::{FxHashMap, FxHashSet};

/// What raising leaves behind.
pub struct Remains {
    /// The loops' branches, in the order of the text.
    pub branches: Vec<Op>,
    /// The ops that held an exchange.
    pub parents: FxHashSet<Op>,
}

pub fn tidy(
    holder: Op,
    Remains {
        branches,
        mut parents,
    }: Remains,
) {
    const DEPTH: u32 = 6;
    let outcomes = Vec::from_iter(branches.iter().map(|it| truth(it.operand(0), DEPTH)));
    for (&branch, outcome) in branches.iter().zip(outcomes).rev() {
        match (branch.name(), outcome) {
            ("scf.condition", Some(false)) => {
                branch.parent().inspect(|whole| _ = parents.remove(whole));
                run_once(branch);
            }
            ("scf.condition", _) | (_, None) => {}
            (_, Some(is_taken)) => jump(branch, is_taken),
        }
    }
    if holder.regions().any(|it| it.blocks().nth(1).is_some()) {
        holder.erase_unreachable_blocks();
        bind_lone_arguments(holder);
    }
    for op in ops_of(holder).into_iter().rev() {
        if op.next().is_some() && op.is_unused() && (op.is_speculatable() || is_spent(op, &parents))
        {
            op.erase();
        }
    }
}

/// The value of a bit that is the same on every path.
fn truth(value: Value, depth: u32) -> Option<bool> {
    const MAX_SOURCES: usize = 4;
    if let Some(constant) = Mlir::truth(value) {
        return Some(constant);
    }
    let depth = depth.checked_sub(1)?;
    let on_every_path = || {
        let sources = value.sources().filter(|it| it.len() <= MAX_SOURCES)?;
        let mut truths = sources.into_iter().map(|source| truth(source, depth));
        let first = truths.next()?;
        first.filter(|_| truths.all(|other| other == first))
    };
    let Some(op) = value.defining_op() else {
        return on_every_path();
    };
    let operand = |position| truth(op.operand(position), depth);
    match computation(op) {
        Computation::Xor => Some(operand(0)? != operand(1)?),
        kind @ (Computation::And | Computation::Or) => {
            let (deciding, both) = (kind == Computation::Or, [operand(0), operand(1)]);
            (both.contains(&Some(deciding)).then_some(deciding)).or(both[0].and(both[1]))
        }
        Computation::Equal(if_equal) if bits(op.operand(0)) == bits(op.operand(1)) => {
            Some(if_equal)
        }
        Computation::Equal(if_equal) => Some((operand(0)? == operand(1)?) == if_equal),
        Computation::Select => operand(if operand(0)? { 1 } else { 2 }),
        _ => on_every_path(),
    }
}

/// The value before its last few bitcasts.
fn bits(value: Value) -> Value {
    let cast = |it: Value| {
        it.defining_op()
            .filter(|&op| computation(op) == Computation::Bitcast)
    };
    (0..4).fold(value, |value, _| {
        cast(value).map_or(value, |op| op.operand(0))
    })
}

fn jump(branch: Op, is_taken: bool) {
    let (blocks, operands) = (branch.successors(), branch.operands());
    let (then, otherwise) = operands[1..].split_at(blocks[0].arguments().len());
    let name = format!("{}.br", branch.dialect());
    let op = Builder::before(branch).op(&name);
    let op = op.operands(if is_taken { then } else { otherwise });
    op.successors(&[blocks[usize::from(!is_taken)]]).build();
    branch.erase();
}

/// Replaces an `scf.while` by its first region.
fn run_once(condition: Op) {
    let (Some(block), Some(whole)) = (condition.block(), condition.parent()) else {
        return;
    };
    block.bind_arguments(&whole.operands());
    let results = condition.operands().split_off(1);
    condition.erase();
    Builder::before(whole).take_ops(block);
    whole.replace_with(&results);
}

/// Whether it is a raised `scf.while` that tested before each attempt, and now only computes.
fn is_spent(op: Op, parents: &FxHashSet<Op>) -> bool {
    let is_harmless = |inner: Op| inner.next().is_none() || inner.is_speculatable();
    op.name() == "scf.while" && parents.contains(&op) && op.children().all(is_harmless)
}

fn bind_lone_arguments(holder: Op) {
    let ends = Vec::from_iter(holder.regions().flat_map(|region| region.terminators()));
    let mut entries = FxHashMap::<Block, usize>::default();
    for block in ends.iter().flat_map(|end| end.successors()) {
        *entries.entry(block).or_default() += 1;
    }
    for end in ends {
        if let ("cf.br" | "llvm.br", &[block]) = (end.name(), &end.successors()[..])
            && entries[&block] == 1
        {
            block.bind_arguments(&end.operands());
            end.set_operands(&[]);
        }
    }
}
