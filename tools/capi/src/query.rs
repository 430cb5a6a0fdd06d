//! Answers a question that is asked in words, so that a new kind of question needs no new ABI.

use crate::options::pairs;
use mlir_atomics::{Options, Ordering, Outcome, Query, RmwKind, Scope, Space, plan};
use std::{error::Error, fmt::Display};

/// `MlirAtomicsOutcome`.
#[repr(C)]
pub enum Answer {
    Error = -1,
    Refused = 0,
    Plain = 1,
    Native = 2,
    Loop = 3,
}

/// What the target does, and why.
pub fn ask(
    target: &str,
    operation: &str,
    ty: &str,
    details: &str,
) -> Result<(Answer, String), Box<dyn Error>> {
    let mut query = start(operation, ty)?;
    let mut options = Options::default();
    for (name, value) in pairs(details) {
        match name {
            "ordering" => query = query.ordering(ordering(operation, value)?),
            "scope" => query = query.scope(choose(name, value, Scope::ALL)?),
            "space" => query = query.space(choose(name, value, Space::ALL)?),
            "unused" | "per-element" if !choose("truth value", value, &[true, false])? => {}
            "unused" => query = query.unused(),
            "per-element" => query = query.per_element(),
            _ => _ = options.set(name, value)?,
        }
    }
    let plan = match plan(query, &target.parse()?, &options) {
        Ok(plan) => plan,
        Err(refusal) => return Ok((Answer::Refused, refusal.to_string())),
    };
    let answer = match plan.outcome() {
        Outcome::Plain => Answer::Plain,
        Outcome::Native => Answer::Native,
        Outcome::Loop => Answer::Loop,
        other => return Err(format!("the C API has no name for the outcome {other:?}").into()),
    };
    Ok((answer, plan.to_string()))
}

fn start(operation: &str, ty: &str) -> Result<Query, Box<dyn Error>> {
    Ok(match operation {
        "load" => Query::load(ty)?,
        "store" => Query::store(ty)?,
        "cmpxchg" => Query::cmpxchg(ty)?,
        "update" => Query::update(ty)?,
        "fence" if ty.is_empty() => Query::fence(Ordering::SeqCst),
        "fence" => return Err("a fence has no type; pass an empty string".into()),
        _ => {
            let kind = choose("operation", operation, RmwKind::ALL)
                .map_err(|unknown| unknown + ", load, store, cmpxchg, update, fence")?;
            Query::rmw(kind, ty)?
        }
    })
}

/// Without IR there is no verifier to refuse an ordering that the operation cannot have.
fn ordering(operation: &str, word: &str) -> Result<Ordering, String> {
    use Ordering::{AcqRel, Acquire, Relaxed, Release};
    match (operation, choose("ordering", word, Ordering::ALL)?) {
        ("load", Release | AcqRel) | ("store", Acquire | AcqRel) | ("fence", Relaxed) => {
            Err(format!("a {operation} cannot be {word}"))
        }
        (_, ordering) => Ok(ordering),
    }
}

fn choose<T: Copy + Display>(what: &str, word: &str, choices: &[T]) -> Result<T, String> {
    let names = Vec::from_iter(choices.iter().map(T::to_string));
    match names.iter().position(|name| name == word) {
        Some(index) => Ok(choices[index]),
        None => Err(format!("unknown {what} '{word}'; use {}", names.join(", "))),
    }
}
