//! What an RMW comes to with some constant operands.

use mlir_atomics_dialects::RmwKind::{self, *};

/// The add or the exchange that does the same to every old value.
pub fn equivalent_rmw(kind: RmwKind, operand: u128, bits: u32) -> Option<(RmwKind, u128)> {
    let ones = u128::MAX >> (128 - bits);
    let (greatest, least) = (ones >> 1, ones ^ (ones >> 1));
    // The operand that changes nothing, and the one that replaces everything.
    let (identity, absorbing) = match kind {
        And | Umin => (ones, 0),
        Or | Umax => (0, ones),
        Max => (least, greatest),
        Min => (greatest, least),
        Sub => return Some((Add, operand.wrapping_neg() & ones)),
        Xor if operand == 0 || operand == least => return Some((Add, operand)),
        Nand if operand == 0 => return Some((Xchg, ones)),
        UincWrap | UdecWrap if operand == 0 => return Some((Xchg, 0)),
        UincWrap if operand == ones => return Some((Add, 1)),
        UdecWrap if operand == ones => return Some((Add, ones)),
        UsubCond | UsubSat if operand == 0 => return Some((Add, 0)),
        UsubSat if operand == ones => return Some((Xchg, 0)),
        _ => return None,
    };
    let unchanged = (operand == identity).then_some((Add, 0));
    unchanged.or((operand == absorbing).then_some((Xchg, operand)))
}
