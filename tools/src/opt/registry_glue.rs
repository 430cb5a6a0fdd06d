//! The Rust side of `cpp/PassRegistry.cpp`: the passes and pipelines that MLIR knows by name.
#![allow(unsafe_code)]

use mlir_atomics::{melior::utility::register_all_passes, register_passes};
use std::{collections::BTreeMap, ffi::c_void, slice};

#[repr(C)]
struct Text {
    data: *const u8,
    length: usize,
}

impl Text {
    fn new(text: &str) -> Self {
        Self {
            data: text.as_ptr(),
            length: text.len(),
        }
    }

    unsafe fn copy(self) -> String {
        match self.length {
            0 => String::new(),
            length => {
                String::from_utf8_lossy(unsafe { slice::from_raw_parts(self.data, length) }).into()
            }
        }
    }
}

unsafe extern "C" {
    fn atomicsIsRegistered(name: Text) -> bool;
    fn atomicsForEachRegistered(
        take: unsafe extern "C" fn(Text, Text, *mut c_void),
        data: *mut c_void,
    );
    fn atomicsPrintPassHelp(name: Text);
}

/// Making a context does the same, and neither does it twice.
fn fill_registry() {
    register_all_passes();
    register_passes();
}

pub fn is_registered(name: &str) -> bool {
    fill_registry();
    unsafe { atomicsIsRegistered(Text::new(name)) }
}

/// Every name, with its description.
pub fn all() -> BTreeMap<String, String> {
    unsafe extern "C" fn insert(name: Text, description: Text, all: *mut c_void) {
        unsafe {
            (*all.cast::<BTreeMap<String, String>>()).insert(name.copy(), description.copy())
        };
    }
    fill_registry();
    let mut all = BTreeMap::<String, String>::new();
    unsafe { atomicsForEachRegistered(insert, (&raw mut all).cast()) };
    all
}

/// Prints each one with its options to standard output, as `mlir-opt --list-passes` does.
pub fn print_all() {
    for name in all().keys() {
        unsafe { atomicsPrintPassHelp(Text::new(name)) };
    }
}
