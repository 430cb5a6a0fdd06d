//! Runs a loop's steps on terms, from one read of the location to the next exchange.

use super::{
    graph::{Access, At, Code, Computation, Graph, Jump, Kind, MAX_STEPS},
    terms::{Id, Term, Terms, Values},
};
use mlir_atomics_dialects::Ordering;
use rustc_hash::FxHashSet;

/// Why a loop stays as it is.
pub type Refusal = String;

pub const TOO_LARGE: &str = "its body is too large, or has a loop of its own";
pub const COUNTS: &str = "it carries a value that depends on the attempts";
pub const GIVES_UP: &str = "a failed exchange does not always lead to another try";

/// What is known on one path.
#[derive(Clone)]
pub struct State<V> {
    pub values: Values<V>,
    /// The bits that the last read gave.
    pub seen: Id,
    /// Two terms whose bits differ, since a strong exchange failed.
    unequal: Option<[Id; 2]>,
}

/// All the paths that lead to an exchange, joined.
pub struct Attempt<V> {
    pub exchange: At,
    /// Whether one of the paths is taken.
    pub condition: Id,
    pub state: State<V>,
}

pub struct Walker<'g, C: Code> {
    graph: &'g Graph<C>,
    pub terms: Terms<C>,
    /// The value that the first attempt expects, and the step where that attempt begins.
    guess: C::Value,
    start: At,
    /// The steps from `start` to the exchanges.
    inside: FxHashSet<At>,
    model: &'g Access,
    /// The location, once the first attempt has shown it.
    pub address: Option<Vec<Id>>,
    /// Covers every read and exchange that was passed.
    pub ordering: Ordering,
    /// The steps that were passed, and the parameters that were bound inside.
    pub passed: Vec<At>,
    pub bound: Vec<C::Value>,
    reads: u32,
    fuel: usize,
}

impl<'g, C: Code> Walker<'g, C> {
    pub fn new(
        graph: &'g Graph<C>,
        (guess, start): (C::Value, At),
        inside: FxHashSet<At>,
        model: &'g Access,
        ty: C::Type,
    ) -> Self {
        Self {
            graph,
            terms: Terms::new(ty),
            guess,
            start,
            inside,
            model,
            address: None,
            ordering: Ordering::Relaxed,
            passed: Vec::new(),
            bound: Vec::new(),
            reads: 0,
            fuel: 16 * MAX_STEPS,
        }
    }

    pub fn first_state(&mut self) -> State<C::Value> {
        let seen = self.read();
        let guess = self.terms.bitcast(seen, C::ty(self.guess));
        State {
            values: Values::from_iter([(self.guess, guess)]),
            seen,
            unequal: None,
        }
    }

    /// New bits. Reads past the 64th share a number, long after a loop is refused as too large.
    fn read(&mut self) -> Id {
        self.reads += 1;
        self.terms.add(Term::Seen((self.reads - 1).min(63)))
    }

    pub fn term(&mut self, state: &State<C::Value>, value: C::Value) -> Id {
        let outside = || C::truth(value).map_or(Term::Captured(value), Term::Bool);
        (state.values.get(&value).copied()).unwrap_or_else(|| self.terms.add(outside()))
    }

    pub fn operands(&mut self, state: &State<C::Value>, at: At) -> Vec<Id> {
        let operands = &self.graph.steps[at].operands;
        Vec::from_iter(operands.iter().map(|&value| self.term(state, value)))
    }

    /// Takes an access into the raised update, whose ordering must then cover it.
    pub fn absorb(&mut self, access: &Access) -> Result<(), Refusal> {
        if let Some(obstacle) = access.obstacle {
            return Err(obstacle.into());
        }
        if let Some(ordering) = access.ordering {
            if access.scope != self.model.scope {
                return Err("its accesses have different scopes".into());
            }
            self.ordering = both(self.ordering, ordering);
        }
        Ok(())
    }

    /// The step after an exchange, and the state there.
    pub fn after(&mut self, attempt: &Attempt<C::Value>, succeeds: bool) -> (At, State<C::Value>) {
        let (step, mut state) = (&self.graph.steps[attempt.exchange], attempt.state.clone());
        state.unequal = None;
        if !succeeds {
            let expected = std::mem::replace(&mut state.seen, self.read());
            // A weak exchange may fail on the very bits that it expected.
            if matches!(&step.kind, Kind::Exchange(access) if !access.is_weak) {
                state.unequal = Some([expected, state.seen]);
            }
        }
        let outcome = [state.seen, self.terms.add(Term::Bool(succeeds))];
        match step.results[..] {
            [pair] => {
                let term = self.terms.add(Term::Pair(outcome[0], outcome[1]));
                state.values.insert(pair, term);
            }
            _ => (state.values).extend(step.results.iter().copied().zip(outcome)),
        }
        (step.jumps[0].to, state)
    }

