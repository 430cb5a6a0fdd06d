//! The memory space in the type of an address.

use crate::Space;
use mlir_atomics_ir::{Attr, Type};

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum WrittenSpace {
    /// LLVM's number. A memref without a space has 0.
    Number(u32),
    Named(Space),
}

impl WrittenSpace {
    /// For a pointer or a memref.
    pub fn of(address: Type) -> Result<Self, String> {
        match address.pointer_space() {
            Some(number) => Ok(Self::Number(number)),
            None => address
                .memory_space()
                .map_or(Ok(Self::Number(0)), Self::of_attribute),
        }
    }

    pub fn of_attribute(space: Attr) -> Result<Self, String> {
        // LLVM has 24 bits for an address space.
        if let Some(number @ 0..0x100_0000) = space.as_int() {
            return Ok(Self::Number(number as u32));
        }
        Ok(Self::Named(match space.to_string().as_str() {
            "#gpu.address_space<global>" => Space::Global,
            "#gpu.address_space<workgroup>" => Space::Workgroup,
            "#gpu.address_space<private>" => Space::Private,
            "#amdgpu.address_space<fat_raw_buffer>" => Space::Buffer,
            other => {
                return Err(format!(
                    "the memory space {other} is unknown; use a number or a #gpu.address_space"
                ));
            }
        }))
    }
}
