//! How the snapshot tests and their summary read AArch64. tools/summary compiles this, without LLVM.

#[path = "src/instruction.rs"]
#[allow(dead_code, reason = "the audit uses the rest")]
mod instruction;

use crate::{
    Reading, Syntax,
    operation::{Kind, Operation, Order},
};
use instruction::{Access, Acquire, Form};

pub const READING: Reading = Reading {
    dialect: "a64",
    name_prefix: "neoverse-",
    syntax: SYNTAX,
    // An ordering says it all.
    mark: |_, _| {},
    // Its atomics are all LLVM's own.
    llvm_op: |_, _, _| Vec::new(),
    instruction: |line, _| barrier(line).or_else(|| access(line)),
    matrix: None,
    source: None,
};

/// It reads ELF's syntax and Apple's, whose own labels start with `L` and whose symbols with `_`.
/// A relaxed load or store is a plain one, so every access through a pointer is kept.
const SYNTAX: Syntax = Syntax {
    emit_flags: &["--emit=asm", "--audit"],
    function: r"^_?([a-zA-KM-Z_][\w.$]*):$",
    keep: r"^(ld|st|cas|swp).*\[x|^(dmb|clrex|bl)\b",
    comment: "//|;",
    register: r"\b([wxbhsdqv])\d+\b",
};

fn barrier(line: &str) -> Option<Operation> {
    let mut fence = Operation::new(Kind::Fence);
    fence.order = Order::named(match line.strip_prefix("dmb ")? {
        "ish" | "sy" => "seq_cst",
        "ishld" | "ld" => "acquire",
        _ => "relaxed",
    });
    Some(fence)
}

/// A pair of exclusive accesses reads as a loop: a load, then a compare-exchange.
fn access(line: &str) -> Option<Operation> {
    let access = Access::parse(line)?;
    let mut operation = Operation::new(match access.form {
        Form::Load | Form::LoadExclusive => Kind::Load,
        Form::Store => Kind::Store,
        Form::Update => Kind::Update,
        Form::CompareAndSwap | Form::StoreExclusive => Kind::CompareExchange,
    });
    operation.order = Order {
        acquires: access.acquire != Acquire::No,
        releases: access.releases,
        is_sequential: access.form == Form::Load && access.acquire == Acquire::Fully,
    };
    // Nothing tells the atomic ones among plain accesses from the rest.
    (!access.is_plain()).then_some(operation)
}
