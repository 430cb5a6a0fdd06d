//! `--combine-updates`: joins a kernel's updates on chip, under the promise `reduction`.
//!
//! `plan::Chooser` says which sinks each memory gets, `sinks` builds them, and `kernels` places
//! them. Every kernel is planned before any is changed.

mod anchors;
mod batches;
mod blocks;
mod callees;
mod habits;
mod kernels;
mod launches;
mod one_turn;
pub mod outlined;
pub mod packing;
mod remarks;
mod sinks;
mod storage;
mod update;

pub use blocks::Turns;
pub use launches::bound_outlined_launches;
pub use sinks::{Array, Combiner, Frame, Ids, Sums};
pub use update::Update;

use crate::{
    analysis::{AccessReader, Event, MlirProgram, Program, Role, Symbols, function_of},
    plan::{Combining, Planner},
    setup::{Settings, Targets},
};
use indexmap::{IndexMap, IndexSet};
use kernels::{Kernel, KernelPlan};
use mlir_atomics_dialects::{
    Promise,
    views::{MemAccess, is_mem_atomic},
};
use mlir_atomics_ir::{Op, Reported};
use remarks::Remarks;
use rustc_hash::FxHashMap;

/// Marks the sites that are combined, while their kernel is being changed.
const SITE: &str = "atomic_internal.site";

pub fn combine_updates(root: Op, settings: &Settings) -> Result<(), Reported> {
    if settings.combining == Combining::Off {
        return Ok(());
    }
    if outlined::holds_helpers(root) {
        return outlined::combine_updates(root, settings);
    }
    expose_updates(root, settings)?;
    packing::pack(root, settings)?;
    let new_reader = || AccessReader::new(root, settings.registry.vendors());
    let (mut reader, mut remarks) = (new_reader(), Remarks::new(settings));
    let plans = plan_kernels(root, settings, &mut reader, &mut remarks)?;
    remarks.emit(settings, |asked, remarks| {
        plan_kernels(root, asked, &mut new_reader(), remarks).map(drop)
    })?;
    if plans.is_empty() {
        return Ok(());
    }
    let (program, symbols) = (&reader.analysis().program, Symbols::default());

    // The sinks' barriers and lane ops would look like fences of the user's to the legalizer.
    let mut changed = Vec::from_iter(plans.iter().map(|plan| plan.kernel()));
    if changed.iter().any(|&kernel| calls_any(program, kernel)) {
        changed.extend(DeviceFunctions::of(program).all);
    }
    let mut atomics = Vec::from_iter(changed.iter().flat_map(|it| it.collect(is_mem_atomic)));
    atomics.iter().for_each(|&op| reader.record_verdicts(op));
    // These are known by the update beside them, which is about to go.
    atomics.retain(|&op| reader.is_needless_load(op, settings.plan.promises));
    drop(reader);
    atomics.into_iter().for_each(Op::erase);
    plans.into_iter().for_each(|plan| plan.apply(&symbols));
    Ok(())
}

/// Changes nothing.
fn plan_kernels(
    root: Op,
    settings: &Settings,
    reader: &mut AccessReader,
    remarks: &mut Remarks,
) -> Result<Vec<KernelPlan>, Reported> {
    let mut targets = Targets::new(settings);
    let claims = targets.ops(root, |op| claims_reduction(op, settings))?;
    let kernels = find_kernels(claims, &mut targets, reader, remarks)?;
    if kernels.is_empty() {
        return Ok(Vec::new());
    }
    let symbols = Symbols::default();
    let mut functions = DeviceFunctions::of(&reader.analysis().program);
    Ok(Vec::from_iter(kernels.into_iter().filter_map(|kernel| {
        let own_bytes = functions.workgroup_bytes(kernel.op, &kernel.target.planner, &symbols);
        kernel.plan(own_bytes, reader.analysis(), settings, remarks)
    })))
}

fn claims_reduction(op: Op, settings: &Settings) -> bool {
    let promises = |access: MemAccess| access.query.promises.union(settings.plan.promises);
    // Most ops have no promise, and reading a whole access is slow.
    matches!(op.name(), "mem.rmw" | "mem.update" | "mem.cmpxchg")
        && (op.has("promises") || settings.plan.promises.has(Promise::Reduction))
        && MemAccess::of(op).is_ok_and(|access| promises(access).has(Promise::Reduction))
}

