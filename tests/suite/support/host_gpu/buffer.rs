//! Memory that kernels share, and the arguments of a launch.
#![allow(unsafe_code)]

use std::sync::{
    Arc,
    atomic::{AtomicU8, Ordering::Relaxed},
};

/// The bytes on either side of a buffer that show a stray write. It is also the alignment.
const MARGIN: usize = 64;
/// What margins and uninitialised memory hold.
const NOISE: u8 = 0xa5;

/// A number that a buffer can hold. Pass the bits of a float that Rust lacks as an integer.
pub trait Element: Copy {
    fn to_bits(self) -> u64;
    fn from_bits(bits: u64) -> Self;
}

macro_rules! elements {
    ($($ty:ty),*) => {$(
        impl Element for $ty {
            fn to_bits(self) -> u64 {
                let mut bytes = [0; 8];
                bytes[..size_of::<Self>()].copy_from_slice(&self.to_le_bytes());
                u64::from_le_bytes(bytes)
            }

            fn from_bits(bits: u64) -> Self {
                Self::from_le_bytes(*bits.to_le_bytes().first_chunk().unwrap())
            }
        }
    )*};
}
elements!(u8, i8, u16, i16, u32, i32, u64, i64, usize, f32, f64);

/// The memory behind a memref or a pointer. Its clones share it.
#[derive(Clone)]
pub struct Buffer {
    storage: Arc<[AtomicU8]>,
    length: usize,
    /// The bytes before the address that a kernel gets.
    skipped: usize,
    pub(super) shape: Vec<usize>,
}

impl Buffer {
    /// With one dimension.
    pub fn new<T: Element>(elements: &[T]) -> Self {
        let buffer = Self::uninitialised(size_of_val(elements));
        for (cells, element) in buffer.bytes().chunks(size_of::<T>()).zip(elements) {
            for (cell, byte) in cells.iter().zip(element.to_bits().to_le_bytes()) {
                cell.store(byte, Relaxed);
            }
        }
        buffer.shaped(&[elements.len()])
    }

    pub fn of_bytes(bytes: &[u8]) -> Self {
        let buffer = Self::uninitialised(bytes.len());
        (buffer.bytes().iter().zip(bytes)).for_each(|(cell, &byte)| cell.store(byte, Relaxed));
        buffer
    }

    pub fn to_bytes(&self) -> Vec<u8> {
        Vec::from_iter(self.bytes().iter().map(|cell| cell.load(Relaxed)))
    }

    /// Gives the sizes that a dynamic memref will have.
    pub fn shaped(self, shape: &[usize]) -> Self {
        let shape = shape.to_vec();
        Self { shape, ..self }
    }

    pub fn to_vec<T: Element>(&self) -> Vec<T> {
        let append = |bits, cell: &AtomicU8| bits << 8 | u64::from(cell.load(Relaxed));
        let elements = self.bytes().chunks(size_of::<T>());
        Vec::from_iter(elements.map(|cells| T::from_bits(cells.iter().rev().fold(0, append))))
    }

    pub(super) fn uninitialised(length: usize) -> Self {
        // Filling atomics one by one would take most of a debug build's time in a large grid.
        let noise = Arc::<[u8]>::from(vec![NOISE; length + 3 * MARGIN]);
        Self {
            // SAFETY: an `AtomicU8` is laid out as a `u8`, and nothing else refers to these.
            storage: unsafe { Arc::from_raw(Arc::into_raw(noise) as *const [AtomicU8]) },
            length,
            skipped: 0,
            shape: Vec::new(),
        }
    }

    fn start(&self) -> usize {
        MARGIN + self.storage.as_ptr().align_offset(MARGIN)
    }

    pub(super) fn bytes(&self) -> &[AtomicU8] {
        &self.storage[self.start()..][..self.length]
    }

    /// The same memory, for a kernel to get a pointer this far into it.
    pub fn offset(&self, bytes: usize) -> Self {
        Self {
            skipped: self.skipped + bytes,
            ..self.clone()
        }
    }

    pub fn address(&self) -> u64 {
        self.bytes()[self.skipped..].as_ptr() as u64
    }

    pub(super) fn contains(&self, address: u64) -> bool {
        address.wrapping_sub(self.address()) < self.length as u64
    }

    pub(super) fn has_clean_margins(&self) -> bool {
        let (before, rest) = self.storage.split_at(self.start());
        (before.iter().chain(&rest[self.length..])).all(|cell| cell.load(Relaxed) == NOISE)
    }
}

/// What a kernel gets for one parameter.
pub enum Passed {
    Scalar(u64),
    Buffer(Buffer),
}

/// A number or a buffer.
pub trait Argument {
    fn passed(&self) -> Passed;
}

impl<T: Element> Argument for T {
    fn passed(&self) -> Passed {
        Passed::Scalar(self.to_bits())
    }
}

impl Argument for Buffer {
    fn passed(&self) -> Passed {
        Passed::Buffer(self.clone())
    }
}
