//! The kernels whose lanes may work for each other.

use super::{Symbols, is_call, touches_no_memory};
use mlir_atomics_dialects::views::LaneOp;
use mlir_atomics_ir::Op;
use rustc_hash::{FxHashMap, FxHashSet};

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
