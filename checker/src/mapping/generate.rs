//! The classic litmus shapes, over orderings, scopes, thread placements and forms of access.

use super::{Case, Checker, Storage, semantics::Semantics};
use crate::program::{
    Action, Instruction, Mode, Operand, Operator, Place, Test, TestAccess, Thread,
};
use fastrand::Rng;
use mlir_atomics_dialects::{Ordering, Scope};
use std::collections::HashSet;

/// Threads are parted by `|`. A step is a letter and a location: `W` writes, `R` reads, `U` adds, `C`
/// compare-exchanges from 0, and `S` reads until it sees a write. `w` and `r` are plain. A step after
/// `?` runs only if the read before it saw a write.
const SHAPES: [(&str, &str); 21] = [
    ("counter", "Ux | Ux"),
    ("claim", "Cx | Cx"),
    ("spin", "Wx | Sx"),
    ("CoRR", "Wx | Rx Rx"),
    ("CoWR", "Wx Rx | Wx"),
    ("SB", "Wx Ry | Wy Rx"),
    ("MP", "Wx Wy | Ry Rx"),
    ("MP-plain", "wx Wy | Ry ?rx"),
    ("MP-spin", "wx Wy | Sy rx"),
    ("LB", "Rx Wy | Ry Wx"),
    ("R", "Wx Wy | Wy Rx"),
    ("S", "Wx Wy | Ry Wx"),
    ("2+2W", "Wx Wy | Wy Wx"),
    ("counter-3", "Ux | Ux | Ux"),
    ("MP-sequence", "Wx Wy | Uy | Ry Rx"),
    ("WRC", "Wx | Rx Wy | Ry Rx"),
    ("RWC", "Wx | Rx Ry | Wy Rx"),
    ("ISA2", "Wx Wy | Ry Wz | Rz Rx"),
    ("ISA2-plain", "wx Wy | Ry ?Wz | Rz ?rx"),
    ("SB-3", "Wx Ry | Wy Rz | Wz Rx"),
    ("IRIW", "Wx | Wy | Rx Ry | Ry Rx"),
];

/// More compare-exchange loops than this give a test too many executions.
const MAX_LOOPS: usize = 2;

/// Random orderings would seldom forbid anything, so most tests follow one style.
#[derive(Clone, Copy, PartialEq)]
enum Style {
    SeqCst,
    ReleaseAcquire,
    Fences,
    Mixed,
}

/// Distinct cases, the same ones for the same seed and target.
pub struct Generator {
    rng: Rng,
    semantics: Semantics,
    seen: HashSet<Case>,
}

impl Generator {
    pub fn new(checker: &Checker, seed: u64) -> Self {
        Self {
            rng: Rng::with_seed(seed),
            semantics: checker.semantics,
            seen: HashSet::new(),
        }
    }

    /// The same on 32-bit and 64-bit hosts.
    fn below(&mut self, count: usize) -> usize {
        self.rng.u32(..count as u32) as usize
    }

    fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.below(choices.len())]
    }

    fn case(&mut self) -> Case {
        let (name, shape) = self.pick(&SHAPES);
        let columns = Vec::from_iter(shape.split('|'));
        let locations = ["x", "y", "z"]
            .into_iter()
            .filter(|name| shape.contains(name));
        let mut test = Test {
            name: name.into(),
            locations: locations.map(|name| (name.into(), 0)).collect(),
            threads: self.place(columns.len()),
        };
        // Each byte access becomes a loop somewhere, and many loops make a test slow.
        let storage = match self.below(if columns.len() == 2 { 8 } else { 1 }) {
            1 => Storage::Bytes,
            // AArch64 has instructions for bytes, and orders 128 bits in other ways than fewer.
            // Every RMW of 128 bits is a loop.
            _ if matches!(self.semantics, Semantics::Aarch64(_))
                && shape.matches('U').count() <= MAX_LOOPS =>
            {
                Storage::Wide(self.below(1 << test.locations.len()) as u8)
            }
            2 if !shape.contains('w') => Storage::SharedWord,
            _ => Storage::Words,
        };
        let wide_additions: usize = (test.locations.iter().enumerate())
            .filter(|&(location, _)| storage.is_wide(location))
            .map(|(_, (name, _))| shape.matches(&format!("U{name}")).count())
            .sum();
        let sharers = |names: &str| {
            (0..columns.len())
                .filter(|&thread| columns[thread].contains(|name| names.contains(name)))
                .map(|thread| 1u64 << thread)
                .sum::<u64>()
        };
        let narrowest = |threads: u64| {
            let covers = |scope: &Scope| {
                test.instance(threads.trailing_zeros() as usize, *scope) & threads == threads
            };
            Scope::ALL
                .iter()
                .copied()
                .find(covers)
                .unwrap_or(Scope::System)
        };
        let scopes = match self.rng.bool() {
            true => ["x", "y", "z"].map(|name| narrowest(sharers(name).max(1))),
            false => [narrowest(sharers("xyz")); 3],
        };
        let style = self.pick(&[
            Style::SeqCst,
            Style::ReleaseAcquire,
            Style::Fences,
            Style::Mixed,
        ]);
        let mut writer = Writer {
            style,
            storage,
            scopes,
            writes: [0; 3],
            loops_left: MAX_LOOPS - wide_additions,
            generator: self,
        };
        test.threads
            .iter_mut()
            .zip(columns)
            .for_each(|(thread, steps)| writer.fill(thread, steps));
        Case {
            test,
            storage,
            in_buffer: self.semantics == Semantics::Gfx942 && self.below(3) == 0,
        }
    }

    /// Each thread shares some scope with an earlier one. Metal has one device.
    fn place(&mut self, count: usize) -> Vec<Thread> {
        let distances: &[usize] = if self.semantics == Semantics::Metal {
            &[0, 1, 2, 3, 3]
        } else {
            &[0, 1, 2, 3, 3, 4, 4]
        };
        let mut places = vec![Place::default()];
        for index in 1..count {
            let mut place = self.pick(&places);
            place.0[..self.pick(distances)].fill(index);
            places.push(place);
        }
        places
            .into_iter()
            .map(|place| Thread {
                place,
                ..Thread::default()
            })
            .collect()
    }
}

