//! Tests in AArch64 assembly.

use super::{
    Error, Pair, Rule, next,
    reader::number,
    table::{Column, unknown},
};
use crate::program::{
    Action, Barrier, Form, Instruction, Mode, Operand, Operator, Pointer, TestAccess, Word,
};
use mlir_atomics_dialects::{Ordering, Scope};

/// X0 to X30.
pub const REGISTERS: usize = 31;
const ZERO: Operand = Operand::Constant(0);
const ALL_ONES: Operand = Operand::Constant(Word::MAX);

/// The number of `W3` or `X3`.
pub fn register_number(name: &str) -> Option<usize> {
    let number = name.strip_prefix(['W', 'X', 'w', 'x'])?.parse().ok()?;
    (number < REGISTERS).then_some(number)
}

/// Reads the instructions of one thread.
pub struct Assembly<'r, 't> {
    pub column: Column<'r, 't>,
    /// The registers with the two sides of the last comparison, which stand for the flags.
    compared: [usize; 2],
    /// The labels so far, each with the number of its instruction.
    passed: Vec<(&'t str, usize)>,
}

impl<'r, 't> Assembly<'r, 't> {
    pub fn new(mut column: Column<'r, 't>) -> Self {
        let compared = [(); 2].map(|()| column.code().new_register());
        // The flags start clear, as after comparing 1 with 0 in all but the carry.
        column.code().set(compared[0], Operand::Constant(1));
        Self {
            column,
            compared,
            passed: Vec::new(),
        }
    }

    pub fn cell(&mut self, cell: Pair<'t>) -> Result<(), Error> {
        let mut parts = cell.into_inner().peekable();
        while let Some(label) = parts.next_if(|part| part.as_rule() == Rule::label) {
            let name = next(&mut label.into_inner()).as_str();
            self.column.label(name);
            self.passed.push((name, self.column.code().code.len()));
        }
        match parts.next() {
            Some(opcode) => self.instruction(&opcode, &Vec::from_iter(parts)),
            None => Ok(()),
        }
    }

    /// `None` is the zero register.
    fn register(&self, operand: &Pair) -> Result<Option<usize>, Error> {
        match operand.as_str().to_uppercase().as_str() {
            "WZR" | "XZR" => Ok(None),
            name => register_number(name)
                .map(Some)
                .ok_or_else(|| Error::at(operand, "this must be a W or X register")),
        }
    }

    fn value(&self, operand: &Pair) -> Result<Operand, Error> {
        match operand.as_rule() {
            Rule::number => number(operand).map(Operand::Constant),
            _ => Ok(self.register(operand)?.map_or(ZERO, Operand::Register)),
        }
    }

    fn compute(&mut self, operator: Operator, left: Operand, right: Operand) -> Operand {
        self.column.code().compute(operator, left, right)
    }

    fn set(&mut self, to: &Pair, value: Operand) -> Result<(), Error> {
        if let Some(register) = self.register(to)? {
            self.column.code().set(register, value);
        }
        Ok(())
    }

    fn instruction(&mut self, opcode: &Pair<'t>, operands: &[Pair<'t>]) -> Result<(), Error> {
        let name = opcode.as_str().to_uppercase();
        if let [registers @ .., address] = operands
            && address.as_rule() == Rule::address
        {
            return self.access(opcode, &name, registers, address);
        }
        match (name.as_str(), without_extension(operands)) {
            ("NOP", []) => Ok(()),
            ("ISB", []) => self.barrier(opcode, Barrier::Instructions),
            ("DMB", [option]) => match option.as_str().to_uppercase().as_str() {
                "SY" | "ISH" | "OSH" => self.barrier(opcode, Barrier::Full),
                "LD" | "ISHLD" | "OSHLD" => self.barrier(opcode, Barrier::Loads),
                "ST" | "ISHST" | "OSHST" => self.barrier(opcode, Barrier::Stores),
                _ => Err(unknown(opcode)),
            },
            ("MOV" | "SXTW", [to, from]) => self.set(to, self.value(from)?),
            ("ADD" | "SUB" | "AND" | "ORR" | "EOR", [to, left, right]) => {
                let operator = match name.as_str() {
                    "ADD" => Operator::Add,
                    "SUB" => Operator::Sub,
                    "AND" => Operator::And,
                    "ORR" => Operator::Or,
                    _ => Operator::Xor,
                };
                let value = self.compute(operator, self.value(left)?, self.value(right)?);
                self.set(to, value)
            }
            ("CMP", sides @ [_, _]) => {
                for (register, side) in self.compared.into_iter().zip(sides) {
                    let value = self.value(side)?;
                    self.column.code().set(register, value);
                }
                Ok(())
            }
            ("CSEL", [to, then, otherwise, condition]) => {
                let when = self.condition(condition, condition.as_str())?;
                let (then, otherwise) = (self.value(then)?, self.value(otherwise)?);
                let select = self.register(to)?.map(|to| Instruction::Select {
                    to,
                    when,
                    then,
                    otherwise,
                });
                self.column.code().code.extend(select);
                Ok(())
            }
            ("B", [label]) => self.branch(Operand::Constant(1), label),
            ("CBNZ", [tested, label]) => self.branch(self.value(tested)?, label),
            ("CBZ", [tested, label]) => {
                let when = self.compute(Operator::Eq, self.value(tested)?, ZERO);
                self.branch(when, label)
            }
            (_, [label]) if name.starts_with("B.") => {
                let when = self.condition(opcode, &name[2..])?;
                self.branch(when, label)
            }
            _ => Err(unknown(opcode)),
        }
    }

