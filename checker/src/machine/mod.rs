//! The operational model for AMDGPU and Metal: threads that run in order above a tree of caches.

mod caches;

use crate::{
    Budget, Test, TooLarge, Witness,
    program::{Action, CacheStep, Instruction, Outcome, Word},
};
use caches::{Caches, Line};
use indexmap::{IndexMap, IndexSet};
use rustc_hash::{FxBuildHasher, FxHashSet};

/// Takes an outcome, or `None` for a hang, and a way to show how it comes about.
pub type Visitor<'v> = &'v mut dyn FnMut(Option<Outcome>, &dyn Fn() -> Witness);

#[derive(Clone, PartialEq, Eq, Hash)]
struct ThreadState {
    next: usize,
    registers: Vec<Word>,
    /// For each location, the level that the next wait writes it back to.
    debts: Vec<usize>,
}

#[derive(Clone, PartialEq, Eq, Hash)]
struct State {
    /// Each thread's state, by its number among those seen.
    threads: Vec<u32>,
    lines: Vec<Line>,
}

#[derive(Clone, Copy)]
enum Move {
    Thread(usize),
    /// A dirty line is written back, or a clean one is refreshed.
    Line(usize),
}

struct Machine<'t> {
    test: &'t Test,
    caches: Caches,
    thread_states: IndexSet<ThreadState, FxBuildHasher>,
    /// For each thread and instruction, the locations that it may still read, as bits.
    still_read: Vec<Vec<u64>>,
}

/// Visits the end of every execution, shortest first.
pub fn explore(test: &Test, has_device_level: bool, visit: Visitor) -> Result<(), TooLarge> {
    let still_read = test
        .threads
        .iter()
        .map(|thread| still_read(&thread.code))
        .collect();
    let mut machine = Machine {
        test,
        caches: Caches::new(test, has_device_level),
        thread_states: IndexSet::default(),
        still_read,
    };
    let start = |(index, thread): (usize, &crate::program::Thread)| {
        machine.settle(
            index,
            ThreadState {
                next: 0,
                registers: vec![0; thread.registers],
                debts: vec![0; test.locations.len()],
            },
        )
    };
    let threads = test.threads.iter().enumerate().map(start).collect();
    let mut states = IndexMap::<State, Option<(usize, Move)>, FxBuildHasher>::default();
    states.insert(
        State {
            threads,
            lines: machine.caches.start(test),
        },
        None,
    );

    let (mut budget, mut index) = (Budget::new(), 0);
    while let Some((state, _)) = states.get_index(index) {
        let state = state.clone();
        let running = Vec::from_iter(
            (0..test.threads.len()).filter(|&thread| machine.instruction(&state, thread).is_some()),
        );
        if !state.lines.iter().any(|line| line.is_dirty) {
            match running[..] {
                [] => visit(Some(machine.outcome(&state)), &|| {
                    machine.witness(&states, index)
                }),
                [thread] if machine.spins(state.clone(), thread) => {
                    visit(None, &|| machine.witness(&states, index))
                }
                _ => {}
            }
        }
        let is_unsettled = |&line: &usize| {
            state.lines[line].is_dirty
                || state.lines[line].value != state.lines[machine.caches.parent(line)].value
        };
        let lines = Vec::from_iter(machine.caches.cached_lines().filter(is_unsettled));
        for step in running
            .into_iter()
            .map(Move::Thread)
            .chain(lines.into_iter().map(Move::Line))
        {
            budget.spend(4)?;
            states
                .entry(machine.apply(state.clone(), step))
                .or_insert(Some((index, step)));
        }
        index += 1;
    }
    Ok(())
}

fn still_read(code: &[Instruction]) -> Vec<u64> {
    let mut read = vec![0; code.len() + 1];
    loop {
        let before = read.clone();
        for (index, instruction) in code.iter().enumerate().rev() {
            read[index] = read[index + 1]
                | match instruction {
                    Instruction::Access(access) if access.reads() => 1 << access.location,
                    Instruction::Jump { to, .. } => read[*to],
                    _ => 0,
                };
        }
        if read == before {
            return read;
        }
    }
}

