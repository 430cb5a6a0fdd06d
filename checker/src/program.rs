//! A litmus test as flat register code. Source tests and lowered ones have this one form.

mod aarch64;

pub use aarch64::{Barrier, Form, Pointer};
use mlir_atomics_dialects::{Ordering, Scope};
use strum::Display;

pub type Word = u32;

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Test {
    pub name: String,
    /// Each location's name and first value.
    pub locations: Vec<(String, Word)>,
    pub threads: Vec<Thread>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Thread {
    pub place: Place,
    /// The registers that an outcome shows. They come first, and all start at 0.
    pub named: Vec<String>,
    pub registers: usize,
    pub code: Vec<Instruction>,
}

/// The numbers of a thread's subgroup, workgroup, cluster and device, each within the next.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Place(pub [usize; 4]);

/// The final registers of each thread, and the final memory.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Outcome {
    pub registers: Vec<Vec<Word>>,
    pub memory: Vec<Word>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Operand {
    Register(usize),
    Constant(Word),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Display)]
#[strum(serialize_all = "snake_case")]
pub enum Operator {
    /// The right operand.
    Xchg,
    Add,
    Sub,
    And,
    Or,
    Xor,
    Shl,
    Shr,
    Eq,
    Ne,
    Max,
    Min,
    Umax,
    Umin,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Instruction {
    Compute {
        to: usize,
        operator: Operator,
        left: Operand,
        right: Operand,
    },
    /// Takes `then` if `when` is not 0.
    Select {
        to: usize,
        when: Operand,
        then: Operand,
        otherwise: Operand,
    },
    /// Jumps if the operand is not 0. What runs before `joins_at` depends on it.
    Jump {
        when: Operand,
        to: usize,
        joins_at: usize,
    },
    Access(TestAccess),
    Fence(Mode),
    Barrier(Barrier),
    Cache(CacheStep),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Mode {
    pub order: Ordering,
    pub scope: Scope,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct TestAccess {
    pub location: usize,
    /// Chooses the location as the thread runs, in place of `location`.
    pub pointer: Option<Pointer>,
    pub form: Form,
    /// The byte of the location's word that it touches, if not all of it.
    pub byte: Option<u32>,
    pub action: Action,
    /// Takes the value read.
    pub result: Option<usize>,
    /// `None` for a plain access.
    pub mode: Option<Mode>,
    /// In a source test, it is written as a body that stays a loop.
    pub as_loop: bool,
    /// On a cache machine, the level that it acts at.
    pub level: usize,
    /// On a cache machine, it writes back a dirty line at level 0 in the same step.
    pub cleans_first: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Action {
    Load,
    Store(Operand),
    Rmw(Operator, Operand),
    Cmpxchg {
        expected: Operand,
        new: Operand,
        failure: Ordering,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum CacheStep {
    /// The thread owes every location to this level.
    WriteBack(usize),
    /// Writes back what the thread owes.
    Wait,
    /// Drops the clean lines below this level.
    Invalidate(usize),
}

impl Test {
    /// The threads in `thread`'s instance of a scope, as bits.
    pub fn instance(&self, thread: usize, scope: Scope) -> u64 {
        let Some(level) = (scope as usize).checked_sub(1) else {
            return 1 << thread;
        };
        let shares = |&other: &usize| {
            self.threads[other].place.0[level..] == self.threads[thread].place.0[level..]
        };
        (0..self.threads.len())
            .filter(shares)
            .map(|other| 1 << other)
            .sum()
    }

    pub fn accesses(&self) -> impl Iterator<Item = &TestAccess> {
        self.threads
            .iter()
            .flat_map(|thread| &thread.code)
            .filter_map(|instruction| match instruction {
                Instruction::Access(access) => Some(access),
                _ => None,
            })
    }

    pub fn describe(&self, outcome: &Outcome) -> String {
        let mut parts = Vec::new();
        for (index, (thread, values)) in self.threads.iter().zip(&outcome.registers).enumerate() {
            parts.extend(
                thread
                    .named
                    .iter()
                    .zip(values)
                    .map(|(name, value)| format!("{index}:{name}={value}")),
            );
        }
        parts.extend(
            self.locations
                .iter()
                .zip(&outcome.memory)
                .map(|((name, _), value)| format!("{name}={value}")),
        );
        parts.join(" ")
    }
}

impl Thread {
    pub fn new_register(&mut self) -> usize {
        self.registers += 1;
        self.registers - 1
    }

    pub fn renumber(&mut self, new: impl Fn(usize) -> usize) {
        for instruction in &mut self.code {
            let (result, read) = instruction.registers_mut();
            read.into_iter()
                .chain(result)
                .for_each(|register| *register = new(*register));
        }
    }

    pub fn set(&mut self, to: usize, right: Operand) {
        self.code.push(Instruction::Compute {
            to,
            operator: Operator::Xchg,
            left: Operand::Constant(0),
            right,
        });
    }

    pub fn compute(&mut self, operator: Operator, left: Operand, right: Operand) -> Operand {
        if let (Operand::Constant(left), Operand::Constant(right)) = (left, right) {
            return Operand::Constant(operator.apply(left, right));
        }
        let to = self.new_register();
        self.code.push(Instruction::Compute {
            to,
            operator,
            left,
            right,
        });
        Operand::Register(to)
    }

    /// Adds a jump whose target `land` sets later.
    pub fn jump(&mut self, when: Operand) -> usize {
        self.code.push(Instruction::Jump {
            when,
            to: 0,
            joins_at: usize::MAX,
        });
        self.code.len() - 1
    }

    pub fn jump_unless(&mut self, condition: Operand) -> usize {
        let is_false = self.compute(Operator::Eq, condition, Operand::Constant(0));
        self.jump(is_false)
    }

    pub fn aim(&mut self, jump: usize, target: usize) {
        if let Instruction::Jump { to, .. } = &mut self.code[jump] {
            *to = target;
        }
    }

    /// Aims a jump at the next instruction.
    pub fn land(&mut self, jump: usize) {
        self.aim(jump, self.code.len());
    }

    /// Marks the next instruction as one that runs whichever way the jump went.
    pub fn join(&mut self, jump: usize) {
        let here = self.code.len();
        if let Instruction::Jump { joins_at, .. } = &mut self.code[jump] {
            *joins_at = here;
        }
    }
}

impl Instruction {
    /// The register that it writes, and those that it reads.
    pub fn registers_mut(&mut self) -> (Option<&mut usize>, Vec<&mut usize>) {
        let (result, operands) = match self {
            Self::Compute {
                to, left, right, ..
            } => (Some(to), vec![left, right]),
            Self::Select {
                to,
                when,
                then,
                otherwise,
            } => (Some(to), vec![when, then, otherwise]),
            Self::Jump { when, .. } => (None, vec![when]),
            Self::Access(access) => {
                let mut operands = match &mut access.action {
                    Action::Load => vec![],
                    Action::Store(value) | Action::Rmw(_, value) => vec![value],
                    Action::Cmpxchg { expected, new, .. } => vec![expected, new],
                };
                operands.extend(access.pointer.as_mut().map(|pointer| &mut pointer.address));
                (access.result.as_mut(), operands)
            }
            Self::Fence(_) | Self::Barrier(_) | Self::Cache(_) => (None, vec![]),
        };
        let read = operands.into_iter().filter_map(|operand| match operand {
            Operand::Register(register) => Some(register),
            Operand::Constant(_) => None,
        });
        (result, read.collect())
    }
}

impl Operand {
    pub fn value(self, registers: &[Word]) -> Word {
        match self {
            Self::Register(register) => registers[register],
            Self::Constant(value) => value,
        }
    }
}

impl Operator {
    pub fn apply(self, left: Word, right: Word) -> Word {
        match self {
            Self::Xchg => right,
            Self::Add => left.wrapping_add(right),
            Self::Sub => left.wrapping_sub(right),
            Self::And => left & right,
            Self::Or => left | right,
            Self::Xor => left ^ right,
            Self::Shl => left.wrapping_shl(right),
            Self::Shr => left.wrapping_shr(right),
            Self::Eq => (left == right).into(),
            Self::Ne => (left != right).into(),
            Self::Max => left.cast_signed().max(right.cast_signed()).cast_unsigned(),
            Self::Min => left.cast_signed().min(right.cast_signed()).cast_unsigned(),
            Self::Umax => left.max(right),
            Self::Umin => left.min(right),
        }
    }
}

impl TestAccess {
    pub fn new(location: usize, action: Action, result: Option<usize>, mode: Option<Mode>) -> Self {
        Self {
            location,
            pointer: None,
            form: Form::Single,
            byte: None,
            action,
            result,
            mode,
            as_loop: false,
            level: 0,
            cleans_first: false,
        }
    }

    pub fn reads(&self) -> bool {
        !matches!(self.action, Action::Store(_))
    }

    /// The value that it sees in `word`, and the word that it writes, if any.
    ///
    /// A store sees a word of zeros, so a byte that is stored to must be alone in its word.
    pub fn perform(&self, word: Word, registers: &[Word]) -> (Word, Option<Word>) {
        let (shift, mask) = self.byte.map_or((0, Word::MAX), |byte| (8 * byte, 0xff));
        let seen = word >> shift & mask;
        let new = match self.action {
            Action::Load => None,
            Action::Store(value) => Some(value.value(registers)),
            Action::Rmw(operator, value) => Some(operator.apply(seen, value.value(registers))),
            Action::Cmpxchg { expected, new, .. } => {
                (seen == expected.value(registers)).then(|| new.value(registers))
            }
        };
        (
            seen,
            new.map(|new| word & !(mask << shift) | (new & mask) << shift),
        )
    }
}
