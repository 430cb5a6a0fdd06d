//! The events of one trace for each thread, and the relations that need no choice.

use super::{
    relation::{Relation, Set, members},
    traces::{Event, Kind, Trace},
};
use crate::{Test, Witness, program::Mode};
use mlir_atomics_dialects::Ordering;

pub struct Events<'t> {
    pub test: &'t Test,
    /// The initial writes, which have no thread, come first.
    pub all: Vec<(Option<usize>, Event)>,
    pub size: usize,
    pub reads: Set,
    pub writes: Set,
    pub fences: Set,
    pub po: Relation,
    pub same_location: Relation,
    pub rmw: Relation,
    pub dep: Relation,
    /// They share a thread, or each is atomic with a scope that holds the other's thread.
    pub inclusive: Relation,
}

impl<'t> Events<'t> {
    pub fn new(test: &'t Test, traces: &[&Trace]) -> Self {
        let initial =
            |(location, &(_, value))| (None, Event::new(Kind::Write, location, value, None));
        let mut all: Vec<(Option<usize>, Event)> =
            test.locations.iter().enumerate().map(initial).collect();
        for (thread, trace) in traces.iter().enumerate() {
            let first = all.len();
            all.extend(trace.events.iter().map(|event| {
                (
                    Some(thread),
                    Event {
                        depends_on: event.depends_on << first,
                        kept_before: event.kept_before << first,
                        ..*event
                    },
                )
            }));
        }
        let size = all.len();
        let kind = |kind| {
            (0..size)
                .map(|index| Set::from(all[index].1.kind == kind) << index)
                .sum()
        };
        let reach = Vec::from_iter(all.iter().map(|(thread, event)| {
            thread
                .zip(event.mode)
                .map_or(0, |(thread, mode)| test.instance(thread, mode.scope))
        }));
        let reaches =
            |a: usize, b: usize| all[b].0.is_some_and(|thread| reach[a] >> thread & 1 == 1);
        let same_thread = |a: usize, b: usize| all[a].0.is_some() && all[a].0 == all[b].0;
        Self {
            test,
            size,
            reads: kind(Kind::Read),
            writes: kind(Kind::Write),
            fences: kind(Kind::Fence),
            po: Relation::of(size, |a, b| a < b && same_thread(a, b)),
            same_location: Relation::of(size, |a, b| {
                all[a].1.kind != Kind::Fence && all[a].1.location == all[b].1.location
            }),
            rmw: Relation::of(size, |a, b| a < b && all[b].1.completes(b - a)),
            dep: Relation::from_rows(size, |write| all[write].1.depends_on).inverse(),
            inclusive: Relation::of(size, |a, b| {
                same_thread(a, b) || (reaches(a, b) && reaches(b, a))
            }),
            all,
        }
    }

    pub fn with(&self, holds: impl Fn(Option<usize>, &Event) -> bool) -> Set {
        let bit = |(index, (thread, event)): (usize, &(Option<usize>, Event))| {
            Set::from(holds(*thread, event)) << index
        };
        self.all.iter().enumerate().map(bit).sum()
    }

    pub fn with_mode(&self, holds: impl Fn(Mode) -> bool) -> Set {
        self.with(|_, event| event.mode.is_some_and(&holds))
    }

    pub fn atomic(&self) -> Set {
        self.with_mode(|_| true)
    }

    pub fn releasing(&self) -> Set {
        self.with_mode(|mode| mode.order.releases()) & !self.reads
    }

    pub fn acquiring(&self) -> Set {
        self.with_mode(|mode| mode.order.acquires()) & !self.writes
    }

    pub fn seq_cst(&self) -> Set {
        self.with_mode(|mode| mode.order == Ordering::SeqCst)
    }

    pub fn only(&self, set: Set) -> Relation {
        Relation::identity(self.size, set)
    }

    /// The writes to a location that nothing comes after.
    pub fn last_writes(&self, location: usize, co: &Relation) -> impl Iterator<Item = usize> {
        members(self.same_location.row(location) & self.writes).filter(|&write| co.row(write) == 0)
    }

    pub fn witness(&self, rf: &Relation, co: &Relation) -> Witness {
        let step = |(thread, event): &(Option<usize>, Event)| {
            let mode = event.mode.map_or(
                if thread.is_some() { "plain" } else { "initial" }.into(),
                |mode| mode.to_string(),
            );
            let access = |verb| {
                format!(
                    "{verb} {} = {}: {mode}",
                    self.test.locations[event.location].0, event.value
                )
            };
            let text = match event.kind {
                Kind::Read => access("read"),
                Kind::Write => access("write"),
                Kind::Fence => {
                    (event.barrier).map_or(format!("fence: {mode}"), |own| own.to_string())
                }
            };
            (*thread, text)
        };
        let next_write = *co - co.then(co);
        let edges = rf
            .pairs()
            .map(|(from, to)| (from, "rf", to))
            .chain(next_write.pairs().map(|(from, to)| (from, "co", to)));
        Witness {
            steps: self.all.iter().map(step).collect(),
            edges: edges.collect(),
        }
    }
}
