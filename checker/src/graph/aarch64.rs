//! Arm's model (Alglave et al., "Armed Cats", 2021; section B2.3 of the Arm ARM, with its pick
//! dependencies), for accesses of one size to normal memory. Races are not undefined.
//!
//! What a thread keeps in order does not depend on the other threads, so it is worked out once for
//! each trace.

use super::{
    Allowed, Choice,
    dependencies::{self, Node},
    events::Events,
    relation::{Relation, Set},
    traces::{Event, Kind, Trace},
};
use crate::{
    Budget, TooLarge,
    program::{Barrier, Form, Thread},
};

/// `coherent_choices` has already checked each location alone, and that each RMW is whole.
pub fn judge(e: &Events, choice: &Choice) -> Option<Allowed> {
    let kept = Relation::from_rows(e.size, |event| e.all[event].1.kept_before);
    let observed = (choice.rf | choice.co | choice.fr()) - e.po;
    (kept | observed).is_acyclic().then_some(Allowed {
        co: choice.co,
        is_racy: false,
    })
}

/// A copy of each trace for each order that the thread may keep, with that order on its events.
pub fn with_kept_orders(
    thread: &Thread,
    traces: &[Trace],
    budget: &mut Budget,
) -> Result<Vec<Trace>, TooLarge> {
    let mut ordered = Vec::new();
    for trace in traces {
        // An order that holds all of another allows nothing new.
        let mut weakest = Vec::<Relation>::new();
        for nodes in dependencies::alternatives(thread, trace, budget)? {
            let order = kept_order(trace, &nodes);
            if !weakest.iter().any(|&other| (other - order).is_empty()) {
                weakest.retain(|&other| !(order - other).is_empty());
                weakest.push(order);
            }
        }
        for order in weakest {
            let mut trace = trace.clone();
            for (index, event) in trace.events.iter_mut().enumerate() {
                event.kept_before = order.row(index);
            }
            ordered.push(trace);
        }
    }
    Ok(ordered)
}

/// The manual's "locally-ordered-before" and "pick-locally-ordered-before".
fn kept_order(trace: &Trace, nodes: &[Node]) -> Relation {
    let events = Sequence::new(trace, nodes);
    let Sequence { po, writes, .. } = events;
    let accesses = events.reads | writes;
    let later_writes_here = (po & events.same_location).between(accesses, writes);
    let local = later_writes_here | events.by_dependency() | events.by_rmw() | events.by_barrier();
    let local = local.between(accesses, accesses).closure();
    let picked = events.dependency(|node| node.input.picked);
    (local | picked.then(&local).between(accesses, writes)).closure()
}

/// The events of one trace.
struct Sequence<'t> {
    events: &'t [Event],
    nodes: &'t [Node],
    po: Relation,
    same_location: Relation,
    /// From a write to the reads of its location that come before the next write there.
    forwarded: Relation,
    rmw: Relation,
    reads: Set,
    writes: Set,
    /// The reads whose value reaches a register.
    returning: Set,
    acquiring: Set,
    releasing: Set,
}

impl<'t> Sequence<'t> {
    fn new(trace: &'t Trace, nodes: &'t [Node]) -> Self {
        let (events, size) = (&trace.events, trace.events.len());
        let with = |holds: &dyn Fn(usize) -> bool| -> Set {
            (0..size)
                .map(|event| Set::from(holds(event)) << event)
                .sum()
        };
        let reads = with(&|event| events[event].kind == Kind::Read);
        let writes = with(&|event| events[event].kind == Kind::Write);
        let returning = reads & with(&|event| nodes[event].form != Form::NoReturn);
        let order = |event: usize| events[event].mode.map(|mode| mode.order);
        let po = Relation::of(size, |a, b| a < b);
        let same_location = Relation::of(size, |a, b| events[a].location == events[b].location);
        let from_write = (po & same_location).between(writes, reads | writes);
        Self {
            events,
            nodes,
            po,
            same_location,
            forwarded: (from_write - from_write.then(&from_write)).between(writes, reads),
            rmw: Relation::of(size, |a, b| a < b && events[b].completes(b - a)),
            reads,
            writes,
            returning,
            acquiring: returning & with(&|event| order(event).is_some_and(|own| own.acquires())),
            releasing: writes & with(&|event| order(event).is_some_and(|own| own.releases())),
        }
    }

    fn with(&self, holds: impl Fn(&Node) -> bool) -> Set {
        let bit = |(event, node)| Set::from(holds(node)) << event;
        self.nodes.iter().enumerate().map(bit).sum()
    }

    fn barriers(&self, kind: Barrier) -> Set {
        let bit = |(index, event): (usize, &Event)| Set::from(event.barrier == Some(kind)) << index;
        self.events.iter().enumerate().map(bit).sum()
    }

    /// From the reads that `sources` names, to each event.
    fn dependency(&self, sources: impl Fn(&Node) -> Set) -> Relation {
        Relation::from_rows(self.nodes.len(), |event| sources(&self.nodes[event])).inverse()
    }

    /// From `before` to `after`, with such a barrier between them.
    fn across(&self, before: Set, barrier: Barrier, after: Set) -> Relation {
        let barriers = self.barriers(barrier);
        (self.po.between(before, barriers)).then(&self.po.between(barriers, after))
    }

    fn by_dependency(&self) -> Relation {
        let carried = self.dependency(|node| node.address.carried | node.value.carried);
        let picked_address = self.dependency(|node| node.address.picked);
        // Until these reads return, the thread cannot know that it gets this far.
        let speculative = self.dependency(|node| node.control) | picked_address.then(&self.po);
        let picked = picked_address | self.dependency(|node| node.value.picked);
        let isb = self.barriers(Barrier::Instructions);
        carried
            | carried.then(&self.forwarded)
            | (picked | speculative).between(self.reads, self.writes)
            | speculative.between(self.reads, isb).then(&self.po)
    }

    fn by_rmw(&self) -> Relation {
        let to_acquire = self.forwarded.between(self.writes, self.acquiring);
        // One instruction that acquires and releases is a full barrier. An exclusive pair is not.
        let single = self.with(|node| node.form == Form::Single);
        let full = self.rmw.between(self.acquiring & single, self.releasing);
        let full_writes = full.pairs().fold(0, |all, (_, write)| all | 1 << write);
        self.rmw | self.rmw.then(&to_acquire) | self.po.between(full_writes, !0)
    }

    fn by_barrier(&self) -> Relation {
        let waits_for_releases = self.acquiring & self.with(|node| node.form != Form::Rcpc);
        self.across(!0, Barrier::Full, !0)
            | self.across(self.returning, Barrier::Loads, !0)
            | self.across(self.writes, Barrier::Stores, self.writes)
            | self.po.between(self.acquiring, !0)
            | self.po.between(!0, self.releasing)
            | self.po.between(self.releasing, waits_for_releases)
    }
}
