//! The Rust side of `cpp/Parts.cpp`. A module's parts are its variables, and then each function
//! followed by its instructions.
#![allow(unsafe_code)]

use super::{AttributePlace, LlvmAttribute, LlvmValue, Module, ffi::*};
use llvm_sys::{
    bit_reader::LLVMParseBitcodeInContext2, bit_writer::LLVMWriteBitcodeToMemoryBuffer, core::*,
    prelude::*,
};
use std::{
    ffi::{c_char, c_void},
    slice,
};

unsafe extern "C" {
    fn atomicsVisitParts(
        module: LLVMModuleRef,
        visit: unsafe extern "C" fn(LlvmValue, i64, *mut c_void),
        data: *mut c_void,
    );
    fn atomicsKeepFirstParts(module: LLVMModuleRef, count: usize);
    fn atomicsLayoutConflict(
        module: LLVMModuleRef,
        own: *const c_char,
        target: *const c_char,
        part: *mut usize,
    ) -> *mut c_char;
}

/// The attribute of the functions that were defined before parts were taken away.
const HAD_BODY: &str = "atomics.had-body";

impl LlvmValue {
    /// Whether the input defines the function. The search for an error's place takes bodies away.
    pub fn is_defined_in_input(self) -> bool {
        let attributes = self.attributes_at(AttributePlace::Function);
        let mut strings = attributes.into_iter().filter_map(LlvmAttribute::strings);
        self.has_body() || strings.any(|[key, _]| key == HAD_BODY.as_bytes())
    }
}

pub(crate) struct Part {
    /// The variable or function that it is, or is in.
    pub symbol: LlvmValue,
    /// The number that the op which it was translated from was given.
    pub place: Option<usize>,
}

impl Module {
    pub(crate) fn parts(&self) -> Vec<Part> {
        unsafe extern "C" fn push(symbol: LlvmValue, place: i64, parts: *mut c_void) {
            let place = place.try_into().ok();
            unsafe { (*parts.cast::<Vec<Part>>()).push(Part { symbol, place }) }
        }
        let mut parts = Vec::<Part>::new();
        unsafe { atomicsVisitParts(self.raw, push, (&raw mut parts).cast()) };
        parts
    }

    /// `count` must not be more than it has.
    pub(crate) fn keep_first_parts(&mut self, count: usize) -> Result<(), String> {
        let raw = self.raw;
        self.add_missing_attributes(&[(HAD_BODY, "true")]);
        unsafe { self.attempt(|| atomicsKeepFirstParts(raw, count)) }
    }

    /// The first part that the two data layouts disagree on, and a message about it.
    pub(crate) fn layout_conflict(&self, own: &str, target: &str) -> Option<(usize, String)> {
        let ([own, target], mut part) = ([own, target].map(c_string), usize::MAX);
        unsafe {
            let message = atomicsLayoutConflict(self.raw, own.as_ptr(), target.as_ptr(), &mut part);
            (!message.is_null()).then(|| (part, take_message(message)))
        }
    }

    pub(crate) fn layout(&self) -> String {
        unsafe { copy_string(LLVMGetDataLayoutStr(self.raw)) }
    }

    pub(crate) fn to_bitcode(&self) -> Vec<u8> {
        unsafe {
            let buffer = LLVMWriteBitcodeToMemoryBuffer(self.raw);
            let start = LLVMGetBufferStart(buffer).cast();
            let bytes = slice::from_raw_parts(start, LLVMGetBufferSize(buffer)).to_vec();
            LLVMDisposeMemoryBuffer(buffer);
            bytes
        }
    }

    pub(crate) fn from_bitcode(bytes: &[u8]) -> Option<Self> {
        let mut module = Self::empty();
        unsafe {
            let (start, name) = (bytes.as_ptr().cast(), c"".as_ptr());
            let buffer = LLVMCreateMemoryBufferWithMemoryRangeCopy(start, bytes.len(), name);
            let failed = LLVMParseBitcodeInContext2(module.context, buffer, &mut module.raw) != 0;
            LLVMDisposeMemoryBuffer(buffer);
            (!failed).then_some(module)
        }
    }
}
