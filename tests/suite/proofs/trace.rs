//! Runs a function while other threads change its memory, and records what it does.

use super::{
    choices::Choices,
    folds::{functions, parse},
    machine::Machine,
    memory::Memory,
    solver::{Answer, Solver},
    term::{Term, forget_terms, variable},
    value::{Encoded, Lanes, arbitrary},
};
use mlir_atomics_ir::{Op, Value};

/// One access. It finds any bits at all.
#[derive(Clone, Copy)]
pub struct Step {
    pub runs: Term,
    pub before: Term,
    pub after: Term,
    pub is_in_loop: bool,
}

/// One turn of a loop that carries one value, from any state.
#[derive(Clone, Copy)]
pub struct Round {
    pub is_entered: Term,
    pub first_state: Term,
    pub state: Term,
    pub next: Term,
    pub again: Term,
}

#[derive(Default)]
pub struct Trace {
    pub steps: Vec<Step>,
    pub round: Option<Round>,
    is_in_loop: bool,
}

impl Machine {
    /// Lets other threads write, if there are any, and gives what memory then holds.
    pub fn start_step(&mut self) -> Term {
        if let Some(trace) = &self.trace {
            let name = format!("found{}", trace.steps.len());
            self.memory.bits = variable(&name, self.memory.bits.width());
        }
        self.memory.bits
    }

    pub fn end_step(&mut self, before: Term) {
        let (runs, after) = (self.is_running(), self.memory.bits);
        if let Some(trace) = &mut self.trace {
            trace.steps.push(Step {
                runs,
                before,
                after,
                is_in_loop: trace.is_in_loop,
            });
        }
    }

    pub fn one_round(&mut self, op: Op, first: &[Lanes]) -> Encoded<Vec<Lanes>> {
        let state = arbitrary("state", op.operand(0).ty(), false)?;
        self.trace.as_mut().unwrap().is_in_loop = true;
        let mut results = self.region(op.region(0), std::slice::from_ref(&state))?;
        let round = Round {
            again: self.branch_on(results.remove(0)[0]),
            is_entered: self.is_running(),
            first_state: first[0][0].bits,
            state: state[0].bits,
            next: results[0][0].bits,
        };
        let trace = self.trace.as_mut().unwrap();
        trace.is_in_loop = false;
        match (first.len(), trace.round.replace(round)) {
            (1, None) => Ok(results),
            _ => Err("a second loop, or a second value in one".into()),
        }
    }
}

/// Whether something holds of the one function in `text`, whose address names the byte `start` of
/// `bytes`. `claims` gets its arguments too.
pub fn holds(
    solver: &mut Solver,
    text: &str,
    [start, bytes]: [u32; 2],
    claims: impl FnOnce(&mut Machine, Trace, &[Lanes]) -> Vec<Term>,
) -> bool {
    let context = mlir_atomics::context();
    let module = parse(&context, text);
    let body = functions(&module)[0].1.region(0);
    let argument = |it: Value| arbitrary(&format!("arg{}", it.position()), it.ty(), false).unwrap();
    let arguments = Vec::from_iter(body.entry().unwrap().arguments().into_iter().map(argument));
    let mut machine = Machine::new(Choices::default(), Memory::new(bytes, start));
    machine.trace = Some(Trace::default());
    machine.region(body, &arguments).unwrap();
    let trace = machine.trace.take().unwrap();
    let claims = [
        claims(&mut machine, trace, &arguments),
        vec![!machine.undefined],
    ]
    .concat();
    let all_hold = claims.into_iter().all(|it| match solver.can_hold(!it) {
        Answer::Never => true,
        Answer::Sometimes(_) => false,
        _ => panic!("Z3 cannot decide a claim on\n{text}"),
    });
    forget_terms();
    all_hold
}

pub fn implies(condition: Term, claim: Term) -> Term {
    !condition | claim
}