impl Machine<'_> {
    fn thread(&self, state: &State, thread: usize) -> &ThreadState {
        &self.thread_states[state.threads[thread] as usize]
    }

    fn instruction(&self, state: &State, thread: usize) -> Option<&Instruction> {
        self.test.threads[thread]
            .code
            .get(self.thread(state, thread).next)
    }

    /// Runs a thread up to its next step on memory, which no other thread can tell.
    fn settle(&mut self, thread: usize, mut own: ThreadState) -> u32 {
        let code = &self.test.threads[thread];
        loop {
            match code.code.get(own.next) {
                Some(&Instruction::Compute {
                    to,
                    operator,
                    left,
                    right,
                }) => {
                    own.registers[to] =
                        operator.apply(left.value(&own.registers), right.value(&own.registers));
                }
                Some(&Instruction::Jump { when, to, .. }) if when.value(&own.registers) != 0 => {
                    own.next = to;
                    continue;
                }
                Some(Instruction::Jump { .. } | Instruction::Fence(_)) => {}
                Some(&Instruction::Cache(CacheStep::WriteBack(level))) => own
                    .debts
                    .iter_mut()
                    .for_each(|debt| *debt = level.max(*debt)),
                Some(_) => break,
                None => {
                    own.registers.truncate(code.named.len());
                    own.debts.clear();
                    break;
                }
            }
            own.next += 1;
        }
        self.thread_states.insert_full(own).0 as u32
    }

    fn apply(&mut self, mut state: State, step: Move) -> State {
        match step {
            Move::Line(line) if state.lines[line].is_dirty => {
                self.caches.write_back(&mut state.lines, line)
            }
            Move::Line(line) => self.caches.refresh(&mut state.lines, line),
            Move::Thread(thread) => self.run(&mut state, thread),
        }
        // A clean line that nobody will read may as well be fresh.
        for line in self.caches.cached_lines() {
            let (cache, location) = self.caches.place(line);
            let reads = |thread: usize| {
                self.caches.paths[thread].contains(&cache)
                    && self.still_read[thread][self.thread(&state, thread).next] >> location & 1
                        == 1
            };
            if !(0..state.threads.len()).any(reads) {
                self.caches.refresh(&mut state.lines, line);
            }
        }
        state
    }

    fn run(&mut self, state: &mut State, thread: usize) {
        let (mut own, instruction) = (
            self.thread(state, thread).clone(),
            self.instruction(state, thread).cloned(),
        );
        let (caches, lines) = (&self.caches, &mut state.lines);
        let flush = |lines: &mut [Line], location, level| {
            caches
                .below(thread, location, level)
                .for_each(|line| caches.write_back(lines, line))
        };
        let forget = |lines: &mut [Line], location, level| {
            caches
                .below(thread, location, level)
                .rev()
                .for_each(|line| caches.refresh(lines, line))
        };
        match instruction {
            Some(Instruction::Access(access)) => {
                let (location, is_store) =
                    (access.location, matches!(access.action, Action::Store(_)));
                let level = if is_store { 0 } else { access.level };
                let line = caches.line(caches.paths[thread][level], location);
                flush(lines, location, level.max(access.cleans_first.into()));
                let (seen, written) =
                    access.perform(if is_store { 0 } else { lines[line].value }, &own.registers);
                written.inspect(|&word| caches.write(lines, line, word));
                forget(lines, location, level);
                access
                    .result
                    .inspect(|&result| own.registers[result] = seen);
                own.debts[location] =
                    own.debts[location].max(if is_store { access.level } else { 0 });
            }
            Some(Instruction::Cache(CacheStep::Wait)) => {
                own.debts
                    .iter_mut()
                    .enumerate()
                    .for_each(|(location, debt)| flush(lines, location, std::mem::take(debt)));
            }
            Some(Instruction::Cache(CacheStep::Invalidate(level))) => {
                (0..own.debts.len()).for_each(|location| forget(lines, location, level))
            }
            _ => {}
        }
        own.next += 1;
        state.threads[thread] = self.settle(thread, own);
    }

    /// Whether the last thread runs for ever. Write-backs must come in the end, but refreshes need not.
    fn spins(&mut self, mut state: State, thread: usize) -> bool {
        let mut seen = FxHashSet::default();
        while self.instruction(&state, thread).is_some() {
            if !seen.insert(state.clone()) {
                return true;
            }
            self.run(&mut state, thread);
            self.caches
                .cached_lines()
                .rev()
                .for_each(|line| self.caches.write_back(&mut state.lines, line));
        }
        false
    }

    fn outcome(&self, state: &State) -> Outcome {
        Outcome {
            registers: (0..state.threads.len())
                .map(|thread| self.thread(state, thread).registers.clone())
                .collect(),
            memory: state.lines[..self.test.locations.len()]
                .iter()
                .map(|line| line.value)
                .collect(),
        }
    }

    fn witness(
        &self,
        states: &IndexMap<State, Option<(usize, Move)>, FxBuildHasher>,
        mut index: usize,
    ) -> Witness {
        let mut steps = Vec::new();
        while let Some((_, &Some((previous, step)))) = states.get_index(index) {
            steps.extend(
                states
                    .get_index(previous)
                    .map(|(before, _)| self.describe(before, step)),
            );
            index = previous;
        }
        steps.reverse();
        Witness {
            edges: (1..steps.len())
                .map(|step| (step - 1, Witness::THEN, step))
                .collect(),
            steps,
        }
    }

    fn describe(&self, before: &State, step: Move) -> (Option<usize>, String) {
        let at = |line: usize, value: Word| {
            let (cache, location) = self.caches.place(line);
            format!(
                "{} = {value} in {}",
                self.test.locations[location].0,
                self.caches.name(cache)
            )
        };
        let thread = match step {
            Move::Line(line) if before.lines[line].is_dirty => {
                return (
                    None,
                    format!(
                        "write-back: {}",
                        at(self.caches.parent(line), before.lines[line].value)
                    ),
                );
            }
            Move::Line(line) => {
                return (
                    None,
                    format!(
                        "refill: {}",
                        at(line, before.lines[self.caches.parent(line)].value)
                    ),
                );
            }
            Move::Thread(thread) => thread,
        };
        let line =
            |location, level: usize| self.caches.line(self.caches.paths[thread][level], location);
        let text = match self.instruction(before, thread) {
            Some(Instruction::Access(access)) => {
                let (location, level) = (
                    access.location,
                    if access.reads() { access.level } else { 0 },
                );
                // A dirty copy on the way is written back first.
                let dirty = self
                    .caches
                    .below(thread, location, level)
                    .find(|&line| before.lines[line].is_dirty);
                let word = if access.reads() {
                    before.lines[dirty.unwrap_or(line(location, level))].value
                } else {
                    0
                };
                match access
                    .perform(word, &self.thread(before, thread).registers)
                    .1
                {
                    None => format!("load {}", at(line(location, level), word)),
                    Some(new) if access.reads() => {
                        format!("update {} to {new}", at(line(location, level), word))
                    }
                    Some(new) => format!("store {}", at(line(location, level), new)),
                }
            }
            Some(&Instruction::Cache(CacheStep::Invalidate(level))) => format!(
                "invalidate below {}",
                self.caches.name(self.caches.paths[thread][level])
            ),
            _ => "wait for the write-backs that it owes".into(),
        };
        (Some(thread), text)
    }
}
