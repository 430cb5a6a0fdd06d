//! Keeps control flow structured, for a source language that has no `goto`.

use super::patterns;
use mlir_atomics_ir::{Op, Reported};

/// The `scf` ops that any such language has, and their terminators.
const BASIC_OPS: [&str; 6] = [
    "scf.if",
    "scf.index_switch",
    "scf.for",
    "scf.while",
    "scf.yield",
    "scf.condition",
];

/// Turns each function with other `scf` ops into branches, from which [`lift`] makes basic ones.
pub fn lower_other_ops(code: Op) {
    let is_other = |op: Op| op.dialect() == "scf" && !BASIC_OPS.contains(&op.name());
    for function in code.children() {
        if !function.collect(is_other).is_empty() {
            patterns::lower_to_branches(function);
        }
    }
}

/// Turns the branches of each `func.func` into basic `scf` ops. No block may be unreachable.
pub fn lift(code: Op) -> Result<(), Reported> {
    match code.collect(|op| op.dialect() == "cf").is_empty() {
        true => Ok(()),
        false => patterns::run_passes(code, "lift-cf-to-scf"),
    }
}
