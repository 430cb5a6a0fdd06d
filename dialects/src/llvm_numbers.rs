//! The numbers that LLVM has for orderings and for kinds.

use crate::RmwKind::{self, *};

/// LLVM's `AtomicOrdering` numbers.
pub const LLVM_ORDERINGS: [(&str, i64); 5] = [
    ("monotonic", 2),
    ("acquire", 4),
    ("release", 5),
    ("acq_rel", 6),
    ("seq_cst", 7),
];

/// The llvm dialect's number for a kind.
pub fn llvm_bin_op(kind: RmwKind) -> i64 {
    match kind {
        UincWrap | UdecWrap | UsubCond | UsubSat => kind as i64 - 2,
        Fmaximum | Fminimum => kind as i64 + 4,
        _ => kind as i64,
    }
}
