//! How the snapshot tests and their summary read PTX. tools/summary compiles this, without LLVM.

use crate::{
    Reading, Syntax,
    operation::{Kind, Operation, Order},
    read::mlir,
    words,
};

const DIALECT: &str = "ptx";

pub const READING: Reading = Reading {
    dialect: DIALECT,
    name_prefix: "sm_",
    syntax: SYNTAX,
    // An ordering and a scope say it all.
    mark: |_, _| {},
    llvm_op,
    instruction: |line, _| instruction(line),
    matrix: None,
    source: None,
};

const SYNTAX: Syntax = Syntax {
    emit_flags: &["--emit=asm", "--audit"],
    function: r"^(?:\.\w+ )?\.(?:entry|func) (?:\(.*?\) )?([\w$]+)",
    keep: r"\b(atom|red|redux|fence|membar|match|shfl|vote|bar)\.|\b(ld|st)\.(relaxed|acquire|release|volatile|mmio)",
    comment: "//",
    register: r"(%[a-z]+)\d+",
};

fn llvm_op(name: &str, text: &str, _operands: &[Option<u32>]) -> Vec<Operation> {
    let assembly = mlir::inline_assembly(name, text).unwrap_or_default();
    assembly.split(';').filter_map(instruction).collect()
}

fn instruction(text: &str) -> Option<Operation> {
    text.split_whitespace().find_map(|word| {
        let (mnemonic, qualifiers) = word.trim_end_matches(';').split_once('.')?;
        let qualifiers = || qualifiers.split('.');
        let mut operation = Operation::new(match mnemonic {
            "ld" => Kind::Load,
            "st" => Kind::Store,
            "atom" if qualifiers().any(|it| it == "cas") => Kind::CompareExchange,
            "atom" | "red" => Kind::Update,
            "fence" | "membar" => Kind::Fence,
            _ => return None,
        });
        let order = qualifiers().find_map(|it| words::order(DIALECT, it));
        operation.order = match mnemonic {
            "ld" | "st" => order?,
            "membar" => Order::named("seq_cst"),
            _ => order.unwrap_or_default(),
        };
        let scope = qualifiers().find_map(|it| words::scope(DIALECT, it));
        operation.scope = scope.or(words::scope(DIALECT, "gpu"))?;
        Some(operation)
    })
}