    fn barrier(&mut self, opcode: &Pair, barrier: Barrier) -> Result<(), Error> {
        self.column.push(opcode, Instruction::Barrier(barrier))
    }

    fn condition(&mut self, source: &Pair, name: &str) -> Result<Operand, Error> {
        // The left side is the right one, or the greater or lesser of the two, or is not.
        let (chooser, relation) = match name.to_uppercase().as_str() {
            "EQ" => (Operator::Xchg, Operator::Eq),
            "NE" => (Operator::Xchg, Operator::Ne),
            "GE" => (Operator::Max, Operator::Eq),
            "LT" => (Operator::Max, Operator::Ne),
            "LE" => (Operator::Min, Operator::Eq),
            "GT" => (Operator::Min, Operator::Ne),
            _ => {
                return Err(Error::at(source, "a condition is EQ, NE, GE, LT, LE or GT"));
            }
        };
        let [left, right] = self.compared.map(Operand::Register);
        let chosen = self.compute(chooser, left, right);
        Ok(self.compute(relation, left, chosen))
    }

    fn branch(&mut self, when: Operand, label: &Pair<'t>) -> Result<(), Error> {
        let Some(&(_, start)) = (self.passed.iter()).find(|(name, _)| *name == label.as_str())
        else {
            self.column.jump(when, label);
            return Ok(());
        };
        let thread = self.column.code();
        if !only_retries(&thread.code[start..], when) {
            return Err(Error::at(
                label,
                "a branch must go forward, unless it only retries an exclusive load and store",
            ));
        }
        let jump = thread.jump(when);
        thread.aim(jump, start);
        Ok(())
    }

    fn pointer(&mut self, operand: &Pair) -> Result<Pointer, Error> {
        let parts = Vec::from_iter(operand.clone().into_inner());
        let address = match without_extension(&parts) {
            [base] => self.value(base)?,
            [base, offset] => self.compute(Operator::Add, self.value(base)?, self.value(offset)?),
            _ => return Err(Error::at(operand, "an address is a register and an offset")),
        };
        let (line, column) = operand.line_col();
        Ok(Pointer {
            address,
            line,
            column,
        })
    }

    fn access(
        &mut self,
        opcode: &Pair,
        name: &str,
        registers: &[Pair],
        address: &Pair,
    ) -> Result<(), Error> {
        use Ordering::{Acquire, Relaxed, Release};
        let (order, form) = match name {
            "LDR" | "STR" => (Relaxed, Form::Single),
            "LDAR" => (Acquire, Form::Single),
            "LDAPR" => (Acquire, Form::Rcpc),
            "STLR" => (Release, Form::Single),
            "LDXR" | "STXR" => (Relaxed, Form::Exclusive),
            "LDAXR" => (Acquire, Form::Exclusive),
            "STLXR" => (Release, Form::Exclusive),
            _ => return self.update(opcode, name, registers, address),
        };
        let (action, result) = match (&name[..2], form, registers) {
            ("LD", _, [to]) => (Action::Load, self.register(to)?),
            ("ST", Form::Single, [from]) => (Action::Store(self.value(from)?), None),
            ("ST", Form::Exclusive, [status, from]) => {
                (Action::Store(self.value(from)?), self.register(status)?)
            }
            _ => return Err(unknown(opcode)),
        };
        self.push(address, action, result, order, form)
    }

