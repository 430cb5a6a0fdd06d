//! Reads blocks, and what an instruction holds beside its operands.
#![allow(unsafe_code)]

use super::{LlvmType, LlvmValue, Opcode};
use llvm_sys::{core::*, prelude::*};
use std::{iter::successors, ptr::null_mut, slice};

/// It must not outlive its module.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct LlvmBlock(pub(crate) LLVMBasicBlockRef);

impl LlvmBlock {
    pub fn instructions(self) -> impl Iterator<Item = LlvmValue> {
        let present = |value: LLVMValueRef| (!value.is_null()).then_some(LlvmValue(value));
        let first = present(unsafe { LLVMGetFirstInstruction(self.0) });
        successors(first, move |previous| {
            present(unsafe { LLVMGetNextInstruction(previous.0) })
        })
    }
}

impl LlvmValue {
    /// The blocks of a function, from its entry on.
    pub fn blocks(self) -> Vec<LlvmBlock> {
        if !self.is_function() {
            return Vec::new();
        }
        let mut blocks = vec![null_mut(); unsafe { LLVMCountBasicBlocks(self.0) } as usize];
        unsafe { LLVMGetBasicBlocks(self.0, blocks.as_mut_ptr()) };
        blocks.into_iter().map(LlvmBlock).collect()
    }

    pub fn is_terminator(self) -> bool {
        self.is(LLVMIsATerminatorInst)
    }

    /// Where a terminator may go. A switch's default comes first.
    pub fn successors(self) -> Vec<LlvmBlock> {
        let count = match self.is_terminator() {
            true => unsafe { LLVMGetNumSuccessors(self.0) },
            false => 0,
        };
        Vec::from_iter((0..count).map(|i| LlvmBlock(unsafe { LLVMGetSuccessor(self.0, i) })))
    }

    /// The value of each case of a switch.
    pub fn case_values(self) -> Vec<Self> {
        let count = match self.is(LLVMIsASwitchInst) {
            true => unsafe { LLVMGetNumSuccessors(self.0) },
            false => 0,
        };
        Vec::from_iter((1..count).map(|i| Self(unsafe { LLVMGetSwitchCaseValue(self.0, i) })))
    }

    /// Each value of a phi, with the block that it comes from.
    pub fn incoming(self) -> Vec<(Self, LlvmBlock)> {
        let count = match self.is(LLVMIsAPHINode) {
            true => unsafe { LLVMCountIncoming(self.0) },
            false => 0,
        };
        Vec::from_iter((0..count).map(|i| unsafe {
            let block = LlvmBlock(LLVMGetIncomingBlock(self.0, i));
            (Self(LLVMGetIncomingValue(self.0, i)), block)
        }))
    }

    /// The type that an `alloca` allocates, or that a `getelementptr` steps over.
    pub fn accessed_type(self) -> Option<LlvmType> {
        match self.opcode()? {
            Opcode::LLVMAlloca => Some(LlvmType(unsafe { LLVMGetAllocatedType(self.0) })),
            Opcode::LLVMGetElementPtr => {
                Some(LlvmType(unsafe { LLVMGetGEPSourceElementType(self.0) }))
            }
            _ => None,
        }
    }

    fn is_load_or_store(self) -> bool {
        self.is(LLVMIsALoadInst) || self.is(LLVMIsAStoreInst)
    }

    /// Of a load, a store, an `alloca` or a variable, if it states one.
    pub fn alignment(self) -> Option<u32> {
        let has_one = self.is_load_or_store() || self.is(LLVMIsAAllocaInst) || self.is_variable();
        let alignment = has_one.then(|| unsafe { LLVMGetAlignment(self.0) });
        alignment.filter(|&bytes| bytes != 0)
    }

    pub fn is_volatile(self) -> bool {
        self.is_load_or_store() && unsafe { LLVMGetVolatile(self.0) } != 0
    }

    pub fn is_in_bounds(self) -> bool {
        self.opcode() == Some(Opcode::LLVMGetElementPtr) && unsafe { LLVMIsInBounds(self.0) } != 0
    }

    pub fn is_exact(self) -> bool {
        use Opcode::*;
        self.is_instruction()
            && matches!(
                self.opcode(),
                Some(LLVMUDiv | LLVMSDiv | LLVMLShr | LLVMAShr)
            )
            && unsafe { LLVMGetExact(self.0) } != 0
    }

    /// Whether an arithmetic instruction has `nuw`, and whether it has `nsw`.
    pub fn wrap_flags(self) -> (bool, bool) {
        use Opcode::*;
        match self.opcode() {
            Some(LLVMAdd | LLVMSub | LLVMMul | LLVMShl) if self.is_instruction() => unsafe {
                (LLVMGetNUW(self.0) != 0, LLVMGetNSW(self.0) != 0)
            },
            _ => (false, false),
        }
    }

    /// From the lowest bit: `reassoc`, `nnan`, `ninf`, `nsz`, `arcp`, `contract` and `afn`.
    pub fn fast_math_flags(self) -> u32 {
        match self.is_instruction() && unsafe { LLVMCanValueUseFastMathFlags(self.0) } != 0 {
            true => unsafe { LLVMGetFastMathFlags(self.0) },
            false => 0,
        }
    }

    /// LLVM's number for a comparison's predicate.
    pub fn predicate(self) -> Option<u32> {
        match self.opcode()? {
            Opcode::LLVMICmp => Some(unsafe { LLVMGetICmpPredicate(self.0) } as u32),
            Opcode::LLVMFCmp => Some(unsafe { LLVMGetFCmpPredicate(self.0) } as u32),
            _ => None,
        }
    }

    /// The position that an `extractvalue` or an `insertvalue` names.
    pub fn indices(self) -> Vec<u32> {
        if !self.is(LLVMIsAExtractValueInst) && !self.is(LLVMIsAInsertValueInst) {
            return Vec::new();
        }
        unsafe { slice::from_raw_parts(LLVMGetIndices(self.0), LLVMGetNumIndices(self.0) as usize) }
            .to_vec()
    }

    /// The source of each lane of a `shufflevector`. A poison lane has none.
    pub fn shuffle_mask(self) -> Vec<Option<u32>> {
        let count = match self.is(LLVMIsAShuffleVectorInst) {
            true => unsafe { LLVMGetNumMaskElements(self.0) },
            false => 0,
        };
        Vec::from_iter((0..count).map(|i| unsafe { LLVMGetMaskValue(self.0, i) }.try_into().ok()))
    }

    pub fn call_convention(self) -> Option<u32> {
        (self.is(LLVMIsACallInst)).then(|| unsafe { LLVMGetInstructionCallConv(self.0) })
    }

    pub fn is_tail_call(self) -> bool {
        self.is(LLVMIsACallInst) && unsafe { LLVMIsTailCall(self.0) } != 0
    }

    pub fn has_operand_bundles(self) -> bool {
        self.is(LLVMIsACallInst) && unsafe { LLVMGetNumOperandBundles(self.0) } != 0
    }
}
