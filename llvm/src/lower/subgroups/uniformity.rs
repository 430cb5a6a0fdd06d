//! Finds the ops that all of a workgroup's threads run together, whether they say so or not.

use crate::lower::kernel::is_kernel;
use mlir_atomics_ir::{Block, NameSet, Op, Value};
use std::{collections::HashSet, sync::LazyLock};

/// Given the same operands, these give every thread of a workgroup the same results.
static SAME_FOR_ALL: LazyLock<NameSet> = LazyLock::new(|| {
    NameSet::new(
        "arith.* index.* affine.{apply,min,max,delinearize_index,linearize_index} memref.dim
         gpu.{block_id,block_dim,grid_dim,subgroup_size,num_subgroups}",
    )
});

/// The `gpu` ops of a kernel's first block, and of the loops and branches there that every thread
/// takes alike.
pub fn uniform_ops(code: Op) -> HashSet<Op> {
    let mut found = HashSet::new();
    let kernels = code.children().filter(|&op| is_kernel(op));
    for entry in kernels.filter_map(|kernel| kernel.region(0).entry()) {
        visit(
            entry,
            &mut HashSet::from_iter(entry.arguments()),
            &mut found,
        );
    }
    found
}

fn visit(block: Block, shared: &mut HashSet<Value>, found: &mut HashSet<Op>) {
    for op in block.ops() {
        if op.dialect() == "gpu" {
            found.insert(op);
        }
        let is_loop = matches!(op.name(), "scf.for" | "affine.for");
        let mut deciding = op.operands();
        if is_loop {
            // The values that it carries come last.
            deciding.truncate(deciding.len() - op.results().len());
        }
        if !deciding.iter().all(|value| shared.contains(value)) {
            continue;
        }
        if is_loop || matches!(op.name(), "scf.if" | "affine.if") {
            for body in op.regions().filter_map(|region| region.entry()) {
                shared.extend(body.arguments().first());
                visit(body, shared, found);
            }
        } else if SAME_FOR_ALL.contains(op.name()) {
            shared.extend(op.results());
        }
    }
}
