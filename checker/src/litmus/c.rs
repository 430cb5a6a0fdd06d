//! Tests in C and OpenCL.

use super::{
    Error, Pair, Rule, next,
    reader::{Reader, number},
};
use crate::program::{Action, Instruction, Mode, Operand, Operator, TestAccess, Thread};
use mlir_atomics_dialects::{Ordering, Scope};

pub fn read<'t>(
    reader: &mut Reader,
    is_opencl: bool,
    init: Pair,
    functions: impl Iterator<Item = Pair<'t>>,
) -> Result<(), Error> {
    let functions = Vec::from_iter(functions.map(|function| Vec::from_iter(function.into_inner())));
    functions
        .iter()
        .try_for_each(|parts| reader.add_thread(&parts[0]))?;
    reader.read_initial_values(init)?;
    for (thread, parts) in functions.iter().enumerate() {
        let mut parameters = Vec::new();
        for parameter in &parts[1..parts.len() - 1] {
            if parameter
                .clone()
                .into_inner()
                .any(|word| word.as_str().trim_matches('_') == "local")
            {
                return Err(Error::at(
                    parameter,
                    "local memory is not modelled; use global",
                ));
            }
            let name = next(&mut parameter.clone().into_inner().rev());
            parameters.push((name.as_str(), reader.location(&name)?));
        }
        let default_scope = if is_opencl {
            Scope::Device
        } else {
            Scope::System
        };
        Function {
            reader,
            thread,
            parameters,
            default_scope,
        }
        .statement(parts[parts.len() - 1].clone())?;
    }
    Ok(())
}

struct Function<'r, 't> {
    reader: &'r mut Reader,
    thread: usize,
    parameters: Vec<(&'t str, usize)>,
    default_scope: Scope,
}

impl Function<'_, '_> {
    fn code(&mut self) -> &mut Thread {
        &mut self.reader.test.threads[self.thread]
    }

    fn statement(&mut self, pair: Pair) -> Result<(), Error> {
        let mut parts = pair.clone().into_inner();
        match pair.as_rule() {
            Rule::block => parts.try_for_each(|statement| self.statement(statement))?,
            Rule::branch => {
                let condition = self.value(next(&mut parts))?;
                let to_else = self.code().jump_unless(condition);
                self.statement(next(&mut parts))?;
                let to_end = parts.peek().map(|_| self.code().jump(Operand::Constant(1)));
                self.code().land(to_else);
                parts.try_for_each(|statement| self.statement(statement))?;
                for jump in to_end.into_iter().chain([to_else]) {
                    self.code().join(jump);
                }
                to_end.inspect(|&jump| self.code().land(jump));
            }
            Rule::assignment => {
                let mut parts = parts.rev();
                let value = self.value(next(&mut parts))?;
                let register = self.reader.register(self.thread, next(&mut parts).as_str());
                self.code().set(register, value);
            }
            Rule::declaration => {
                _ = self
                    .reader
                    .register(self.thread, next(&mut parts.rev()).as_str())
            }
            Rule::plain_store => {
                let (pointer, value) = (next(&mut parts), self.value(next(&mut parts))?);
                self.access(&pointer, Action::Store(value), None)?;
            }
            _ => drop(self.value(pair)?),
        }
        Ok(())
    }

    fn value(&mut self, pair: Pair) -> Result<Operand, Error> {
        let mut parts = pair.clone().into_inner();
        match pair.as_rule() {
            Rule::number => number(&pair).map(Operand::Constant),
            Rule::name => self
                .reader
                .known_register(self.thread, &pair)
                .map(Operand::Register),
            Rule::plain_load => self.access(&next(&mut parts), Action::Load, None),
            Rule::call => self.call(&next(&mut parts), &Vec::from_iter(parts)),
            _ => {
                let mut left = self.value(next(&mut parts))?;
                while let Some(symbol) = parts.next() {
                    let operator = match symbol.as_str() {
                        "+" => Operator::Add,
                        "-" => Operator::Sub,
                        "==" => Operator::Eq,
                        _ => Operator::Ne,
                    };
                    let right = self.value(next(&mut parts))?;
                    left = self.code().compute(operator, left, right);
                }
                Ok(left)
            }
        }
    }

    fn access(
        &mut self,
        pointer: &Pair,
        action: Action,
        mode: Option<Mode>,
    ) -> Result<Operand, Error> {
        let parameter = self
            .parameters
            .iter()
            .find(|parameter| parameter.0 == pointer.as_str().trim());
        let &(_, location) = parameter.ok_or_else(|| {
            Error::at(pointer, "an address must be one of the thread's parameters")
        })?;
        let result = (!matches!(action, Action::Store(_))).then(|| self.code().new_register());
        self.reader.push(
            self.thread,
            pointer,
            Instruction::Access(TestAccess::new(location, action, result, mode)),
        )?;
        Ok(result.map_or(Operand::Constant(0), Operand::Register))
    }

