//! The Rust side of `cpp/Source.cpp`, and the little else that melior lacks for a driver.
#![allow(unsafe_code)]

use crate::diagnostic_handler::append;
use melior::{
    Context, StringRef,
    ir::{Module, operation::OperationPrintingFlags},
    pass::PassManager,
};
use mlir_sys::{MlirContext, MlirModule, MlirOpPrintingFlags, MlirStringRef};
use std::{ffi::c_void, marker::PhantomData};

type TakeBytes = unsafe extern "C" fn(MlirStringRef, *mut c_void);

unsafe extern "C" {
    fn atomicsSourceCreate(
        context: MlirContext,
        name: MlirStringRef,
        bytes: MlirStringRef,
        reporting: Reporting,
    ) -> *mut c_void;
    fn atomicsSourceDestroy(source: *mut c_void);
    fn atomicsSourceParse(source: *mut c_void) -> MlirModule;
    fn atomicsSourceMetExpectations(source: *mut c_void) -> bool;
    fn atomicsPrintText(
        module: MlirModule,
        flags: MlirOpPrintingFlags,
        take: TakeBytes,
        data: *mut c_void,
    );
    fn atomicsWriteBytecode(module: MlirModule, take: TakeBytes, data: *mut c_void) -> bool;
}

/// Where diagnostics go while a [`Source`] lives.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
#[repr(u8)]
pub enum Reporting {
    /// To the context's own handlers.
    #[default]
    ToContext,
    /// To standard error, each with its source line.
    Printed,
    /// They are checked against the source's `expected-error` comments.
    Verified,
}

/// One buffer of input.
pub struct Source<'c> {
    raw: *mut c_void,
    context: PhantomData<&'c Context>,
}

impl<'c> Source<'c> {
    pub fn new(context: &'c Context, name: &[u8], bytes: &[u8], reporting: Reporting) -> Self {
        let (name, bytes) = (string_ref(name), string_ref(bytes));
        Self {
            // SAFETY: the C++ side copies the name and the bytes.
            raw: unsafe { atomicsSourceCreate(context.to_raw(), name, bytes, reporting) },
            context: PhantomData,
        }
    }

    /// The verified module, or none after a diagnostic.
    pub fn parse(&self) -> Option<Module<'c>> {
        unsafe { Module::from_option_raw(atomicsSourceParse(self.raw)) }
    }

    /// Whether the diagnostics were exactly those expected. It reports the others.
    pub fn met_expectations(self) -> bool {
        unsafe { atomicsSourceMetExpectations(self.raw) }
    }
}

impl Drop for Source<'_> {
    fn drop(&mut self) {
        unsafe { atomicsSourceDestroy(self.raw) }
    }
}

/// A pass manager anchored on `builtin.module`, as `mlir-opt`'s is.
pub fn module_pass_manager(context: &Context) -> PassManager<'_> {
    let anchor = StringRef::new("builtin.module").to_raw();
    unsafe {
        PassManager::from_raw(mlir_sys::mlirPassManagerCreateOnOperation(
            context.to_raw(),
            anchor,
        ))
    }
}

/// The text of a module that has been verified. It need not be UTF-8.
pub fn text(module: &Module, flags: &OperationPrintingFlags) -> Vec<u8> {
    let mut text = Vec::<u8>::new();
    unsafe {
        atomicsPrintText(
            module.to_raw(),
            flags.to_raw(),
            append,
            (&raw mut text).cast(),
        )
    };
    text
}

/// The module's bytecode, or none after a diagnostic.
pub fn bytecode(module: &Module) -> Option<Vec<u8>> {
    let mut bytes = Vec::<u8>::new();
    unsafe { atomicsWriteBytecode(module.to_raw(), append, (&raw mut bytes).cast()) }
        .then_some(bytes)
}

fn string_ref(bytes: &[u8]) -> MlirStringRef {
    MlirStringRef {
        data: bytes.as_ptr().cast(),
        length: bytes.len(),
    }
}
