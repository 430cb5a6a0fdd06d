//! A 64-bit update as one of each 32-bit half. The value is wrong between the two, so this needs
//! `reduction`.

use super::lower_instruction;
use crate::plan::{Planner, parts};
use mlir_atomics_dialects::{Query, RmwKind, views::MemAccess};
use mlir_atomics_ir::{Builder, Predicate, Value};

/// In an add, the thread whose own update wraps the low half round adds the carry to the high one.
/// So each wrap is counted once, in whatever order the threads run.
pub fn halves(b: &Builder, planner: &Planner, access: &MemAccess) -> Vec<Value> {
    let ([low_query, high_query], operand) = (parts::halves(access.query), access.operands[0]);
    let word = b.context().int_type(32);
    let low = b.trunc(operand, word);
    let high = b.trunc(b.shr(operand, b.int(64, 32)), word);
    let update = |b: &Builder, bytes, query: Query, value| {
        let half = access.moved(access.address.piece(b, bytes, query.ty));
        lower_instruction(b, planner, &half.with(query, &[value]))
    };
    let kind = access.query.kind();
    let identity = if kind == Some(RmwKind::And) {
        u32::MAX
    } else {
        0
    };
    // Counts and single bits seldom change both halves.
    let update_unless_identity = |bytes, query, value| {
        let changes = b.compare_to(Predicate::Ne, value, identity.into());
        b.if_else(changes, |b| update(b, bytes, query, value), |_, _| vec![])
    };
    if kind == Some(RmwKind::Add) {
        let sum = b.add(update(b, 0, low_query, low)[0], low);
        let carry = b.zext(b.compare(Predicate::Ult, sum, low), word);
        update_unless_identity(4, high_query, b.add(high, carry))
    } else {
        update_unless_identity(0, low_query, low);
        update_unless_identity(4, high_query, high)
    }
}
