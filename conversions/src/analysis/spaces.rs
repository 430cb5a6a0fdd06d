//! Which memory an address is in, on a target.

use super::{Origin, Origins};
use crate::plan::Planner;
use mlir_atomics_dialects::{Space, mapping, views::WrittenSpace};
use mlir_atomics_ir::{Type, ValueType};

impl Planner {
    pub fn value_type(&self, ty: Type) -> Result<ValueType, String> {
        ty.value_type().map(|ty| self.sized(ty))
    }

    /// The kind of memory that an address of this type is in, given where it may point.
    pub fn space(&self, address: Type, origins: Origins) -> Result<Space, String> {
        let (written, is_memref) = (WrittenSpace::of(address)?, address.is_memref());
        let own = self.space_of(written, Origin::Unknown, is_memref)?;
        let mut spaces = Vec::new();
        for (origin, is_shared) in origins.iter() {
            let space = match origin {
                // A cast from a space that the target lacks says nothing.
                Origin::Space(space) => self.space_of(space, origin, is_memref).unwrap_or(own),
                _ => self.space_of(written, origin, is_memref)?,
            };
            if space == Space::Private && is_shared {
                return Err(format!(
                    "several threads may run this atomic on one stack slot, and {} has no atomics \
                     there; use workgroup or global memory, allocate the slot inside the parallel \
                     region, or lower that region to a loop first",
                    self.target
                ));
            }
            spaces.push(space);
        }
        spaces.dedup();
        Ok(match spaces[..] {
            [only @ (Space::Global | Space::Workgroup | Space::Private)] => only,
            _ => own,
        })
    }

    /// Whether the space of an address of this type depends on where it came from.
    pub fn needs_origins(&self, address: Type) -> Result<bool, String> {
        let on_stack = self.space_of(
            WrittenSpace::of(address)?,
            Origin::Stack,
            address.is_memref(),
        );
        Ok(on_stack? == Space::Private)
    }

    fn space_of(
        &self,
        written: WrittenSpace,
        origin: Origin,
        is_memref: bool,
    ) -> Result<Space, String> {
        let (number, is_private) = match written {
            WrittenSpace::Number(number) => (number, false),
            WrittenSpace::Named(space) => (self.number_of(space)?, space == Space::Private),
        };
        let facts = (self.facts().value(&mapping::ADDRESS, number))
            .word_if(mapping::MEMREF, is_memref)
            .word_if(mapping::STACK, is_private || origin == Origin::Stack)
            .word_if(mapping::KERNEL_ARGUMENT, origin == Origin::Host);
        let space = self.mapped("space", "space", &facts);
        Ok(space
            .and_then(|space| space.parse().ok())
            .unwrap_or(Space::Other))
    }

    /// The LLVM address space of a pointer, or of a memref's descriptor.
    pub fn address_number(&self, address: Type) -> Result<u32, String> {
        match WrittenSpace::of(address)? {
            WrittenSpace::Number(0) if address.is_memref() => self.number_of(Space::Generic),
            WrittenSpace::Number(number) => Ok(number),
            WrittenSpace::Named(space) => self.number_of(space),
        }
    }
}
