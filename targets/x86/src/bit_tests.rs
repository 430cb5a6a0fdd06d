//! Recognises a bitwise RMW whose result is only tested, which x86 does without a loop.

use mlir_atomics_dialects::RmwKind::{self, *};
use mlir_atomics_ir::{Op, Predicate, Value};

/// `old` is the result of an RMW of this kind and operand.
pub fn is_only_tested(kind: RmwKind, operand: Value, old: Value) -> bool {
    // Flipping the sign bit is an add, so it is as good however the result is used.
    let is_an_add = kind == Xor && bits(operand).is_some_and(|bits| Some(bits) == sign_bit(old));
    let is_tested =
        || bit_test(kind, operand, old).is_some() || flag_test(kind, operand, old).is_some();
    is_an_add
        || (matches!(kind, And | Or | Xor) && (is_tested() || has_known_sign(kind, operand, old)))
}

/// The op that takes from `old` the one bit that the RMW changes, if nothing else uses it.
pub fn bit_test(kind: RmwKind, operand: Value, old: Value) -> Option<Op> {
    let ones = u128::MAX
        >> (128
            - old
                .ty()
                .int_width()
                .filter(|width| (16..=64).contains(width))?);
    let (user, mask) = only_use(old, "and")?;
    let is_one_bit = bits(mask).is_some_and(u128::is_power_of_two)
        || mask
            .defining_op()
            .is_some_and(|op| is(op, "shl") && bits(op.operand(0)) == Some(1));
    let is_inverse = || {
        let inverts = |op: Op| is(op, "xor") && other(op, mask).and_then(bits) == Some(ones);
        operand.defining_op().is_some_and(inverts)
            || bits(mask).is_some_and(|mask| bits(operand) == Some(ones ^ mask))
    };
    let changes_it = match kind {
        And => is_inverse(),
        Or | Xor => same(operand, mask),
        _ => false,
    };
    (is_one_bit && changes_it).then_some(user)
}

/// The ops that compute the new value and test it for zero or sign, if nothing else uses either value.
pub fn flag_test(kind: RmwKind, operand: Value, old: Value) -> Option<(Op, Op)> {
    let (new, test, predicate) = comparison_with_zero(kind, operand, old)?;
    matches!(predicate, Predicate::Eq | Predicate::Ne | Predicate::Slt).then_some((new, test))
}

/// No flag says "above zero", but the question is a simpler one if the operand fixes the sign.
fn has_known_sign(kind: RmwKind, operand: Value, old: Value) -> bool {
    let fixes_sign = |(bits, sign): (u128, u128)| match kind {
        Or => bits & sign != 0,
        // LLVM would test a single bit with a shift.
        And => bits & sign == 0 && !bits.is_power_of_two(),
        _ => false,
    };
    matches!(
        comparison_with_zero(kind, operand, old),
        Some((_, _, Predicate::Sgt))
    ) && bits(operand).zip(sign_bit(old)).is_some_and(fixes_sign)
}

fn comparison_with_zero(kind: RmwKind, operand: Value, old: Value) -> Option<(Op, Op, Predicate)> {
    let (new, _) = only_use(old, kind.name()).filter(|&(_, other)| same(other, operand))?;
    let (test, zero) = only_use(new.result(0), "cmp")?;
    let predicate = Predicate::from_repr(test.int_attr("predicate")? as usize)?;
    let is_in_order = test.operand(1) == zero || matches!(predicate, Predicate::Eq | Predicate::Ne);
    (is_in_order && bits(zero) == Some(0)).then_some((new, test, predicate))
}

fn sign_bit(value: Value) -> Option<u128> {
    1u128.checked_shl(value.ty().int_width()?.checked_sub(1)?)
}

/// The value's one user and that op's other operand, if it is such an op in the same block.
fn only_use(value: Value, name: &str) -> Option<(Op, Value)> {
    let mut users = value.users();
    let user = users
        .next()
        .filter(|&user| is(user, name) && user.block() == value.block())?;
    users
        .next()
        .is_none()
        .then_some((user, other(user, value)?))
}

fn other(op: Op, operand: Value) -> Option<Value> {
    let operands = op.operands();
    operands
        .iter()
        .position(|&value| value == operand)
        .map(|index| operands[1 - index])
}

/// Whether it is this integer op of `arith` or `llvm`.
fn is(op: Op, name: &str) -> bool {
    matches!(op.name().split_once('.'), Some(("arith" | "llvm", mnemonic)) if mnemonic.trim_matches('i') == name)
}

/// Sees through the xor that inverts a constant mask.
fn bits(value: Value) -> Option<u128> {
    let constant = |value: Value| value.constant()?.as_bits();
    match value.defining_op().filter(|&op| is(op, "xor")) {
        Some(op) => Some(constant(op.operand(0))? ^ constant(op.operand(1))?),
        None => constant(value),
    }
}

fn same(a: Value, b: Value) -> bool {
    a == b || (bits(a).is_some() && bits(a) == bits(b))
}
