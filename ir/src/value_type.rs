//! The type of an atomic value, as a plain value that needs no MLIR context.

use std::{fmt, str::FromStr};
use strum::{Display, EnumString, IntoStaticStr};

/// A float format, spelled as in MLIR.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Display, EnumString, IntoStaticStr)]
#[strum(serialize_all = "lowercase")]
pub enum Float {
    F16,
    Bf16,
    F32,
    F64,
    F128,
    #[strum(serialize = "f8E5M2")]
    E5M2,
    #[strum(serialize = "f8E4M3")]
    E4M3,
    #[strum(serialize = "f8E3M4")]
    E3M4,
    #[strum(serialize = "f8E4M3FN")]
    E4M3Fn,
    #[strum(serialize = "f8E5M2FNUZ")]
    E5M2Fnuz,
    #[strum(serialize = "f8E4M3FNUZ")]
    E4M3Fnuz,
    #[strum(serialize = "f8E4M3B11FNUZ")]
    E4M3B11Fnuz,
    #[strum(serialize = "f8E8M0FNU")]
    E8M0Fnu,
}

impl Float {
    pub fn bits(self) -> u32 {
        match self {
            Self::F16 | Self::Bf16 => 16,
            Self::F32 => 32,
            Self::F64 => 64,
            Self::F128 => 128,
            _ => 8,
        }
    }

    /// The stored bits of the significand.
    pub fn mantissa_bits(self) -> u32 {
        match self {
            Self::E8M0Fnu => 0,
            Self::E5M2 | Self::E5M2Fnuz => 2,
            Self::E4M3 | Self::E4M3Fn | Self::E4M3Fnuz | Self::E4M3B11Fnuz => 3,
            Self::E3M4 => 4,
            Self::Bf16 => 7,
            Self::F16 => 10,
            Self::F32 => 23,
            Self::F64 => 52,
            Self::F128 => 112,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Scalar {
    Int(u32),
    Float(Float),
    Index { bits: u32 },
    Pointer { space: u32, bits: u32 },
}

impl Scalar {
    pub fn bits(self) -> u32 {
        match self {
            Self::Int(bits) | Self::Index { bits } | Self::Pointer { bits, .. } => bits,
            Self::Float(float) => float.bits(),
        }
    }

    /// The bits that it fills in a memref: as upstream, `i1` and `i4` take a byte.
    pub fn stored_bits(self) -> u32 {
        self.bits().max(8).next_power_of_two()
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Shape {
    Scalar,
    Vector(u32),
    Complex,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct ValueType {
    pub element: Scalar,
    pub shape: Shape,
}

impl ValueType {
    /// The most elements that a vector may have.
    pub const MAX_LANES: u32 = 1024;

    pub fn int(bits: u32) -> Self {
        Scalar::Int(bits).into()
    }

    pub fn lanes(self) -> u32 {
        match self.shape {
            Shape::Scalar => 1,
            Shape::Vector(lanes) => lanes,
            Shape::Complex => 2,
        }
    }

    /// A vector of its elements, or the element itself for one lane.
    pub fn with_lanes(self, lanes: u32) -> Self {
        let shape = match lanes {
            1 => Shape::Scalar,
            _ => Shape::Vector(lanes),
        };
        Self { shape, ..self }
    }

    pub fn stored_bits(self) -> u32 {
        self.element.stored_bits().saturating_mul(self.lanes())
    }

    /// The integer that fills the same memory.
    pub fn as_int(self) -> Self {
        Self::int(self.stored_bits())
    }

    pub fn is_float(self) -> bool {
        matches!(self.element, Scalar::Float(_))
    }
}

impl From<Scalar> for ValueType {
    fn from(element: Scalar) -> Self {
        let shape = Shape::Scalar;
        Self { element, shape }
    }
}

impl fmt::Display for Scalar {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Int(bits) => write!(f, "i{bits}"),
            Self::Float(float) => write!(f, "{float}"),
            Self::Index { .. } => write!(f, "index"),
            Self::Pointer { space: 0, .. } => write!(f, "!llvm.ptr"),
            Self::Pointer { space, .. } => write!(f, "!llvm.ptr<{space}>"),
        }
    }
}

impl fmt::Display for ValueType {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self.shape {
            Shape::Scalar => write!(f, "{}", self.element),
            Shape::Vector(lanes) => write!(f, "vector<{lanes}x{}>", self.element),
            Shape::Complex => write!(f, "complex<{}>", self.element),
        }
    }
}

/// Reads MLIR's spelling. Indices and pointers come out 64 bits wide.
impl FromStr for ValueType {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        parse(text).ok_or_else(|| {
            format!(
                "{text} is no atomic type; use a signless integer, an index, a pointer, a float of \
                 8 to 128 bits, a complex float, or a 1-D vector of up to {} whole-byte elements",
                Self::MAX_LANES
            )
        })
    }
}

fn parse(text: &str) -> Option<ValueType> {
    let (shape, element) = if let Some(inner) = argument(text, "vector") {
        let (lanes, element) = inner.split_once('x')?;
        (Shape::Vector(lanes.parse().ok()?), element)
    } else if let Some(element) = argument(text, "complex") {
        (Shape::Complex, element)
    } else {
        (Shape::Scalar, text)
    };
    let element = parse_scalar(element)?;
    let ty = ValueType { element, shape };
    // Upstream packs small elements in a vector but not in a memref, so they have no one layout.
    let one_layout = shape == Shape::Scalar || element.bits() == element.stored_bits();
    // The complex dialect has no ops on integer parts.
    let has_parts = shape != Shape::Complex || matches!(element, Scalar::Float(_));
    (one_layout && has_parts && (1..=ValueType::MAX_LANES).contains(&ty.lanes())).then_some(ty)
}

fn parse_scalar(text: &str) -> Option<Scalar> {
    let pointer = |space| Scalar::Pointer { space, bits: 64 };
    Some(match text {
        "index" => Scalar::Index { bits: 64 },
        "!llvm.ptr" => pointer(0),
        _ => match (argument(text, "!llvm.ptr"), text.strip_prefix('i')) {
            (Some(space), _) => pointer(space.parse().ok()?),
            (_, Some(bits)) => Scalar::Int(bits.parse().ok().filter(|b| (1..1 << 24).contains(b))?),
            _ => Scalar::Float(text.parse().ok()?),
        },
    })
}

fn argument<'a>(text: &'a str, name: &str) -> Option<&'a str> {
    text.strip_prefix(name)?
        .strip_prefix('<')?
        .strip_suffix('>')
}
