//! Places the sinks in an MLIR kernel: a `gpu.func`, a `gpu.launch`, or a function marked as one.

use super::{
    Combiner, Frame, Ids, SITE, Update,
    anchors::Anchors,
    batches,
    blocks::Foldable,
    habits::{Loops, has_own_column, is_in_row},
    launches::bound_threads,
    remarks::Remarks,
    sinks::slots_of,
    storage,
};
use crate::{
    analysis::{Ending, KernelAnalysis, MlirProgram, Symbols, is_exit},
    plan::{Candidate, KernelShape},
    setup::{ResolvedTarget, Settings},
};
use indexmap::IndexMap;
use mlir_atomics_dialects::Query;
use mlir_atomics_ir::{Builder, Op, Value, types_of};
use rustc_hash::FxHashMap;
use std::rc::Rc;

/// The sites that can share a sink.
struct Group {
    anchor: Value,
    updates: Vec<Update>,
}

/// What will be done to one kernel.
pub struct KernelPlan {
    kernel: Op,
    target: Rc<ResolvedTarget>,
    anchors: Anchors,
    groups: Vec<Group>,
    combiner: Combiner,
    foldable: Option<Foldable>,
}

/// A kernel with updates that may be combined.
pub struct Kernel {
    pub op: Op,
    pub target: Rc<ResolvedTarget>,
    pub updates: Vec<Update>,
}

impl Kernel {
    /// Changes nothing. Gives `None` if no update is combined.
    pub fn plan(
        self,
        own_bytes: Option<u64>,
        analysis: &KernelAnalysis<MlirProgram>,
        settings: &Settings,
        remarks: &mut Remarks,
    ) -> Option<KernelPlan> {
        let (kernel, planner) = (self.op, &self.target.planner);
        let mut withhold =
            |update: &Update, why: &str| remarks.withhold(update.op, planner, update.query, why);
        let all_run = |op: Op| op.dialect() == "gpu" && op.block() == kernel.region(0).entry();
        let ending = if exits(kernel).is_empty() {
            Err("its kernel never returns".into())
        } else if !self.target.lowering.has_thread_ids(kernel) {
            Err(format!(
                "an '{}' cannot read its thread's id here",
                kernel.name()
            ))
        } else {
            analysis.ending(kernel, all_run)
        };
        let ending = ending.inspect_err(|why| self.updates.iter().for_each(|it| withhold(it, why)));
        let last_out = ending.ok()? == Ending::LastOut;

        let mut anchors = Anchors::new(kernel);
        let groups = group(kernel, &self.updates, &mut anchors, withhold);
        let loops = Loops::of(kernel);
        let candidates = groups
            .iter()
            .map(|it| (it.candidate(&loops, &mut anchors), &it.updates[0]));
        let foldable = Foldable::check(kernel, own_bytes, analysis, &loops);
        let not_folded = foldable.as_ref().err().cloned();
        let shape = KernelShape {
            last_out,
            can_fold: foldable.is_ok(),
            own_bytes,
        };
        let combiner = Combiner::new(planner, settings, shape, &Vec::from_iter(candidates));
        for (number, group) in groups.iter().enumerate() {
            for update in &group.updates {
                let remark = || combiner.remark(number, update, not_folded.as_deref());
                remarks.add(update.op, remark);
            }
        }
        (!combiner.is_empty()).then_some(KernelPlan {
            kernel,
            target: self.target,
            anchors,
            groups,
            combiner,
            foldable: foldable.ok(),
        })
    }
}

fn group(
    kernel: Op,
    updates: &[Update],
    anchors: &mut Anchors,
    mut withhold: impl FnMut(&Update, &str),
) -> Vec<Group> {
    let mut groups = IndexMap::<(Value, bool, Query), Vec<Update>>::new();
    for update in updates {
        let mut around = update.op.ancestors().skip(1).take_while(|&op| op != kernel);
        if let Some(op) = around.find(|op| !op.keeps_regions_in_thread()) {
            withhold(
                update,
                &format!("other threads may run the '{}' around it", op.name()),
            );
        } else if let Some((anchor, in_view)) = anchors.find(update.op.operand(0)) {
            let group = groups.entry((anchor, in_view, update.query)).or_default();
            group.push(Update { in_view, ..*update });
        } else {
            withhold(
                update,
                "its address does not come from one kernel argument or variable",
            );
        }
    }
    let groups = groups.into_iter();
    Vec::from_iter(groups.map(|((anchor, ..), updates)| Group { anchor, updates }))
}

