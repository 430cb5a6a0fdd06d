//! Decides which compare-exchange loops are one update.
//!
//! A raised loop becomes an `atomic.modify` followed by the loop's own first attempt, with the old
//! value as its guess and an exchange that only says that it succeeded. So every value that is used
//! after the loop is computed as before. That is a run which the loop could have had, in one of two ways:
//!
//! - Its guess is a load just before it. That load could have read the old value.
//! - It always writes, and a failure changes nothing but its guess. Then one failure could have found
//!   the old value.

use super::{
    graph::{Access, At, Code, Computation, Graph, Kind, MAX_STEPS},
    terms::{Id, Term, Terms},
    walk::{Attempt, COUNTS, GIVES_UP, Refusal, TOO_LARGE, Walker},
};
use mlir_atomics_dialects::Ordering;
use rustc_hash::{FxHashMap, FxHashSet};

/// The most copies of the exchange, where attempts were peeled off the loop.
const MAX_COPIES: usize = 4;
const NOT_THE_BITS: &str = "it is not seen to try again on the bits that it found";

/// A loop that is one update.
pub struct Raised<C: Code> {
    /// The update goes before this step.
    pub start: At,
    /// The first attempt's exchange. No other can be reached once it succeeds.
    pub exchange: At,
    /// What the old value replaces, and its load if the update stands for that too.
    pub guess: C::Value,
    pub load: Option<At>,
    pub ordering: Ordering,
    pub address: Vec<Id>,
    pub new: Id,
    /// Whether it writes, unless it always does.
    pub write: Option<Id>,
    /// The loop's steps, which then fold away.
    pub steps: Vec<At>,
    terms: Terms<C>,
}

impl<C: Code> Raised<C> {
    /// Builds the terms that depend on the old value, or the others, which must come first. `build` is
    /// given a term and its inputs.
    pub fn build(
        &self,
        varying: bool,
        values: &mut FxHashMap<Id, C::Value>,
        mut build: impl FnMut(&Term<C::Value, C::Type>, &[C::Value]) -> C::Value,
    ) {
        let roots = [&self.address[..], &[self.new], self.write.as_slice()].concat();
        for id in self.terms.needed(&roots) {
            if (self.terms.facts(id).reads != 0) == varying {
                let term = self.terms.get(id);
                let inputs = Vec::from_iter(term.inputs().iter().map(|input| values[input]));
                values.insert(id, build(term, &inputs));
            }
        }
    }
}

/// What becomes of a function's loops.
pub struct Verdicts<C: Code> {
    pub raised: Vec<Raised<C>>,
    /// The exchange of each loop that stays, and the warning for it.
    pub kept: Vec<(At, String)>,
}

pub fn find<C: Code>(graph: &Graph<C>) -> Verdicts<C> {
    let (mut raised, mut kept) = (Vec::new(), Vec::new());
    // The exchanges and guesses of the raised loops.
    let (mut taken, mut guesses) = (FxHashSet::default(), FxHashSet::default());
    // A loop comes after the attempts that were peeled off it, and it leads back to them.
    for (at, step) in graph.steps.iter().enumerate().rev() {
        let Kind::Exchange(access) = &step.kind else {
            continue;
        };
        if taken.contains(&at) {
            continue;
        }
        let sources = Sources::of(graph, at);
        let mut refusal = access.obstacle.map(Refusal::from);
        for &guess in sources.guesses.iter().filter(|_| access.obstacle.is_none()) {
            match judge(graph, at, access, guess, &sources.exchanges) {
                Ok((found, copies))
                    if !copies.iter().any(|it| taken.contains(it)) && guesses.insert(guess) =>
                {
                    taken.extend(copies);
                    raised.push(found);
                    break;
                }
                Ok(_) => {}
                Err(why) => refusal = refusal.or(why),
            }
        }
        if !taken.contains(&at) && graph.is_retried(at) {
            let why = refusal.unwrap_or(NOT_THE_BITS.into());
            let warning = format!("this compare-exchange loop stays as it is written, as {why}");
            kept.push((at, warning));
        }
    }
    kept.retain(|(at, _)| !taken.contains(at));
    kept.reverse();
    raised.reverse();
    Verdicts { raised, kept }
}