/// Takes the updates that the table would combine out of device functions and loops of one turn.
fn expose_updates(root: Op, settings: &Settings) -> Result<(), Reported> {
    let mut targets = Targets::new(settings);
    let mut reader = AccessReader::new(root, settings.registry.vendors());
    let (mut holders, mut loops) = (Vec::new(), IndexSet::new());
    for op in targets.ops(root, |op| claims_reduction(op, settings))? {
        let role = |function| reader.analysis().program.role(function);
        let holder = function_of(op).filter(|&it| role(it) != Role::Kernel);
        let around = Vec::from_iter(op.ancestors().filter(|&it| one_turn::runs_once(it)));
        let target = targets.of(op)?;
        if (holder.is_some() || !around.is_empty())
            && let Some(Ok(update)) = Update::read(op, &target, &mut reader)
            && Combiner::may_combine(&target.planner, settings, &update)
        {
            holders.extend(holder);
            loops.extend(around);
        }
    }
    loops.into_iter().for_each(one_turn::flatten);
    if !holders.is_empty() {
        let program = MlirProgram::new(root, settings.registry.vendors());
        callees::inline_holders(&program, holders);
    }
    Ok(())
}

/// Gives each kernel its updates, and explains those that no kernel can combine.
fn find_kernels(
    claims: Vec<Op>,
    targets: &mut Targets,
    reader: &mut AccessReader,
    remarks: &mut Remarks,
) -> Result<Vec<Kernel>, Reported> {
    let mut kernels = IndexMap::new();
    for op in claims {
        let target = targets.of(op)?;
        let function = function_of(op);
        let Some(function) = function.filter(|_| target.lowering.combining().is_some()) else {
            continue;
        };
        let Some(mut update) = Update::read(op, &target, reader) else {
            continue;
        };
        if update.is_ok() && reader.analysis().program.role(function) != Role::Kernel {
            let name = reader.analysis().program.name(function);
            update = Err(format!(
                "it is in @{name}, and only what a kernel has or inlines is combined"
            ));
        }
        match update {
            Ok(update) => {
                let kernel = kernels.entry(function).or_insert_with(|| Kernel {
                    op: function,
                    target,
                    updates: Vec::new(),
                });
                kernel.updates.push(update);
            }
            Err(why) => remarks.withhold(op, &target.planner, target.read(op, reader)?.query, &why),
        }
    }
    Ok(kernels.into_values().collect())
}

fn calls_any(program: &MlirProgram, kernel: Op) -> bool {
    let mut calls = false;
    program.scan(kernel, |event| calls |= matches!(event, Event::Calls(..)));
    calls
}

/// The functions that are no kernels. To stay linear, a kernel that calls one is taken to call all.
struct DeviceFunctions<'a> {
    program: &'a MlirProgram,
    all: Vec<Op>,
    /// Their workgroup memory, for each target.
    bytes: FxHashMap<String, Option<u64>>,
}

impl<'a> DeviceFunctions<'a> {
    fn of(program: &'a MlirProgram) -> Self {
        let mut all = program.functions();
        let is_host = |function: Op| !function.collect(|op| op.name() == "gpu.launch").is_empty();
        all.retain(|&function| program.role(function) != Role::Kernel && !is_host(function));
        let bytes = FxHashMap::default();
        Self {
            program,
            all,
            bytes,
        }
    }

    /// That of a kernel and of its callees.
    fn workgroup_bytes(&mut self, kernel: Op, planner: &Planner, symbols: &Symbols) -> Option<u64> {
        let own = storage::workgroup_bytes(kernel, true, planner, symbols)?;
        if !calls_any(self.program, kernel) {
            return Some(own);
        }
        let add = |sum: u64, &function| {
            sum.checked_add(storage::workgroup_bytes(function, false, planner, symbols)?)
        };
        let callees = self.bytes.entry(planner.target.to_string());
        own.checked_add((*callees.or_insert_with(|| self.all.iter().try_fold(0, add)))?)
    }
}
