//! Lets debug builds catch a handle that is used after its op was erased.
//!
//! Freed memory may hold a new op a moment later, so an erased op is parked in a block instead.
#![allow(unsafe_code)]

use crate::{Op, Value, handle::atomicsPark};
use mlir_sys::*;
use std::{cell::Cell, ptr::null};

thread_local! {
    static PARKED: Cell<Option<MlirBlock>> = const { Cell::new(None) };
}

/// Frees the parked ops, after a panic too.
struct Parking;

impl Drop for Parking {
    fn drop(&mut self) {
        if let Some(block) = PARKED.take() {
            unsafe { mlirBlockDestroy(block) }
        }
    }
}

/// Runs a rewrite. In a debug build, using an op that it erased, or a result of one, is a panic.
pub fn catching_stale_handles<T>(rewrite: impl FnOnce() -> T) -> T {
    if !cfg!(debug_assertions) || PARKED.get().is_some() {
        return rewrite();
    }
    PARKED.set(Some(unsafe { mlirBlockCreate(0, null(), null()) }));
    let _parking = Parking;
    rewrite()
}

impl Op {
    pub fn erase(self) {
        assert!(self.is_unused(), "{} is erased while in use", self.name());
        match PARKED.get() {
            Some(block) => unsafe { atomicsPark(self.0, block) },
            None => unsafe { mlirOperationDestroy(self.0) },
        }
    }

    pub(crate) fn live(self) -> MlirOperation {
        if cfg!(debug_assertions)
            && let Some(parked) = PARKED.get()
        {
            let is_parked = unsafe { mlirOperationGetBlock(self.0) }.ptr == parked.ptr;
            assert!(!is_parked, "an op is used after it was erased");
        }
        self.0
    }
}

impl Value {
    pub(crate) fn live(self) -> MlirValue {
        if cfg!(debug_assertions) && unsafe { mlirValueIsAOpResult(self.0) } {
            Op(unsafe { mlirOpResultGetOwner(self.0) }).live();
        }
        self.0
    }
}
