//! The portable subgroup operations, and the kernels whose lanes may work for each other.

use crate::{Planner, Symbols, body::touches_no_memory, symbols::is_call};
use mlir_atomics_dialects::ir::{Builder, Op, Type, Value};
use rustc_hash::{FxHashMap, FxHashSet};
use strum::EnumString;

/// The `mem` ops on a subgroup, by their mnemonics.
#[derive(Clone, Copy, EnumString)]
#[strum(serialize_all = "snake_case")]
pub enum LaneOp {
    LaneId,
    ActiveLanes,
    Ballot,
    Shuffle,
    ShuffleUp,
    SyncLanes,
}

impl LaneOp {
    pub fn of(op: Op) -> Option<Self> {
        op.name().strip_prefix("mem.")?.parse().ok()
    }
}

/// Builds subgroup ops. A lane's number and a set of lanes have one type, with a bit for each lane.
#[derive(Clone, Copy)]
pub struct Lanes {
    pub count: u32,
}

impl Lanes {
    pub fn of(planner: &Planner) -> Self {
        let count = planner
            .mapped("subgroup", "lanes", &planner.facts())
            .and_then(|count| count.parse().ok());
        Self {
            count: count.expect("a target that merges lanes has a [subgroup] row"),
        }
    }

    fn ty(self, b: &Builder) -> Type {
        b.context().int_type(self.count)
    }

    pub fn all(self, b: &Builder) -> Value {
        b.constant(self.ty(b), u128::MAX)
    }

    pub fn id(self, b: &Builder) -> Value {
        b.op("mem.lane_id").value(self.ty(b))
    }

    pub fn active(self, b: &Builder) -> Value {
        b.op("mem.active_lanes").value(self.ty(b))
    }

    pub fn ballot(self, b: &Builder, vote: Value) -> Value {
        b.op("mem.ballot").operands(&[vote]).value(self.ty(b))
    }

    pub fn synchronize(self, b: &Builder) {
        b.op("mem.sync_lanes").build();
    }

    pub fn shuffle(self, b: &Builder, bits: Value, lane: Value) -> Value {
        by_words(b, bits, |word| b.binary("mem.shuffle", word, lane))
    }

    pub fn shuffle_up(self, b: &Builder, bits: Value, distance: u32) -> Value {
        by_words(b, bits, |word| {
            b.binary(
                "mem.shuffle_up",
                word,
                b.constant(self.ty(b), distance.into()),
            )
        })
    }
}

/// Moves an integer of any width, 32 bits at a time.
fn by_words(b: &Builder, bits: Value, shuffle: impl Fn(Value) -> Value) -> Value {
    let (ty, word) = (bits.ty(), b.context().int_type(32));
    match ty.int_width().unwrap_or(32) / 32 {
        0 | 1 => b.trunc(shuffle(b.zext(bits, word)), ty),
        count => {
            let words = b.elements(b.cast("llvm.bitcast", bits, word.vector(count)));
            b.cast(
                "llvm.bitcast",
                b.vector(&Vec::from_iter(words.into_iter().map(shuffle))),
                ty,
            )
        }
    }
}

/// Remembers answers, so it must not outlive a change to the IR.
#[derive(Default)]
pub struct Kernels(FxHashMap<Op, bool>);

impl Kernels {
    /// Whether the op is in a kernel whose call graph has no fence and nothing unknown. A lane whose
    /// update another lane issued would lose its fence's pairing.
    pub fn allows_merging(&mut self, op: Op, symbols: &Symbols) -> bool {
        let is_function = |op: &Op| op.name().ends_with(".func") || op.name() == "gpu.launch";
        let is_kernel =
            |op: &Op| op.name() == "gpu.launch" || op.has("gpu.kernel") || op.has("nvvm.kernel");
        let kernel = op.ancestors().find(is_function).filter(is_kernel);
        kernel.is_some_and(|kernel| {
            *self
                .0
                .entry(kernel)
                .or_insert_with(|| is_free_of_fences(kernel, symbols))
        })
    }
}

fn is_free_of_fences(kernel: Op, symbols: &Symbols) -> bool {
    let (mut pending, mut seen, mut is_free) = (vec![kernel], FxHashSet::default(), true);
    while let Some(function) = pending.pop() {
        function.walk(|op| {
            let is_defined = |callee: &Op| callee.regions().any(|body| body.entry().is_some());
            match symbols.callee(op).filter(is_defined) {
                Some(callee) => pending.extend(seen.insert(callee).then_some(callee)),
                None if is_call(op) => is_free &= touches_no_memory(op, symbols),
                None => is_free &= !may_fence(op),
            }
        });
    }
    is_free
}

fn may_fence(op: Op) -> bool {
    let is_understood = match op.dialect() {
        "affine" | "arith" | "atomic" | "cf" | "func" | "gpu" | "linalg" | "llvm" | "memref"
        | "scf" | "vector" => true,
        // Lanes that were merged once are not merged again.
        "mem" => LaneOp::of(op).is_none(),
        _ => op.name() == "nvvm.barrier0",
    };
    let is_suspect = ["fence", "call", "invoke", "asm"]
        .iter()
        .any(|word| op.name().contains(word));
    (is_suspect || !is_understood) && op.has_own_effects()
}
