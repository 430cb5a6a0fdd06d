//! Writes a test's thread as a function of `mem` ops, which returns its named registers.

use super::Case;
use crate::program::{Action, Instruction, Operand, Operator, TestAccess, Thread};
use itertools::Itertools;
use std::{cmp::Ordering, collections::BTreeSet, fmt::Write};

pub fn function(name: &str, case: &Case, thread: &Thread) -> String {
    let pointer = if case.in_buffer {
        "!llvm.ptr<7>"
    } else {
        "!llvm.ptr<1>"
    };
    let mut writer = Writer {
        case,
        pointer,
        text: String::new(),
        values: 0,
        registers: Vec::new(),
    };
    writer.registers = vec![writer.operand(Operand::Constant(0)); thread.registers];

    // Every register is passed from block to block.
    let starts = |(index, instruction): (usize, &Instruction)| match *instruction {
        Instruction::Jump { to, .. } => vec![to, index + 1],
        _ => vec![],
    };
    let blocks = BTreeSet::from_iter(thread.code.iter().enumerate().flat_map(starts));
    for index in 0..=thread.code.len() {
        if blocks.contains(&index) {
            if !matches!(
                index.checked_sub(1).map(|previous| &thread.code[previous]),
                Some(Instruction::Jump { .. })
            ) {
                writer.line(format!("cf.br {}", writer.edge(index)));
            }
            writer.registers = (0..thread.registers)
                .map(|register| format!("%b{index}r{register}"))
                .collect();
            writer.line(format!(
                "^b{index}({}):",
                writer
                    .registers
                    .iter()
                    .map(|name| format!("{name}: i32"))
                    .join(", ")
            ));
        }
        thread
            .code
            .get(index)
            .inspect(|instruction| writer.instruction(instruction, index));
    }
    let parameters = case
        .test
        .locations
        .iter()
        .enumerate()
        .map(|(location, _)| format!("%l{location}: {pointer}"))
        .join(", ");
    let (results, types) = (
        &writer.registers[..thread.named.len()],
        vec!["i32"; thread.named.len()].join(", "),
    );
    format!(
        "func.func @{name}({parameters}) -> ({types}) {{\n{}return {}\n}}\n",
        writer.text,
        typed(results)
    )
}

fn typed(values: &[String]) -> String {
    match values.len() {
        0 => String::new(),
        count => format!("{} : {}", values.join(", "), vec!["i32"; count].join(", ")),
    }
}

fn arith(operator: Operator, left: &str, right: &str, ty: &str) -> String {
    match operator {
        Operator::Xchg => format!("arith.ori {right}, {right} : {ty}"),
        Operator::Eq | Operator::Ne => format!("arith.cmpi {operator}, {left}, {right} : {ty}"),
        Operator::Shr => format!("arith.shrui {left}, {right} : {ty}"),
        _ => format!("arith.{operator}i {left}, {right} : {ty}"),
    }
}

struct Writer<'c> {
    case: &'c Case,
    pointer: &'static str,
    text: String,
    values: usize,
    registers: Vec<String>,
}

