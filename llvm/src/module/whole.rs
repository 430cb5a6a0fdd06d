//! An LLVM module, and the steps that work on all of it.
#![allow(unsafe_code)]

use super::{Machine, ffi::*};
use llvm_sys::{
    LLVMDiagnosticSeverity,
    analysis::{LLVMVerifierFailureAction, LLVMVerifyModule},
    core::*,
    debuginfo::LLVMStripModuleDebugInfo,
    error::{LLVMDisposeErrorMessage, LLVMGetErrorMessage},
    prelude::*,
    target_machine::{LLVMCodeGenFileType, LLVMTargetMachineEmitToMemoryBuffer},
    transforms::pass_builder::*,
};
use mlir_atomics_ir::Op;
use std::{cell::RefCell, ffi::c_void, ptr::null_mut, rc::Rc, slice};

/// The first error that LLVM reported since the last look.
type FirstError = RefCell<Option<String>>;

/// A module, with a context of its own.
pub struct Module {
    pub(crate) context: LLVMContextRef,
    pub(crate) raw: LLVMModuleRef,
    error: Rc<FirstError>,
}

extern "C" fn note_error(info: LLVMDiagnosticInfoRef, first: *mut c_void) {
    unsafe {
        if LLVMGetDiagInfoSeverity(info) == LLVMDiagnosticSeverity::LLVMDSError {
            let text = take_message(LLVMGetDiagInfoDescription(info));
            (*first.cast::<FirstError>())
                .borrow_mut()
                .get_or_insert(without_false_place(&text).into());
        }
    }
}

/// LLVM starts some errors with a place in debug info that is missing, or is the audit's tags.
fn without_false_place(text: &str) -> &str {
    match text.split_once(": ") {
        Some((place, rest)) if place == "<unknown>:0:0" || place.starts_with("audit:") => rest,
        _ => text,
    }
}

impl Module {
    pub(crate) fn empty() -> Self {
        let mut module = Self {
            context: null_mut(),
            raw: null_mut(),
            error: Rc::default(),
        };
        module.start_afresh();
        module
    }

    /// Leaks the present context, which a crash may have left in any state.
    fn start_afresh(&mut self) {
        let error = Rc::as_ptr(&self.error).cast_mut().cast();
        unsafe {
            self.context = LLVMContextCreate();
            LLVMContextSetDiagnosticHandler(self.context, Some(note_error), error);
            self.raw = LLVMModuleCreateWithNameInContext(c"".as_ptr(), self.context);
        }
    }

    /// Runs one of LLVM's steps. After a crash in it, the module is empty.
    pub(crate) unsafe fn attempt(&mut self, step: impl FnMut()) -> Result<(), String> {
        let crash = unsafe { guarded(step) }.err();
        if crash.is_some() {
            self.start_afresh();
        }
        match self.error.take().or(crash) {
            Some(reason) => Err(format!(
                "LLVM cannot compile this module: {}",
                reason.trim()
            )),
            None => Ok(()),
        }
    }

    /// Translates a module that holds only the `llvm` dialect and intrinsics. It gives none after
    /// MLIR has reported an op.
    pub fn translate(code: Op) -> Result<Option<Self>, String> {
        let mut module = Self::empty();
        let (context, mut raw) = (module.context, null_mut());
        unsafe { module.attempt(|| raw = atomicsTranslate(code.to_raw(), context)) }?;
        if raw.is_null() {
            return Ok(None);
        }
        // The context frees the empty module.
        module.raw = raw;
        Ok(Some(module))
    }

    pub fn verify(&self) -> Result<(), String> {
        let (action, mut message) = (
            LLVMVerifierFailureAction::LLVMReturnStatusAction,
            null_mut(),
        );
        let is_broken = unsafe { LLVMVerifyModule(self.raw, action, &mut message) } != 0;
        let message = unsafe { take_message(message) };
        match is_broken {
            true => Err(format!("the LLVM IR is invalid: {}", message.trim())),
            false => Ok(()),
        }
    }

    /// Runs a pipeline that is written as for `opt -passes`.
    pub fn run_passes(&mut self, pipeline: &str, machine: Option<&Machine>) -> Result<(), String> {
        let (raw, pipeline, mut error) = (self.raw, c_string(pipeline), null_mut());
        let vectorize = machine.is_some().into();
        let machine = machine.map_or(null_mut(), |machine| machine.0);
        unsafe {
            let options = LLVMCreatePassBuilderOptions();
            LLVMPassBuilderOptionsSetLoopVectorization(options, vectorize);
            LLVMPassBuilderOptionsSetSLPVectorization(options, vectorize);
            let ran =
                self.attempt(|| error = LLVMRunPasses(raw, pipeline.as_ptr(), machine, options));
            LLVMDisposePassBuilderOptions(options);
            if error.is_null() {
                return ran;
            }
            let message = LLVMGetErrorMessage(error);
            let text = copy_string(message);
            LLVMDisposeErrorMessage(message);
            Err(text)
        }
    }

    pub fn triple(&self) -> String {
        unsafe { copy_string(LLVMGetTarget(self.raw)) }
    }

    pub fn set_triple(&mut self, triple: &str) {
        unsafe { LLVMSetTarget(self.raw, c_string(triple).as_ptr()) }
    }

    pub fn strip_debug_info(&mut self) {
        unsafe { LLVMStripModuleDebugInfo(self.raw) };
    }

    pub fn text(&self) -> String {
        unsafe { take_message(LLVMPrintModuleToString(self.raw)) }
    }

    pub fn assembly(self, machine: &Machine) -> Result<Vec<u8>, String> {
        self.generate(machine, LLVMCodeGenFileType::LLVMAssemblyFile)
    }

    pub fn object(self, machine: &Machine) -> Result<Vec<u8>, String> {
        self.generate(machine, LLVMCodeGenFileType::LLVMObjectFile)
    }

    fn generate(mut self, machine: &Machine, kind: LLVMCodeGenFileType) -> Result<Vec<u8>, String> {
        let (raw, mut message, mut buffer) = (self.raw, null_mut(), null_mut());
        unsafe {
            let ran = self.attempt(|| {
                LLVMTargetMachineEmitToMemoryBuffer(
                    machine.0,
                    raw,
                    kind,
                    &mut message,
                    &mut buffer,
                );
            });
            let mut bytes = Vec::new();
            if !buffer.is_null() {
                let start = LLVMGetBufferStart(buffer).cast();
                bytes.extend_from_slice(slice::from_raw_parts(start, LLVMGetBufferSize(buffer)));
                LLVMDisposeMemoryBuffer(buffer);
            }
            match message.is_null() {
                true => ran.map(|()| bytes),
                false => Err(take_message(message)),
            }
        }
    }
}

impl Drop for Module {
    fn drop(&mut self) {
        unsafe { LLVMContextDispose(self.context) }
    }
}
