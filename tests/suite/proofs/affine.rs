//! What `affine.apply`, `affine.min` and `affine.max` compute, as upstream lowers them.

use super::{
    integer_ops::compare,
    machine::{Flags, Machine},
    term::literal,
    value::Lane,
};
use mlir_atomics_ir::Op;
use regex::Regex;
use std::{collections::VecDeque, sync::LazyLock};

static TOKEN: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"\w+|[-+*(),]").unwrap());

/// Reads the results of a printed map, and computes them as it goes.
struct Reader<'a> {
    machine: &'a mut Machine,
    tokens: VecDeque<&'a str>,
    dimensions: &'a [Lane],
    symbols: &'a [Lane],
}

pub fn apply_map(machine: &mut Machine, op: Op, operands: &[Lane]) -> Option<Lane> {
    let text = op.attr("map")?.to_string();
    let (inputs, results) = text.split_once("->")?;
    let (dimensions, symbols) = operands.split_at(inputs.matches('d').count());
    let tokens = TOKEN.find_iter(results).map(|it| it.as_str()).skip(1);
    let mut reader = Reader {
        machine,
        tokens: tokens.collect(),
        dimensions,
        symbols,
    };
    let mut result = reader.sum()?;
    while reader.take(&[","]).is_some() {
        let (name, next) = (op.name().strip_prefix("affine.")?, reader.sum()?);
        result = reader.op(name, result, next)?;
    }
    Some(result)
}

fn number(value: i128) -> Lane {
    Lane::defined(literal(value as u128, 64))
}

fn select(predicate: &str, tested: Lane, then: Lane, otherwise: Lane) -> Lane {
    let holds = compare(predicate, tested.bits, number(0).bits);
    Lane::choose(holds, then, otherwise).poison_if(tested.poison)
}

impl<'a> Reader<'a> {
    fn take(&mut self, wanted: &[&str]) -> Option<&'a str> {
        let next = *self.tokens.front()?;
        wanted.contains(&next).then(|| self.tokens.pop_front())?
    }

    fn op(&mut self, name: &str, x: Lane, y: Lane) -> Option<Lane> {
        let flags = Flags(Vec::from_iter((name == "mul").then(|| "nsw".into())));
        self.machine.integer_op(name, &flags, &[x, y])
    }

    fn sum(&mut self) -> Option<Lane> {
        let mut sum = self.product()?;
        while let Some(sign) = self.take(&["+", "-"]) {
            let term = self.product()?;
            sum = self.op(if sign == "+" { "add" } else { "sub" }, sum, term)?;
        }
        Some(sum)
    }

    fn product(&mut self) -> Option<Lane> {
        let mut x = self.atom()?;
        while let Some(operator) = self.take(&["*", "mod", "floordiv", "ceildiv"]) {
            let y = self.atom()?;
            x = match operator {
                "*" => self.op("mul", x, y)?,
                "mod" => {
                    let remainder = self.op("srem", x, y)?;
                    select("slt", remainder, self.op("add", remainder, y)?, remainder)
                }
                "floordiv" => {
                    let dividend = select("slt", x, self.op("sub", number(-1), x)?, x);
                    let quotient = self.op("sdiv", dividend, y)?;
                    select("slt", x, self.op("sub", number(-1), quotient)?, quotient)
                }
                _ => {
                    let (negated, less) =
                        (self.op("sub", number(0), x)?, self.op("sub", x, number(1))?);
                    let quotient = self.op("sdiv", select("sle", x, negated, less), y)?;
                    let more = self.op("add", quotient, number(1))?;
                    select("sle", x, self.op("sub", number(0), quotient)?, more)
                }
            };
        }
        Some(x)
    }

    fn atom(&mut self) -> Option<Lane> {
        let token = self.tokens.pop_front()?;
        match token.split_at(1) {
            ("(", _) => self.sum().filter(|_| self.take(&[")"]).is_some()),
            ("-", _) => {
                let negated = self.atom()?;
                self.op("sub", number(0), negated)
            }
            ("d", position) => self
                .dimensions
                .get(position.parse::<usize>().ok()?)
                .copied(),
            ("s", position) => self.symbols.get(position.parse::<usize>().ok()?).copied(),
            _ => token.parse().ok().map(number),
        }
    }
}
