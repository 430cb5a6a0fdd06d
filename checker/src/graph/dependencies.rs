//! Follows values through a trace's registers and stores, as Arm's model defines dependencies.

use super::{
    relation::Set,
    traces::{Kind, Trace},
};
use crate::{
    Budget, TooLarge,
    program::{Action, Form, Instruction, Operand, Operator, TestAccess, Thread},
};
use rustc_hash::FxHashMap;
use std::ops::BitOr;

/// The reads that a value depends on.
#[derive(Clone, Copy, Default)]
pub struct Flow {
    /// It is computed from their values.
    pub carried: Set,
    /// Those, and the ones that only chose it, as a select's condition does.
    pub picked: Set,
}

impl Flow {
    fn only_picked(self) -> Self {
        Self { carried: 0, ..self }
    }
}

impl BitOr for Flow {
    type Output = Self;

    fn bitor(self, other: Self) -> Self {
        Self {
            carried: self.carried | other.carried,
            picked: self.picked | other.picked,
        }
    }
}

/// What an event depends on, and the instruction that it came from.
#[derive(Clone, Copy, Default)]
pub struct Node {
    pub address: Flow,
    /// For a write, the registers that gave its value or decided that it happens.
    pub value: Flow,
    /// All that reaches it, and so goes on to whatever takes its value.
    pub input: Flow,
    /// The reads that an earlier branch tested.
    pub control: Set,
    pub form: Form,
}

/// A node for each event, in each way that the trace may run. A `CAS` that succeeds may give back
/// the value that it read or the equal one that it expected, and these depend on different reads.
pub fn alternatives(
    thread: &Thread,
    trace: &Trace,
    budget: &mut Budget,
) -> Result<Vec<Vec<Node>>, TooLarge> {
    let follow = |keeps_expected: u64| {
        let mut walk = Walk {
            trace,
            registers: vec![Flow::default(); thread.registers],
            stored: FxHashMap::default(),
            control: 0,
            nodes: Vec::new(),
            keeps_expected,
            exchanges: 0,
        };
        for &(index, is_taken) in &trace.path {
            walk.step(&thread.code[index], is_taken);
        }
        walk
    };
    let count = 1usize.checked_shl(follow(0).exchanges).ok_or(TooLarge)?;
    budget.spend(count.saturating_mul(trace.path.len() + 20 * trace.events.len()))?;
    Ok(Vec::from_iter(
        (0..count as u64).map(|choices| follow(choices).nodes),
    ))
}

struct Walk<'t> {
    trace: &'t Trace,
    registers: Vec<Flow>,
    /// What reached the last write to each location.
    stored: FxHashMap<usize, Flow>,
    control: Set,
    nodes: Vec<Node>,
    /// A bit for each `CAS` that succeeds.
    keeps_expected: u64,
    exchanges: u32,
}

impl Walk<'_> {
    fn flow(&self, operand: Operand) -> Flow {
        match operand {
            Operand::Register(register) => self.registers[register],
            Operand::Constant(_) => Flow::default(),
        }
    }

    fn step(&mut self, instruction: &Instruction, is_taken: bool) {
        match *instruction {
            Instruction::Compute {
                to, left, right, ..
            } => self.registers[to] = self.flow(left) | self.flow(right),
            Instruction::Select {
                to,
                when,
                then,
                otherwise,
            } => {
                let chosen = if is_taken { then } else { otherwise };
                self.registers[to] = self.flow(chosen) | self.flow(when).only_picked();
            }
            Instruction::Jump { when, .. } => self.control |= self.flow(when).picked,
            Instruction::Fence(_) | Instruction::Barrier(_) => self.push(Node::default()),
            Instruction::Access(access) => self.access(&access, is_taken),
            Instruction::Cache(_) => {}
        }
    }

    fn push(&mut self, node: Node) {
        let event = self.trace.events[self.nodes.len()];
        if event.kind == Kind::Write {
            self.stored.insert(event.location, node.input);
        }
        self.nodes.push(Node {
            control: self.control,
            ..node
        });
    }

    fn access(&mut self, access: &TestAccess, writes: bool) {
        let address =
            (access.pointer).map_or(Flow::default(), |pointer| self.flow(pointer.address));
        let node = Node {
            address,
            form: access.form,
            ..Node::default()
        };
        // An exclusive store reads nothing, so its status depends on nothing.
        let mut read = Flow::default();
        if access.reads() {
            let (event, location) = (
                self.nodes.len(),
                self.trace.events[self.nodes.len()].location,
            );
            let input = address | self.stored.get(&location).copied().unwrap_or_default();
            self.push(Node { input, ..node });
            let (carried, picked) = (1 << event, 1 << event);
            read = input | Flow { carried, picked };
        }
        let mut result = read;
        if writes {
            let (value, from_read) = match access.action {
                Action::Load => Default::default(),
                Action::Store(value) | Action::Rmw(Operator::Xchg, value) => {
                    (self.flow(value), Flow::default())
                }
                Action::Rmw(_, value) => (self.flow(value), read),
                Action::Cmpxchg { expected, new, .. } => {
                    let expected = self.flow(expected);
                    if access.form == Form::Single && self.next_keeps_expected() {
                        result = expected | read.only_picked();
                    }
                    (self.flow(new) | expected.only_picked(), read.only_picked())
                }
            };
            self.push(Node {
                value,
                input: address | value | from_read,
                ..node
            });
        }
        if let Some(register) = access.result {
            self.registers[register] = result;
        }
    }

    fn next_keeps_expected(&mut self) -> bool {
        self.exchanges += 1;
        self.keeps_expected >> (self.exchanges - 1) & 1 == 1
    }
}
