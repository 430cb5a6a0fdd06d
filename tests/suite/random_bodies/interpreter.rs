//! Runs a body from its structure, with poison and traps. It shares nothing with the compiler.
//!
//! Where an op may give several results, the body is run again for each of them.

use super::{floats, integers};
use crate::support::bodies::{Body, Element, Kind, OLD, Spelling, Term, Variable};

/// A run with more free choices than this has too many results to list.
const MAX_CHOICES: usize = 6;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Value {
    Bits(u128),
    /// A NaN of any sign and payload.
    Nan,
    /// Also stands for a value that is not specified, as both allow any result.
    Poison,
}

/// The body divides by zero or branches on poison, so anything may happen.
pub struct Trap;

/// What one run has decided where an op left it free.
#[derive(Default)]
pub struct Freedom {
    decisions: Vec<bool>,
    used: usize,
    /// LLVM need not quiet a signalling NaN, so any NaN after one may signal too.
    pub has_seen_signalling_nan: bool,
    /// Whether any float so far was other than a small whole number.
    pub has_seen_inexact_number: bool,
}

impl Freedom {
    pub fn decide(&mut self) -> bool {
        if self.used == self.decisions.len() {
            self.decisions.push(false);
        }
        self.used += 1;
        self.decisions[self.used - 1]
    }

    /// Moves on to decisions that no run has made yet, if there are any.
    fn next(mut self) -> Option<Self> {
        let last = self.decisions.iter().rposition(|decision| !decision)?;
        self.decisions.truncate(last);
        self.decisions.push(true);
        Some(Self {
            decisions: self.decisions,
            ..Self::default()
        })
    }
}

/// Every value that the body may leave in one lane, or none if it may leave anything.
pub fn allowed_results(body: &Body, inputs: &[(Variable, u128)]) -> Option<Vec<Value>> {
    let (mut results, mut next) = (Vec::new(), Some(Freedom::default()));
    while let Some(freedom) = next {
        let scope = inputs.iter().map(|&(name, bits)| (name, Value::Bits(bits)));
        let mut run = Run {
            scope: scope.collect(),
            freedom,
        };
        let result = run.body(body).ok()?;
        if result == Value::Poison || run.freedom.used > MAX_CHOICES {
            return None;
        }
        if !results.contains(&result) {
            results.push(result);
        }
        next = run.freedom.next();
    }
    Some(results)
}

struct Run {
    scope: Vec<(Variable, Value)>,
    freedom: Freedom,
}

impl Run {
    fn body(&mut self, body: &Body) -> Result<Value, Trap> {
        for (variable, term) in &body.captured {
            let value = self.term(term)?;
            self.scope.push((*variable, value));
        }
        let result = self.term(&body.result)?;
        match &body.write_if {
            Some(condition) if self.branch_on(condition)? == 0 => Ok(self.lookup(OLD)),
            _ => Ok(result),
        }
    }

    fn lookup(&self, variable: Variable) -> Value {
        let found = self.scope.iter().rfind(|entry| entry.0 == variable);
        found.unwrap().1
    }

    fn branch_on(&mut self, term: &Term) -> Result<u128, Trap> {
        match self.term(term)? {
            Value::Bits(bits) => Ok(bits),
            _ => Err(Trap),
        }
    }

    fn with(&mut self, variable: Variable, value: Value, term: &Term) -> Result<Value, Trap> {
        self.scope.push((variable, value));
        let result = self.term(term);
        self.scope.pop();
        result
    }

    fn term(&mut self, term: &Term) -> Result<Value, Trap> {
        let operands = &term.operands;
        match term.kind {
            Kind::Variable(variable) => Ok(self.lookup(variable)),
            Kind::Constant(bits) => Ok(Value::Bits(bits)),
            Kind::Call => self.term(&operands[0]),
            Kind::Let(variable) => {
                let value = self.term(&operands[0])?;
                self.with(variable, value, &operands[1])
            }
            Kind::Choice(Spelling::If | Spelling::Branches) => {
                let arm = 2 - self.branch_on(&operands[0])? as usize;
                self.term(&operands[arm])
            }
            Kind::Loop { carried, .. } => {
                let (trips, first) = (self.branch_on(&operands[0])?, self.term(&operands[1])?);
                (0..trips).try_fold(first, |value, _| self.with(carried, value, &operands[2]))
            }
            _ => {
                let values = operands.iter().map(|operand| self.term(operand));
                let values = values.collect::<Result<Vec<_>, _>>()?;
                self.compute(term, &values)
            }
        }
    }

    /// An op that takes all its operands as values.
    fn compute(&mut self, term: &Term, values: &[Value]) -> Result<Value, Trap> {
        let (from, to) = (term.operands[0].ty.element, term.ty.element);
        Ok(match (&term.kind, values) {
            (Kind::Choice(_), &[Value::Bits(1), then, _]) => then,
            (Kind::Choice(_), &[Value::Bits(0), _, otherwise]) => otherwise,
            (Kind::Choice(_), _) => Value::Poison,
            (Kind::Cast("arith.bitcast"), &[bits @ Value::Bits(_)]) => bits,
            (Kind::Cast("arith.bitcast"), _) => Value::Poison,
            _ if [from, to].into_iter().any(Element::is_float) => {
                floats::compute(&term.kind, [from, to], values, &mut self.freedom)
            }
            _ => integers::compute(&term.kind, [from, to], values)?,
        })
    }
}
