//! Shows a test to a person.

use crate::program::{Action, Instruction, Mode, Operand, Operator, Test};
use std::fmt;

impl fmt::Display for Mode {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{} {}", self.order, self.scope)
    }
}

impl fmt::Display for Test {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        for (index, thread) in self.threads.iter().enumerate() {
            let [subgroup, workgroup, cluster, device] = thread.place.0;
            writeln!(
                f,
                "P{index} on device {device}, cluster {cluster}, workgroup {workgroup}, subgroup {subgroup}"
            )?;
            let register = |number: usize| {
                thread
                    .named
                    .get(number)
                    .cloned()
                    .unwrap_or(format!("t{number}"))
            };
            let show = |operand| match operand {
                Operand::Register(number) => register(number),
                Operand::Constant(value) => value.to_string(),
            };
            for (line, instruction) in thread.code.iter().enumerate() {
                let text = match *instruction {
                    Instruction::Compute {
                        to,
                        operator: Operator::Xchg,
                        right,
                        ..
                    } => format!("{} = {}", register(to), show(right)),
                    Instruction::Compute {
                        to,
                        operator,
                        left,
                        right,
                    } => format!(
                        "{} = {operator} {}, {}",
                        register(to),
                        show(left),
                        show(right)
                    ),
                    Instruction::Select {
                        to,
                        when,
                        then,
                        otherwise,
                    } => format!(
                        "{} = {} if {}, else {}",
                        register(to),
                        show(then),
                        show(when),
                        show(otherwise)
                    ),
                    Instruction::Jump { when, to, .. } => format!("if {}, go to {to}", show(when)),
                    Instruction::Fence(mode) => format!("fence {mode}"),
                    Instruction::Barrier(barrier) => barrier.to_string(),
                    Instruction::Cache(step) => format!("{step:?}"),
                    Instruction::Access(access) => {
                        let name = &self.locations[access.location].0;
                        let action = match access.action {
                            Action::Load => format!("load {name}"),
                            Action::Store(value) => format!("store {name}, {}", show(value)),
                            Action::Rmw(operator, value) => {
                                format!("{operator} {name}, {}", show(value))
                            }
                            Action::Cmpxchg {
                                expected,
                                new,
                                failure,
                            } => format!(
                                "cmpxchg {name}, {}, {} (else {failure})",
                                show(expected),
                                show(new)
                            ),
                        };
                        let result = access
                            .result
                            .map_or(String::new(), |to| register(to) + " = ");
                        let mode = access.mode.map_or("plain".into(), |mode| mode.to_string());
                        format!(
                            "{result}{action}: {mode}{}",
                            if access.as_loop { ", as a loop" } else { "" }
                        )
                    }
                };
                writeln!(f, "  {line}: {text}")?;
            }
        }
        Ok(())
    }
}
