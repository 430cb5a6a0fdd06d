//! Diagnostics with notes, and with data that only our own handler reads.
#![allow(unsafe_code)]

use crate::{Attr, Location, handle::string_ref};
use mlir_sys::*;

unsafe extern "C" {
    fn atomicsEmitWithNotes(
        location: MlirLocation,
        is_error: bool,
        message: MlirStringRef,
        notes: *const MlirStringRef,
        note_count: usize,
        data: MlirAttribute,
    );
    fn atomicsDiagnosticData(diagnostic: MlirDiagnostic) -> MlirAttribute;
}

impl Location {
    /// Emits an error or a remark. Each record is a list of words.
    pub fn emit_with_notes(
        self,
        is_error: bool,
        message: &str,
        notes: &[String],
        records: &[Vec<String>],
    ) {
        let context = self.context();
        let record = |words: &Vec<String>| {
            context.array_attr(&Vec::from_iter(
                words.iter().map(|it| context.string_attr(it)),
            ))
        };
        let data = context.array_attr(&Vec::from_iter(records.iter().map(record)));
        let notes = Vec::from_iter(notes.iter().map(|note| string_ref(note)));
        let message = string_ref(message);
        // SAFETY: the C++ side copies the text.
        unsafe {
            atomicsEmitWithNotes(
                self.0,
                is_error,
                message,
                notes.as_ptr(),
                notes.len(),
                data.0,
            )
        }
    }
}

/// The records that a diagnostic was emitted with.
///
/// # Safety
/// The diagnostic must be one that a handler is being given.
pub unsafe fn diagnostic_records(diagnostic: MlirDiagnostic) -> Vec<Vec<String>> {
    let records = Attr(unsafe { atomicsDiagnosticData(diagnostic) }).items();
    let words =
        |record: Attr| Vec::from_iter(record.items().into_iter().filter_map(Attr::as_string));
    records.into_iter().map(words).collect()
}
