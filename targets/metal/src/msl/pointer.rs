//! Pointers, which stay a named array and an offset until something accesses memory.

use super::number::{BYTE, Number, NumberType, ULONG};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Space {
    Thread,
    Device,
    Constant,
    Threadgroup,
    /// An input of MLX, which is in device or constant memory depending on its size.
    Input,
}

impl Space {
    pub fn keyword(self) -> &'static str {
        match self {
            Self::Thread => "thread",
            Self::Device | Self::Input => "device",
            Self::Constant => "constant",
            Self::Threadgroup => "threadgroup",
        }
    }

    /// Casts an address to a pointer to `pointee`.
    pub fn cast(self, pointee: &str, address: &str) -> String {
        match self {
            Self::Input => format!("pointer_to<{pointee}>({address})"),
            _ => format!("({} {pointee}*){address}", self.keyword()),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct PointerType {
    pub space: Space,
    pub element: NumberType,
    /// It may point into the middle of an array, so an index may be negative. `element` may then
    /// be a byte in place of the array's own type.
    pub is_interior: bool,
}

impl PointerType {
    pub fn array(space: Space, element: NumberType) -> Self {
        Self {
            space,
            element: element.stored(),
            is_interior: false,
        }
    }

    /// The type that can hold any pointer into the space.
    pub fn any(space: Space) -> Self {
        Self {
            is_interior: true,
            ..Self::array(space, BYTE)
        }
    }

    pub fn name(self) -> String {
        format!("{} {}*", self.space.keyword(), self.element.name())
    }
}

#[derive(Clone, Debug)]
pub enum Base {
    Named(String),
    /// Upstream computes sizes as offsets from null.
    Null,
    /// A kernel's scalar parameter, which can only be read.
    Scalar(Number),
}

#[derive(Clone, Debug)]
pub struct Pointer {
    pub base: Base,
    pub ty: PointerType,
    /// The offset in elements, of 64 bits.
    pub index: Number,
    /// The rest of the offset, which is signed and may be narrower.
    pub bytes: Number,
}

impl Pointer {
    pub fn new(ty: PointerType, base: Base) -> Self {
        let zero = Number::constant(ULONG, 0);
        Self {
            base,
            ty,
            index: zero.clone(),
            bytes: zero,
        }
    }

    pub fn named(ty: PointerType, name: impl Into<String>) -> Self {
        Self::new(ty, Base::Named(name.into()))
    }

    pub fn null(space: Space) -> Self {
        Self::new(PointerType::any(space), Base::Null)
    }

    fn array(&self) -> String {
        match &self.base {
            Base::Named(name) => name.clone(),
            Base::Null => format!("(({})0)", self.ty.name()),
            Base::Scalar(value) => format!("(&{})", value.text),
        }
    }

    /// The element at `index`, without regard to `bytes`.
    pub fn element(&self) -> String {
        let index = match (self.index.signed_constant(), self.ty.is_interior) {
            (Some(index), _) => index.to_string(),
            (None, true) => self.index.signed(),
            (None, false) => self.index.text.clone(),
        };
        format!("{}[{index}]", self.array())
    }

    /// An expression of the type that [`address_type`](Self::address_type) gives.
    pub fn address(&self) -> String {
        let element = match self.index.bits {
            Some(0) => self.array(),
            _ => format!("&{}", self.element()),
        };
        match (self.bytes.bits, self.ty.element) {
            (Some(0), _) => element,
            (_, BYTE) => format!("({element} + {})", self.bytes.signed()),
            _ => {
                let start = self.ty.space.cast("uchar", &element);
                format!("({start} + {})", self.bytes.signed())
            }
        }
    }

    pub fn address_type(&self) -> PointerType {
        match (self.index.bits, self.bytes.bits) {
            (Some(0), Some(0)) => self.ty,
            (_, Some(0)) => PointerType {
                is_interior: true,
                ..self.ty
            },
            _ => PointerType::any(self.ty.space),
        }
    }

    pub fn byte_address(&self) -> String {
        match self.address_type().element {
            BYTE => self.address(),
            _ => self.ty.space.cast("uchar", &self.address()),
        }
    }
}
