//! The sinks, which take a kernel's updates and join them on chip.
//!
//! They are three pieces of code: `begin` at the kernel's entry, `put` at each site, and `end` at
//! its exit. Nothing here knows what kind of kernel those are placed in.

mod atomics;
mod cache;
mod copy;
mod exit;
mod frame;
mod keys;
mod register;
mod shared_sums;
mod sink;
mod sums;

pub use frame::{Array, Frame, Ids};
pub use keys::slots_of;
pub use sums::Sums;

use super::{Update, remarks};
use crate::{
    plan::{Candidate, Choice, Chooser, Explanation, Folding, KernelShape, Planner, Withheld},
    setup::Settings,
};
use exit::Exit;
use mlir_atomics_ir::{Builder, Op};
use sink::Sink;

/// All the sinks of one kernel. A group is the sites that share an anchor and a query.
pub struct Combiner {
    /// For each group, its sink or why it has none.
    groups: Vec<Result<(Choice, Sink), Withheld>>,
    arrays: Vec<Array>,
    /// There is none without workgroup memory.
    exit: Option<Exit>,
    can_fold: bool,
    target: String,
}

impl Combiner {
    /// Each group comes with its first site.
    pub fn new(
        planner: &Planner,
        settings: &Settings,
        shape: KernelShape,
        groups: &[(Candidate, &Update)],
    ) -> Self {
        let mut chooser = Chooser {
            planner,
            mode: settings.combining,
            merging: settings.merging,
            deny_loops: settings.deny_loops,
            shape,
            sinks: groups.len(),
        };
        let mut arrays = Vec::new();
        let groups = Vec::from_iter(groups.iter().enumerate().map(
            |(group, (candidate, first))| {
                let choice = chooser.choose(candidate)?;
                let sink = Sink::new(
                    &mut arrays,
                    planner,
                    &choice,
                    (group, candidate.sites),
                    first,
                );
                Ok((choice, sink))
            },
        ));
        let is_shared = (groups.iter().flatten()).any(|(_, sink)| sink.uses_workgroup_memory());
        let exit = is_shared.then(|| match shape.last_out {
            true => Exit::last_out(&mut arrays),
            false => Exit::Barrier,
        });
        Self {
            groups,
            arrays,
            exit,
            can_fold: shape.can_fold,
            target: planner.target.to_string(),
        }
    }

    /// Whether the update would be combined in a kernel that has nothing against it.
    pub fn may_combine(planner: &Planner, settings: &Settings, update: &Update) -> bool {
        let candidate = Candidate {
            query: update.query,
            slots: None,
            sites: 1,
            in_loop: true,
            invariant: false,
            row: false,
            own_column: false,
        };
        let shape = KernelShape {
            last_out: false,
            can_fold: true,
            own_bytes: Some(0),
        };
        !Self::new(planner, settings, shape, &[(candidate, update)]).is_empty()
    }

    pub fn combines(&self, group: usize) -> bool {
        self.groups[group].is_ok()
    }

    pub fn is_empty(&self) -> bool {
        self.sinks().next().is_none()
    }

    /// As the first group that gains from it asks.
    pub fn folding(&self) -> Option<Folding> {
        let asked = (self.groups.iter().flatten()).find_map(|(choice, _)| choice.folding);
        asked.filter(|_| self.can_fold)
    }

    /// How many turns of a loop should issue their loads before their updates.
    pub fn batch(&self) -> u32 {
        let asked = (self.groups.iter().flatten()).find_map(|(choice, _)| choice.folding);
        asked.map_or(1, |folding| folding.batch)
    }

    /// What the frame must have.
    pub fn arrays(&self) -> &[Array] {
        &self.arrays
    }

    /// What `--explain` says of one of a group's sites. `not_folded` is why blocks cannot fold.
    pub fn remark(&self, group: usize, update: &Update, not_folded: Option<&str>) -> Explanation {
        let query = remarks::as_written(update.op, update.query);
        let choice = match &self.groups[group] {
            Ok((choice, _)) => choice,
            Err(why) => return remarks::withheld(&self.target, query, why),
        };
        let last_out = matches!(self.exit, Some(Exit::LastOut(_)));
        let mut remark = remarks::combined(&self.target, query, choice, last_out);
        (remark.notes).extend(remarks::folded(self.folding(), not_folded));
        remark
    }

    /// Every thread of the workgroup must run it, together and before any `put`.
    pub fn begin(&self, b: &Builder, frame: &Frame) {
        self.sinks().for_each(|sink| sink.begin(b, frame));
        if let Some(exit) = &self.exit {
            exit.begin(b, frame);
        }
    }

    /// Builds what replaces `op`, which is one of the group's sites or a copy of one. The caller
    /// must then erase it.
    pub fn put(&self, b: &Builder, frame: &Frame, group: usize, site: usize, op: Op) {
        let (_, sink) = self.groups[group].as_ref().expect("the group is combined");
        sink.put(b, frame, site, op);
    }

    /// Every thread that ran `begin` must run it, at one place in the kernel.
    pub fn end(&self, b: &Builder, frame: &Frame) {
        self.sinks().for_each(|sink| sink.flush_registers(b, frame));
        if let Some(exit) = &self.exit {
            exit.end(b, frame, |b, share| {
                (self.sinks()).for_each(|sink| sink.flush_workgroup(b, frame, share))
            });
        }
    }

    fn sinks(&self) -> impl Iterator<Item = &Sink> {
        self.groups.iter().flatten().map(|(_, sink)| sink)
    }
}
