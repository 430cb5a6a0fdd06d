//! Decides when the threads of one block that wait for each other go on, and with what results.
//!
//! An op that must have certain threads waits for just those. One that takes whichever lanes are
//! active waits until no other lane of the subgroup can come. Then the lanes at the earliest such op
//! go together, so that they can catch up with the rest. A GPU may form any group of the lanes at one
//! op, so each of these schedules is one that it could have.

use super::calls::Meeting::{self, *};
use std::ops::Range;

/// How many calls a subgroup may make while one of its lanes waits for company. A lane that spins may
/// be waiting for that lane, so the wait must end.
const PATIENCE: u64 = 5_000;
/// What a shuffle reads from a lane that does not take part.
const UNDEFINED: u64 = 0xdead_beef_dead_beef;

/// A thread at an op where it waits.
#[derive(Clone, Copy)]
pub struct Arrival {
    pub meeting: Meeting,
    /// Sites are numbered in program order.
    pub site: usize,
    pub operands: [u64; 3],
}

impl Arrival {
    fn takes_any_lanes(&self) -> bool {
        matches!(self.meeting, ActiveLanes | Reconverge)
    }
}

#[derive(Clone, Copy)]
enum State {
    /// With the result of the op that it last waited at.
    Running(u64),
    Waiting(Arrival),
    Returned,
}

struct Subgroup {
    threads: Range<usize>,
    running: usize,
    /// Its lanes' calls since one of them began to wait for company.
    calls: u64,
}

pub struct Schedule {
    states: Vec<State>,
    subgroups: Vec<Subgroup>,
    lanes: usize,
    /// Splits the groups of active lanes.
    splitter: Option<fastrand::Rng>,
    /// The threads that may go on, and have yet to be woken.
    pub released: Vec<usize>,
}

impl Schedule {
    pub fn new(threads: usize, lanes: usize, split_seed: Option<u64>) -> Self {
        let subgroups = (0..threads).step_by(lanes).map(|first| Subgroup {
            threads: first..threads.min(first + lanes),
            running: lanes.min(threads - first),
            calls: 0,
        });
        Self {
            states: vec![State::Running(0); threads],
            subgroups: subgroups.collect(),
            lanes,
            splitter: split_seed.map(fastrand::Rng::with_seed),
            released: Vec::new(),
        }
    }

    pub fn arrive(&mut self, thread: usize, arrival: Arrival) {
        self.stop(thread, State::Waiting(arrival));
    }

    pub fn finish(&mut self, thread: usize) {
        self.stop(thread, State::Returned);
    }

    /// Notes a call, and lets lanes go that have waited for company too long.
    pub fn tick(&mut self, thread: usize) {
        let subgroup = thread / self.lanes;
        self.subgroups[subgroup].calls += 1;
        if self.subgroups[subgroup].calls > PATIENCE {
            self.subgroups[subgroup].calls = 0;
            while self.release_active_lanes(subgroup) {}
        }
    }

    /// None while the thread must wait.
    pub fn result(&self, thread: usize) -> Option<u64> {
        match self.states[thread] {
            State::Running(result) => Some(result),
            _ => None,
        }
    }

    pub fn is_finished(&self) -> bool {
        (self.states.iter().rev()).all(|state| matches!(state, State::Returned))
    }

    /// The first thread at each op, if they all wait for ever.
    pub fn deadlock(&self) -> Option<Vec<(usize, Arrival)>> {
        if self.subgroups.iter().any(|subgroup| subgroup.running > 0) {
            return None;
        }
        let mut stuck = Vec::from_iter(self.waiting(0..self.states.len()));
        stuck.sort_by_key(|(_, arrival)| arrival.site);
        stuck.dedup_by_key(|(_, arrival)| arrival.site);
        (!stuck.is_empty()).then_some(stuck)
    }

    fn stop(&mut self, thread: usize, state: State) {
        let subgroup = thread / self.lanes;
        self.states[thread] = state;
        self.subgroups[subgroup].running -= 1;
        let is_idle = self.subgroups[subgroup].running == 0;
        // Only a `gpu.shuffle` can be complete while other lanes run.
        let is_partial = matches!(
            state,
            State::Waiting(Arrival {
                meeting: GpuShuffle(_),
                ..
            })
        );
        if is_idle || is_partial {
            let is_released = self.release_required_lanes(subgroup);
            if is_idle && !is_released && !self.release_active_lanes(subgroup) {
                self.release_barrier();
            }
        }
    }

