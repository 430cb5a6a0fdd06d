//! Tests in x86, PTX and AArch64, which have a column for each thread.

use super::{
    Error, Pair, Rule,
    aarch64::Assembly,
    next,
    reader::{Reader, number},
};
use crate::program::{Action, Instruction, Mode, Operand, Operator, TestAccess, Thread};
use mlir_atomics_dialects::{Ordering, Scope};

pub fn read<'t>(
    reader: &mut Reader,
    language: &str,
    init: Pair,
    mut rows: impl Iterator<Item = Pair<'t>>,
) -> Result<(), Error> {
    next(&mut rows)
        .into_inner()
        .try_for_each(|head| reader.add_thread(&head))?;
    reader.read_initial_values(init)?;
    let rows = Vec::from_iter(rows);
    if let Some(row) = rows
        .iter()
        .find(|&row| row.clone().into_inner().len() != reader.test.threads.len())
    {
        return Err(Error::at(row, "a row needs one cell for each thread"));
    }
    for thread in 0..reader.test.threads.len() {
        let mut column = Column {
            reader,
            thread,
            jumps: Vec::new(),
        };
        let mut cells = (rows.iter()).filter_map(|row| row.clone().into_inner().nth(thread));
        if column.reader.is_aarch64 {
            let mut assembly = Assembly::new(column);
            cells.try_for_each(|cell| assembly.cell(cell))?;
            column = assembly.column;
        } else {
            cells.try_for_each(|cell| column.cell(language, cell))?;
        }
        if let Some((label, _)) = column.jumps.first() {
            return Err(Error::at(
                label,
                "a branch must go forward, to a label of its own thread",
            ));
        }
    }
    Ok(())
}

pub struct Column<'r, 't> {
    reader: &'r mut Reader,
    thread: usize,
    /// The jumps whose labels are still to come.
    jumps: Vec<(Pair<'t>, usize)>,
}

pub fn unknown(opcode: &Pair) -> Error {
    Error::at(
        opcode,
        format!(
            "`{}` with these operands is not among the instructions that a test may use",
            opcode.as_str()
        ),
    )
}

impl<'t> Column<'_, 't> {
    fn cell(&mut self, language: &str, cell: Pair<'t>) -> Result<(), Error> {
        let mut parts = cell.into_inner();
        let Some(first) = parts.next() else {
            return Ok(());
        };
        let mut operands = Vec::from_iter(parts);
        match (first.as_rule(), language) {
            (Rule::label, _) => self.label(next(&mut first.into_inner()).as_str()),
            (_, "PTX") => self.ptx(&first, &operands)?,
            (_, "X86") => self.x86(&first, &operands)?,
            _ => {
                operands.reverse();
                self.x86(&first, &operands)?;
            }
        }
        Ok(())
    }

    /// Adds an access or a fence.
    pub fn push(&mut self, source: &Pair, instruction: Instruction) -> Result<(), Error> {
        self.reader.push(self.thread, source, instruction)
    }

    /// Adds a jump to a label that is still to come.
    pub fn jump(&mut self, when: Operand, label: &Pair<'t>) {
        let jump = self.code().jump(when);
        self.jumps.push((label.clone(), jump));
    }

    pub fn code(&mut self) -> &mut Thread {
        &mut self.reader.test.threads[self.thread]
    }

    pub fn label(&mut self, name: &str) {
        for (_, jump) in self
            .jumps
            .extract_if(.., |(label, _)| label.as_str() == name)
        {
            self.reader.test.threads[self.thread].land(jump);
        }
    }

    fn register(&mut self, operand: &Pair) -> Result<usize, Error> {
        match operand.as_rule() {
            Rule::name => Ok(self.reader.register(self.thread, operand.as_str())),
            _ => Err(Error::at(operand, "this must be a register")),
        }
    }

    fn value(&mut self, operand: &Pair) -> Result<Operand, Error> {
        match operand.as_rule() {
            Rule::number => number(operand).map(Operand::Constant),
            _ => self.register(operand).map(Operand::Register),
        }
    }

    fn set(&mut self, register: &Pair, value: Operand) -> Result<(), Error> {
        let register = self.register(register)?;
        self.code().set(register, value);
        Ok(())
    }

    fn access(
        &mut self,
        address: &Pair,
        action: Action,
        result: Option<&Pair>,
        mode: Option<Mode>,
    ) -> Result<(), Error> {
        let name = address
            .clone()
            .into_inner()
            .next()
            .unwrap_or(address.clone());
        if name.as_rule() != Rule::name {
            return Err(Error::at(address, "an address must be a location's name"));
        }
        let (location, result) = (
            self.reader.location(&name)?,
            result.map(|register| self.register(register)).transpose()?,
        );
        self.push(
            address,
            Instruction::Access(TestAccess::new(location, action, result, mode)),
        )
    }

