//! The axiomatic models: enumerates execution graphs, and keeps those that a model allows.

mod aarch64;
mod dependencies;
mod events;
mod ptx;
mod rc11;
mod relation;
mod traces;
mod tso;

use crate::{Budget, Test, TooLarge, Unjudged, Witness, program::Outcome};
use events::Events;
use itertools::Itertools;
use relation::{MAX_EVENTS, Relation, Set, members};
use strum::{Display, EnumString, VariantNames};
use traces::{Event, Kind, Trace};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Display, EnumString, VariantNames)]
#[strum(serialize_all = "lowercase")]
pub enum Model {
    /// RC11 as published.
    Rc11,
    /// The meaning of the `mem` dialect: RC11 with scopes, load buffering and C++20's release sequences.
    Scoped,
    Tso,
    Ptx,
    Aarch64,
}

impl Model {
    pub const NAMES: &[&str] = <Self as VariantNames>::VARIANTS;
}

/// Which write each read reads, and the order of each location's writes.
#[derive(Clone, Copy)]
struct Choice {
    rf: Relation,
    co: Relation,
}

impl Choice {
    /// From a read to the writes after the one that it reads.
    fn fr(&self) -> Relation {
        self.rf.inverse().then(&self.co)
    }
}

/// An execution that a model allows. PTX adds to the order of writes.
struct Allowed {
    co: Relation,
    is_racy: bool,
}

/// Takes an outcome, whether its execution has a race, and a way to show that execution.
pub type Visitor<'v> = &'v mut dyn FnMut(Outcome, bool, &dyn Fn() -> Witness);

/// Visits every execution that the model allows.
pub fn explore(test: &Test, model: Model, visit: Visitor) -> Result<(), Unjudged> {
    let mut budget = Budget::new();
    let mut traces = traces::traces(test, &mut budget)?;
    if model == Model::Aarch64 {
        for (thread, traces) in test.threads.iter().zip(&mut traces) {
            *traces = aarch64::with_kept_orders(thread, traces, &mut budget)?;
        }
    }
    // PTX lets RMWs that are not in each other's scope read the same write.
    let everyone = (1 << test.threads.len()) - 1;
    let rmws_are_whole = model != Model::Ptx
        || test.accesses().all(|access| {
            access
                .mode
                .is_some_and(|mode| test.instance(0, mode.scope) == everyone)
        });
    let combinations = traces
        .iter()
        .try_fold(1usize, |count, traces| count.checked_mul(traces.len()));
    budget.spend(combinations.ok_or(TooLarge)?)?;
    for chosen in traces
        .iter()
        .map(|traces| traces.iter())
        .multi_cartesian_product()
    {
        if !reads_are_written(test, &chosen, rmws_are_whole) {
            continue;
        }
        if test.locations.len() + chosen.iter().map(|trace| trace.events.len()).sum::<usize>()
            > MAX_EVENTS
        {
            return Err(TooLarge.into());
        }
        let events = Events::new(test, &chosen);
        let mut by_location = Vec::new();
        for location in 0..test.locations.len() {
            by_location.push(coherent_choices(&events, model, location, &mut budget)?);
            if by_location[location].is_empty() {
                break;
            }
        }
        for parts in by_location
            .iter()
            .map(|choices| choices.iter())
            .multi_cartesian_product()
        {
            budget.spend(events.size * 4)?;
            let none = Choice {
                rf: Relation::empty(events.size),
                co: Relation::empty(events.size),
            };
            let choice = parts.into_iter().fold(none, |all, part| Choice {
                rf: all.rf | part.rf,
                co: all.co | part.co,
            });
            let executions = match model {
                Model::Rc11 | Model::Scoped => {
                    Vec::from_iter(rc11::judge(&events, &choice, model == Model::Rc11))
                }
                Model::Tso => Vec::from_iter(tso::judge(&events, &choice)),
                Model::Ptx => ptx::judge(&events, &choice, &mut budget)?,
                Model::Aarch64 => Vec::from_iter(aarch64::judge(&events, &choice)),
            };
            for Allowed { co, is_racy } in executions {
                if let Some(fault) = chosen.iter().find_map(|trace| trace.fault) {
                    return Err(Unjudged::Fault(fault));
                }
                let finals = |location| {
                    Vec::from_iter(
                        events
                            .last_writes(location, &co)
                            .map(|write| events.all[write].1.value),
                    )
                };
                for memory in (0..test.locations.len())
                    .map(finals)
                    .multi_cartesian_product()
                {
                    let registers = chosen.iter().map(|trace| trace.registers.clone()).collect();
                    visit(Outcome { registers, memory }, is_racy, &|| {
                        events.witness(&choice.rf, &co)
                    });
                }
            }
        }
    }
    Ok(())
}

