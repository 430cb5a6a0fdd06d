//! Reads a lowered function back as register code.

use super::{Case, Storage, semantics::Semantics};
use crate::program::{Action, Instruction, Operand, Operator, Test, TestAccess, Thread, Word};
use mlir_atomics_conversions::setup::TargetOpKind;
use mlir_atomics_ir::{Block, Op, Predicate, Value};
use rustc_hash::FxHashMap;

/// The lowered threads as a test on words.
pub fn assemble(case: &Case, mut threads: Vec<Thread>) -> Test {
    for (thread, source) in threads.iter_mut().zip(&case.test.threads) {
        (thread.place, thread.named) = (source.place, source.named.clone());
    }
    let locations = match case.storage {
        Storage::Words | Storage::Wide(_) => case.test.locations.clone(),
        Storage::Bytes => case
            .test
            .locations
            .iter()
            .map(|(name, value)| (format!("word of {name}"), value << 8))
            .collect(),
        Storage::SharedWord => vec![("shared word".into(), 0)],
    };
    Test {
        name: case.test.name.clone(),
        locations,
        threads,
    }
}

pub fn thread_code(semantics: Semantics, case: &Case, function: Op) -> Result<Thread, String> {
    let results = function
        .attr("function_type")
        .and_then(|ty| ty.as_type()?.signature())
        .map_or(0, |signature| signature.1.len());
    let mut reader = Reader {
        semantics,
        in_buffer: case.in_buffer,
        thread: Thread {
            registers: results,
            ..Thread::default()
        },
        values: FxHashMap::default(),
    };
    let (blocks, mut starts, mut jumps) = (
        Vec::from_iter(function.region(0).blocks()),
        FxHashMap::default(),
        Vec::new(),
    );
    for (location, pointer) in blocks[0].arguments().into_iter().enumerate() {
        reader
            .values
            .insert(pointer, Operand::Constant(case.address(location)));
    }
    for block in blocks {
        starts.insert(block, reader.thread.code.len());
        let end = reader.block(block)?;
        let (operands, successors) = (end.operands(), end.successors());
        // A conditional branch passes the same registers either way.
        for successor in &successors {
            reader.pass(
                &operands[operands.len() - successor.arguments().len()..],
                &successor.arguments(),
            );
        }
        match successors[..] {
            [taken, _] => jumps.push((reader.thread.jump(reader.values[&operands[0]]), taken)),
            [] => operands
                .iter()
                .enumerate()
                .for_each(|(register, value)| reader.thread.set(register, reader.values[value])),
            _ => {}
        }
    }
    jumps
        .into_iter()
        .for_each(|(jump, block)| reader.thread.aim(jump, starts[&block]));
    Ok(reader.thread)
}

struct Reader {
    semantics: Semantics,
    in_buffer: bool,
    thread: Thread,
    values: FxHashMap<Value, Operand>,
}

fn width(value: Value) -> u32 {
    value.ty().int_width().unwrap_or(32)
}

impl Reader {
    /// Reads all but the terminator, and gives that.
    fn block(&mut self, block: Block) -> Result<Op, String> {
        let end = block.last().ok_or("a block is empty")?;
        block
            .ops()
            .filter(|&op| op != end)
            .try_for_each(|op| self.op(op))?;
        Ok(end)
    }

    fn register(&mut self, value: Value) -> usize {
        if let Some(&Operand::Register(register)) = self.values.get(&value) {
            return register;
        }
        let register = self.thread.new_register();
        self.values.insert(value, Operand::Register(register));
        register
    }

    fn pass(&mut self, from: &[Value], to: &[Value]) {
        for (from, &to) in from.iter().zip(to) {
            let register = self.register(to);
            self.thread.set(register, self.values[from]);
        }
    }

    fn op(&mut self, op: Op) -> Result<(), String> {
        let region = |index| op.region(index).entry();
        match (op.dialect(), op.name()) {
            (_, "scf.if") => {
                let to_else = self.thread.jump_unless(self.values[&op.operand(0)]);
                let mut to_end = None;
                for block in [region(0), region(1)].into_iter().flatten() {
                    let end = self.block(block)?;
                    self.pass(&end.operands(), &op.results());
                    if to_end.is_none() {
                        to_end = Some(self.thread.jump(Operand::Constant(1)));
                        self.thread.land(to_else);
                    }
                }
                to_end.inspect(|&jump| self.thread.land(jump));
                self.thread.join(to_else);
            }
            (_, "scf.while") => {
                let (body, between) = region(0).zip(region(1)).ok_or("a loop lacks a region")?;
                self.pass(&op.operands(), &body.arguments());
                let start = self.thread.code.len();
                let condition = self.block(body)?.operands();
                self.pass(&condition[1..], &op.results());
                self.pass(&condition[1..], &between.arguments());
                let exit = self.thread.jump_unless(self.values[&condition[0]]);
                let end = self.block(between)?;
                self.pass(&end.operands(), &body.arguments());
                let again = self.thread.jump(Operand::Constant(1));
                self.thread.aim(again, start);
                self.thread.land(exit);
                self.thread.join(exit);
            }
            (_, "llvm.load" | "llvm.store") => {
                let mut operands = op.operands();
                operands.reverse();
                let kind = if operands.len() == 1 {
                    TargetOpKind::Load
                } else {
                    TargetOpKind::Store
                };
                let access = self.access(op, kind, &operands)?;
                self.thread.code.push(Instruction::Access(access));
            }
            ("arith" | "llvm", _) => {
                let value = self
                    .compute(op)
                    .ok_or_else(|| format!("the checker cannot read {}", op.name()))?;
                self.values.insert(op.result(0), value);
            }
            _ => self.instruction(op)?,
        }
        Ok(())
    }

