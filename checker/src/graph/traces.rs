//! Runs each thread alone, for every value that its reads could return.

use super::relation::{MAX_EVENTS, Set, members};
use crate::{
    Budget, Fault, TooLarge,
    program::{
        Action, Barrier, Form, Instruction, Mode, Operand, Operator, Test, TestAccess, Thread, Word,
    },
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
    /// For an exclusive store, how many events back its load is.
    pub reserved: Option<usize>,
    /// In Arm's model, the thread's later events that stay after it.
    pub kept_before: Set,
    pub barrier: Option<Barrier>,
}

impl Event {
    pub fn new(kind: Kind, location: usize, value: Word, mode: Option<Mode>) -> Self {
        Self {
            kind,
            location,
            value,
            mode,
            is_locked: false,
            depends_on: 0,
            reserved: None,
            kept_before: 0,
            barrier: None,
        }
    }

    /// Whether it is the write of an RMW whose read is so many events back.
    pub fn completes(&self, distance: usize) -> bool {
        let adjacent = (self.is_locked && self.kind == Kind::Write).then_some(1);
        adjacent.or(self.reserved) == Some(distance)
    }
}

#[derive(Clone)]
pub struct Trace {
    pub events: Vec<Event>,
    pub registers: Vec<Word>,
    /// The instructions that ran, each with whether an access wrote or a select took `then`.
    pub path: Vec<(usize, bool)>,
    /// Why it stopped early. That matters only if the model allows it to get there.
    pub fault: Option<Fault>,
    /// The exclusive load that no exclusive store has followed yet.
    reservation: Option<usize>,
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
        path: Vec::new(),
        fault: None,
        reservation: None,
        sources,
        controls: Vec::new(),
        next: 0,
        retries: 0,
    };
    let (mut pending, mut finished) = (vec![start], Vec::new());
    while let Some(mut trace) = pending.pop() {
        budget.spend(10)?;
        let Some(instruction) = thread
            .code
            .get(trace.next)
            .filter(|_| trace.fault.is_none())
        else {
            trace.registers.truncate(thread.named.len());
            // A long trace costs more to keep than to run.
            budget.spend(trace.events.len() * 4)?;
            finished.push(trace);
            continue;
        };
        let here = trace.next;
        trace.next += 1;
        trace.path.push((here, false));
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
            Instruction::Select {
                to,
                when,
                then,
                otherwise,
            } => {
                let is_taken = when.value(&trace.registers) != 0;
                let chosen = if is_taken { then } else { otherwise };
                trace.registers[to] = chosen.value(&trace.registers);
                trace.sources[to] = trace.depends_on(&[when, chosen]);
                trace.mark_step(is_taken);
            }
            Instruction::Fence(mode) => trace.events.push(fence(Some(mode))),
            Instruction::Barrier(barrier) => trace.events.push(Event {
                barrier: Some(barrier),
                ..fence(None)
            }),
            Instruction::Access(access) => {
                trace.access(access, values, &mut pending);
                continue;
            }
            Instruction::Cache(_) => {}
        }
        if trace.retries <= RETRIES {
            pending.push(trace);
        }
    }
    Ok(finished)
}

fn fence(mode: Option<Mode>) -> Event {
    Event::new(Kind::Fence, usize::MAX, 0, mode)
}

impl Trace {
    fn mark_step(&mut self, is_taken: bool) {
        if let Some(step) = self.path.last_mut() {
            step.1 = is_taken;
        }
    }

    /// Adds each way that an access may go to `pending`.
    fn access(mut self, mut access: TestAccess, values: &[Values], pending: &mut Vec<Self>) {
        let is_exclusive_store = access.form == Form::Exclusive && !access.reads();
        if let Some(pointer) = access.pointer {
            let reserved = self.reservation.filter(|_| is_exclusive_store);
            let is_reserved_elsewhere =
                |location| reserved.is_some_and(|load| self.events[load].location != location);
            let location = match pointer.location(&self.registers, values.len()) {
                None => {
                    Err("this address can be one that is no location; arrays are not supported")
                }
                Some(location) if is_reserved_elsewhere(location) => {
                    Err("an exclusive store must have the address of its load")
                }
                Some(location) => Ok(location),
            };
            match location {
                Ok(location) => access.location = location,
                Err(reason) => {
                    let (line, column) = (pointer.line, pointer.column);
                    self.path.pop();
                    self.fault = Some(Fault {
                        line,
                        column,
                        reason,
                    });
                    return pending.push(self);
                }
            }
        }
        if is_exclusive_store {
            return self.store_exclusive(&access, pending);
        }
        if access.form == Form::Exclusive {
            self.reservation = Some(self.events.len());
        }
        match access.reads() {
            true => pending.extend(
                values[access.location]
                    .keys()
                    .map(|&word| self.clone().perform(&access, word)),
            ),
            false => pending.push(self.perform(&access, 0)),
        }
    }

    /// It may always fail.
    fn store_exclusive(mut self, access: &TestAccess, pending: &mut Vec<Self>) {
        if let Some(load) = self.reservation.take() {
            let store = self.events.len();
            let mut stored = self.clone().perform(access, 0);
            stored.events[store].reserved = Some(store - load);
            if let Some(status) = access.result {
                stored.sources[status] = 0;
            }
            pending.push(stored);
        }
        if let Some(status) = access.result {
            (self.registers[status], self.sources[status]) = (1, 0);
        }
        pending.push(self);
    }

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
            is_locked,
            depends_on,
            ..Event::new(kind, access.location, value, mode)
        };
        self.mark_step(written.is_some());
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
