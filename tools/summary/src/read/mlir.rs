//! Reads the levels that are MLIR: `mem`, the targets' dialects, and `llvm`.

use super::{Functions, append, code};
use crate::{
    Reading,
    operation::{Kind, Operation},
    words,
};
use regex::Regex;
use std::{collections::HashMap, sync::LazyLock};

/// The first result, the dialect, the name and the rest.
static OP: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"^\s*(?:(%[\w.]+)[^=]*= )?(\w+)\.([\w.]+)(.*)").unwrap());
static ATTRIBUTE: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r#"(\w+) = (?:"([^"]*)"|(\d+))"#).unwrap());

/// The dialect of each op.
pub fn dialects(text: &str) -> impl Iterator<Item = &str> {
    (text.lines()).filter_map(|line| Some(OP.captures(line)?.get(2)?.as_str()))
}

/// The levels above the target's dialect have no family.
pub fn functions(family: Option<&Reading>, text: &str) -> Functions {
    let mut functions = Functions::new();
    let mut function = "";
    let mut constants = HashMap::new();
    let mut loop_indents: Vec<usize> = Vec::new();
    for line in text.lines() {
        let Some(parts) = OP.captures(line) else {
            continue;
        };
        let [result, dialect, name, rest] =
            [1, 2, 3, 4].map(|group| parts.get(group).map_or("", |it| it.as_str()));
        let indent = line.len() - line.trim_start().len();
        loop_indents.retain(|&outer| outer < indent);
        match (dialect, name) {
            (_, "func") => function = between(rest, "@", "(").unwrap_or_default(),
            ("scf", "while") => loop_indents.push(indent),
            ("llvm", "mlir.constant") => {
                let value = rest.split(['(', ' ', ')']).nth(1);
                constants.insert(result, value.and_then(code::constant));
            }
            _ => {}
        }
        let operands = || {
            let list = between(rest, "(", ")").unwrap_or_default().split(", ");
            Vec::from_iter(list.map(|value| constants.get(value).copied().flatten()))
        };
        let found = match (atomic(dialect, name, rest), family) {
            (Some(mut operation), Some(family)) if dialect == family.dialect => {
                (family.mark)(&mut operation, rest);
                vec![operation]
            }
            (None, Some(family)) if dialect == "llvm" => (family.llvm_op)(name, rest, &operands()),
            (operation, _) => Vec::from_iter(operation),
        };
        for mut operation in found {
            operation.is_loop |=
                operation.kind == Kind::CompareExchange && !loop_indents.is_empty();
            append(functions.entry(function.into()).or_default(), operation);
        }
    }
    functions
}

pub fn between<'t>(text: &'t str, open: &str, close: &str) -> Option<&'t str> {
    Some(text.split_once(open)?.1.split_once(close)?.0)
}

fn atomic(dialect: &str, name: &str, rest: &str) -> Option<Operation> {
    let mut operation = Operation::new(match name {
        "load" => Kind::Load,
        "store" => Kind::Store,
        "rmw" | "atomicrmw" | "update" => Kind::Update,
        "cmpxchg" => Kind::CompareExchange,
        "fence" => Kind::Fence,
        _ => return None,
    });
    // A body that was not recognised as one operation.
    operation.is_loop = name == "update";
    let head = rest.split_once('{').map_or(rest, |(head, _)| head);
    let mut orders = head.split(' ').filter_map(|word| match (dialect, word) {
        ("llvm", "monotonic") => words::order("mem", "relaxed"),
        _ => words::order(dialect, word),
    });
    operation.order = orders.next()?;
    operation.failure = orders.next().unwrap_or_default();
    let scope = match dialect {
        "llvm" => words::sync_scope(between(head, "syncscope(\"", "\"")),
        _ => head.split(' ').find_map(|it| words::scope(dialect, it)),
    };
    operation.scope = scope.unwrap_or_default();
    operation.mark("volatile", has_word(rest, "volatile").into());
    Some(operation)
}

pub fn has_word(text: &str, word: &str) -> bool {
    text.split([' ', '{', '}', ',']).any(|it| it == word)
}

/// The name and the value of each of an op's attributes that is a string or a number.
pub fn attributes(text: &str) -> impl Iterator<Item = (&str, &str)> {
    let (_, attributes) = text.split_once('{').unwrap_or_default();
    ATTRIBUTE.captures_iter(attributes).map(|it| {
        let (_, [name, value]) = it.extract();
        (name, value)
    })
}

/// The assembly that an op of the LLVM dialect holds.
pub fn inline_assembly<'t>(name: &str, text: &'t str) -> Option<&'t str> {
    between(text, "\"", "\"").filter(|_| name == "inline_asm")
}
