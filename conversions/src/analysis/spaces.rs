//! Which memory an address is in, on a target.

use super::Origin;
use crate::plan::Planner;
use mlir_atomics_dialects::{Space, mapping};
use mlir_atomics_ir::{Type, ValueType};

impl Planner {
    pub fn value_type(&self, ty: Type) -> Result<ValueType, String> {
        ty.value_type().map(|ty| self.sized(ty))
    }

    /// The kind of memory that an address of this type and origin is in.
    pub fn space(&self, address: Type, origin: Origin) -> Result<Space, String> {
        let (number, is_private) = match written_space(address)? {
            WrittenSpace::Number(number) => (number, false),
            WrittenSpace::Named(space) => (self.number_of(space)?, space == Space::Private),
        };
        let facts = (self.facts().value(&mapping::ADDRESS, number))
            .word_if(mapping::MEMREF, address.is_memref())
            .word_if(mapping::STACK, is_private || origin == Origin::Stack)
            .word_if(mapping::KERNEL_ARGUMENT, origin == Origin::KernelArgument);
        let space = self.mapped("space", "space", &facts);
        Ok(space
            .and_then(|space| space.parse().ok())
            .unwrap_or(Space::Other))
    }

    /// The LLVM address space of a pointer, or of a memref's descriptor.
    pub fn address_number(&self, address: Type) -> Result<u32, String> {
        match written_space(address)? {
            WrittenSpace::Number(0) if address.is_memref() => self.number_of(Space::Generic),
            WrittenSpace::Number(number) => Ok(number),
            WrittenSpace::Named(space) => self.number_of(space),
        }
    }
}

enum WrittenSpace {
    Number(u32),
    Named(Space),
}

fn written_space(address: Type) -> Result<WrittenSpace, String> {
    if let Some(number) = address.pointer_space() {
        return Ok(WrittenSpace::Number(number));
    }
    let Some(space) = address.memory_space() else {
        return Ok(WrittenSpace::Number(0));
    };
    if let Some(number) = space.as_int().and_then(|number| u32::try_from(number).ok()) {
        // LLVM has 24 bits for an address space.
        if number < 1 << 24 {
            return Ok(WrittenSpace::Number(number));
        }
    }
    Ok(WrittenSpace::Named(match space.to_string().as_str() {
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