    /// Follows every path from `at` to an exchange. `None` if all of them leave the loop.
    pub fn attempt(
        &mut self,
        mut at: At,
        mut state: State<C::Value>,
        forks: usize,
    ) -> Result<Option<Attempt<C::Value>>, Refusal> {
        const MAX_FORKS: usize = 32;
        loop {
            self.fuel = self.fuel.checked_sub(1).ok_or(TOO_LARGE)?;
            let step = &self.graph.steps[at];
            if forks > 0 && (at == self.start || !self.inside.contains(&at)) {
                let end = self.leave(at, state).0;
                let reads_again =
                    end == self.start || self.graph.definitions.get(&self.guess) == Some(&end);
                return match reads_again && self.address.is_none() {
                    true => Err("it waits for another thread, as a lock does".into()),
                    false => Ok(None),
                };
            }
            self.passed.push(at);
            let jump = match (&step.kind, self.advance(at, &mut state)) {
                (_, Some(jump)) => jump,
                (Kind::Exchange(_), _) => {
                    return Ok(Some(Attempt {
                        exchange: at,
                        condition: self.terms.add(Term::Bool(true)),
                        state,
                    }));
                }
                (Kind::Branch, _) if forks == MAX_FORKS => return Err(TOO_LARGE.into()),
                (Kind::Branch, _) => return self.fork(at, &state, forks + 1),
                (Kind::Load(access), _)
                    if forks == 0 && Some(self.operands(&state, at)) == self.address =>
                {
                    self.absorb(access)?;
                    state.seen = self.read();
                    let loaded = self.terms.bitcast(state.seen, C::ty(step.results[0]));
                    state.values.insert(step.results[0], loaded);
                    &step.jumps[0]
                }
                _ if step.jumps.is_empty() => return Err(GIVES_UP.into()),
                (Kind::Load(_), _) => return Err("its body reads memory".into()),
                (Kind::Trapping, _) => return Err(format!("'{}' in it may trap", step.name)),
                _ => return Err(format!("it holds '{}', which is not pure", step.name)),
            };
            at = self.take(jump, &mut state)?;
        }
    }

    fn fork(
        &mut self,
        at: At,
        state: &State<C::Value>,
        forks: usize,
    ) -> Result<Option<Attempt<C::Value>>, Refusal> {
        let step = &self.graph.steps[at];
        let test = self.term(state, step.operands[0]);
        let mut arm = |jump: &Jump<C::Value>| {
            let mut state = state.clone();
            match self.inside.contains(&jump.to) {
                true => _ = self.take(jump, &mut state)?,
                false => self.bind(jump, &mut state),
            }
            self.attempt(jump.to, state, forks)
        };
        let (then, otherwise) = (arm(&step.jumps[0])?, arm(&step.jumps[1])?);
        let never = self.terms.add(Term::Bool(false));
        let [if_true, if_false] =
            [&then, &otherwise].map(|arm| arm.as_ref().map_or(never, |it| it.condition));
        let condition = self.terms.select(test, if_true, if_false);
        let joined = match (then, otherwise) {
            (Some(mut then), Some(otherwise)) => {
                if then.exchange != otherwise.exchange {
                    return Err("it chooses between two exchanges".into());
                }
                // The order of the terms must not depend on where values lie in memory.
                let mut others = Vec::from_iter(otherwise.state.values);
                others
                    .sort_by_key(|(value, other)| (*other, then.state.values.get(value).copied()));
                for (value, other) in others {
                    let own = then.state.values.entry(value).or_insert(other);
                    *own = self.terms.select(test, *own, other);
                }
                Some(then)
            }
            (then, otherwise) => then.or(otherwise),
        };
        Ok(joined.map(|joined| Attempt {
            condition,
            ..joined
        }))
    }

    /// Follows the one path from `at` while it only computes, until it has left the loop and is given
    /// values. Gives where it stopped, and the shapes of those values.
    pub fn leave(&mut self, mut at: At, mut state: State<C::Value>) -> (At, Vec<usize>) {
        for _ in 0..MAX_STEPS {
            let next = (at != self.start).then(|| self.advance(at, &mut state));
            let Some(jump) = next.flatten() else { break };
            self.passed.push(at);
            self.bind(jump, &mut state);
            at = jump.to;
            if !jump.bindings.is_empty() && !self.inside.contains(&at) {
                let shape = |(it, _): &(_, _)| self.terms.facts(state.values[it]).shape;
                return (at, Vec::from_iter(jump.bindings.iter().map(shape)));
            }
        }
        (at, Vec::new())
    }

    /// Whether an exchange can be reached from `at` before the next first attempt.
    pub fn is_inside(&self, at: At) -> bool {
        at != self.start && self.inside.contains(&at)
    }

    fn bind(&mut self, jump: &Jump<C::Value>, state: &mut State<C::Value>) {
        let arguments = jump
            .bindings
            .iter()
            .map(|&(it, from)| (it, self.term(state, from)));
        let arguments = Vec::from_iter(arguments);
        state.values.extend(arguments);
    }