impl Iterator for Generator {
    type Item = Case;

    fn next(&mut self) -> Option<Case> {
        loop {
            let mut case = self.case();
            if self.seen.insert(case.clone()) {
                case.test.name += &format!("-{}", self.seen.len());
                return Some(case);
            }
        }
    }
}

struct Writer<'g> {
    generator: &'g mut Generator,
    style: Style,
    storage: Storage,
    /// The narrowest scope that keeps each location free of races.
    scopes: [Scope; 3],
    writes: [u32; 3],
    /// Besides those that the shape's own additions need.
    loops_left: usize,
}

impl Writer<'_> {
    fn fill(&mut self, thread: &mut Thread, steps: &str) {
        let steps = Vec::from_iter(steps.split_whitespace());
        thread.named = (0..steps.len()).map(|step| format!("r{step}")).collect();
        thread.registers = steps.len();
        let location = |step: &str| usize::from(step.as_bytes()[step.len() - 1] - b'x');
        for (index, step) in steps.iter().enumerate() {
            let guard = step
                .starts_with('?')
                .then(|| thread.jump_unless(Operand::Register(index - 1)));
            if index > 0
                && (self.style == Style::Fences
                    || (self.style == Style::Mixed && self.generator.rng.bool()))
            {
                let order = self.generator.pick(&[
                    Ordering::Acquire,
                    Ordering::Release,
                    Ordering::AcqRel,
                    Ordering::SeqCst,
                    Ordering::SeqCst,
                ]);
                let scope = self.scope(
                    self.scopes[location(steps[index - 1])].max(self.scopes[location(step)]),
                );
                thread.code.push(Instruction::Fence(Mode { order, scope }));
            }
            let (letter, start) = (step.as_bytes()[step.len() - 2], thread.code.len());
            thread.code.push(Instruction::Access(self.access(
                letter,
                location(step),
                index,
            )));
            if letter == b'S' {
                let again = thread.jump_unless(Operand::Register(index));
                thread.aim(again, start);
            }
            guard.inspect(|&jump| thread.land(jump));
        }
    }

    /// Mostly the narrowest that works, sometimes a wider one, and now and then a racy one.
    fn scope(&mut self, needed: Scope) -> Scope {
        match self.generator.below(50) {
            0 => self.generator.pick(Scope::ALL),
            1..8 => self.generator.pick(&Scope::ALL[needed as usize..]),
            _ => needed,
        }
    }

    fn access(&mut self, letter: u8, location: usize, register: usize) -> TestAccess {
        let is_write = matches!(letter, b'W' | b'w' | b'U' | b'C');
        self.writes[location] += u32::from(is_write);
        let (value, zero) = (
            Operand::Constant(1 << self.writes[location] >> 1),
            Operand::Constant(0),
        );
        let must_update = is_write && self.storage == Storage::SharedWord;
        let is_wide = self.storage.is_wide(location);
        let form = if letter.is_ascii_lowercase() || (is_wide && self.loops_left == 0) {
            0
        } else {
            self.generator.below(8)
        };
        let exchange = |expected, new| Action::Cmpxchg {
            expected,
            new,
            failure: Ordering::Relaxed,
        };
        let mut action = match (letter, form) {
            (b'U', _) => Action::Rmw(Operator::Add, value),
            (b'C', _) => exchange(zero, value),
            _ if is_write && (form > 4 || must_update) => Action::Rmw(Operator::Xchg, value),
            _ if is_write => Action::Store(value),
            (_, 5 | 6) => Action::Rmw(Operator::Add, zero),
            // No test writes this value, so the exchange is only a read.
            (_, 7) => exchange(Operand::Constant(99), zero),
            _ => Action::Load,
        };
        let order = match (self.style, action) {
            (Style::SeqCst, _) => Ordering::SeqCst,
            (Style::Fences, _) => Ordering::Relaxed,
            (Style::ReleaseAcquire, _) => {
                if is_write {
                    Ordering::Release
                } else {
                    Ordering::Acquire
                }
            }
            (_, Action::Load) => {
                self.generator
                    .pick(&[Ordering::Relaxed, Ordering::Acquire, Ordering::SeqCst])
            }
            (_, Action::Store(_)) => {
                self.generator
                    .pick(&[Ordering::Relaxed, Ordering::Release, Ordering::SeqCst])
            }
            _ => self.generator.pick(Ordering::ALL),
        };
        if let Action::Cmpxchg { failure, .. } = &mut action {
            *failure = order.without_write();
        }
        let is_update = !matches!(action, Action::Load | Action::Store(_));
        let is_counted = is_wide && letter == b'U';
        let as_loop = is_update && (is_counted || self.loops_left > 0) && self.generator.rng.bool();
        let is_loop = as_loop || (is_wide && matches!(action, Action::Rmw(..)));
        self.loops_left -= usize::from(is_loop && !is_counted);
        let mode = letter.is_ascii_uppercase().then(|| Mode {
            order,
            scope: self.scope(self.scopes[location]),
        });
        TestAccess {
            as_loop,
            ..TestAccess::new(
                location,
                action,
                (!matches!(action, Action::Store(_))).then_some(register),
                mode,
            )
        }
    }
}
