//! The Rust side of `cpp/Kernel.cpp` and `cpp/Batch.cpp`: changes to a function's shape.
#![allow(unsafe_code)]

use super::{LlvmType, LlvmValue, Metadata, Module, Opcode, TypeShape, ffi::c_string};
use llvm_sys::{LLVMAttributeFunctionIndex, core::*, prelude::*};
use std::ffi::c_char;

unsafe extern "C" {
    fn atomicsOpenFunction(function: LlvmValue) -> Ends;
    fn atomicsRepeatBody(ends: *mut Ends, works: LlvmValue, count: LlvmValue) -> LlvmValue;
    fn atomicsCopyBefore(value: LlvmValue, place: LlvmValue) -> LlvmValue;
    fn atomicsAppendParameter(function: LlvmValue, ty: LLVMTypeRef) -> LlvmValue;
    fn atomicsExtendListing(function: LlvmValue, list: *const c_char, item: LLVMMetadataRef);
    fn atomicsBatchCalls(calls: *const LlvmValue, count: usize, turns: u32);
}

/// The instructions before which code runs once: ahead of a function's own, and after it.
#[repr(C)]
pub struct Ends {
    pub start: LlvmValue,
    pub exit: LlvmValue,
}

impl Module {
    /// Gives a function that returns nothing a new entry and one exit, for code that may wait for
    /// other threads and touch any memory.
    pub fn open(&mut self, function: LlvmValue) -> Ends {
        let result = function.value_type().map(LlvmType::shape);
        assert!(function.has_body() && result == Some(TypeShape::Void));
        unsafe { atomicsOpenFunction(function) }
    }

    /// Runs the code between the ends `count` times, at least once, and gives the turn's number.
    /// Unless `works`, the function returns before it reaches either of the new ends.
    pub fn repeat(&mut self, ends: &mut Ends, works: LlvmValue, count: LlvmValue) -> LlvmValue {
        assert!(works.ty().int_bits() == Some(1) && count.is_integer());
        unsafe { atomicsRepeatBody(ends, works, count) }
    }

    /// Computes a value again, from the arguments and constants that it comes from with no phi.
    pub fn copy_before(&mut self, value: LlvmValue, place: LlvmValue) -> LlvmValue {
        assert!(place.is_instruction());
        unsafe { atomicsCopyBefore(value, place) }
    }

    /// Moves calls without results to the end of a batch of turns, if their loop's shape allows.
    /// They must have the same innermost loop, in a function whose cycles are all loops.
    pub fn batch_calls(&mut self, calls: &[LlvmValue], turns: u32) {
        let is_call = |call: &LlvmValue| call.opcode() == Some(Opcode::LLVMCall);
        assert!(!calls.is_empty() && calls.iter().all(is_call));
        unsafe { atomicsBatchCalls(calls.as_ptr(), calls.len(), turns) }
    }

    /// Replaces a function that nothing calls by one with a further parameter, and adds that
    /// parameter's description to the function's entry in `!list`. Its instructions stay valid.
    pub fn append_parameter(
        &mut self,
        function: LlvmValue,
        ty: LlvmType,
        list: &str,
        description: &[Metadata],
    ) -> LlvmValue {
        assert!(function.has_body());
        unsafe {
            let function = atomicsAppendParameter(function, ty.0);
            atomicsExtendListing(function, c_string(list).as_ptr(), self.node(description));
            function
        }
    }

    /// Gives a function an attribute that is written in quotes.
    pub fn add_text_attribute(&mut self, function: LlvmValue, key: &str, value: &str) {
        assert!(function.is_function());
        let (key, key_length) = (key.as_ptr().cast(), key.len() as u32);
        let (value, length) = (value.as_ptr().cast(), value.len() as u32);
        unsafe {
            let attribute = LLVMCreateStringAttribute(self.context, key, key_length, value, length);
            LLVMAddAttributeAtIndex(function.0, LLVMAttributeFunctionIndex, attribute);
        }
    }

    /// Removes one of a function's attributes that are written in quotes.
    pub fn remove_text_attribute(&mut self, function: LlvmValue, key: &[u8]) {
        assert!(function.is_function());
        let (place, length) = (LLVMAttributeFunctionIndex, key.len() as u32);
        unsafe { LLVMRemoveStringAttributeAtIndex(function.0, place, key.as_ptr().cast(), length) }
    }
}