/// Rules out most combinations of traces before any relation is built.
fn reads_are_written(test: &Test, traces: &[&Trace], rmws_are_whole: bool) -> bool {
    let events = || traces.iter().flat_map(|trace| &trace.events);
    events()
        .filter(|event| event.kind == Kind::Read)
        .all(|read| {
            let is_like = |event: &Event, kind| {
                event.kind == kind && (event.location, event.value) == (read.location, read.value)
            };
            let writes = events().filter(|event| is_like(event, Kind::Write)).count()
                + usize::from(test.locations[read.location].1 == read.value);
            // Only one RMW can follow a write.
            let is_rmw = |pair: &&[Event]| is_like(&pair[0], Kind::Read) && pair[1].completes(1);
            let rmws = || {
                traces
                    .iter()
                    .flat_map(|trace| trace.events.windows(2))
                    .filter(is_rmw)
                    .count()
            };
            writes > 0 && !(rmws_are_whole && rmws() > writes)
        })
}

/// The choices for one location that agree with program order and keep each RMW whole.
fn coherent_choices(
    events: &Events,
    model: Model,
    location: usize,
    budget: &mut Budget,
) -> Result<Vec<Choice>, TooLarge> {
    let (size, here) = (events.size, events.same_location.row(location));
    // PTX orders only the pairs that are in each other's scope.
    let ordered = if model == Model::Ptx {
        events.inclusive
    } else {
        events.same_location
    };
    let (writes, reads) = (
        here & events.writes,
        Vec::from_iter(members(here & events.reads)),
    );
    let po = events.po.between(here, here);
    let sources = |&read: &usize| {
        let is_source = |&write: &usize| {
            events.all[write].1.value == events.all[read].1.value && po.row(read) >> write & 1 == 0
        };
        Vec::from_iter(members(writes).filter(is_source))
    };
    let sources = Vec::from_iter(reads.iter().map(sources));
    // An RMW comes after the write that it reads, which leaves few orders to try.
    let mut before = po;
    for (&read, sources) in reads.iter().zip(&sources) {
        if let (&[source], Some(write)) = (&sources[..], members(events.rmw.row(read)).next())
            && (ordered.row(source) >> read) & (ordered.row(source) >> write) & 1 == 1
        {
            before.add(source, write);
        }
    }
    let after_initial = Relation::from_rows(size, |event| {
        if event == location {
            writes & !(1 << location)
        } else {
            0
        }
    });
    let mut choices = Vec::new();
    for order in orientations(writes & !(1 << location), &ordered, &before, budget)? {
        let co = (order | after_initial).closure();
        // Many writes may hold one value, but an RMW reads only the last one before its own.
        let candidates = reads.iter().zip(&sources).map(|(&read, sources)| {
            let is_whole = model != Model::Ptx && events.rmw.row(read) >> read == 0b10;
            let precedes = |write: usize| co.row(write) == co.row(read + 1) | 1 << (read + 1);
            Vec::from_iter(
                sources
                    .iter()
                    .filter(|&&write| !is_whole || precedes(write)),
            )
        });
        for chosen in candidates.multi_cartesian_product() {
            budget.spend(size)?;
            let mut choice = Choice {
                rf: Relation::empty(size),
                co,
            };
            chosen
                .into_iter()
                .zip(&reads)
                .for_each(|(&write, &read)| choice.rf.add(write, read));
            if is_coherent(events, &choice, &ordered) {
                choices.push(choice);
            }
        }
    }
    Ok(choices)
}

fn is_coherent(events: &Events, choice: &Choice, ordered: &Relation) -> bool {
    let (fr, co) = (choice.fr() & *ordered, choice.co & *ordered);
    // A thread's own store may come between its exclusive load and store.
    (events.rmw & fr.then(&(co - events.po))).is_empty()
        && ((choice.rf & *ordered) | fr | co | (events.po & events.same_location)).is_acyclic()
}

/// Every acyclic way to direct the `linked` pairs of `set` that agrees with `before`.
fn orientations(
    set: Set,
    linked: &Relation,
    before: &Relation,
    budget: &mut Budget,
) -> Result<Vec<Relation>, TooLarge> {
    let (mut pending, mut found) = (vec![(set, linked.between(0, 0), None)], Vec::new());
    while let Some((left, order, previous)) = pending.pop() {
        budget.spend(20)?;
        if left == 0 {
            found.push(order);
        }
        for next in members(left)
            .filter(|&next| members(left).all(|other| before.row(other) >> next & 1 == 0))
        {
            // Swapping two neighbours that are not linked would give the same order again.
            if previous.is_none_or(|previous: usize| {
                previous < next || linked.row(previous) >> next & 1 == 1
            }) {
                let later = left & !(1 << next);
                pending.push((later, order | linked.between(1 << next, later), Some(next)));
            }
        }
    }
    Ok(found)
}