impl Writer<'_> {
    fn line(&mut self, line: String) {
        let _ = writeln!(self.text, "{line}");
    }

    /// Gives the first of the op's results.
    fn define(&mut self, results: usize, op: String) -> String {
        self.values += 1;
        self.line(format!("%v{}:{results} = {op}", self.values));
        format!("%v{}#0", self.values)
    }

    fn operand(&mut self, operand: Operand) -> String {
        match operand {
            Operand::Register(register) => self.registers[register].clone(),
            Operand::Constant(value) => self.define(1, format!("arith.constant {value} : i32")),
        }
    }

    fn resized(&mut self, value: String, from: u32, to: u32) -> String {
        let cast = match from.cmp(&to) {
            Ordering::Equal => return value,
            Ordering::Less => "extui",
            Ordering::Greater => "trunci",
        };
        self.define(1, format!("arith.{cast} {value} : i{from} to i{to}"))
    }

    /// An operand in the type of a location.
    fn sized_for(&mut self, location: usize, operand: Operand) -> String {
        let value = self.operand(operand);
        self.resized(value, 32, self.case.bits(location))
    }

    fn edge(&self, block: usize) -> String {
        format!("^b{block}({})", typed(&self.registers)).replace("()", "")
    }

    fn instruction(&mut self, instruction: &Instruction, index: usize) {
        match *instruction {
            Instruction::Compute {
                to,
                operator,
                left,
                right,
            } => {
                let (left, right) = (self.operand(left), self.operand(right));
                self.registers[to] = self.define(1, arith(operator, &left, &right, "i32"));
                if matches!(operator, Operator::Eq | Operator::Ne) {
                    self.registers[to] =
                        self.define(1, format!("arith.extui {} : i1 to i32", self.registers[to]));
                }
            }
            Instruction::Jump { when, to, .. } => {
                let (when, zero) = (self.operand(when), self.operand(Operand::Constant(0)));
                let taken = self.define(1, arith(Operator::Ne, &when, &zero, "i32"));
                self.line(format!(
                    "cf.cond_br {taken}, {}, {}",
                    self.edge(to),
                    self.edge(index + 1)
                ));
            }
            Instruction::Fence(mode) => self.line(format!("mem.fence {mode}")),
            Instruction::Access(access) => {
                if let Some((value, register)) = self.access(&access).zip(access.result) {
                    self.registers[register] =
                        self.resized(value, self.case.bits(access.location), 32);
                }
            }
            // Only a target's code has these.
            Instruction::Select { .. } | Instruction::Barrier(_) | Instruction::Cache(_) => {}
        }
    }

    /// Gives the value read.
    fn access(&mut self, access: &TestAccess) -> Option<String> {
        let (ty, pointer, location) = (
            &self.case.ty(access.location),
            self.pointer,
            access.location,
        );
        let address = format!("%l{location} : {pointer} -> {ty}");
        let update = |mode, body| {
            format!("mem.update {mode} {address} {{\n^body(%x: {ty}):\n%y = {body} : {ty}\n}}")
        };
        Some(match (access.action, access.mode) {
            (Action::Load, None) => self.define(1, format!("llvm.load {address}")),
            (Action::Load, Some(mode)) => self.define(1, format!("mem.load {mode} {address}")),
            (Action::Store(value), mode) => {
                let value = self.sized_for(location, value);
                let plain = format!("llvm.store {value}, %l{location} : {ty}, {pointer}");
                self.line(
                    mode.map_or(plain, |mode| format!("mem.store {mode} {value}, {address}")),
                );
                return None;
            }
            (Action::Rmw(operator, value), mode) => {
                match (self.sized_for(location, value), mode?) {
                    (value, mode) if access.as_loop => self.define(
                        2,
                        update(
                            mode,
                            format!("{}\nmem.yield %y", arith(operator, "%x", &value, ty)),
                        ),
                    ),
                    (value, mode) => {
                        self.define(1, format!("mem.rmw {operator} {mode} {value}, {address}"))
                    }
                }
            }
            (
                Action::Cmpxchg {
                    expected,
                    new,
                    failure,
                },
                mode,
            ) => {
                let (expected, new, mode) = (
                    self.sized_for(location, expected),
                    self.sized_for(location, new),
                    mode?,
                );
                self.define(
                    2,
                    match access.as_loop {
                        true => update(
                            mode,
                            format!(
                                "{}\nmem.yield {new} if %y",
                                arith(Operator::Eq, "%x", &expected, ty)
                            ),
                        ),
                        false => format!(
                            "mem.cmpxchg {} {failure} {} {expected}, {new}, {address}",
                            mode.order, mode.scope
                        ),
                    },
                )
            }
        })
    }
}
