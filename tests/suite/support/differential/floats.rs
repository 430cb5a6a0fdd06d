//! Float formats from their definitions, as an oracle that shares nothing with the compiler.

#[derive(Clone, Copy, PartialEq)]
enum Specials {
    Ieee,
    /// No infinity; all ones is NaN.
    Finite,
    /// No infinity; the bits of -0.0 are NaN.
    UnsignedZero,
    /// Only positive powers of two; all ones is NaN.
    Scale,
}

#[derive(Clone, Copy)]
pub struct Format {
    exponent: u32,
    mantissa: u32,
    bias: i32,
    specials: Specials,
}

impl Format {
    pub fn named(name: &str) -> Option<Self> {
        let (exponent, mantissa, bias, specials) = match name {
            "f64" => (11, 52, 1023, Specials::Ieee),
            "f32" => (8, 23, 127, Specials::Ieee),
            "f16" => (5, 10, 15, Specials::Ieee),
            "bf16" => (8, 7, 127, Specials::Ieee),
            "f8E5M2" => (5, 2, 15, Specials::Ieee),
            "f8E4M3" => (4, 3, 7, Specials::Ieee),
            "f8E3M4" => (3, 4, 3, Specials::Ieee),
            "f8E4M3FN" => (4, 3, 7, Specials::Finite),
            "f8E5M2FNUZ" => (5, 2, 16, Specials::UnsignedZero),
            "f8E4M3FNUZ" => (4, 3, 8, Specials::UnsignedZero),
            "f8E4M3B11FNUZ" => (4, 3, 11, Specials::UnsignedZero),
            "f8E8M0FNU" => (8, 0, 127, Specials::Scale),
            _ => return None,
        };
        Some(Self {
            exponent,
            mantissa,
            bias,
            specials,
        })
    }

    pub fn bits(self) -> u32 {
        self.exponent + self.mantissa + u32::from(self.specials != Specials::Scale)
    }

    fn sign(self) -> u128 {
        1 << (self.exponent + self.mantissa)
    }

    /// The first code after the finite positive ones, which is also what overflow gives.
    fn overflow(self) -> u128 {
        match self.specials {
            Specials::Ieee => self.sign() - (1 << self.mantissa),
            Specials::Finite | Specials::Scale => self.sign() - 1,
            Specials::UnsignedZero => self.sign(),
        }
    }

    fn nan(self) -> u128 {
        match self.specials {
            Specials::Ieee => self.overflow() | 1 << (self.mantissa - 1),
            _ => self.overflow(),
        }
    }

    pub(super) fn is_signalling_nan(self, bits: u128) -> bool {
        self.decode(bits).is_nan() && bits & self.nan() != self.nan()
    }

    /// What a positive code would be worth if none were special.
    fn magnitude(self, code: u128) -> f64 {
        let exponent = (code >> self.mantissa) as i32;
        let fraction =
            (code as u64 & ((1 << self.mantissa) - 1)) as f64 / (1u64 << self.mantissa) as f64;
        if exponent == 0 && self.specials != Specials::Scale {
            fraction * 2f64.powi(1 - self.bias)
        } else {
            (1.0 + fraction) * 2f64.powi(exponent - self.bias)
        }
    }

    pub fn decode(self, bits: u128) -> f64 {
        let code = bits & (self.sign() - 1);
        let magnitude = match self.specials {
            Specials::Ieee if code == self.overflow() => f64::INFINITY,
            Specials::UnsignedZero if bits == self.sign() => f64::NAN,
            _ if code >= self.overflow() => f64::NAN,
            _ => self.magnitude(code),
        };
        if bits == code { magnitude } else { -magnitude }
    }

    /// The nearest value, and of two the even one.
    pub fn encode(self, value: f64) -> u128 {
        let is_scale = self.specials == Specials::Scale;
        if value.is_nan() || is_scale && value < 0.0 {
            return self.nan();
        }
        let (mut below, mut above, wanted) = (0, self.overflow(), value.abs());
        while above - below > 1 {
            let middle = (below + above) / 2;
            if self.magnitude(middle) <= wanted {
                below = middle;
            } else {
                above = middle;
            }
        }
        let (down, up) = (
            wanted - self.magnitude(below),
            self.magnitude(above) - wanted,
        );
        // A scale's significand is always 1, which is odd.
        let goes_down = down < up || down == up && below & 1 == 0 && !is_scale;
        let code = if goes_down { below } else { above };
        let has_sign = code != 0 || self.specials != Specials::UnsignedZero;
        if value.is_sign_negative() && has_sign {
            code | self.sign()
        } else {
            code
        }
    }

    /// Zero, subnormals, small numbers, the largest, infinity and NaN, with either sign.
    pub(super) fn edges(self) -> Vec<u128> {
        let (normal, top) = (1 << self.mantissa, self.overflow());
        let [one, three] = [1.0, 3.0].map(|value| self.encode(value));
        let codes = [
            0,
            1,
            normal - 1,
            normal,
            one,
            one + 1,
            three,
            top - 1,
            top,
            self.nan(),
        ];
        let mask = (1 << self.bits()) - 1;
        codes
            .iter()
            .flat_map(|code| [*code, (code ^ self.sign()) & mask])
            .collect()
    }
}