impl Group {
    fn candidate(&self, loops: &Loops, anchors: &mut Anchors) -> Candidate {
        let (first, ty) = (&self.updates[0], self.anchor.ty());
        let sites = || self.updates.iter().map(|update| update.op);
        // A view's keys count the whole buffer, which is the anchor only if that has no gaps.
        let is_dense = || {
            let shape = ty.shape().into_iter().collect::<Option<Vec<_>>>();
            shape.is_some_and(|shape| ty == ty.element().memref(&shape, ty.memory_space()))
        };
        Candidate {
            query: first.query,
            slots: slots_of(ty, first.query.ty).filter(|_| !first.in_view || is_dense()),
            sites: self.updates.len() as u32,
            in_loop: sites().any(|site| loops.depth(site.block()) > 0),
            invariant: sites().all(|site| loops.is_invariant(site, anchors)),
            row: first.in_view || sites().any(is_in_row),
            own_column: sites().all(has_own_column),
        }
    }
}

impl KernelPlan {
    pub fn kernel(&self) -> Op {
        self.kernel
    }

    pub fn apply(self, symbols: &Symbols) {
        let (kernel, combiner) = (self.kernel, &self.combiner);
        let mut sites = Vec::new();
        for (number, group) in self.groups.iter().enumerate() {
            for (site, update) in group.updates.iter().enumerate() {
                if combiner.combines(number) {
                    let mark = kernel.context().int_attr(64, sites.len() as i64);
                    update.op.set_attr(SITE, mark);
                    sites.push((number, site));
                }
            }
        }
        let own_loops = batches::own_loops(kernel);
        let (entry, exit) = match self.foldable.zip(combiner.folding()) {
            Some((foldable, folding)) => foldable.fold(folding),
            None => entry_and_exit(kernel),
        };
        for each in own_loops {
            batches::unroll(each, combiner.batch());
        }

        let mut copies = FxHashMap::default();
        let anchor = |(number, group): (usize, &Group)| match combiner.combines(number) {
            true => self.anchors.compute(&entry, group.anchor, &mut copies),
            false => group.anchor,
        };
        let frame = Frame {
            anchors: self.groups.iter().enumerate().map(anchor).collect(),
            ids: Ids::read(&entry),
            arrays: storage::allocate(kernel, combiner.arrays(), &self.target.planner, symbols),
        };
        combiner.begin(&entry, &frame);
        for op in kernel.collect(|op| op.has(SITE)) {
            let (group, site) = sites[op.int_attr(SITE).unwrap_or_default() as usize];
            combiner.put(&Builder::before(op), &frame, group, site, op);
            op.erase();
        }
        combiner.end(&exit, &frame);
        if let Some(bound) = self.target.planner.target.thread_bound() {
            bound_threads(kernel, bound);
        }
    }
}

pub fn exits(kernel: Op) -> Vec<Op> {
    let mut terminators = kernel.region(0).terminators();
    terminators.retain(|&op| is_exit(op) || op.name() == "gpu.terminator");
    terminators
}

/// Makes all returns branch to one, as the threads must meet at the same barrier.
fn entry_and_exit(kernel: Op) -> (Builder, Builder) {
    let (body, exits) = (kernel.region(0), exits(kernel));
    let mut only = exits[0];
    if exits.len() > 1 {
        let returned = only.operands();
        let block = body.add_block(&types_of(&returned), only.location());
        only = Builder::at_end(block, only.location()).copy(only, &returned, &block.arguments());
        let branch = if kernel.dialect() == "llvm" {
            "llvm.br"
        } else {
            "cf.br"
        };
        for exit in exits {
            let op = Builder::before(exit).op(branch).operands(&exit.operands());
            op.successors(&[block]).build();
            exit.erase();
        }
    }
    let entry = body.entry().expect("a kernel has a body");
    (
        Builder::at_start(entry, kernel.location()),
        Builder::before(only),
    )
}