/// Where an exchange's expected value comes from.
struct Sources<V> {
    /// What may be the first attempt's guess, the best first.
    guesses: Vec<V>,
    exchanges: Vec<At>,
}

impl<V: Copy + Eq + std::hash::Hash> Sources<V> {
    fn of<C: Code<Value = V>>(graph: &Graph<C>, exchange: At) -> Self {
        const MAX_VALUES: usize = 32;
        let expected = |at: At| graph.steps[at].operands.iter().rev().nth(1).copied();
        let mut values = indexmap::IndexSet::<V>::from_iter(expected(exchange));
        let (mut loads, mut carried, mut exchanges) = (Vec::new(), None, vec![exchange]);
        for index in 0..MAX_VALUES {
            let Some(&value) = values.get_index(index) else {
                break;
            };
            if let Some((_, arguments)) = graph.parameters.get(&value) {
                carried = carried.or(Some(value));
                values.extend(arguments.iter().take(MAX_VALUES));
            }
            let Some(&at) = graph.definitions.get(&value) else {
                continue;
            };
            let operands = &graph.steps[at].operands;
            match graph.steps[at].kind {
                Kind::Load(_) => loads.push((at, value)),
                Kind::Exchange(_) if !exchanges.contains(&at) => {
                    exchanges.push(at);
                    values.extend(expected(at));
                }
                Kind::Compute(Computation::Field(0)) => {
                    carried = carried.or(Some(value));
                    values.insert(operands[0]);
                }
                Kind::Compute(Computation::Bitcast | Computation::Freeze) => {
                    values.insert(operands[0]);
                }
                Kind::Compute(Computation::Select) => values.extend(&operands[1..]),
                _ => {}
            }
        }
        loads.sort_by_key(|&(at, _)| at);
        let loads = loads.into_iter().map(|(_, value)| value).take(MAX_COPIES);
        Self {
            guesses: loads.chain(carried).collect(),
            exchanges,
        }
    }
}

/// Where the first attempt begins. An update that stands for a load goes as late as it can, after the
/// values that it needs.
fn start_of<C: Code>(graph: &Graph<C>, guess: C::Value) -> Option<At> {
    let Some(&definition) = graph.definitions.get(&guess) else {
        return Some(graph.parameters.get(&guess)?.0);
    };
    let mut at = graph.steps[definition].jumps.first()?.to;
    if let Kind::Load(load) = &graph.steps[definition].kind {
        let is_unordered = load.ordering.is_none_or(|it| it == Ordering::Relaxed);
        for step in graph.steps[at..].iter().take(MAX_STEPS) {
            let may_pass = match &step.kind {
                Kind::Compute(_) => true,
                Kind::Load(it) => is_unordered && it.ordering.is_none() && it.obstacle.is_none(),
                _ => false,
            };
            if !may_pass || step.operands.contains(&guess) {
                break;
            }
            at = step.jumps.first()?.to;
        }
    }
    Some(at)
}

