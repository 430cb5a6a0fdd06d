//! The simpler RMWs that constant operands allow compute the same.

use mlir_atomics_conversions::plan::equivalent_rmw;
use mlir_atomics_dialects::RmwKind::{self, *};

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
            let Some((other, constant)) = equivalent_rmw(kind, operand.into(), 8) else {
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
