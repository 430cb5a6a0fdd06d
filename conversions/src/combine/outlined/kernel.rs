//! Builds the sinks of one LLVM IR kernel, as helpers.

use super::{
    helpers::Helper,
    notes::{KernelFacts, Piece, Placement, UpdateFacts, WORKGROUP_SPACE},
};
use crate::{
    analysis::{Origin, Symbols},
    combine::{Combiner, Frame, Ids, Turns, Update, remarks::Remarks, storage},
    plan::{Candidate, KernelShape},
    setup::{ResolvedTarget, Settings},
};
use indexmap::{IndexMap, IndexSet};
use mlir_atomics_dialects::{Query, Space};
use mlir_atomics_ir::{Builder, Op, Type, Value};
use rustc_hash::FxHashMap;
use std::rc::Rc;

pub struct Site {
    pub helper: Helper,
    pub update: Update,
    pub facts: UpdateFacts,
}

/// An anchor's number, and the type of the pointers that come from it.
type Anchor = (usize, Type);

pub struct Kernel {
    target: Rc<ResolvedTarget>,
    facts: KernelFacts,
    /// Where new helpers go.
    first_helper: Op,
    groups: IndexMap<(Anchor, Query), Vec<Site>>,
}

impl Kernel {
    pub fn new(target: Rc<ResolvedTarget>, first: &Site) -> Self {
        let mut facts = first.facts.kernel.clone();
        if target.planner.number_of(Space::Workgroup) != Ok(WORKGROUP_SPACE) {
            facts.own_bytes = None;
        }
        Self {
            target,
            facts,
            first_helper: first.helper.0,
            groups: IndexMap::new(),
        }
    }

    pub fn add(&mut self, site: Site) {
        let anchor = (site.facts.anchor, site.update.op.operand(0).ty());
        let group = self.groups.entry((anchor, site.update.query));
        group.or_default().push(site);
    }

    pub fn plan(&self, settings: &Settings, remarks: &mut Remarks) -> Combiner {
        let not_folded = self.facts.not_folded.as_deref();
        let shape = KernelShape {
            last_out: self.facts.last_out,
            can_fold: not_folded.is_none(),
            own_bytes: self.facts.own_bytes,
        };
        let candidates = (self.groups.values()).map(|sites| (candidate(sites), &sites[0].update));
        let candidates = Vec::from_iter(candidates);
        let combiner = Combiner::new(&self.target.planner, settings, shape, &candidates);
        for (group, _, Site { update, .. }) in self.sites() {
            remarks.add(update.op, || combiner.remark(group, update, not_folded));
        }
        combiner
    }

    pub fn combine(&self, combiner: &Combiner, symbols: &Symbols) {
        if combiner.is_empty() {
            return;
        }
        self.build(combiner, symbols);
        // The facts are out of date for a second run of the pass.
        let done = Err("its kernel was combined before".into());
        (self.sites()).for_each(|(_, _, site)| UpdateFacts::attach(&done, site.helper.0));
    }

    /// Each comes after its group's number, and its own in that group.
    fn sites(&self) -> impl Iterator<Item = (usize, usize, &Site)> {
        (self.groups.values().enumerate()).flat_map(|(group, sites)| {
            (sites.iter().enumerate()).map(move |(number, site)| (group, number, site))
        })
    }

    fn build(&self, combiner: &Combiner, symbols: &Symbols) {
        let own_anchors = || self.groups.keys().map(|&(anchor, _)| anchor);
        let combined = own_anchors().enumerate();
        let combined = combined.filter(|&(group, _)| combiner.combines(group));
        let anchors = IndexSet::<Anchor>::from_iter(combined.map(|(_, anchor)| anchor));
        // The anchor of a group that is not combined is never read.
        let add_anchors = |helper: Helper| {
            let given = Vec::from_iter(anchors.iter().map(|&(_, ty)| helper.add_anchor(ty)));
            Vec::from_iter(own_anchors().map(|it| given[anchors.get_index_of(&it).unwrap_or(0)]))
        };
        let placement = Placement {
            kernel: self.facts.number,
            folds: combiner.folding().is_some(),
            meets: combiner.folding().is_some() && self.facts.own_bytes != Some(0),
            batch: combiner.batch(),
            anchors: anchors.iter().map(|&(number, _)| number).collect(),
        };
        let new_helper = |piece| Helper::new(&placement.helper(piece), self.first_helper);

        if let Some(folding) = combiner.folding() {
            let helper = new_helper(Piece::Turns);
            let turns = Turns::of(&helper.builder(), folding, self.facts.axes);
            let fields = [&[turns.works, turns.count][..], &turns.first, &turns.step].concat();
            helper.return_struct(&fields);
        }

        if placement.meets {
            new_helper(Piece::Meet).builder().op("gpu.barrier").build();
        }

        // It is inlined before LLVM optimises, so its stack slots last as long as the kernel.
        let begin = new_helper(Piece::Begin);
        placement.attach(begin.0);
        let frame = Frame {
            anchors: add_anchors(begin),
            ids: self.read_ids(begin),
            arrays: storage::allocate(begin.0, combiner.arrays(), &self.target.planner, symbols),
        };
        combiner.begin(&begin.builder(), &frame);
        let ids = [frame.ids.thread, frame.ids.threads, frame.ids.block];
        let state = begin.return_struct(&[ids.as_slice(), &frame.arrays].concat());
        let add_frame = |helper: Helper| frame_of(add_anchors(helper), &helper.add_struct(state));

        let mut frames = FxHashMap::default();
        for (group, number, site) in self.sites().filter(|it| combiner.combines(it.0)) {
            let frame = frames.entry(site.helper.0).or_insert_with(|| {
                site.helper.rename("put");
                add_frame(site.helper)
            });
            let op = site.update.op;
            combiner.put(&Builder::before(op), frame, group, number, op);
            op.erase();
        }

        let end = new_helper(Piece::End);
        combiner.end(&end.builder(), &add_frame(end));
    }

    fn read_ids(&self, begin: Helper) -> Ids {
        let b = begin.builder();
        if self.target.lowering.has_thread_ids(begin.0) {
            return Ids::read(&b);
        }
        let word = b.context().int_type(32);
        let axes = || [(); 3].map(|()| begin.add_parameter(word, Origin::Unknown.into()));
        Ids::of(&b, axes(), axes(), axes())
    }
}

fn frame_of(anchors: Vec<Value>, state: &[Value]) -> Frame {
    let (&[thread, threads, block], arrays) =
        state.split_first_chunk().expect("it starts with ids");
    Frame {
        arrays: arrays.into(),
        anchors,
        ids: Ids {
            thread,
            threads,
            block,
        },
    }
}

fn candidate(sites: &[Site]) -> Candidate {
    let (query, facts) = (sites[0].update.query, || sites.iter().map(|it| &it.facts));
    let reach = facts().try_fold(0, |most, it| Some(it.reach?.max(most)));
    let slots = reach.map(|bytes| bytes / u64::from(query.ty.stored_bits() / 8) + 1);
    Candidate {
        query,
        slots: slots.and_then(|slots| slots.try_into().ok()),
        sites: sites.len() as u32,
        in_loop: facts().any(|it| it.in_loop),
        invariant: facts().all(|it| it.invariant),
        row: facts().any(|it| it.row),
        own_column: facts().all(|it| it.own_column),
    }
}