/// Gives the update and the exchanges that it replaces. There is no refusal if `guess` has nothing to
/// do with this loop.
fn judge<C: Code>(
    graph: &Graph<C>,
    exchange: At,
    model: &Access,
    guess: C::Value,
    exchanges: &[At],
) -> Result<(Raised<C>, Vec<At>), Option<Refusal>> {
    let start = start_of(graph, guess).ok_or(None)?;
    let load = (graph.definitions.get(&guess)).and_then(|&at| match &graph.steps[at].kind {
        Kind::Load(access) => Some((at, access)),
        _ => None,
    });
    let inside = (load.and_then(|_| graph.between(start, exchanges)))
        .or_else(|| graph.between(start, &[exchange]))
        .ok_or(None)?;
    let ty = C::ty(*graph.steps[exchange].operands.last().ok_or(None)?);
    let mut walker = Walker::new(graph, (guess, start), inside, model, ty);

    let state = walker.first_state();
    let first = walker.attempt(start, state, 0)?.ok_or(None)?;
    if first.exchange != start && !walker.is_inside(first.exchange) {
        return Err(None);
    }
    let (address, new) = operands(&mut walker, graph, &first)?;
    if address.iter().any(|&id| walker.terms.facts(id).reads != 0) {
        return Err(Some("its address depends on what it reads".into()));
    }
    let write = Some(first.condition).filter(|&it| walker.terms.truth(it).is_none());
    match load {
        Some((at, _)) if walker.operands(&first.state, at) != address => return Err(None),
        Some((_, access)) => walker.absorb(access)?,
        None if write.is_some() => {
            return Err(Some(
                "it may stop on a guess that was not loaded just before".into(),
            ));
        }
        None => {}
    }
    if write.is_some_and(|it| walker.terms.facts(it).is_approximate) {
        return Err(Some(
            "fast-math arithmetic decides whether it writes".into(),
        ));
    }
    walker.address = Some(address.clone());

    let raised_exchange = first.exchange;
    let copies = retries(&mut walker, graph, first, new)?;
    if !copies.contains(&exchange) || (load.is_none() && copies.len() > 1) {
        return Err(None);
    }
    // Such a loop is written to be cheap when it stops at once, and an update has one ordering.
    let first_ordering = load.and_then(|(_, access)| access.ordering);
    let reads_relaxed = first_ordering.is_none_or(|it| it == Ordering::Relaxed);
    if write.is_some() && reads_relaxed && walker.ordering != Ordering::Relaxed {
        return Err(Some(
            "an update would also be ordered where it does not write".into(),
        ));
    }
    let mut steps = walker.passed;
    steps.sort_unstable();
    steps.dedup();
    let raised = Raised {
        start,
        exchange: raised_exchange,
        guess,
        load: load.map(|(at, _)| at),
        ordering: walker.ordering,
        address,
        new,
        write,
        steps,
        terms: walker.terms,
    };
    Ok((raised, copies))
}

/// The address and the new value of an attempt that expects the bits last seen.
fn operands<C: Code>(
    walker: &mut Walker<C>,
    graph: &Graph<C>,
    attempt: &Attempt<C::Value>,
) -> Result<(Vec<Id>, Id), Refusal> {
    if let Kind::Exchange(access) = &graph.steps[attempt.exchange].kind {
        walker.absorb(access)?;
    }
    match walker.operands(&attempt.state, attempt.exchange)[..] {
        [ref address @ .., expected, new] if expected == attempt.state.seen => {
            Ok((address.to_vec(), new))
        }
        _ => Err(NOT_THE_BITS.into()),
    }
}

/// Lets one attempt after another fail, and checks that each is like the first. Gives their exchanges.
fn retries<C: Code>(
    walker: &mut Walker<C>,
    graph: &Graph<C>,
    first: Attempt<C::Value>,
    new: Id,
) -> Result<Vec<At>, Refusal> {
    let (next, state) = walker.after(&first, true);
    let ending = walker.leave(next, state);
    let always_writes = walker.terms.truth(first.condition).is_some();
    let (mut copies, mut last) = (vec![first.exchange], first);
    loop {
        walker.bound.clear();
        let (next, state) = walker.after(&last, false);
        let retry = walker.attempt(next, state, 0)?.ok_or(GIVES_UP)?;
        let (address, own) = operands(walker, graph, &retry)?;
        if Some(address) != walker.address {
            return Err("it moves on to another address".into());
        }
        let facts = |id| walker.terms.facts(id);
        let is_fresh = |id| facts(id).reads & !facts(retry.state.seen).reads == 0;
        if always_writes != walker.terms.truth(retry.condition).is_some() {
            return Err(GIVES_UP.into());
        }
        let has_changed = |value| {
            let [before, now] = [&last, &retry].map(|it| it.state.values.get(value).copied());
            (before.zip(now)).is_some_and(|(before, now)| facts(before).shape != facts(now).shape)
        };
        if walker.bound.iter().any(has_changed) || !is_fresh(retry.condition) {
            return Err(COUNTS.into());
        }
        if facts(own).shape != facts(new).shape || !is_fresh(own) {
            return Err("what it writes depends on the attempts".into());
        }
        if copies.contains(&retry.exchange) {
            // The exchange that replaces the first must not run again without its update.
            return match walker.is_inside(ending.0) {
                true => Err("it may go round again after a success".into()),
                false => Ok(copies),
            };
        }
        let (next, state) = walker.after(&retry, true);
        if walker.leave(next, state) != ending {
            return Err("what follows it depends on the attempts".into());
        }
        if copies.len() == MAX_COPIES {
            return Err(TOO_LARGE.into());
        }
        copies.push(retry.exchange);
        last = retry;
    }
}
