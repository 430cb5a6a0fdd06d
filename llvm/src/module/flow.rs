//! The Rust side of `cpp/Flow.cpp`: a function's loops, and what is known of its addresses.
#![allow(unsafe_code)]

use super::{LlvmBlock, LlvmValue, Module, Opcode};
use llvm_sys::{core::*, prelude::*};
use std::ffi::c_void;

unsafe extern "C" {
    fn atomicsFlowCreate(function: LlvmValue) -> *mut c_void;
    fn atomicsFlowDestroy(flow: *mut c_void);
    fn atomicsFlowIsReducible(flow: *mut c_void) -> bool;
    fn atomicsFlowDominates(flow: *mut c_void, _: LLVMBasicBlockRef, _: LLVMBasicBlockRef) -> bool;
    fn atomicsFlowHeader(flow: *mut c_void, block: LLVMBasicBlockRef) -> LLVMBasicBlockRef;
    fn atomicsFlowContains(flow: *mut c_void, _: LLVMBasicBlockRef, _: LLVMBasicBlockRef) -> bool;
    fn atomicsPointerDistance(_: LLVMModuleRef, _: LlvmValue, _: LlvmValue, _: *mut i64) -> bool;
    fn atomicsDescribeOffset(module: LLVMModuleRef, step: LlvmValue) -> Offset;
}

/// The control flow of a function. It must not outlive a change to that.
pub struct Flow(*mut c_void);

/// A loop, by its header.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Loop(LlvmBlock);

/// The bytes that a `getelementptr` adds.
#[repr(C)]
pub struct Offset {
    /// What is negative counts as large.
    pub largest: u64,
    pub constant: i64,
    /// How many low bits are zero in the rest.
    pub zeros: u32,
}

impl Flow {
    pub fn of(function: LlvmValue) -> Self {
        assert!(function.has_body());
        Self(unsafe { atomicsFlowCreate(function) })
    }

    /// Whether every cycle is a loop, which has one way in.
    pub fn is_reducible(&self) -> bool {
        unsafe { atomicsFlowIsReducible(self.0) }
    }

    /// Whether every path to `second` goes through `first`.
    pub fn dominates(&self, first: LlvmBlock, second: LlvmBlock) -> bool {
        unsafe { atomicsFlowDominates(self.0, first.0, second.0) }
    }

    pub fn innermost_loop(&self, instruction: LlvmValue) -> Option<Loop> {
        let header = unsafe { atomicsFlowHeader(self.0, instruction.block()?.0) };
        (!header.is_null()).then_some(Loop(LlvmBlock(header)))
    }

    pub fn contains(&self, Loop(header): Loop, value: LlvmValue) -> bool {
        (value.block()).is_some_and(|it| unsafe { atomicsFlowContains(self.0, header.0, it.0) })
    }
}

impl Drop for Flow {
    fn drop(&mut self) {
        unsafe { atomicsFlowDestroy(self.0) }
    }
}

impl LlvmValue {
    /// That of an instruction.
    pub fn block(self) -> Option<LlvmBlock> {
        (self.is_instruction()).then(|| LlvmBlock(unsafe { LLVMGetInstructionParent(self.0) }))
    }

    /// That of an instruction.
    pub fn function(self) -> Self {
        let block = self.block().expect("it is an instruction");
        Self(unsafe { LLVMGetBasicBlockParent(block.0) })
    }
}

impl Module {
    pub fn named_function(&self, name: &str) -> Option<LlvmValue> {
        self.function(name).map(LlvmValue)
    }

    /// The bytes from one pointer to another, if that is a constant.
    pub fn distance(&self, from: LlvmValue, to: LlvmValue) -> Option<i64> {
        let mut bytes = 0;
        let are_alike = from.pointer_space().is_some() && from.ty() == to.ty();
        (are_alike && unsafe { atomicsPointerDistance(self.raw, from, to, &mut bytes) })
            .then_some(bytes)
    }

    pub fn offset(&self, step: LlvmValue) -> Offset {
        assert!(step.opcode() == Some(Opcode::LLVMGetElementPtr));
        unsafe { atomicsDescribeOffset(self.raw, step) }
    }
}
