//! Guesses how a thread's addresses repeat in an MLIR kernel. Only speed depends on the answers.

use super::anchors::{Anchors, only_computes};
use crate::analysis::reverse_postorder;
use mlir_atomics_dialects::views::Address;
use mlir_atomics_ir::{Block, Op, Region, Value};
use rustc_hash::{FxHashMap, FxHashSet};

/// How many values are visited for one question.
const MAX_STEPS: usize = 32;

pub struct Loops {
    kernel: Op,
    /// The blocks of the kernel's body that lie between the ends of a backward branch.
    in_cycle: FxHashSet<Block>,
}

impl Loops {
    pub fn of(kernel: Op) -> Self {
        let in_cycle = blocks_in_cycles(kernel.region(0));
        Self { kernel, in_cycle }
    }

    /// How many loops the block is in. All those made of branches count as one.
    pub fn depth(&self, block: Option<Block>) -> usize {
        let outwards = std::iter::successors(block, |block| {
            block.parent().filter(|&op| op != self.kernel)?.block()
        });
        let is_loop = |op: Op| matches!(op.name(), "scf.for" | "scf.while" | "affine.for");
        let repeats = |it: &Block| self.in_cycle.contains(it) || it.parent().is_some_and(is_loop);
        outwards.filter(repeats).count()
    }

    /// Whether the site's innermost loop keeps its address, or the whole grid has one address.
    pub fn is_invariant(&self, site: Op, anchors: &mut Anchors) -> bool {
        let (depth, mut pending) = (self.depth(site.block()), Address::of(site).0.operands());
        for _ in 0..MAX_STEPS {
            let Some(value) = pending.pop() else {
                return true;
            };
            if anchors.uniform(value).is_none() && self.depth(value.block()) >= depth {
                match value.defining_op().filter(|&op| only_computes(op)) {
                    Some(op) => pending.extend(op.operands()),
                    None => return false,
                }
            }
        }
        false
    }
}

fn blocks_in_cycles(body: Region) -> FxHashSet<Block> {
    if reverse_postorder(body).is_some() {
        return FxHashSet::default();
    }
    let order = Vec::from_iter(body.blocks());
    let places = FxHashMap::from_iter(order.iter().copied().zip(0usize..));
    let (mut found, mut earliest_target) = (FxHashSet::default(), usize::MAX);
    for (place, &block) in order.iter().enumerate().rev() {
        let targets = block.last().map_or(Vec::new(), Op::successors);
        let targets = targets.iter().filter_map(|target| places.get(target));
        earliest_target = targets.fold(earliest_target, |least, &target| least.min(target));
        found.extend((earliest_target <= place).then_some(block));
    }
    found
}

/// Whether the address is a row and a column. Rows that are sorted give a thread the same key again.
pub fn is_in_row(site: Op) -> bool {
    let made_by = |value: Value, names: &[&str]| {
        (value.defining_op()).filter(|op| names.contains(&op.name()))
    };
    let is_scaled = |&term: &Value| made_by(term, &["arith.muli", "arith.shli"]).is_some();
    match Address::of(site).0.indices[..] {
        [] => false,
        [index] => {
            let cast = made_by(index, &["arith.index_cast", "arith.index_castui"]);
            let sum = made_by(
                cast.map_or(index, |it| it.operand(0)),
                &["arith.addi", "arith.ori"],
            );
            sum.is_some_and(|sum| sum.operands().iter().any(is_scaled))
        }
        _ => true,
    }
}

/// Whether an index follows from the thread's id by arithmetic that keeps neighbouring lanes apart.
pub fn has_own_column(site: Op) -> bool {
    let along_x = site.context().parse_attr("#gpu<dim x>");
    let mut pending = Address::of(site).0.indices;
    for _ in 0..MAX_STEPS {
        let Some(value) = pending.pop() else { break };
        let Some(op) = value.defining_op() else {
            continue;
        };
        match op.name() {
            "gpu.lane_id" => return true,
            "gpu.thread_id" | "gpu.global_id" if op.attr("dimension") == Some(along_x) => {
                return true;
            }
            "arith.addi" | "arith.subi" | "arith.muli" | "arith.andi" | "arith.ori" => {
                pending.extend(op.operands())
            }
            "arith.remui" | "arith.remsi" | "arith.shli" | "arith.index_cast"
            | "arith.index_castui" | "arith.extui" | "arith.extsi" | "arith.trunci" => {
                pending.push(op.operand(0))
            }
            _ => {}
        }
    }
    false
}
