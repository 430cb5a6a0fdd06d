//! Reads the levels that are MLIR: `mem`, the targets' dialects, and `llvm`.

use super::{Functions, append, code};
use crate::{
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

pub fn functions(text: &str) -> Functions {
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
        let found = match (dialect, name) {
            ("llvm", "call") => Vec::from_iter(code::air_call(rest, &operands())),
            ("llvm", "call_intrinsic") => Vec::from_iter(buffer_intrinsic(rest, &operands())),
            ("llvm", "inline_asm") => inline_assembly(rest),
            _ => Vec::from_iter(atomic(dialect, name, rest)),
        };
        for mut operation in found {
            operation.is_loop |=
                operation.kind == Kind::CompareExchange && !loop_indents.is_empty();
            append(functions.entry(function.into()).or_default(), operation);
        }
    }
    functions
}

fn between<'t>(text: &'t str, open: &str, close: &str) -> Option<&'t str> {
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
    let (head, attributes) = rest.split_once('{').unwrap_or((rest, ""));
    // LLVM's orderings are spelt as x86's.
    let spelling = if dialect == "llvm" { "x64" } else { dialect };
    let mut orders = head.split(' ').filter_map(|it| words::order(spelling, it));
    operation.order = orders.next()?;
    operation.failure = orders.next().unwrap_or_default();
    let scope = match dialect {
        "llvm" => words::sync_scope(between(head, "syncscope(\"", "\"")),
        _ => head.split(' ').find_map(|it| words::scope(dialect, it)),
    };
    operation.scope = scope.unwrap_or_default();
    for word in rest.split([' ', '{', '}', ',']) {
        operation.mark(word, matches!(word, "lock" | "volatile").into());
    }
    for attribute in ATTRIBUTE.captures_iter(attributes) {
        let text = attribute.get(2).map_or("", |it| it.as_str());
        let number = attribute.get(3).and_then(|it| it.as_str().parse().ok());
        match &attribute[1] {
            "flags" => operation.mark_flags(number.unwrap_or(0)),
            "aux" => operation.mark("aux bits", number.unwrap_or(0)),
            "bits" => operation.mark(code::CACHE_BITS, code::cache_reach(text)),
            side @ ("acquire" | "release") => {
                for step in text.split("; ") {
                    let mnemonic = step.split(' ').next().unwrap_or_default();
                    let reach = 1 + code::cache_reach(step);
                    operation.mark(&format!("{mnemonic} on {side}"), reach);
                }
            }
            _ => {}
        }
    }
    Some(operation)
}

/// The last operand holds the cache bits, and in its sign the volatile bit.
fn buffer_intrinsic(rest: &str, operands: &[Option<u32>]) -> Option<Operation> {
    let name = between(rest, "\"llvm.amdgcn.", "\"").filter(|it| it.contains("buffer"))?;
    let mut operation = Operation::new(match name.rsplit('.').next()? {
        "load" => Kind::Load,
        "store" => Kind::Store,
        "cmpswap" => Kind::CompareExchange,
        _ if name.contains("atomic") => Kind::Update,
        _ => return None,
    });
    let aux = operands.last()?.unwrap_or(0);
    operation.mark("aux bits", aux & (u32::MAX >> 1));
    operation.mark("volatile", aux >> 31);
    Some(operation)
}

fn inline_assembly(rest: &str) -> Vec<Operation> {
    let text = between(rest, "\"", "\"").unwrap_or_default();
    if text.starts_with("s_wait") {
        return vec![code::fence_with("wait", 1)];
    }
    text.split(';').filter_map(code::ptx).collect()
}