    fn waiting(&self, threads: Range<usize>) -> impl Iterator<Item = (usize, Arrival)> {
        threads.filter_map(|thread| match self.states[thread] {
            State::Waiting(arrival) => Some((thread, arrival)),
            _ => None,
        })
    }

    /// Those of `threads` that have not returned, if they all wait at `site`.
    fn all_at(&self, threads: Range<usize>, site: usize) -> Option<Vec<(usize, Arrival)>> {
        let is_settled = |state: &State| match state {
            State::Running(_) => false,
            State::Waiting(arrival) => arrival.site == site,
            State::Returned => true,
        };
        (self.states[threads.clone()].iter().all(is_settled))
            .then(|| self.waiting(threads).collect())
    }

    fn release_barrier(&mut self) {
        let threads = 0..self.states.len();
        let first = self.waiting(threads.clone()).next();
        if let Some((_, arrival)) = first.filter(|(_, arrival)| arrival.meeting == Barrier)
            && let Some(group) = self.all_at(threads, arrival.site)
        {
            self.release(&group);
        }
    }

    /// For the ops that name the lanes that take part. The first lane left is always one of those.
    fn release_required_lanes(&mut self, subgroup: usize) -> bool {
        let threads = self.subgroups[subgroup].threads.clone();
        let Some((_, first)) = self.waiting(threads.clone()).next() else {
            return false;
        };
        let group = match first.meeting {
            Barrier | ActiveLanes | Reconverge => None,
            GpuShuffle(_) => {
                let end = threads.end.min(threads.start + first.operands[2] as usize);
                (self.all_at(threads.start..end, first.site)).filter(|group| !group.is_empty())
            }
            Ballot | Shuffle | ShuffleUp | ShuffleUpFrom | MatchLanes | SyncLanes => {
                (self.all_at(threads, first.site)).filter(|group| group.len() == self.lanes)
            }
        };
        group.inspect(|group| self.release(group)).is_some()
    }

    /// For the earliest op that takes any lanes.
    fn release_active_lanes(&mut self, subgroup: usize) -> bool {
        let mut group = Vec::from_iter(self.waiting(self.subgroups[subgroup].threads.clone()));
        group.retain(|(_, arrival)| arrival.takes_any_lanes());
        let Some(site) = group.iter().map(|(_, arrival)| arrival.site).min() else {
            return false;
        };
        let waiting = group.len();
        group.retain(|(_, arrival)| arrival.site == site);
        if group.len() == waiting {
            self.subgroups[subgroup].calls = 0;
        }
        let mut others = Vec::new();
        if let Some(random) = &mut self.splitter
            && random.bool()
        {
            random.shuffle(&mut group);
            others = group.split_off(random.usize(1..=group.len()));
        }
        self.release(&group);
        self.release(&others);
        true
    }

    fn release(&mut self, group: &[(usize, Arrival)]) {
        let (mut active, mut votes, mut values) = (0, 0, vec![UNDEFINED; self.lanes]);
        for (thread, arrival) in group {
            let lane = thread % self.lanes;
            active |= 1 << lane;
            votes |= (arrival.operands[0] & 1) << lane;
            values[lane] = arrival.operands[0];
        }
        for &(
            thread,
            Arrival {
                meeting, operands, ..
            },
        ) in group
        {
            let (lane, other) = (thread % self.lanes, operands[1] as usize);
            let value_of = |source: usize| *values.get(source).unwrap_or(&UNDEFINED);
            self.states[thread] = State::Running(match meeting {
                Barrier | Reconverge | SyncLanes => 0,
                ActiveLanes => active,
                Ballot => votes,
                Shuffle => value_of(other),
                ShuffleUp => value_of(lane.checked_sub(other).unwrap_or(lane)),
                ShuffleUpFrom if lane < other + operands[2] as usize => operands[0],
                ShuffleUpFrom => value_of(lane - other),
                MatchLanes => (0..self.lanes)
                    .filter(|&peer| values[peer] == operands[0])
                    .fold(0, |peers, peer| peers | 1 << peer),
                GpuShuffle(mode) => mode.source(lane, operands).map_or(UNDEFINED, value_of),
            });
            self.subgroups[thread / self.lanes].running += 1;
            self.released.push(thread);
        }
    }
}
