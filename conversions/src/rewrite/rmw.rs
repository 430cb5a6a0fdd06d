//! What each read-modify-write kind computes.

use mlir_atomics_dialects::RmwKind::{self, *};
use mlir_atomics_ir::{Builder, Predicate, Value};

/// The kinds that are one `arith` op.
pub const ARITH_OPS: [(RmwKind, &str); 15] = [
    (Add, "arith.addi"),
    (Sub, "arith.subi"),
    (And, "arith.andi"),
    (Or, "arith.ori"),
    (Xor, "arith.xori"),
    (Max, "arith.maxsi"),
    (Min, "arith.minsi"),
    (Umax, "arith.maxui"),
    (Umin, "arith.minui"),
    (Fadd, "arith.addf"),
    (Fsub, "arith.subf"),
    (Fmax, "arith.maxnumf"),
    (Fmin, "arith.minnumf"),
    (Fmaximum, "arith.maximumf"),
    (Fminimum, "arith.minimumf"),
];

/// The value that `kind` writes over `old`.
pub fn apply(b: &Builder, kind: RmwKind, old: Value, operand: Value) -> Value {
    if let Some((_, name)) = ARITH_OPS.iter().find(|(listed, _)| *listed == kind) {
        return b.binary(name, old, operand);
    }
    let constant = |bits| b.constant(old.ty(), bits);
    let reaches_operand = || b.compare(Predicate::Uge, old, operand);
    match kind {
        Nand => b.not(b.and(old, operand)),
        UincWrap => b.select(reaches_operand(), constant(0), b.add(old, constant(1))),
        UdecWrap => {
            let is_zero = b.compare_to(Predicate::Eq, old, 0);
            let wraps = b.or(is_zero, b.compare(Predicate::Ugt, old, operand));
            b.select(wraps, operand, b.sub(old, constant(1)))
        }
        UsubCond => b.select(reaches_operand(), b.sub(old, operand), old),
        UsubSat => b.select(reaches_operand(), b.sub(old, operand), constant(0)),
        Xchg => operand,
        _ => unreachable!("{kind} is an arith op"),
    }
}

/// Whether the kind treats each bit alone, so that any grouping of the bits serves.
pub fn is_bitwise(kind: RmwKind) -> bool {
    matches!(kind, Xchg | And | Or | Xor | Nand)
}