    /// With the destination first.
    fn x86(&mut self, opcode: &Pair, operands: &[Pair]) -> Result<(), Error> {
        let mode = |order| Mode {
            order,
            scope: Scope::System,
        };
        let (relaxed, is_memory) = (Some(mode(Ordering::Relaxed)), |operand: &Pair| {
            operand.as_rule() == Rule::memory
        });
        match (
            opcode.as_str().to_lowercase().trim_end_matches(['l', 'q']),
            operands,
        ) {
            ("mfence", []) => self.push(opcode, Instruction::Fence(mode(Ordering::SeqCst))),
            ("mov", [to, from]) if is_memory(from) => {
                self.access(from, Action::Load, Some(to), relaxed)
            }
            ("mov", [to, from]) => match self.value(from)? {
                value if is_memory(to) => self.access(to, Action::Store(value), None, relaxed),
                value => self.set(to, value),
            },
            ("xchg", [first, second]) if is_memory(first) != is_memory(second) => {
                let (memory, register) = if is_memory(first) {
                    (first, second)
                } else {
                    (second, first)
                };
                let action = Action::Rmw(Operator::Xchg, self.value(register)?);
                self.access(memory, action, Some(register), relaxed)
            }
            _ => Err(unknown(opcode)),
        }
    }

    fn ptx(&mut self, opcode: &Pair, operands: &[Pair<'t>]) -> Result<(), Error> {
        let words = Vec::from_iter(opcode.as_str().split('.'));
        let (mode, operation) = match words[1..] {
            [] | ["weak"] => (None, &[][..]),
            [order, scope, ref operation @ ..] => (
                Some(ptx_mode(order, scope).ok_or_else(|| unknown(opcode))?),
                operation,
            ),
            _ => return Err(unknown(opcode)),
        };
        let operator = |name| match name {
            "add" => Ok(Operator::Add),
            "sub" => Ok(Operator::Sub),
            "exch" => Ok(Operator::Xchg),
            "beq" => Ok(Operator::Eq),
            "bne" => Ok(Operator::Ne),
            _ => Err(unknown(opcode)),
        };
        match (words[0], operation, operands, mode) {
            ("ld", [], [to, from], _) if words.len() == 1 => {
                self.value(from).and_then(|value| self.set(to, value))
            }
            ("ld", [], [to, from], _) => self.access(from, Action::Load, Some(to), mode),
            ("st", [], [to, from], _) => self
                .value(from)
                .and_then(|value| self.access(to, Action::Store(value), None, mode)),
            ("fence", [], [], Some(mode)) => self.push(opcode, Instruction::Fence(mode)),
            ("atom", ["cas"], [to, address, expected, new], Some(Mode { order, .. })) => {
                let action = Action::Cmpxchg {
                    expected: self.value(expected)?,
                    new: self.value(new)?,
                    failure: order,
                };
                self.access(address, action, Some(to), mode)
            }
            ("atom", &[name @ ("add" | "sub" | "exch")], [_, address, value], _)
            | ("red", &[name @ ("add" | "sub")], [address, value], _) => {
                let action = Action::Rmw(operator(name)?, self.value(value)?);
                self.access(
                    address,
                    action,
                    (words[0] == "atom").then(|| &operands[0]),
                    mode,
                )
            }
            (name @ ("add" | "sub"), [], [to, left, right], None) => {
                let (left, right) = (self.value(left)?, self.value(right)?);
                let value = self.code().compute(operator(name)?, left, right);
                self.set(to, value)
            }
            (name @ ("beq" | "bne"), [], [left, right, label], None) => {
                let (left, right) = (self.value(left)?, self.value(right)?);
                let taken = self.code().compute(operator(name)?, left, right);
                self.jump(taken, label);
                Ok(())
            }
            _ => Err(unknown(opcode)),
        }
    }
}

/// What PTX's words mean, by its manual and not by our mapping table.
pub fn ptx_mode(order: &str, scope: &str) -> Option<Mode> {
    let scope = match scope {
        "cta" => Scope::Workgroup,
        "cluster" => Scope::Cluster,
        "gpu" => Scope::Device,
        "sys" => Scope::System,
        _ => return None,
    };
    Some(Mode {
        order: if order == "sc" {
            Ordering::SeqCst
        } else {
            order
                .parse()
                .ok()
                .filter(|&order| order != Ordering::SeqCst)?
        },
        scope,
    })
}
