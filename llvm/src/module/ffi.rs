//! The C++ glue's declarations, and strings as LLVM passes them.
#![allow(unsafe_code)]

use llvm_sys::{core::LLVMDisposeMessage, prelude::*};
use mlir_sys::MlirOperation;
use std::ffi::{CStr, CString, c_char, c_int, c_void};

unsafe extern "C" {
    pub safe fn atomicsInitializeTargets();
    pub fn atomicsTranslate(code: MlirOperation, context: LLVMContextRef) -> LLVMModuleRef;
    pub fn atomicsCpuHas(
        triple: *const c_char,
        cpu: *const c_char,
        feature: *const c_char,
    ) -> c_int;
    fn atomicsRunGuarded(
        call: unsafe extern "C" fn(*mut c_void),
        data: *mut c_void,
    ) -> *const c_char;
}

/// Turns a fatal error in `call` into its reason, and in the tools a crash too.
///
/// # Safety
/// A failure jumps out of `call`, which therefore must own nothing that needs dropping. What it
/// worked on must not be used or freed afterwards.
pub unsafe fn guarded<F: FnMut()>(mut call: F) -> Result<(), String> {
    unsafe extern "C" fn run<F: FnMut()>(call: *mut c_void) {
        unsafe { (*call.cast::<F>())() }
    }
    let reason = unsafe { atomicsRunGuarded(run::<F>, (&raw mut call).cast()) };
    match reason.is_null() {
        true => Ok(()),
        false => Err(unsafe { copy_string(reason) }),
    }
}

/// Text with a NUL in it becomes empty, and so names nothing.
pub fn c_string(text: &str) -> CString {
    CString::new(text).unwrap_or_default()
}

/// # Safety
/// `text` must be a C string.
pub unsafe fn copy_string(text: *const c_char) -> String {
    unsafe { CStr::from_ptr(text) }.to_string_lossy().into()
}

/// # Safety
/// `message` must be null, or a message from LLVM that nothing else frees.
pub unsafe fn take_message(message: *mut c_char) -> String {
    if message.is_null() {
        return String::new();
    }
    let text = unsafe { copy_string(message) };
    unsafe { LLVMDisposeMessage(message) };
    text
}
