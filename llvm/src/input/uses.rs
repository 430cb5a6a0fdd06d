//! What the instructions of an LLVM module do with memory, and where their addresses come from.

use super::program::{LlvmProgram, defined_callee};
use crate::module::{LlvmValue, Opcode::*, RmwOpcode::*};
use mlir_atomics_conversions::analysis::{Derivation, MemoryUses, Use, is_hint};
use mlir_atomics_dialects::{LLVM_ORDERINGS, Ordering, Scope};

impl MemoryUses for LlvmProgram<'_> {
    fn use_of(&self, op: LlvmValue) -> Option<Use<LlvmValue>> {
        let operand = |position: usize| op.operands()[position];
        Some(match op.opcode()? {
            _ if op.is_ordered_access() => Use::Ordered,
            LLVMFence if op.has_sync_scope(Scope::Workgroup.name()) => Use::WorkgroupFence,
            LLVMStore if operand(0).may_hold_address() => Use::StoresAddress {
                address: operand(1),
                stored: operand(0),
            },
            LLVMStore => Use::Access(operand(1)),
            LLVMLoad | LLVMVAArg => Use::Access(operand(0)),
            _ if op.is_volatile_update() => Use::Access(operand(0)),
            LLVMAtomicRMW | LLVMAtomicCmpXchg => {
                // Folding and legalizing turn one into the other, so they are one operation.
                let kind = op.rmw_kind().map(|kind| match kind {
                    LLVMAtomicRMWBinOpSub => LLVMAtomicRMWBinOpAdd,
                    LLVMAtomicRMWBinOpFSub => LLVMAtomicRMWBinOpFAdd,
                    _ => kind,
                });
                relaxed_update(op, format!("{} {kind:?}", operand(1).scalar_type_id()))
            }
            LLVMCall => match op.called_function()?.name() {
                name if name.starts_with("julia.atomicmodify.") => julia_use(op)?,
                name if is_hint(&name) => Use::Nothing,
                _ => return None,
            },
            LLVMFence | LLVMInvoke | LLVMCallBr => return None,
            _ => Use::Nothing,
        })
    }

    fn addresses(&self, op: LlvmValue) -> Vec<LlvmValue> {
        // Assembly may take an address as an integer.
        let is_assembly = op.callee().and_then(LlvmValue::as_assembly).is_some();
        let mut operands = op.operands();
        operands.retain(|&it| Some(it) != op.callee() && (is_assembly || it.may_hold_address()));
        operands
    }

    fn derivation(&self, value: LlvmValue) -> Derivation<Self> {
        if let Some((function, position)) = value.as_argument() {
            return Derivation::Parameter(function, position);
        }
        let operands = value.operands();
        let field = || value.indices().into_iter().map(i64::from).collect();
        match (value.opcode(), defined_callee(value)) {
            (None, _) if value.is_variable() => Derivation::Variable(value.name()),
            (None, _) => Derivation::Nothing,
            (Some(LLVMGetElementPtr), _) => {
                let indices = operands[1..].iter().map(|index| index.as_integer());
                Derivation::Offset(operands[0], indices.collect())
            }
            (Some(LLVMBitCast | LLVMAddrSpaceCast | LLVMFreeze | LLVMPHI), _) => {
                Derivation::Choice(operands)
            }
            (Some(LLVMSelect), _) => Derivation::Choice(operands[1..].into()),
            (Some(LLVMLoad), _) => Derivation::LoadedFrom(operands[0]),
            (Some(LLVMExtractValue), _) => Derivation::Extracted(operands[0], field()),
            (Some(LLVMInsertValue), _) => Derivation::Inserted {
                whole: operands[0],
                field: field(),
                part: Some(operands[1]).filter(|part| part.may_hold_address()),
            },
            (
                Some(
                    LLVMPtrToInt | LLVMIntToPtr | LLVMAdd | LLVMSub | LLVMAnd | LLVMOr | LLVMZExt
                    | LLVMTrunc,
                ),
                _,
            ) => Derivation::Within(operands),
            (_, Some(callee)) => Derivation::Result {
                call: value,
                callee,
                position: 0,
            },
            _ if value.may_hold_address() => Derivation::Within(self.addresses(value)),
            _ => Derivation::Nothing,
        }
    }
}

fn relaxed_update(op: LlvmValue, operation: String) -> Use<LlvmValue> {
    let address = op.operands()[0];
    match op.users().next() {
        None => Use::Update(address, operation),
        Some(_) => Use::Access(address),
    }
}

/// Its operands start with a pointer, a function and an ordering.
fn julia_use(call: LlvmValue) -> Option<Use<LlvmValue>> {
    let [_, function, ordering, ..] = call.operands()[..] else {
        return None;
    };
    let (_, relaxed) = LLVM_ORDERINGS[Ordering::Relaxed as usize];
    Some(match ordering.as_integer()? > relaxed {
        true => Use::Ordered,
        false => relaxed_update(call, format!("@{}", function.name())),
    })
}
