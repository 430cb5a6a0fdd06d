//! How the snapshot tests and their summary read AIR. tools/summary compiles this, without LLVM.

mod matrix;
mod msl;

use crate::{
    Reading, Syntax,
    operation::{Kind, Operation},
    read::{code, mlir},
    words,
};

const DIALECT: &str = "air";

pub const READING: Reading = Reading {
    dialect: DIALECT,
    name_prefix: "metal",
    syntax: SYNTAX,
    mark,
    llvm_op,
    instruction,
    matrix: Some(matrix::weakenings),
    source: Some(msl::READING),
};

const SYNTAX: Syntax = Syntax {
    emit_flags: &["--emit=llvm"],
    function: r"^define .*?@([^(]+)\(",
    keep: r#"call .*@air\.|(^|= )(atomicrmw|cmpxchg|fence|(load|store) (atomic|volatile)) |^!air\.kernel|^!\d+ = !\{(ptr @|!\d|i32 \d+, !"air\.(buffer|thread|simd))"#,
    comment: "; ",
    register: r"(%)[\w.]+",
};

fn mark(operation: &mut Operation, text: &str) {
    for (_, flags) in mlir::attributes(text).filter(|&(name, _)| name == "flags") {
        mark_flags(operation, flags.parse().unwrap_or(0));
    }
}

fn mark_flags(operation: &mut Operation, flags: u32) {
    for bit in (0..u32::BITS).map(|place| 1 << place) {
        operation.mark(&format!("memory flag {bit}"), flags & bit);
    }
}

fn llvm_op(name: &str, text: &str, operands: &[Option<u32>]) -> Vec<Operation> {
    Vec::from_iter(call(text, operands).filter(|_| name == "call"))
}

fn instruction(line: &str, _previous: &str) -> Option<Operation> {
    let arguments = line.split(", ").map(|argument| {
        let value = argument.trim_end_matches(')').rsplit(' ').next()?;
        code::constant(value)
    });
    call(line, &arguments.collect::<Vec<_>>())
}

fn call(text: &str, arguments: &[Option<u32>]) -> Option<Operation> {
    let name = text.split_once("@air.atomic.")?.1.split('(').next()?;
    let (kind, data_arguments) = kind_of(name);
    operation(kind, arguments.get(data_arguments..)?)
}

/// What an intrinsic does, and how many of its arguments are addresses and data.
fn kind_of(name: &str) -> (Kind, usize) {
    match name
        .split('.')
        .find(|it| !matches!(*it, "global" | "local"))
    {
        Some("fence") => (Kind::Fence, 0),
        Some("load") => (Kind::Load, 1),
        Some("store") => (Kind::Store, 2),
        Some("cmpxchg") => (Kind::CompareExchange, 3),
        _ => (Kind::Update, 2),
    }
}

/// A fence's controls are `flags, order, scope`, and others' `order, [failure,] scope, [flags,] volatile`.
fn operation(kind: Kind, controls: &[Option<u32>]) -> Option<Operation> {
    let mut operation = Operation::new(kind);
    let mut controls = controls.iter().map(|value| value.unwrap_or(0));
    let order = |number| operand_words(number).find_map(|it| words::order(DIALECT, it));
    if kind == Kind::Fence {
        mark_flags(&mut operation, controls.next()?);
    } else {
        operation.mark("volatile", controls.next_back()?);
    }
    operation.order = order(controls.next()?)?;
    if kind == Kind::CompareExchange {
        operation.failure = order(controls.next()?)?;
    }
    let mut scopes = operand_words(controls.next()?);
    operation.scope = scopes.find_map(|it| words::scope(DIALECT, it))?;
    mark_flags(&mut operation, controls.next().unwrap_or(0));
    Some(operation)
}

/// The words that a constant operand of an AIR intrinsic may stand for.
fn operand_words(number: u32) -> impl Iterator<Item = &'static str> {
    let pairs = words::rows("operand").flat_map(|row| &row.results);
    pairs.filter_map(move |&(word, value)| (value.parse() == Ok(number)).then_some(word))
}
