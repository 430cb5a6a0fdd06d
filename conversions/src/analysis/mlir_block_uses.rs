//! What the ops of an MLIR module have to do with blocks.

use super::{BlockUse, BlockUses, MlirProgram, callee_name};
use mlir_atomics_dialects::views::is_mem_atomic;
use mlir_atomics_ir::{Op, Value};

impl BlockUses for MlirProgram {
    fn block_use(&self, op: Op) -> Option<BlockUse> {
        let text = |name| op.string_attr(name).unwrap_or_default();
        let axis = || (["x", "y", "z"].iter()).position(|&it| op.has_keyword("dimension", &[it]));
        let waits_if_used = || (!op.is_unused()).then_some(BlockUse::MayWait);
        if let Some(name) = callee_name(op) {
            return self.vendors.call_block_use(&name);
        }
        match op.name() {
            "gpu.block_id" => Some(axis().map_or(BlockUse::HiddenId, BlockUse::Id)),
            "gpu.global_id" => Some(axis().map_or(BlockUse::HiddenId, BlockUse::GlobalId)),
            name if name.starts_with("gpu.cluster_") => Some(BlockUse::Cluster),
            "llvm.call_intrinsic" => self.vendors.call_block_use(&text("intrin")),
            "llvm.inline_asm" => self.vendors.assembly_block_use(&text("asm_string")),
            "llvm.load" if is_plain(op) => None,
            "llvm.load" | "llvm.atomicrmw" | "llvm.cmpxchg" | "atomic.modify" => waits_if_used(),
            _ if is_mem_atomic(op) => waits_if_used(),
            _ if op.is_portable() => None,
            name => self.vendors.call_block_use(name),
        }
    }

    fn parameters(&self, function: Op) -> Vec<Value> {
        (function.region(0).entry()).map_or(Vec::new(), |entry| entry.arguments())
    }
}

/// Whether an `llvm.load` is neither volatile nor atomic.
fn is_plain(load: Op) -> bool {
    !load.has("volatile_") && load.int_attr("ordering").unwrap_or(0) == 0
}
