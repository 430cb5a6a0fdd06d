//! Refuses, at its source location, what LLVM or the target could not take.

use super::kernel::signature;
use crate::output::{CodeOptions, Format, Output, Platform};
use mlir_atomics_ir::{Attr, Op, Reported, Type, report_all, types_of};
use std::collections::HashSet;

const CAST: &str = "builtin.unrealized_conversion_cast";
const FLOAT_ARITHMETIC: [&str; 18] = [
    "llvm.fadd",
    "llvm.fsub",
    "llvm.fmul",
    "llvm.fdiv",
    "llvm.frem",
    "llvm.fcmp",
    "llvm.fpext",
    "llvm.fptrunc",
    "llvm.fptosi",
    "llvm.fptoui",
    "llvm.sitofp",
    "llvm.uitofp",
    "llvm.intr.fma",
    "llvm.intr.sqrt",
    "llvm.intr.maxnum",
    "llvm.intr.minnum",
    "llvm.intr.maximum",
    "llvm.intr.minimum",
];

pub fn check(code: Op, output: &dyn Output, options: &CodeOptions) -> Result<(), Reported> {
    let (platform, format) = (output.platform(), options.format);
    let (mut casts, mut errors) = (Vec::new(), Vec::new());
    code.walk(|op| {
        let verdict = match op.dialect() {
            _ if op == code => Ok(()),
            "llvm" => check_call(op, &platform, options)
                .and_then(|()| check_float_width(op, &platform, format))
                .and_then(|()| check_element_type(op))
                .and_then(|()| output.check_llvm_op(op)),
            dialect if Some(dialect) == platform.intrinsic_dialect => Ok(()),
            _ if op.name() == CAST => return casts.push(op),
            _ => Err(format!(
                "`{}` has no lowering to LLVM for {}: {}",
                op.name(),
                platform.triple,
                way_out(op)
            )),
        };
        errors.extend(verdict.err().map(|message| op.error(message)));
    });
    // Casts surround every op that is left, so they are the cause only when they are alone.
    if errors.is_empty() {
        errors.extend(
            casts
                .into_iter()
                .map(|cast| cast.error(describe_cast(cast))),
        );
    }
    let mut seen = HashSet::new();
    errors.retain(|error| seen.insert(error.message.clone()));
    report_all(errors.into_iter().map(Err::<(), _>)).map(drop)
}

fn way_out(op: Op) -> String {
    let (inputs, results) = signature(op);
    let types = [
        types_of(&op.operands()),
        types_of(&op.results()),
        inputs,
        results,
    ]
    .concat();
    let is_rare = |ty: &Type| matches!(ty.float_width(), Some(..8 | 19 | 65..));
    if types.iter().any(|ty| ty.to_string().starts_with("tensor<")) {
        "it works on tensors, so bufferize it first".into()
    } else if let Some(ty) = types.iter().map(|ty| ty.element()).find(is_rare) {
        format!("use f32 in place of {ty}")
    } else if op.dialect() == "linalg" {
        "write it as loops, or with linalg.generic".into()
    } else {
        "lower it first, with one of the passes that --list-passes shows".into()
    }
}

fn check_call(op: Op, platform: &Platform, options: &CodeOptions) -> Result<(), String> {
    if options.format == Format::Llvm || op.name() != "llvm.call" {
        return Ok(());
    }
    let callee = op
        .attr("callee")
        .and_then(Attr::as_symbol)
        .unwrap_or_default();
    let is_vendors = (platform.library_prefixes.iter()).any(|prefix| callee.starts_with(prefix));
    match is_vendors && !options.libraries.defines(&callee) {
        true => Err(format!(
            "this needs `{callee}` from the GPU vendor's device library: \
             name a file that defines it with --link=FILE"
        )),
        false => Ok(()),
    }
}

/// A CPU calls a library for floats of over 64 bits. A GPU has none, so it can only move them.
fn check_float_width(op: Op, platform: &Platform, format: Format) -> Result<(), String> {
    let needs_library = platform.is_gpu
        && matches!(format, Format::Asm | Format::Obj)
        && FLOAT_ARITHMETIC.contains(&op.name())
        && op.result(0).is_used()
        && op.operand(0).constant().is_none();
    if !needs_library {
        return Ok(());
    }
    let mut types = [op.operand(0), op.result(0)]
        .into_iter()
        .map(|value| value.ty().element());
    match types.find(|ty| ty.float_width() > Some(64)) {
        Some(ty) => Err(format!("a GPU cannot compute with {ty}: use f64")),
        None => Ok(()),
    }
}

/// Upstream verifies no `elem_type`, and its translation crashes on one that LLVM lacks.
fn check_element_type(op: Op) -> Result<(), String> {
    let Some(ty) = op.attr("elem_type").and_then(Attr::as_type) else {
        return Ok(());
    };
    let scalar = if ty.is_vector() { ty.element() } else { ty };
    let is_llvm_type = scalar.int_width().is_some()
        || matches!(scalar.float_width(), Some(16 | 32 | 64 | 80 | 128))
        || scalar.to_string().starts_with("!llvm.");
    match is_llvm_type {
        true => Ok(()),
        false => Err(format!("LLVM has no type {ty}; use an integer of its size")),
    }
}

fn describe_cast(cast: Op) -> String {
    let [from, to] = [cast.operands(), cast.results()].map(|values| {
        let types: Vec<String> = values.iter().map(|value| value.ty().to_string()).collect();
        types.join(", ")
    });
    format!(
        "`{CAST}` from {from} to {to} is left after lowering: \
         check that the index width and the memory spaces are the target's"
    )
}
