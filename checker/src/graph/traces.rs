//! Runs each thread alone, for every value that its reads could return.

use super::relation::{MAX_EVENTS, Set, members};
use crate::{
    Budget, TooLarge,
    program::{Action, Instruction, Mode, Operand, Operator, Test, TestAccess, Thread, Word},
};
use std::collections::BTreeMap;

/// A retry only adds reads, so a few show all that more would.
const RETRIES: usize = 1;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    Read,
    Write,
    Fence,
}

#[derive(Clone, Copy)]
pub struct Event {
    pub kind: Kind,
    pub location: usize,
    pub value: Word,
    pub mode: Option<Mode>,
    /// It is half of an RMW, or a failed compare-exchange.
    pub is_locked: bool,
    /// The thread's reads that it depends on.
    pub depends_on: Set,
}

#[derive(Clone)]
pub struct Trace {
    pub events: Vec<Event>,
    pub registers: Vec<Word>,
    /// The reads that each register depends on.
    sources: Vec<Set>,
    /// The reads that execution depends on, each until some instruction.
    controls: Vec<(Set, usize)>,
    next: usize,
    retries: usize,
}

/// A location's possible values, each with the writes that every way to it passes through.
type Values = BTreeMap<Word, Set>;

/// The traces of each thread.
pub fn traces(test: &Test, budget: &mut Budget) -> Result<Vec<Vec<Trace>>, TooLarge> {
    let mut values: Vec<Values> = test
        .locations
        .iter()
        .map(|location| [(location.1, 0)].into())
        .collect();
    // No value comes from thin air, so each passes through each write at most once.
    let mut rounds = test
        .accesses()
        .filter(|access| access.action != Action::Load)
        .count();
    loop {
        let (known, mut all) = (values.clone(), Vec::new());
        for (index, thread) in test.threads.iter().enumerate() {
            let mut traces = run(thread, &known, budget)?;
            traces.retain(|trace| note_writes(index, trace, &known, &mut values));
            all.push(traces);
        }
        if values == known || rounds == 0 {
            return Ok(all);
        }
        rounds -= 1;
    }
}

/// Adds the values that a trace writes. False if one of them would have to come from itself.
fn note_writes(thread: usize, trace: &Trace, known: &[Values], values: &mut [Values]) -> bool {
    const TRACKED_WRITES: usize = 8;
    let writes = trace
        .events
        .iter()
        .filter(|event| event.kind == Kind::Write);
    writes.enumerate().all(|(ordinal, write)| {
        let own = if ordinal < TRACKED_WRITES {
            1 << (thread * TRACKED_WRITES + ordinal)
        } else {
            0
        };
        let reads = members(write.depends_on).map(|read| &trace.events[read]);
        let passed = reads.fold(0, |passed, read| passed | known[read.location][&read.value]);
        if passed & own == 0 {
            *values[write.location]
                .entry(write.value)
                .or_insert(Set::MAX) &= passed | own;
        }
        passed & own == 0
    })
}

fn run(thread: &Thread, values: &[Values], budget: &mut Budget) -> Result<Vec<Trace>, TooLarge> {
    let (registers, sources) = (vec![0; thread.registers], vec![0; thread.registers]);
    let start = Trace {
        events: Vec::new(),
        registers,
        sources,
        controls: Vec::new(),
        next: 0,
        retries: 0,
    };
    let (mut pending, mut finished) = (vec![start], Vec::new());
    while let Some(mut trace) = pending.pop() {
        budget.spend(10)?;
        let Some(instruction) = thread.code.get(trace.next) else {
            trace.registers.truncate(thread.named.len());
            finished.push(trace);
            continue;
        };
        let here = trace.next;
        trace.next += 1;
        trace.controls.retain(|&(_, until)| here < until);
        match *instruction {
            _ if trace.events.len() + 2 > MAX_EVENTS => return Err(TooLarge),
            Instruction::Compute {
                to,
                operator,
                left,
                right,
            } => {
                trace.registers[to] =
                    operator.apply(left.value(&trace.registers), right.value(&trace.registers));
                trace.sources[to] = trace.depends_on(&[left, right]);
            }
            Instruction::Jump { when, to, joins_at } => {
                trace.controls.push((trace.depends_on(&[when]), joins_at));
                if when.value(&trace.registers) != 0 {
                    trace.retries += usize::from(to <= here);
                    trace.next = to;
                }
            }
            Instruction::Fence(mode) => {
                trace.events.push(Event {
                    kind: Kind::Fence,
                    location: usize::MAX,
                    value: 0,
                    mode: Some(mode),
                    is_locked: false,
                    depends_on: 0,
                });
            }
            Instruction::Access(access) if access.reads() => {
                pending.extend(
                    values[access.location]
                        .keys()
                        .map(|&word| trace.clone().perform(&access, word)),
                );
                continue;
            }
            Instruction::Access(access) => trace = trace.perform(&access, 0),
            Instruction::Cache(_) => {}
        }
        if trace.retries <= RETRIES {
            pending.push(trace);
        }
    }
    Ok(finished)
}

impl Trace {
    fn depends_on(&self, operands: &[Operand]) -> Set {
        let data = operands.iter().map(|operand| match *operand {
            Operand::Register(register) => self.sources[register],
            Operand::Constant(_) => 0,
        });
        data.chain(self.controls.iter().map(|control| control.0))
            .fold(0, |all, reads| all | reads)
    }

    fn perform(mut self, access: &TestAccess, word: Word) -> Self {
        let (seen, written) = access.perform(word, &self.registers);
        let (own_read, mut mode): (Set, _) = (1 << self.events.len(), access.mode);
        let depends_on = match access.action {
            Action::Load => 0,
            Action::Store(value) | Action::Rmw(Operator::Xchg, value) => self.depends_on(&[value]),
            Action::Rmw(_, value) => self.depends_on(&[value]) | own_read,
            Action::Cmpxchg {
                expected,
                new,
                failure,
            } => {
                mode = mode.map(|mode| {
                    if written.is_some() {
                        mode
                    } else {
                        Mode {
                            order: failure,
                            ..mode
                        }
                    }
                });
                self.depends_on(&[expected, new]) | own_read
            }
        };
        let is_locked = access.reads() && access.action != Action::Load;
        let event = |kind, value, depends_on| Event {
            kind,
            location: access.location,
            value,
            mode,
            is_locked,
            depends_on,
        };
        self.events
            .extend(access.reads().then(|| event(Kind::Read, word, 0)));
        self.events
            .extend(written.map(|word| event(Kind::Write, word, depends_on)));
        if let Some(result) = access.result {
            self.registers[result] = seen;
            self.sources[result] = own_read | self.depends_on(&[]);
        }
        self
    }
}
