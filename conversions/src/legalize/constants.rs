//! With some constant operands, an RMW is also a simpler one, which the target may have.

use crate::plan::{Outcome, Planner};
use mlir_atomics_dialects::{
    Operation, Query,
    RmwKind::{self, *},
};
use mlir_atomics_ir::Op;

/// An instruction to use in place of an RMW that would be a loop, and the bits of its operand.
pub fn simpler_instruction(op: Op, query: Query, planner: &Planner) -> Option<(Query, u128)> {
    let kind = query.kind()?;
    let operand = op.operands().pop()?;
    let bits = operand.ty().int_width()?;
    let (kind, operand) = equivalent(kind, operand.constant()?.as_bits()?, bits)?;
    let simpler = query.becomes(Operation::Rmw(kind), query.ty);
    let outcome = |query| planner.plan(query).ok().map(|plan| plan.outcome());
    (outcome(query) == Some(Outcome::Loop) && outcome(simpler) == Some(Outcome::Native))
        .then_some((simpler, operand))
}

/// The add or the exchange that does the same to every old value.
fn equivalent(kind: RmwKind, operand: u128, bits: u32) -> Option<(RmwKind, u128)> {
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

#[cfg(test)]
mod tests {
    use super::*;

    fn apply(kind: RmwKind, old: u8, operand: u8) -> u8 {
        match kind {
            Xchg => operand,
            Add => old.wrapping_add(operand),
            Sub => old.wrapping_sub(operand),
            And => old & operand,
            Nand => !(old & operand),
            Or => old | operand,
            Xor => old ^ operand,
            Max => (old as i8).max(operand as i8) as u8,
            Min => (old as i8).min(operand as i8) as u8,
            Umax => old.max(operand),
            Umin => old.min(operand),
            UincWrap if old >= operand => 0,
            UincWrap => old + 1,
            UdecWrap if old == 0 || old > operand => operand,
            UdecWrap => old - 1,
            UsubCond => old.checked_sub(operand).unwrap_or(old),
            UsubSat => old.saturating_sub(operand),
            _ => unreachable!("{kind} has no equivalent"),
        }
    }

    #[test]
    fn each_equivalent_agrees_on_every_byte() {
        let mut count = 0;
        for &kind in RmwKind::ALL {
            for operand in 0..=u8::MAX {
                let Some((other, constant)) = equivalent(kind, operand.into(), 8) else {
                    continue;
                };
                count += 1;
                for old in 0..=u8::MAX {
                    let new = apply(other, old, constant.try_into().unwrap());
                    assert_eq!(new, apply(kind, old, operand), "{kind} {old} {operand}");
                }
            }
        }
        assert_eq!(count, 256 + 22);
    }
}
