//! Reads a snapshot of any level as the atomics and fences of each function.

pub mod code;
pub mod mlir;

use crate::{
    Reading,
    operation::{Kind, Operation},
};
use regex::Regex;
use std::{collections::BTreeMap, sync::LazyLock};

pub type Functions = BTreeMap<String, Vec<Operation>>;

static REFUSAL: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"(?m)^(?:\S+: )?error: (.*)").unwrap());

/// The error that a snapshot holds in place of code.
pub fn refusal(text: &str) -> Option<&str> {
    Some(REFUSAL.captures(text)?.get(1)?.as_str())
}

pub fn functions(family: Option<&Reading>, level: &str, text: &str) -> Functions {
    match (family, family.and_then(|it| it.source)) {
        (Some(family), _) if level == "asm" => code::functions(family, text),
        (_, Some(source)) if level == source.format => code::source_functions(source, text),
        _ => mlir::functions(family, text),
    }
}

/// A loop takes in the load before it, so that its fences lie around the two.
pub fn append(operations: &mut Vec<Operation>, mut operation: Operation) {
    if operation.is_loop && operation.kind == Kind::CompareExchange {
        let seed = operations.pop_if(|last| last.kind == Kind::Load);
        operation.seed = seed.map(Box::new);
    }
    operations.push(operation);
}
