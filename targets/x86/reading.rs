//! How the snapshot tests and their summary read x86. tools/summary compiles this, without LLVM.

use crate::{
    Reading, Syntax,
    operation::{Kind, Operation},
    read::mlir,
};

pub const READING: Reading = Reading {
    dialect: "x64",
    name_prefix: "x86-64",
    syntax: SYNTAX,
    mark: |operation, text| operation.mark("lock", mlir::has_word(text, "lock").into()),
    // Its atomics are all LLVM's own.
    llvm_op: |_, _, _| Vec::new(),
    instruction: |line, _| instruction(line),
    matrix: None,
    source: None,
};

/// An atomic load or store is a plain move, so every move through a pointer is kept.
const SYNTAX: Syntax = Syntax {
    emit_flags: &["--emit=asm", "--audit"],
    function: r"^([A-Za-z_][\w.$]*):$",
    keep: r"^(lock|xchg|cmpxchg|[lms]fence|pause|call)|^v?mov.*\(%r([a-d]x|[sd]i|\d+)[,)]",
    comment: "#",
    register: r"(%)[a-z]\w+",
};

/// Plain moves are left out, since nothing tells the atomic ones from the rest.
fn instruction(line: &str) -> Option<Operation> {
    let unprefixed = line.strip_prefix("lock ");
    let is_locked = unprefixed.is_some() || line.starts_with("xchg");
    let mut operation = Operation::new(match unprefixed.unwrap_or(line) {
        "mfence" => Kind::Fence,
        text if text.starts_with("cmpxchg") => Kind::CompareExchange,
        _ if is_locked => Kind::Update,
        _ => return None,
    });
    operation.mark("lock", is_locked.into());
    Some(operation)
}
