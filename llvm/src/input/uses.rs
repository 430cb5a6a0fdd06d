//! What the instructions of an LLVM module do with memory, and where their addresses come from.

use super::{
    loops,
    program::{LlvmProgram, defined_callee},
    vendor_atomics::{self, value_type},
};
use crate::module::{LlvmValue, Opcode::*, RmwOpcode::*};
use mlir_atomics_conversions::analysis::{Derivation, MemoryUses, Use, VendorAtomic, is_hint};
use mlir_atomics_dialects::{LLVM_ORDERINGS, Ordering, RmwKind, Scope, llvm_bin_op};

impl MemoryUses for LlvmProgram<'_> {
    fn use_of(&self, op: LlvmValue) -> Option<Use<LlvmValue>> {
        let operand = |position: usize| op.operands()[position];
        if let Some(atomic) = vendor_atomics::understood(&self.vendors, op) {
            return vendor_use(op, &atomic);
        }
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
            LLVMAtomicCmpXchg if !loops::group(op).is_empty() => {
                relaxed_update(op, operand(0), loops::describe_body(op))
            }
            LLVMAtomicRMW | LLVMAtomicCmpXchg => {
                // Folding and legalizing turn one into the other, so they are one operation.
                let kind = op.rmw_kind().map(|kind| match kind {
                    LLVMAtomicRMWBinOpSub => LLVMAtomicRMWBinOpAdd,
                    LLVMAtomicRMWBinOpFSub => LLVMAtomicRMWBinOpFAdd,
                    _ => kind,
                });
                let element = operand(1).ty().scalar();
                let element = value_type(element).map_or(element.to_string(), |ty| ty.to_string());
                let kind = kind.map(|kind| kind as i64);
                relaxed_update(op, operand(0), format!("{element} {kind:?}"))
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

    fn constant_step(&self, value: LlvmValue) -> Option<(LlvmValue, i64)> {
        let operands = value.operands();
        let bytes = match value.opcode()? {
            LLVMAddrSpaceCast => 0,
            LLVMGetElementPtr if operands[1..].iter().all(|it| it.as_integer().is_some()) => {
                self.module.offset(value).constant
            }
            _ => return None,
        };
        Some((operands[0], bytes))
    }
}

/// An update has the same text as the `atomicrmw` that does the same.
fn vendor_use(call: LlvmValue, atomic: &VendorAtomic) -> Option<Use<LlvmValue>> {
    let (query, address) = (atomic.query, call.operands()[atomic.address.base]);
    let kind = match query.kind() {
        _ if query.strongest_ordering() != Ordering::Relaxed => return Some(Use::Ordered),
        _ if query.volatile => return None,
        Some(RmwKind::Sub) => RmwKind::Add,
        kind => kind?,
    };
    let operation = format!("{} {:?}", query.ty.element, Some(llvm_bin_op(kind)));
    Some(relaxed_update(call, address, operation))
}

fn relaxed_update(op: LlvmValue, address: LlvmValue, operation: String) -> Use<LlvmValue> {
    match op.users().next() {
        None => Use::Update(address, operation),
        Some(_) => Use::Access(address),
    }
}

/// Its operands start with a pointer, a function and an ordering.
fn julia_use(call: LlvmValue) -> Option<Use<LlvmValue>> {
    let [address, function, ordering, ..] = call.operands()[..] else {
        return None;
    };
    let (_, relaxed) = LLVM_ORDERINGS[Ordering::Relaxed as usize];
    Some(match ordering.as_integer()? > relaxed {
        true => Use::Ordered,
        false => relaxed_update(call, address, format!("@{}", function.name())),
    })
}
