//! The memory that compiled code works on, and the one signature by which it is called.
#![allow(unsafe_code)]

use crate::support::Library;
use std::{cell::UnsafeCell, sync::Arc};

const SIZE: usize = 48;

#[repr(align(16))]
pub struct Memory(UnsafeCell<[u8; SIZE]>);

// SAFETY: threads write to it only through the atomics under test, and `copy` is not used then.
unsafe impl Sync for Memory {}

impl Memory {
    /// Tests work on the 16 bytes from here, so that there are neighbours on both sides.
    pub const MIDDLE: usize = 16;

    pub fn filled_with(mut bits: impl FnMut() -> u128) -> Self {
        Self(UnsafeCell::new(std::array::from_fn(|_| bits() as u8)))
    }

    pub(super) fn copy(&self) -> Self {
        // SAFETY: only memory that no other thread has is copied.
        Self(UnsafeCell::new(unsafe { *self.0.get() }))
    }

    pub fn bytes(&mut self) -> &[u8; SIZE] {
        self.0.get_mut()
    }

    pub fn read(&mut self, offset: usize, size: usize) -> u128 {
        let mut bytes = [0; 16];
        bytes[..size].copy_from_slice(&self.0.get_mut()[offset..offset + size]);
        u128::from_le_bytes(bytes)
    }

    pub fn write(&mut self, offset: usize, size: usize, value: u128) {
        self.0.get_mut()[offset..offset + size].copy_from_slice(&value.to_le_bytes()[..size]);
    }
}

/// `%a`, `%b`, `%c`, the old value and the new one.
pub type Slots = [u128; 5];

/// A memref of memory, an index in it, that element's address, and a memref of the slots.
type Signature = unsafe extern "C" fn(
    *mut u8,
    *mut u8,
    usize,
    usize,
    usize,
    usize,
    *mut u8,
    *mut Slots,
    *mut Slots,
    usize,
    usize,
    usize,
);

/// A compiled function of a case.
pub struct Entry {
    function: Signature,
    stride: usize,
    _library: Arc<Library>,
}

impl Entry {
    /// `stride` is the size of the memref's elements.
    pub fn new(library: &Arc<Library>, name: &str, stride: usize) -> Self {
        Self {
            // SAFETY: `Case` writes every function with this signature, and the library is kept.
            function: unsafe { library.function(name) },
            stride,
            _library: library.clone(),
        }
    }

    pub fn call(&self, memory: &Memory, offset: usize, slots: &mut Slots) {
        assert!(offset + 16 <= SIZE);
        let (base, slots) = (memory.0.get().cast::<u8>(), &raw mut *slots);
        let (length, index) = (SIZE / self.stride, offset / self.stride);
        // SAFETY: no type is over 16 bytes, so the access is within `memory`.
        unsafe {
            let address = base.add(offset);
            (self.function)(
                base,
                base,
                0,
                length,
                1,
                index,
                address,
                slots,
                slots,
                0,
                size_of::<Slots>(),
                1,
            );
        }
    }
}
