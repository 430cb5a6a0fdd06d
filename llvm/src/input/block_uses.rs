//! What the instructions of an LLVM module have to do with blocks.

use super::{program::LlvmProgram, vendor_atomics};
use crate::module::{LlvmValue, Opcode::*};
use mlir_atomics_conversions::analysis::{BlockUse, BlockUses};

impl BlockUses for LlvmProgram<'_> {
    fn block_use(&self, op: LlvmValue) -> Option<BlockUse> {
        let waits_if_used = || op.users().next().map(|_| BlockUse::MayWait);
        let found = match (
            op.called_function(),
            op.callee().and_then(LlvmValue::as_assembly),
        ) {
            _ if vendor_atomics::understood(&self.vendors, op).is_some() => waits_if_used(),
            (Some(function), _) if function.name().starts_with("julia.atomicmodify.") => {
                waits_if_used()
            }
            (Some(function), _) => self.vendors.call_block_use(&function.name()),
            (_, Some(assembly)) => self.vendors.assembly_block_use(&assembly.text),
            _ if matches!(op.opcode(), Some(LLVMCall | LLVMInvoke | LLVMCallBr)) => {
                Some(BlockUse::Unknown)
            }
            _ if op.is_atomic() || op.is_volatile() => waits_if_used(),
            _ => None,
        };
        match found {
            Some(BlockUse::Id(_)) if !op.is_integer() || op.opcode() != Some(LLVMCall) => {
                Some(BlockUse::HiddenId)
            }
            found => found,
        }
    }

    fn parameters(&self, function: LlvmValue) -> Vec<LlvmValue> {
        function.arguments()
    }
}
