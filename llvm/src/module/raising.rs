//! The Rust side of `cpp/Raise.cpp`, and what else raising a loop needs of LLVM's instructions.
#![allow(unsafe_code)]

use super::{Editor, LlvmValue, Opcode};
use llvm_sys::{LLVMAtomicOrdering, core::*, prelude::*};
use mlir_atomics_dialects::Ordering;

unsafe extern "C" {
    fn atomicsCopyWith(_: LlvmValue, operands: *const LlvmValue, place: LlvmValue) -> LlvmValue;
    fn atomicsAssumeSuccess(exchange: LlvmValue);
    fn atomicsFoldBlocks(
        function: LlvmValue,
        steps: *const LlvmValue,
        count: usize,
        watched: *mut LLVMValueRef,
        watched_count: usize,
    );
}

/// What a load or a compare-exchange says beside its operands.
pub struct AccessFlags {
    /// None for a plain load, and two for an exchange.
    pub orderings: Vec<Ordering>,
    pub scope: u32,
    pub alignment: u32,
    pub is_weak: bool,
    pub is_volatile: bool,
}

fn ordering(ordering: LLVMAtomicOrdering) -> Option<Ordering> {
    use LLVMAtomicOrdering::*;
    Some(match ordering {
        LLVMAtomicOrderingNotAtomic => return None,
        LLVMAtomicOrderingUnordered | LLVMAtomicOrderingMonotonic => Ordering::Relaxed,
        LLVMAtomicOrderingAcquire => Ordering::Acquire,
        LLVMAtomicOrderingRelease => Ordering::Release,
        LLVMAtomicOrderingAcquireRelease => Ordering::AcqRel,
        LLVMAtomicOrderingSequentiallyConsistent => Ordering::SeqCst,
    })
}

impl LlvmValue {
    pub fn is_exchange(self) -> bool {
        self.is(LLVMIsAAtomicCmpXchgInst)
    }

    pub fn access_flags(self) -> AccessFlags {
        assert!(self.is_exchange() || self.is(LLVMIsALoadInst));
        unsafe {
            let orderings = match self.is_exchange() {
                true => vec![
                    LLVMGetCmpXchgSuccessOrdering(self.0),
                    LLVMGetCmpXchgFailureOrdering(self.0),
                ],
                false => vec![LLVMGetOrdering(self.0)],
            };
            AccessFlags {
                orderings: orderings.into_iter().filter_map(ordering).collect(),
                scope: if self.is_atomic() {
                    LLVMGetAtomicSyncScopeID(self.0)
                } else {
                    0
                },
                alignment: LLVMGetAlignment(self.0),
                is_weak: self.is_exchange() && LLVMGetWeak(self.0) != 0,
                is_volatile: LLVMGetVolatile(self.0) != 0,
            }
        }
    }

    /// The instruction before this one in its block.
    pub fn previous(self) -> Option<Self> {
        assert!(self.is_instruction());
        let previous = unsafe { LLVMGetPreviousInstruction(self.0) };
        (!previous.is_null()).then_some(Self(previous))
    }
}

impl Editor<'_> {
    pub fn truth(&self, truth: bool) -> LlvmValue {
        LlvmValue(unsafe { LLVMConstInt(self.int_type(1).0, truth.into(), 0) })
    }

    /// A copy of an instruction on other operands, which may run where the original did not.
    pub fn copy_with(
        &self,
        original: LlvmValue,
        operands: &[LlvmValue],
        place: LlvmValue,
    ) -> LlvmValue {
        let types = |values: &[LlvmValue]| Vec::from_iter(values.iter().map(|it| it.ty()));
        assert!(original.is_instruction() && original.opcode() != Some(Opcode::LLVMPHI));
        assert!(place.is_instruction() && types(&original.operands()) == types(operands));
        unsafe { atomicsCopyWith(original, operands.as_ptr(), place) }
    }

    /// Gives an exchange this ordering on success, and none on failure.
    pub fn set_ordering(&self, exchange: LlvmValue, ordering: Ordering) {
        use LLVMAtomicOrdering::*;
        assert!(exchange.is_exchange());
        let ordering = match ordering {
            Ordering::Relaxed => LLVMAtomicOrderingMonotonic,
            Ordering::Acquire => LLVMAtomicOrderingAcquire,
            Ordering::Release => LLVMAtomicOrderingRelease,
            Ordering::AcqRel => LLVMAtomicOrderingAcquireRelease,
            Ordering::SeqCst => LLVMAtomicOrderingSequentiallyConsistent,
        };
        unsafe {
            LLVMSetCmpXchgSuccessOrdering(exchange.0, ordering);
            LLVMSetCmpXchgFailureOrdering(exchange.0, LLVMAtomicOrderingMonotonic);
        }
    }

    /// Gives the uses of an instruction to another value, and keeps it.
    pub fn replace_uses(&self, instruction: LlvmValue, value: LlvmValue) {
        assert!(instruction.is_instruction() && instruction.ty() == value.ty());
        unsafe { LLVMReplaceAllUsesWith(instruction.0, value.0) }
    }

    /// Replaces an exchange by what it gives when it succeeds.
    pub fn assume_success(&self, exchange: LlvmValue) {
        assert!(exchange.is_exchange());
        unsafe { atomicsAssumeSuccess(exchange) }
    }

    /// Simplifies some instructions of a function, and erases the blocks that then cannot be reached.
    /// Any instruction may be gone afterwards; this gives those of `watched` that are not.
    pub fn fold(
        &self,
        function: LlvmValue,
        steps: &[LlvmValue],
        watched: &[LlvmValue],
    ) -> Vec<LlvmValue> {
        assert!(function.has_body() && steps.iter().all(|it| it.is_instruction()));
        let mut watched = Vec::from_iter(watched.iter().map(|it| it.0));
        let (first, count) = (watched.as_mut_ptr(), watched.len());
        unsafe { atomicsFoldBlocks(function, steps.as_ptr(), steps.len(), first, count) };
        Vec::from_iter(
            watched
                .into_iter()
                .filter(|it| !it.is_null())
                .map(LlvmValue),
        )
    }
}
