//! What the `a64` ops mean in Arm's model: the instructions that LLVM 22 selects for each CPU.

use super::semantics::{ordering, word};
use crate::program::{
    Action, Barrier, Form, Instruction, Mode, Operand, Operator, TestAccess, Thread,
};
use mlir_atomics_dialects::{
    Ordering, Scope,
    table::{Facts, Table},
};
use mlir_atomics_ir::Op;

/// The CPU features that change those instructions.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Cpu {
    lse: bool,
    lse2: bool,
    rcpc: bool,
}

impl Cpu {
    pub fn new(facts: &Facts) -> Self {
        // Only a table's row can ask about facts.
        let has = |feature| {
            let table = Table::parse("", &format!("has={feature} => yes"));
            table.is_ok_and(|table| table.get("", "yes", facts).is_some())
        };
        Self {
            lse: has("lse"),
            lse2: has("lse2"),
            rcpc: has("rcpc"),
        }
    }

    /// Appends an op's steps. It is a fence if it has no access.
    pub fn perform(self, op: Op, access: Option<TestAccess>, thread: &mut Thread) -> Option<()> {
        // LLVM promises other threads no order at a narrower scope.
        let promised = |attribute| match word(op, "scope").as_str() {
            "system" => ordering(op, attribute),
            _ => Some(Ordering::Relaxed),
        };
        let order = promised("order")?;
        let Some(mut access) = access else {
            thread.code.extend(fence(order));
            return Some(());
        };
        if let Action::Cmpxchg { failure, .. } = &mut access.action {
            *failure = promised("failure_order")?;
        }
        let value = op.results().first().copied().or(op.operands().pop())?;
        let steps = match (access.action, value.ty().int_width() == Some(128)) {
            (Action::Load | Action::Store(_), true) if self.lse2 => pair(access, order),
            // Before LSE2, only a write shows that both halves were read at once.
            (Action::Load, true) => {
                let zero = Operand::Constant(0);
                access.action = match self.lse {
                    true => Action::Cmpxchg {
                        expected: zero,
                        new: zero,
                        failure: order.without_write(),
                    },
                    false => Action::Rmw(Operator::Or, zero),
                };
                vec![self.update(access, order)]
            }
            (Action::Store(value), true) => {
                access.action = Action::Rmw(Operator::Xchg, value);
                vec![self.update(access, order)]
            }
            (Action::Load, false) if self.rcpc && order != Ordering::SeqCst => {
                vec![step(access, order, Form::Rcpc)]
            }
            (Action::Load | Action::Store(_), false) => vec![step(access, order, Form::Single)],
            _ => vec![self.update(access, order)],
        };
        thread.code.extend(steps);
        Some(())
    }

    fn update(self, access: TestAccess, order: Ordering) -> Instruction {
        let form = match self.lse {
            true => Form::Single,
            false => Form::ExclusiveLoop,
        };
        step(access, order, form)
    }
}

/// `ldp` and `stp` have no ordering of their own. LLVM puts no barrier before an `ldp`.
fn pair(access: TestAccess, order: Ordering) -> Vec<Instruction> {
    let relaxed = Some(step(access, Ordering::Relaxed, Form::Single));
    let steps = match (access.reads(), order) {
        (true, _) => [None, relaxed, fence(order)],
        (false, Ordering::SeqCst) => [fence(order), relaxed, fence(order)],
        (false, _) => [fence(order), relaxed, None],
    };
    steps.into_iter().flatten().collect()
}

fn step(access: TestAccess, order: Ordering, form: Form) -> Instruction {
    let scope = Scope::System;
    Instruction::Access(TestAccess {
        mode: Some(Mode { order, scope }),
        form,
        ..access
    })
}

fn fence(order: Ordering) -> Option<Instruction> {
    match order {
        Ordering::Relaxed => None,
        Ordering::Acquire => Some(Instruction::Barrier(Barrier::Loads)),
        _ => Some(Instruction::Barrier(Barrier::Full)),
    }
}
