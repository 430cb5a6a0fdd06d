//! Reads the value of `--plan`: an operation, its type, and further words in any order.

use crate::Failure;
use mlir_atomics::{Ordering, Query, RmwKind, Scope, Space};
use std::fmt::Display;

pub fn parse(text: &str) -> Result<Query, Failure> {
    let mut words = text.split_whitespace();
    let operation = words.next().unwrap_or_default();
    let mut ty = || {
        let ty = words.next().filter(|word| !word.contains('='));
        ty.ok_or_else(|| Failure::usage(format!("{operation} needs a type, such as f32")))
    };
    let query = match operation {
        "fence" => Ok(Query::fence(Ordering::Relaxed)),
        "load" => Query::load(ty()?),
        "store" => Query::store(ty()?),
        "cmpxchg" => Query::cmpxchg(ty()?),
        "update" => Query::update(ty()?),
        kind => {
            let what = "operation (load, store, cmpxchg, update, fence or an RMW kind)";
            Query::rmw(one_of(RmwKind::ALL, what, kind)?, ty()?)
        }
    };
    words.try_fold(query.map_err(Failure::usage)?, refine)
}

fn refine(query: Query, word: &str) -> Result<Query, Failure> {
    Ok(match word.split_once('=') {
        Some(("order", name)) => query.ordering(one_of(Ordering::ALL, "ordering", name)?),
        Some(("scope", name)) => query.scope(one_of(Scope::ALL, "scope", name)?),
        Some(("space", name)) => query.space(one_of(Space::ALL, "space", name)?),
        None if word == "unused" => query.unused(),
        None if word == "per_element" => query.per_element(),
        _ => {
            return Err(Failure::usage(format!(
                "unknown word '{word}' in the query; use order=, scope=, space=, unused, per_element"
            )));
        }
    })
}

fn one_of<T: Copy + Display>(all: &[T], what: &str, name: &str) -> Result<T, Failure> {
    let found = all.iter().find(|value| value.to_string() == name);
    found.copied().ok_or_else(|| {
        let names = Vec::from_iter(all.iter().map(T::to_string)).join(", ");
        Failure::usage(format!("unknown {what} '{name}'; use {names}"))
    })
}
