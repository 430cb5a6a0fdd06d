//! What tells one access of an LLVM module from another.
#![allow(unsafe_code)]

use super::{LlvmValue, Opcode};
use llvm_sys::{LLVMAtomicOrdering, LLVMTypeKind, core::*, prelude::*};

impl LlvmValue {
    /// Whether it is a load, a store, an RMW or a compare-exchange that acquires or releases.
    pub fn is_ordered_access(self) -> bool {
        let orders = |ordering: LLVMAtomicOrdering| {
            ordering as u32 > LLVMAtomicOrdering::LLVMAtomicOrderingMonotonic as u32
        };
        unsafe {
            match self.opcode() {
                Some(Opcode::LLVMLoad | Opcode::LLVMStore | Opcode::LLVMAtomicRMW) => {
                    orders(LLVMGetOrdering(self.0))
                }
                Some(Opcode::LLVMAtomicCmpXchg) => {
                    orders(LLVMGetCmpXchgSuccessOrdering(self.0))
                        || orders(LLVMGetCmpXchgFailureOrdering(self.0))
                }
                _ => false,
            }
        }
    }

    pub fn is_seq_cst_load(self) -> bool {
        self.opcode() == Some(Opcode::LLVMLoad)
            && unsafe { LLVMGetOrdering(self.0) }
                == LLVMAtomicOrdering::LLVMAtomicOrderingSequentiallyConsistent
    }

    /// Whether it is a volatile RMW or compare-exchange.
    pub fn is_volatile_update(self) -> bool {
        matches!(
            self.opcode(),
            Some(Opcode::LLVMAtomicRMW | Opcode::LLVMAtomicCmpXchg)
        ) && unsafe { LLVMGetVolatile(self.0) } != 0
    }

    /// Whether it is an atomic or a fence at the scope of this name.
    pub fn has_sync_scope(self, name: &str) -> bool {
        self.is_atomic()
            && unsafe {
                let context = LLVMGetTypeContext(LLVMTypeOf(self.0));
                LLVMGetAtomicSyncScopeID(self.0)
                    == LLVMGetSyncScopeID(context, name.as_ptr().cast(), name.len())
            }
    }

    fn own_or_element_type(self) -> LLVMTypeRef {
        unsafe {
            let ty = LLVMTypeOf(self.0);
            match LLVMGetTypeKind(ty) {
                LLVMTypeKind::LLVMVectorTypeKind => LLVMGetElementType(ty),
                _ => ty,
            }
        }
    }

    /// Whether it is a pointer, or something that can have pointers in it.
    pub fn may_hold_address(self) -> bool {
        use LLVMTypeKind::{LLVMArrayTypeKind, LLVMPointerTypeKind, LLVMStructTypeKind};
        matches!(
            unsafe { LLVMGetTypeKind(self.own_or_element_type()) },
            LLVMPointerTypeKind | LLVMStructTypeKind | LLVMArrayTypeKind
        )
    }
}