    fn compute(&mut self, op: Op) -> Option<Operand> {
        let (result, operands) = (
            op.result(0),
            Vec::from_iter(op.operands().iter().map(|value| self.values[value])),
        );
        // This is a buffer's descriptor. The model has no bounds, so it reads as zeros.
        if self.in_buffer && width(result) > 64 {
            return Some(Operand::Constant(0));
        }
        let mut apply = |operator, left, right| self.thread.compute(operator, left, right);
        let name = match op.string_attr("intrin").as_deref() {
            Some("llvm.ptrmask") => "intr.ptrmask",
            _ => op.name().split_once('.')?.1,
        };
        let compares = |predicate: Predicate| op.int_attr("predicate") == Some(predicate as i64);
        let operator = match (name, &operands[..]) {
            (_, []) => return Some(Operand::Constant(result.constant()?.as_bits()? as Word)),
            ("extui" | "ptrtoint" | "inttoptr" | "addrspacecast", &[value]) => {
                return Some(value);
            }
            ("intr.umax", &[Operand::Constant(left), Operand::Constant(right)]) => {
                return Some(Operand::Constant(left.max(right)));
            }
            ("icmp", &[Operand::Constant(left), Operand::Constant(right)])
                if compares(Predicate::Ult) =>
            {
                return Some(Operand::Constant((left < right).into()));
            }
            ("select", &[condition, then, otherwise]) => {
                let (mask, difference) = (
                    apply(Operator::Sub, Operand::Constant(0), condition),
                    apply(Operator::Xor, then, otherwise),
                );
                let chosen = apply(Operator::And, mask, difference);
                return Some(apply(Operator::Xor, otherwise, chosen));
            }
            ("trunci" | "trunc", _) => Operator::Xchg,
            ("addi" | "add" | "getelementptr", _) => Operator::Add,
            ("subi" | "sub", _) => Operator::Sub,
            ("andi" | "and" | "intr.ptrmask", _) => Operator::And,
            ("ori", _) => Operator::Or,
            ("xori" | "xor", _) => Operator::Xor,
            ("shli", _) => Operator::Shl,
            ("shrui", _) => Operator::Shr,
            ("cmpi", _) if compares(Predicate::Eq) => Operator::Eq,
            ("cmpi", _) if compares(Predicate::Ne) => Operator::Ne,
            _ => return None,
        };
        let value = apply(operator, operands[0], operands[operands.len() - 1]);
        Some(if width(result) == 8 {
            apply(Operator::And, value, Operand::Constant(0xff))
        } else {
            value
        })
    }

    /// A plain access, from a pointer and the values that follow it.
    fn access(
        &mut self,
        op: Op,
        kind: TargetOpKind,
        operands: &[Value],
    ) -> Result<TestAccess, String> {
        let (Operand::Constant(address), value) = (self.values[&operands[0]], |index: usize| {
            self.values[&operands[index]]
        }) else {
            return Err("an address depends on a value".into());
        };
        let action = match kind {
            TargetOpKind::Store => Action::Store(value(1)),
            TargetOpKind::Cmpxchg => Action::Cmpxchg {
                expected: value(1),
                new: value(2),
                failure: mlir_atomics::Ordering::Relaxed,
            },
            TargetOpKind::Rmw(kind) => {
                let operators = [
                    Operator::Xchg,
                    Operator::Add,
                    Operator::Sub,
                    Operator::And,
                    Operator::Or,
                    Operator::Xor,
                ];
                let operator = operators
                    .into_iter()
                    .find(|operator| operator.to_string() == kind.name());
                Action::Rmw(
                    operator.ok_or_else(|| format!("the checker cannot read {kind}"))?,
                    value(1),
                )
            }
            _ => Action::Load,
        };
        let typed = op
            .results()
            .first()
            .copied()
            .unwrap_or(operands[operands.len() - 1]);
        let result = op.results().first().map(|&old| self.register(old));
        Ok(TestAccess {
            byte: (width(typed) == 8).then_some(address % 4),
            ..TestAccess::new(address as usize / 4, action, result, None)
        })
    }

    fn instruction(&mut self, op: Op) -> Result<(), String> {
        let access = match TargetOpKind::of(op) {
            TargetOpKind::Fence => None,
            kind => Some(self.access(op, kind, &op.operands())?),
        };
        self.semantics
            .perform(op, access, &mut self.thread)
            .ok_or_else(|| format!("the model has no meaning for {op}"))?;
        if let Some(TestAccess {
            action: Action::Cmpxchg { expected, .. },
            result: Some(found),
            ..
        }) = access
        {
            let succeeded = self
                .thread
                .compute(Operator::Eq, Operand::Register(found), expected);
            self.values.insert(op.result(1), succeeded);
        }
        Ok(())
    }
}
