//! Collects a context's diagnostics. melior's handler cannot read a message that is not UTF-8.
#![allow(unsafe_code)]

use crate::{Diagnostic, diagnostic::Note};
use melior::Context;
use mlir_atomics_conversions::plan::Explanation;
use mlir_atomics_ir::{Location, diagnostic_records};
use mlir_sys::*;
use std::{
    ffi::c_void,
    slice,
    sync::{Mutex, PoisonError},
};

/// The passes' threads report into it too.
type Found = Mutex<Vec<Diagnostic>>;

/// Detaches the handler, after a panic too.
struct Attached(MlirContext, MlirDiagnosticHandlerID);

impl Drop for Attached {
    fn drop(&mut self) {
        unsafe { mlirContextDetachDiagnosticHandler(self.0, self.1) }
    }
}

/// Runs `step`, and keeps its diagnostics from the context's other handlers and from the terminal.
pub fn capture<T>(context: &Context, step: impl FnOnce() -> T) -> (T, Vec<Diagnostic>) {
    let (context, found) = (context.to_raw(), Found::default());
    let data = (&raw const found).cast_mut().cast();
    // SAFETY: the handler is detached before `found` moves.
    let handler = unsafe { mlirContextAttachDiagnosticHandler(context, Some(keep), data, None) };
    let attached = Attached(context, handler);
    let value = step();
    drop(attached);
    (
        value,
        found.into_inner().unwrap_or_else(PoisonError::into_inner),
    )
}

unsafe extern "C" fn keep(raw: MlirDiagnostic, found: *mut c_void) -> MlirLogicalResult {
    let (severity, Note { position, message }, records, found) = unsafe {
        (
            mlirDiagnosticGetSeverity(raw),
            read(raw),
            diagnostic_records(raw),
            &*found.cast::<Found>(),
        )
    };
    let note = |index| unsafe { read(mlirDiagnosticGetNote(raw, index)) };
    let notes = (0..unsafe { mlirDiagnosticGetNumNotes(raw) }).map(note);
    // MLIR adds the text of the op, which may be a whole module.
    let notes = notes.filter(|it| !it.message.starts_with("see current operation:"));
    let diagnostic = Diagnostic {
        is_error: severity == MlirDiagnosticSeverity_MlirDiagnosticError,
        is_warning: severity == MlirDiagnosticSeverity_MlirDiagnosticWarning,
        position,
        message,
        notes: notes.collect(),
        data: Box::new(Explanation::from_records(&records)),
    };
    (found.lock().unwrap_or_else(PoisonError::into_inner)).push(diagnostic);
    MlirLogicalResult { value: 1 }
}

/// The place and the text of a diagnostic, or of one of its notes.
unsafe fn read(raw: MlirDiagnostic) -> Note {
    let mut message = Vec::<u8>::new();
    let location = unsafe {
        mlirDiagnosticPrint(raw, Some(append), (&raw mut message).cast());
        melior::ir::Location::from_raw(mlirDiagnosticGetLocation(raw))
    };
    Note {
        position: Location::of(location).position(),
        message: String::from_utf8_lossy(&message).into(),
    }
}

/// A callback of MLIR's printers.
///
/// # Safety
/// `vector` must point to a `Vec<u8>`.
pub unsafe extern "C" fn append(bytes: MlirStringRef, vector: *mut c_void) {
    if bytes.length > 0 {
        unsafe {
            let bytes = slice::from_raw_parts(bytes.data.cast(), bytes.length);
            (*vector.cast::<Vec<u8>>()).extend_from_slice(bytes);
        }
    }
}
