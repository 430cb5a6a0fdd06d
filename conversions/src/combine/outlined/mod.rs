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

use super::{Combiner, Update, claims_reduction, remarks::Remarks};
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
    let claims = Targets::new(settings).ops(root, |op| claims_reduction(op, settings))?;
    packing::pack(root, claims, settings)?;

    let mut remarks = Remarks::new(settings);
    let plans = plan_kernels(root, settings, &mut remarks)?;
    remarks.emit(settings, |asked, remarks| {
        plan_kernels(root, asked, remarks).map(drop)
    })?;
    let symbols = Symbols::default();
    for (kernel, combiner) in plans {
        kernel.combine(&combiner, &symbols);
    }
    Ok(())
}

/// Changes nothing.
fn plan_kernels(
    root: Op,
    settings: &Settings,
    remarks: &mut Remarks,
) -> Result<Vec<(Kernel, Combiner)>, Reported> {
    let mut targets = Targets::new(settings);
    let mut reader = AccessReader::new(root, settings.registry.vendors());
    let mut kernels = IndexMap::<usize, Kernel>::new();
    for op in targets.ops(root, |op| claims_reduction(op, settings))? {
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
            Err(why) => {
                let query = target.read(op, &mut reader)?.query;
                remarks.withhold(op, &target.planner, query, &why);
            }
        }
    }
    let with_plan = |kernel: Kernel| {
        let combiner = kernel.plan(settings, remarks);
        (kernel, combiner)
    };
    Ok(kernels.into_values().map(with_plan).collect())
}
