//! Combines the updates of LLVM IR kernels. Only their atomics are here, each in a helper function.
//!
//! So the sinks become helpers too, and `notes` tells the LLVM module where to call them.

mod helpers;
mod kernel;
mod notes;
mod packing;

pub use notes::{
    HELPER_PREFIX, KernelFacts, Neighbours, Piece, Placement, UpdateFacts, WORKGROUP_SPACE,
    replaced_helpers,
};

use super::{Update, claims_reduction, not_combined};
use crate::{
    analysis::{AccessReader, Symbols, function_of},
    setup::{Settings, Targets},
};
use helpers::Helper;
use indexmap::IndexMap;
use kernel::{Kernel, Site};
use mlir_atomics_dialects::internal;
use mlir_atomics_ir::{Op, Reported};

/// Whether the module holds the helpers of LLVM IR input.
pub(super) fn holds_helpers(root: Op) -> bool {
    root.children().any(|op| op.has(internal::ORIGINS))
}

pub(super) fn combine_updates(root: Op, settings: &Settings) -> Result<(), Reported> {
    let mut targets = Targets::new(settings);
    let claims = |targets: &mut Targets| targets.ops(root, |op| claims_reduction(op, settings));
    packing::pack(root, claims(&mut targets)?, settings)?;

    let mut reader = AccessReader::new(root, settings.registry.vendors());
    let mut kernels = IndexMap::<usize, Kernel>::new();
    for op in claims(&mut targets)? {
        let target = targets.of(op)?;
        let Some(helper) = function_of(op).filter(|_| target.lowering.combining().is_some()) else {
            continue;
        };
        let Some(update) = Update::read(op, &target, &mut reader) else {
            continue;
        };
        let site = update.and_then(|update| {
            let facts = UpdateFacts::of(helper)?;
            if !target.lowering.has_thread_ids(helper) && !facts.kernel.lists_parameters {
                return Err("no metadata lists its kernel, so that cannot be given ids".into());
            }
            Ok(Site {
                helper: Helper(helper),
                update,
                facts,
            })
        });
        match site {
            Ok(site) => {
                let kernel = kernels.entry(site.facts.kernel.number);
                kernel
                    .or_insert_with(|| Kernel::new(target, &site))
                    .add(site);
            }
            Err(why) if settings.explain => {
                let query = target.read(op, &mut reader)?.query;
                (op.location()).emit_remark(&not_combined(&target.planner, query, &why));
            }
            Err(_) => {}
        }
    }
    drop(reader);
    let symbols = Symbols::default();
    for kernel in kernels.into_values() {
        kernel.combine(settings, &symbols);
    }
    Ok(())
}
