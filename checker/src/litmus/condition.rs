//! A test's final condition.

use super::{
    Error, Pair, Rule, next,
    reader::{Reader, Slot, number},
};
use crate::program::{Outcome, Word};

pub struct Condition {
    is_universal: bool,
    formula: Formula,
    slots: Vec<Slot>,
}

enum Formula {
    /// Any of none is false, and all of none is true.
    Any(Vec<Formula>),
    All(Vec<Formula>),
    Not(Box<Formula>),
    Is(Slot, Word),
    Same(Slot, Slot),
}

impl Condition {
    pub fn read(reader: &Reader, quantifier: &Pair, formula: Pair) -> Result<Self, Error> {
        let mut slots = Vec::new();
        let formula = Formula::read(reader, formula, &mut slots)?;
        Ok(match quantifier.as_str() {
            "exists" | "final" => Self {
                is_universal: false,
                formula,
                slots,
            },
            "forall" => Self {
                is_universal: true,
                formula,
                slots,
            },
            _ => Self {
                is_universal: true,
                formula: Formula::Not(formula.into()),
                slots,
            },
        })
    }

    pub fn holds<'o>(&self, mut outcomes: impl Iterator<Item = &'o Outcome>) -> bool {
        let satisfies = |outcome| self.formula.holds(outcome);
        if self.is_universal {
            outcomes.all(satisfies)
        } else {
            outcomes.any(satisfies)
        }
    }

    /// The places that it names.
    pub fn slots(&self) -> &[Slot] {
        &self.slots
    }
}

pub fn value(slot: Slot, outcome: &Outcome) -> Word {
    match slot {
        Slot::Register(thread, register) => outcome.registers[thread][register],
        Slot::Location(location) => outcome.memory[location],
    }
}

impl Formula {
    fn read(reader: &Reader, pair: Pair, slots: &mut Vec<Slot>) -> Result<Self, Error> {
        let (rule, text, mut parts) = (pair.as_rule(), pair.as_str(), pair.into_inner());
        if rule == Rule::test {
            let (left, relation, right) = (next(&mut parts), next(&mut parts), next(&mut parts));
            let mut slot = |place| reader.slot(place).inspect(|&slot| slots.push(slot));
            let test = match right.as_rule() {
                Rule::number => Self::Is(slot(&left)?, number(&right)?),
                Rule::pointee => Self::Is(slot(&left)?, reader.address(&right)?),
                _ => Self::Same(slot(&left)?, slot(&right)?),
            };
            return Ok(if relation.as_str() == "!=" {
                Self::Not(test.into())
            } else {
                test
            });
        }
        let parts = parts
            .map(|part| Self::read(reader, part, slots))
            .collect::<Result<_, _>>()?;
        Ok(match rule {
            Rule::negation => Self::Not(Self::All(parts).into()),
            Rule::any_of => Self::Any(parts),
            Rule::truth if text == "false" => Self::Any(parts),
            _ => Self::All(parts),
        })
    }

    fn holds(&self, outcome: &Outcome) -> bool {
        match self {
            Self::Any(parts) => parts.iter().any(|part| part.holds(outcome)),
            Self::All(parts) => parts.iter().all(|part| part.holds(outcome)),
            Self::Not(part) => !part.holds(outcome),
            Self::Is(slot, expected) => value(*slot, outcome) == *expected,
            Self::Same(left, right) => value(*left, outcome) == value(*right, outcome),
        }
    }
}
