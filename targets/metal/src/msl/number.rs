//! Scalar types and values, as MSL spells them.
//!
//! An integer is held zero-extended in an unsigned type, and is computed on as `uint` or `ulong`.
//! So C++ never promotes it to `int`, and nothing overflows.

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum NumberType {
    /// Of 1 to 64 bits.
    Int(u32),
    Half,
    /// Held as its bits: `bfloat` needs MSL 3.1, and has no math functions.
    Bf16,
    Float,
}

use NumberType::*;

pub const BOOL: NumberType = Int(1);
pub const BYTE: NumberType = Int(8);
pub const UINT: NumberType = Int(32);
pub const ULONG: NumberType = Int(64);

impl NumberType {
    pub fn name(self) -> &'static str {
        match self {
            Int(1) => "bool",
            Int(..=8) => "uchar",
            Int(..=16) | Bf16 => "ushort",
            Int(..=32) => "uint",
            Int(_) => "ulong",
            Half => "half",
            Float => "float",
        }
    }

    pub fn width(self) -> u32 {
        match self {
            Int(width) => width,
            Half | Bf16 => 16,
            Float => 32,
        }
    }

    pub fn size(self) -> u64 {
        (self.width().max(8).next_power_of_two() / 8).into()
    }

    pub fn mask(self) -> u64 {
        u64::MAX >> (64 - self.width())
    }

    pub fn is_int(self) -> bool {
        matches!(self, Int(_))
    }

    /// The type that holds it in memory.
    pub fn stored(self) -> Self {
        match self {
            Int(_) | Bf16 => Int(self.size() as u32 * 8),
            Half | Float => self,
        }
    }

    /// The integer type that it is computed in.
    pub fn wide(self) -> Self {
        if self.width() <= 32 { UINT } else { ULONG }
    }

    pub fn signed_name(self) -> &'static str {
        if self.width() <= 32 { "int" } else { "long" }
    }

    /// The low bits of an integer expression, as this type.
    pub fn wrap(self, text: &str) -> String {
        match self == self.stored() {
            true => format!("{}({text})", self.name()),
            false => {
                let mask = Number::constant(self.wide(), self.mask()).text;
                match text.contains(' ') {
                    true => format!("{}(({text}) & {mask})", self.name()),
                    false => format!("{}({text} & {mask})", self.name()),
                }
            }
        }
    }

    /// The same for an expression that is already of the type that it is computed in.
    pub fn wrap_wide(self, text: String) -> String {
        match self == self.wide() {
            true => text,
            false => self.wrap(&text),
        }
    }
}

#[derive(Clone, Debug)]
pub struct Number {
    /// A literal, a name or a placeholder.
    pub text: String,
    pub ty: NumberType,
    /// Known for a constant.
    pub bits: Option<u64>,
}

impl Number {
    pub fn new(ty: NumberType, text: impl Into<String>) -> Self {
        Self {
            text: text.into(),
            ty,
            bits: None,
        }
    }

    pub fn constant(ty: NumberType, bits: u64) -> Self {
        let bits = bits & ty.mask();
        let text = match (ty, float_literal(ty, bits)) {
            (BOOL, _) => (bits != 0).to_string(),
            (Int(..=16), _) => format!("{}({bits})", ty.name()),
            (Int(width), _) => {
                let suffix = if width <= 32 { "u" } else { "ul" };
                match bits {
                    ..0xffff => format!("{bits}{suffix}"),
                    _ => format!("{bits:#x}{suffix}"),
                }
            }
            (Bf16, _) => format!("ushort({bits:#x})"),
            (Half, Some(literal)) => format!("half({literal})"),
            (Half, None) => format!("as_type<half>(ushort({bits:#x}))"),
            (Float, Some(literal)) => literal,
            (Float, None) => format!("as_type<float>({bits:#x}u)"),
        };
        Self {
            bits: Some(bits),
            ..Self::new(ty, text)
        }
    }

    pub fn signed_constant(&self) -> Option<i64> {
        let spare = 64 - self.ty.width();
        Some((self.bits? << spare) as i64 >> spare)
    }

    /// An integer as a `uint` or a `ulong`.
    pub fn unsigned(&self) -> String {
        match self.bits {
            Some(bits) => Self::constant(self.ty.wide(), bits).text,
            None if self.ty.width() > 16 => self.text.clone(),
            None => format!("uint({})", self.text),
        }
    }

    /// An integer as an `int` or a `long`.
    pub fn signed(&self) -> String {
        let (name, text) = (self.ty.signed_name(), &self.text);
        match (self.signed_constant(), self.ty.width()) {
            (Some(value), ..=32) if value > i64::from(i32::MIN) => value.to_string(),
            (Some(value), 33..) if value > i64::MIN => format!("{value}l"),
            (_, 8) => format!("int(char({text}))"),
            (_, 16) => format!("int(short({text}))"),
            (_, 32 | 64) => format!("{name}({text})"),
            (_, width) => {
                let spare = self.ty.wide().width() - width;
                format!("({name}({} << {spare}) >> {spare})", self.unsigned())
            }
        }
    }
}

/// The shortest `float` literal that reads back as these bits. Infinities and NaNs have none, and a
/// compiler may flush a subnormal one.
pub fn float_literal(ty: NumberType, bits: u64) -> Option<String> {
    let value = match ty {
        Float => f32::from_bits(bits as u32),
        Half => {
            let (exponent, fraction) = ((bits >> 10 & 0x1f) as i32, (bits & 0x3ff) as f32);
            let magnitude = match exponent {
                0 if fraction == 0.0 => 0.0,
                0 | 31 => return None,
                _ => (1024.0 + fraction) * (1u32 << exponent) as f32 / (1u32 << 25) as f32,
            };
            if bits & 0x8000 == 0 {
                magnitude
            } else {
                -magnitude
            }
        }
        Int(_) | Bf16 => return None,
    };
    (value.is_normal() || value == 0.0).then(|| format!("{value:?}f"))
}

#[cfg(test)]
mod tests {
    use super::{Number, NumberType::*};

    #[test]
    fn constants_are_exact() {
        for (ty, bits, text) in [
            (Float, 0x3dcc_cccd, "0.1f"),
            (Float, 0x8000_0000, "-0.0f"),
            (Float, 0x7f7f_ffff, "3.4028235e38f"),
            (Float, 1, "as_type<float>(0x1u)"),
            (Float, 0x7fc0_0001, "as_type<float>(0x7fc00001u)"),
            (Half, 0xfbff, "half(-65504.0f)"),
            (Half, 0x3555, "half(0.33325195f)"),
            (Half, 0x7c00, "as_type<half>(ushort(0x7c00))"),
            (Int(64), u64::MAX, "0xfffffffffffffffful"),
        ] {
            assert_eq!(Number::constant(ty, bits).text, text);
        }
    }
}
