//! The types of random bodies, and the values at which their arithmetic turns.

use std::fmt::{self, Display};

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct FloatFormat {
    pub name: &'static str,
    pub bits: u32,
    /// The bits of the fraction.
    pub mantissa: u32,
    bias: u128,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Element {
    Int(u32),
    Index,
    Float(&'static FloatFormat),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Type {
    pub element: Element,
    /// 1 for a scalar.
    pub lanes: usize,
}

macro_rules! float {
    ($name:literal, $bits:literal, $mantissa:literal, $bias:literal) => {
        Element::Float(&FloatFormat {
            name: $name,
            bits: $bits,
            mantissa: $mantissa,
            bias: $bias,
        })
    };
}

pub const F16: Element = float!("f16", 16, 10, 15);
pub const BF16: Element = float!("bf16", 16, 7, 127);
pub const F32: Element = float!("f32", 32, 23, 127);
pub const F64: Element = float!("f64", 64, 52, 1023);
pub const BYTE_FLOATS: [Element; 8] = [
    float!("f8E5M2", 8, 2, 15),
    float!("f8E4M3", 8, 3, 7),
    float!("f8E3M4", 8, 4, 3),
    float!("f8E4M3FN", 8, 3, 7),
    float!("f8E5M2FNUZ", 8, 2, 16),
    float!("f8E4M3FNUZ", 8, 3, 8),
    float!("f8E4M3B11FNUZ", 8, 3, 11),
    float!("f8E8M0FNU", 8, 0, 127),
];

impl Element {
    pub fn bits(self) -> u32 {
        match self {
            Self::Int(bits) => bits,
            Self::Index => 64,
            Self::Float(format) => format.bits,
        }
    }

    pub fn is_float(self) -> bool {
        matches!(self, Self::Float(_))
    }

    pub fn ones(self) -> u128 {
        u128::MAX >> (128 - self.bits())
    }

    pub fn sign_bit(self) -> u128 {
        1 << (self.bits() - 1)
    }

    pub fn signed(self, bits: u128) -> i128 {
        let unused = 128 - self.bits();
        (bits << unused) as i128 >> unused
    }

    /// The bytes that it fills in memory.
    pub fn size(self) -> usize {
        self.bits().div_ceil(8).next_power_of_two() as usize
    }

    /// Zero, a small number, the least, the greatest, infinity or NaN, with either sign.
    pub fn edge(self, random: &mut fastrand::Rng) -> u128 {
        let greatest = self.ones() >> 1;
        let bits = match self {
            Self::Float(format) => {
                let unit = 1 << format.mantissa;
                let (one, infinity) = (format.bias * unit, greatest & !(unit - 1));
                let three = one + unit + unit / 2;
                let finite = [0, 0, 1, unit, one, one, one + 1, one + unit, three];
                let extreme = [infinity - 1, infinity, greatest];
                let magnitude = random.choice([&finite[..], &extreme].concat()).unwrap();
                magnitude | if random.bool() { self.sign_bit() } else { 0 }
            }
            _ => {
                let small = [0, 0, 0, 1, 1, 2, 7, self.bits().into(), greatest];
                random.choice(small).unwrap() ^ if random.u8(..5) < 2 { !0 } else { 0 }
            }
        };
        bits & self.ones()
    }
}

impl Type {
    pub fn scalar(element: Element) -> Self {
        Self { element, lanes: 1 }
    }

    /// The same shape, of another element.
    pub fn with(self, element: Element) -> Self {
        Self { element, ..self }
    }

    pub fn size(self) -> usize {
        self.lanes * self.element.size()
    }
}

impl Display for Element {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Int(bits) => write!(f, "i{bits}"),
            Self::Index => f.write_str("index"),
            Self::Float(format) => f.write_str(format.name),
        }
    }
}

impl Display for Type {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self.lanes {
            1 => self.element.fmt(f),
            lanes => write!(f, "vector<{lanes}x{}>", self.element),
        }
    }
}