    /// Goes on within the loop. What was bound before the first attempt must not change.
    fn take(&mut self, jump: &Jump<C::Value>, state: &mut State<C::Value>) -> Result<At, Refusal> {
        self.fuel = self
            .fuel
            .checked_sub(jump.bindings.len())
            .ok_or(TOO_LARGE)?;
        self.bind(jump, state);
        let parameters = jump.bindings.iter().map(|&(parameter, _)| parameter);
        if self.is_inside(jump.to) {
            self.bound.extend(parameters);
        } else if !jump.bindings.is_empty()
            && (jump.to == self.start || self.graph.between(self.start, &[jump.to]).is_none())
        {
            let guessed_from = (self.graph.definitions.get(&self.guess))
                .map(|&at| &self.graph.steps[at])
                .filter(|step| matches!(step.kind, Kind::Compute(_)))
                .map(|step| step.operands[0])
                .filter(|&pair| self.graph.use_count(pair) == 1);
            for parameter in parameters.filter(|&it| it != self.guess && Some(it) != guessed_from) {
                if *self.terms.get(state.values[&parameter]) != Term::Captured(parameter) {
                    return Err(COUNTS.into());
                }
            }
        }
        Ok(jump.to)
    }

    /// Runs a step that has no effect, and gives its jump if that is known.
    fn advance(&mut self, at: At, state: &mut State<C::Value>) -> Option<&'g Jump<C::Value>> {
        let step = &self.graph.steps[at];
        match step.kind {
            Kind::Pass => {}
            Kind::Branch => {
                let test = self.term(state, step.operands[0]);
                return step.jumps.get(usize::from(!self.terms.truth(test)?));
            }
            Kind::Compute(computation) => {
                let inputs = self.operands(state, at);
                let is_same = |(&id, &value)| *self.terms.get(id) == Term::Captured(value);
                // On the way back to the start, it computes what it did before the first attempt.
                if !self.inside.contains(&at) && inputs.iter().zip(&step.operands).all(is_same) {
                    return step.jumps.first();
                }
                for (position, &result) in step.results.iter().enumerate() {
                    let term = match self.simplified(computation, &inputs, result, state) {
                        Some(term) => term,
                        // A copy of it might choose other bits.
                        None if computation == Computation::Freeze => return None,
                        None => self.terms.add_named(
                            Term::Result(at, inputs.clone(), position),
                            &step.name,
                            computation == Computation::Approximate,
                        ),
                    };
                    state.values.insert(result, term);
                }
            }
            _ => return None,
        }
        step.jumps.first()
    }

    fn simplified(
        &mut self,
        computation: Computation,
        inputs: &[Id],
        result: C::Value,
        state: &State<C::Value>,
    ) -> Option<Id> {
        let terms = &mut self.terms;
        let known = |position: usize| Some((terms.truth(inputs[position])?, inputs[1 - position]));
        let truth = match computation {
            Computation::Bitcast => return Some(terms.bitcast(inputs[0], C::ty(result))),
            Computation::Freeze => {
                let is_read = matches!(terms.get(terms.bits(inputs[0])), Term::Seen(_));
                return (is_read || terms.truth(inputs[0]).is_some()).then_some(inputs[0]);
            }
            Computation::Field(position) => {
                let pair = terms.get(inputs[0]);
                return matches!(pair, Term::Pair(..)).then(|| pair.inputs()[position]);
            }
            Computation::Select => return Some(inputs[2 - usize::from(terms.truth(inputs[0])?)]),
            Computation::Equal(if_equal) => {
                let [left, right] = [inputs[0], inputs[1]].map(|id| terms.bits(id));
                match (terms.truth(left), terms.truth(right)) {
                    (Some(left), Some(right)) => (left == right) == if_equal,
                    _ if left == right && matches!(terms.get(left), Term::Seen(_)) => if_equal,
                    _ if [Some([left, right]), Some([right, left])].contains(&state.unequal) => {
                        !if_equal
                    }
                    _ => return None,
                }
            }
            Computation::And | Computation::Or => match known(0).or(known(1))? {
                (truth, _) if truth == (computation == Computation::Or) => truth,
                (_, other) => return Some(other),
            },
            Computation::Xor => terms.truth(inputs[0])? != terms.truth(inputs[1])?,
            Computation::Approximate | Computation::Other => C::truth(result)?,
        };
        Some(terms.add(Term::Bool(truth)))
    }
}

/// The weakest ordering that is as strong as both.
pub fn both(first: Ordering, second: Ordering) -> Ordering {
    match (first, second) {
        (Ordering::SeqCst, _) | (_, Ordering::SeqCst) => Ordering::SeqCst,
        (Ordering::Relaxed, other) | (other, Ordering::Relaxed) => other,
        _ if first == second => first,
        _ => Ordering::AcqRel,
    }
}