    /// An RMW of LSE.
    fn update(
        &mut self,
        opcode: &Pair,
        name: &str,
        registers: &[Pair],
        address: &Pair,
    ) -> Result<(), Error> {
        let (stem, order) = [
            ("AL", Ordering::AcqRel),
            ("A", Ordering::Acquire),
            ("L", Ordering::Release),
        ]
        .into_iter()
        .find_map(|(suffix, order)| Some((name.strip_suffix(suffix)?, order)))
        .unwrap_or((name, Ordering::Relaxed));
        let (action, result) = match (stem, stem.split_at_checked(2), registers) {
            ("CAS", _, [expected, new]) => (
                Action::Cmpxchg {
                    expected: self.value(expected)?,
                    new: self.value(new)?,
                    failure: order.without_write(),
                },
                self.register(expected)?,
            ),
            ("SWP", _, [from, to]) => (
                Action::Rmw(Operator::Xchg, self.value(from)?),
                self.register(to)?,
            ),
            (_, Some(("LD", operation)), [from, to]) => {
                (self.operation(opcode, operation, from)?, self.register(to)?)
            }
            (_, Some(("ST", operation)), [from]) if !order.acquires() => {
                (self.operation(opcode, operation, from)?, None)
            }
            _ => return Err(unknown(opcode)),
        };
        let form = result.map_or(Form::NoReturn, |_| Form::Single);
        self.push(address, action, result, order, form)
    }

    fn operation(&mut self, opcode: &Pair, name: &str, from: &Pair) -> Result<Action, Error> {
        let value = self.value(from)?;
        Ok(match name {
            "ADD" => Action::Rmw(Operator::Add, value),
            "CLR" => Action::Rmw(Operator::And, self.compute(Operator::Xor, value, ALL_ONES)),
            "EOR" => Action::Rmw(Operator::Xor, value),
            "SET" => Action::Rmw(Operator::Or, value),
            "SMAX" => Action::Rmw(Operator::Max, value),
            "SMIN" => Action::Rmw(Operator::Min, value),
            "UMAX" => Action::Rmw(Operator::Umax, value),
            "UMIN" => Action::Rmw(Operator::Umin, value),
            _ => return Err(unknown(opcode)),
        })
    }

    fn push(
        &mut self,
        address: &Pair,
        action: Action,
        result: Option<usize>,
        order: Ordering,
        form: Form,
    ) -> Result<(), Error> {
        let scope = Scope::System;
        let access = TestAccess {
            pointer: Some(self.pointer(address)?),
            form,
            ..TestAccess::new(0, action, result, Some(Mode { order, scope }))
        };
        self.column.push(address, Instruction::Access(access))
    }
}

/// Values have 32 bits here, so extending one changes nothing.
fn without_extension<'o, 't>(operands: &'o [Pair<'t>]) -> &'o [Pair<'t>] {
    match operands {
        [rest @ .., last] if matches!(&*last.as_str().to_uppercase(), "SXTW" | "UXTW") => rest,
        _ => operands,
    }
}

/// Whether a turn of the loop that goes round again leaves nothing behind but a read. Only then do
/// a few turns show every outcome.
fn only_retries(body: &[Instruction], status: Operand) -> bool {
    let is_exclusive = |access: &TestAccess| access.form == Form::Exclusive;
    let effects = Vec::from_iter(body.iter().filter(|instruction| {
        !matches!(
            instruction,
            Instruction::Compute { .. } | Instruction::Select { .. }
        )
    }));
    let is_pair = matches!(
        (&effects[..], body.last()),
        ([Instruction::Access(load), _], Some(Instruction::Access(store)))
            if is_exclusive(load) && load.reads() && is_exclusive(store) && !store.reads()
                && store.result.map(Operand::Register) == Some(status)
    );
    let (mut inputs, mut written) = (Vec::new(), Vec::new());
    for mut instruction in body.iter().cloned() {
        let (result, operands) = instruction.registers_mut();
        inputs.extend(
            (operands.into_iter().map(|read| *read)).filter(|read| !written.contains(read)),
        );
        written.extend(result.copied());
    }
    is_pair && !inputs.iter().any(|input| written.contains(input))
}