    fn call(&mut self, callee: &Pair, arguments: &[Pair]) -> Result<Operand, Error> {
        let name = callee.as_str().strip_prefix("atomic_").unwrap_or_default();
        let (base, is_explicit) = name
            .strip_suffix("_explicit")
            .map_or((name, name.ends_with("fence")), |base| (base, true));
        let operator = match base {
            "exchange" => Some(Operator::Xchg),
            _ => [
                Operator::Add,
                Operator::Sub,
                Operator::And,
                Operator::Or,
                Operator::Xor,
            ]
            .into_iter()
            .find(|operator| base == format!("fetch_{operator}")),
        };
        let (values, orders) = match base {
            "thread_fence" => (0, 1),
            "load" | "work_item_fence" => (1, 1),
            "compare_exchange_strong" => (3, 2),
            _ if base == "store" || operator.is_some() => (2, 1),
            _ => {
                return Err(Error::at(
                    callee,
                    format!(
                        "`{}` is not among the atomic calls that a test may use",
                        callee.as_str()
                    ),
                ));
            }
        };
        let given = values + if is_explicit { orders } else { 0 };
        if arguments.len() != given && !(is_explicit && arguments.len() == given + 1) {
            return Err(Error::at(
                callee,
                format!("this call takes {given} arguments"),
            ));
        }
        let order = |index: usize| {
            arguments
                .get(values + index)
                .map_or(Ok(Ordering::SeqCst), ordering)
        };
        // A load has nothing to release, and a store nothing to acquire.
        let order_for_access = match (base, order(0)?) {
            ("load", order) => order.without_write(),
            ("store", Ordering::Acquire) => Ordering::Relaxed,
            ("store", Ordering::AcqRel) => Ordering::Release,
            (_, order) => order,
        };
        let mode = Mode {
            order: order_for_access,
            scope: arguments.get(given).map_or(Ok(self.default_scope), scope)?,
        };
        let action = match (base, operator) {
            ("load", _) => Action::Load,
            ("store", _) => Action::Store(self.value(arguments[1].clone())?),
            (_, Some(operator)) => Action::Rmw(operator, self.value(arguments[1].clone())?),
            ("compare_exchange_strong", _) => {
                return self.compare_exchange(arguments, mode, order(1)?.without_write());
            }
            ("work_item_fence", _) if arguments[0].as_str().trim() != "CLK_GLOBAL_MEM_FENCE" => {
                return Err(Error::at(
                    &arguments[0],
                    "only CLK_GLOBAL_MEM_FENCE is modelled",
                ));
            }
            _ if mode.order == Ordering::Relaxed => return Ok(Operand::Constant(0)),
            _ => {
                return self
                    .reader
                    .push(self.thread, callee, Instruction::Fence(mode))
                    .map(|()| Operand::Constant(0));
            }
        };
        self.access(&arguments[0], action, Some(mode))
    }

    /// The expected value is read from its location, and the value found is written there on failure.
    fn compare_exchange(
        &mut self,
        arguments: &[Pair],
        mode: Mode,
        failure: Ordering,
    ) -> Result<Operand, Error> {
        let new = self.value(arguments[2].clone())?;
        let expected = self.access(&arguments[1], Action::Load, None)?;
        let found = self.access(
            &arguments[0],
            Action::Cmpxchg {
                expected,
                new,
                failure,
            },
            Some(mode),
        )?;
        let succeeded = self.code().compute(Operator::Eq, found, expected);
        let skip = self.code().jump(succeeded);
        self.access(&arguments[1], Action::Store(found), None)?;
        self.code().land(skip);
        self.code().join(skip);
        Ok(succeeded)
    }
}

fn ordering(word: &Pair) -> Result<Ordering, Error> {
    let name = word
        .as_str()
        .trim()
        .strip_prefix("memory_order_")
        .and_then(|name| name.parse().ok());
    name.ok_or_else(|| {
        Error::at(
            word,
            "the orders are memory_order_relaxed, _acquire, _release, _acq_rel and _seq_cst",
        )
    })
}

fn scope(word: &Pair) -> Result<Scope, Error> {
    Ok(match word.as_str().trim().strip_prefix("memory_scope_") {
        Some("work_item") => Scope::Thread,
        Some("sub_group") => Scope::Subgroup,
        Some("work_group") => Scope::Workgroup,
        Some("device") => Scope::Device,
        Some("all_svm_devices" | "all_devices") => Scope::System,
        _ => {
            return Err(Error::at(
                word,
                "the scopes are memory_scope_work_item, _sub_group, _work_group, _device and _all_svm_devices",
            ));
        }
    })
}
