//! Raises hand-written compare-exchange loops to `atomic.modify`.
//!
//! `rules` decides, on a `graph` of steps. The `mlir_` files list and rewrite MLIR's ops, and the
//! `llvm` crate does the same for an LLVM module.

mod graph;
mod mlir_rewrite;
mod mlir_steps;
mod mlir_tidy;
mod rules;
mod terms;
mod walk;

pub use graph::{Access, Code, Computation, Graph, Jump, Kind, MISALIGNED, Step, VOLATILE};
pub(super) use mlir_rewrite::import_outlined;
pub use rules::{Raised, Verdicts, find};
pub use terms::Term;
pub use walk::both;

use crate::setup::{Settings, Targets};
use mlir_atomics_ir::{Op, Reported};
use mlir_steps::{Lister, holder_of, is_exchange, ops_of};
use rustc_hash::FxHashSet;

/// On the `llvm.cmpxchg` of a helper function, until it is imported: the helper is a raised loop.
/// Its first `freeze` stands for the old value. The exchange expects that, or if it may not write, a
/// `select` of it on the condition for writing.
pub const RAISED: &str = "raised";

pub(super) fn raise_all(
    root: Op,
    settings: &Settings,
    targets: &mut Targets,
) -> Result<(), Reported> {
    let exchanges = targets.ops(root, is_exchange)?;
    let holders = FxHashSet::from_iter(exchanges.into_iter().filter_map(holder_of));
    if holders.is_empty() {
        return Ok(());
    }
    let lister = Lister::new(settings);
    // Inner ones come first, as tidying may erase them.
    for holder in root.collect(|op| holders.contains(&op)) {
        let ops = ops_of(holder);
        let graph = lister.graph(&ops);
        let Verdicts { raised, kept } = find(&graph);
        for (at, warning) in kept.iter().filter(|_| settings.reports_kept_loops()) {
            ops[*at].location().emit_warning(warning);
        }
        if !raised.is_empty() {
            mlir_tidy::tidy(holder, mlir_rewrite::raise(&ops, &raised, settings)?);
        }
    }
    Ok(())
}
