//! The places where a program may do either of two things.
//!
//! The program after a rewrite must be right whatever it chooses, so its choices are variables. The
//! program before need only have some way to match it, so it is run once for each way to choose.

use super::term::{Head, Term, truth, variable};
use super::value::Lane;
use indexmap::IndexSet;
use std::collections::HashSet;

/// More choices than this share their answers.
const MOST_TRIED: usize = 4;

#[derive(Default)]
pub struct Choices {
    /// The variables of the program after, which the program before copies where it can.
    variables: HashSet<String>,
    /// For the program before, one bit for each of its own choices.
    answers: Option<u32>,
    own: IndexSet<String>,
    /// The lanes of a vector share an answer, since each lane of a result is judged alone.
    pub lane: usize,
    asked_in_first_lane: usize,
    /// A freedom that these runs do not exhaust, which puts a counterexample in doubt.
    pub untried: Option<&'static str>,
}

impl Choices {
    /// The choices for one run of the program before.
    pub fn answering(&self, answers: u32) -> Self {
        Self {
            variables: self.variables.clone(),
            answers: Some(answers),
            ..Self::default()
        }
    }

    /// How many runs the program before needs, known after its first.
    pub fn runs(&self) -> u32 {
        1 << self.own.len().min(MOST_TRIED)
    }

    /// The same op on the same operands always chooses alike.
    fn variable(&mut self, op: &str, operands: &[Term], width: u32) -> Result<Term, String> {
        let name = format!("{op}{:?}", Vec::from_iter(operands.iter().map(|it| it.0)));
        if self.answers.is_none() {
            self.variables.insert(name.clone());
        }
        match self.variables.contains(&name) {
            true => Ok(variable(&name, width)),
            false => Err(name),
        }
    }

    fn answer(&mut self, name: String) -> bool {
        let index = self.own.insert_full(name).0;
        if index >= MOST_TRIED {
            self.untried = Some("it has too many choices of a zero's sign");
        }
        self.answers.unwrap_or(0) >> (index % MOST_TRIED) & 1 == 1
    }

    pub fn either(&mut self, op: &str, operands: &[Term]) -> Term {
        self.asked_in_first_lane += usize::from(self.lane == 0);
        let name = format!("{op} {}", self.asked_in_first_lane);
        (self.variable(op, operands, 0)).unwrap_or_else(|_| truth(self.answer(name)))
    }

    /// Whether this run regroups the sums that allow it.
    pub fn regroups(&mut self) -> bool {
        self.answers.is_some() && self.answer("reassoc".into())
    }

    /// Poison becomes any value.
    pub fn freeze(&mut self, lane: Lane) -> Lane {
        // The bits under a poison input are arbitrary already.
        if matches!(lane.bits.node().head, Head::Variable(_)) || lane.poison == truth(false) {
            return Lane::defined(lane.bits);
        }
        let any = self.variable("freeze", &[lane.bits, lane.poison], lane.bits.width());
        Lane::defined(match any {
            Ok(any) => lane.poison.choose(any, lane.bits),
            Err(_) => {
                self.untried = Some("only one value of a freeze is tried");
                lane.bits
            }
        })
    }
}
