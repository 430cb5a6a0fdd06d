//! Keeps a bit test in LLVM IR input with its atomic, so that `bit_tests` sees both.

use mlir_atomics_llvm::module::{LlvmValue, Opcode, RmwOpcode};

/// A bitwise RMW, with the mask before it and the test after it that one instruction can do.
pub fn group(triple: &str, atomic: LlvmValue) -> Option<Vec<LlvmValue>> {
    use RmwOpcode::*;
    let is_bitwise = matches!(
        atomic.rmw_kind()?,
        LLVMAtomicRMWBinOpAnd | LLVMAtomicRMWBinOpOr | LLVMAtomicRMWBinOpXor
    );
    if !is_bitwise
        || !matches!(
            triple.split('-').next(),
            Some("" | "x86_64" | "x86_64h" | "amd64")
        )
    {
        return None;
    }
    let operand = atomic.operands()[1];
    let mut group = match inverted(operand) {
        Some(bit) if is_one_bit(bit) => vec![bit, operand],
        _ => Vec::from_iter(is_one_bit(operand).then_some(operand)),
    };
    group.push(atomic);

    let mut take_user = |opcodes: &[Opcode]| {
        let mut users = group.last()?.users();
        let user = users.next().filter(|_| users.next().is_none())?;
        let is_at_hand = |value: &LlvmValue| {
            value.as_integer().is_some() || *value == operand || group.contains(value)
        };
        let fits = opcodes.contains(&user.opcode()?)
            && user.is_in_block_of(atomic)
            && user.operands().iter().all(is_at_hand);
        fits.then(|| group.push(user))
    };
    take_user(&[Opcode::LLVMAnd, Opcode::LLVMOr, Opcode::LLVMXor])?;
    take_user(&[Opcode::LLVMICmp]);
    Some(group)
}

fn operands_of(value: LlvmValue, opcode: Opcode) -> Option<[LlvmValue; 2]> {
    (value.is_instruction() && value.opcode() == Some(opcode))
        .then(|| value.operands().try_into().ok())?
}

/// Whether it is `1 << n`.
fn is_one_bit(value: LlvmValue) -> bool {
    operands_of(value, Opcode::LLVMShl).is_some_and(|[base, _]| base.as_integer() == Some(1))
}

/// The value that it is the complement of.
fn inverted(value: LlvmValue) -> Option<LlvmValue> {
    let [left, right] = operands_of(value, Opcode::LLVMXor)?;
    [(left, right), (right, left)]
        .into_iter()
        .find_map(|(value, ones)| (ones.as_integer() == Some(-1)).then_some(value))
}
