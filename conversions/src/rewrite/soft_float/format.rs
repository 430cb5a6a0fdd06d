//! Converts `bf16` and the 8-bit formats to and from `f32`, in integer code.

use mlir_atomics_ir::{
    Builder,
    Float::{self, *},
    Predicate::*,
    Type, Value,
};

const MANTISSA: u32 = 23;
const BIAS: u32 = 127;
const INFINITY: u32 = 0x7f80_0000;
const NAN: u32 = 0x7fc0_0000;

fn bias(float: Float) -> u32 {
    match float {
        E5M2 => 15,
        E5M2Fnuz => 16,
        E4M3 | E4M3Fn => 7,
        E4M3Fnuz => 8,
        E4M3B11Fnuz => 11,
        E3M4 => 3,
        _ => BIAS,
    }
}

/// 32-bit integers and floats of one shape.
struct Words<'b> {
    b: &'b Builder,
    ints: Type,
    floats: Type,
}

impl<'b> Words<'b> {
    fn like(b: &'b Builder, value: Value) -> Self {
        let shaped = |element| value.ty().with_element(element);
        Self {
            b,
            ints: shaped(b.context().int_type(32)),
            floats: shaped(b.context().float_type(F32)),
        }
    }

    fn int(&self, bits: u32) -> Value {
        self.b.constant(self.ints, bits.into())
    }

    fn power_of_two(&self, biased_exponent: u32) -> Value {
        self.b
            .constant(self.floats, (biased_exponent << MANTISSA).into())
    }

    /// Drops low bits, rounding to nearest even.
    fn round_off(&self, bits: Value, count: u32) -> Value {
        let b = self.b;
        let is_odd = b.and(b.shr(bits, self.int(count)), self.int(1));
        b.shr(
            b.add(b.add(bits, self.int((1 << (count - 1)) - 1)), is_odd),
            self.int(count),
        )
    }
}

pub fn decode(b: &Builder, value: Value, float: Float) -> Value {
    let (w, mantissa) = (Words::like(b, value), float.mantissa_bits());
    let narrow = value.ty().with_element(b.context().int_type(float.bits()));
    let bits = b.zext(b.bitcast(value, narrow), w.ints);
    let align = |bits| b.shl(bits, w.int(MANTISSA - mantissa));
    let unless = |field, pattern: u32, special, usual| {
        b.select(
            b.compare_to(Eq, field, pattern.into()),
            w.int(special),
            usual,
        )
    };
    let wide = match float {
        Bf16 => align(bits),
        E8M0Fnu => unless(
            bits,
            0xff,
            NAN,
            unless(bits, 0, 1 << (MANTISSA - 1), align(bits)),
        ),
        _ => {
            let magnitude = b.and(bits, w.int(0x7f));
            let normal = b.add(align(magnitude), w.int((BIAS - bias(float)) << MANTISSA));
            let unit = w.power_of_two(BIAS + 1 - bias(float) - mantissa);
            let subnormal = b.binary(
                "arith.mulf",
                b.cast("arith.sitofp", magnitude, w.floats),
                unit,
            );
            let finite = b.select(
                b.compare_to(Ult, magnitude, 1 << mantissa),
                b.bitcast(subnormal, w.ints),
                normal,
            );
            let unsigned = match float {
                E4M3Fn => unless(magnitude, 0x7f, NAN, finite),
                E5M2Fnuz | E4M3Fnuz | E4M3B11Fnuz => unless(bits, 0x80, NAN, finite),
                _ => {
                    let is_special = b.compare_to(Uge, magnitude, 0x80 - (1 << mantissa));
                    b.select(is_special, b.or(align(magnitude), w.int(INFINITY)), finite)
                }
            };
            b.or(unsigned, b.shl(b.and(bits, w.int(0x80)), w.int(24)))
        }
    };
    b.bitcast(wide, w.floats)
}

/// Rounds to nearest even. Overflow gives infinity, or NaN in a format without one.
pub fn encode(b: &Builder, value: Value, float: Float) -> Value {
    let (w, mantissa) = (Words::like(b, value), float.mantissa_bits());
    let bits = b.bitcast(value, w.ints);
    let magnitude = b.and(bits, w.int(!(1 << 31)));
    let is_nan = b.compare_to(Ugt, magnitude, INFINITY.into());
    let at_most = |value, limit| b.binary("arith.minui", value, w.int(limit));
    let narrow = match float {
        Bf16 => b.select(
            is_nan,
            b.or(b.shr(bits, w.int(16)), w.int(0x40)),
            w.round_off(bits, 16),
        ),
        E8M0Fnu => {
            let half = 1 << (MANTISSA - 1);
            let rounded = at_most(
                b.shr(b.add(at_most(bits, INFINITY), w.int(half)), w.int(MANTISSA)),
                0xff,
            );
            b.select(
                b.compare_to(Ult, bits, (half + half / 2).into()),
                w.int(0),
                rounded,
            )
        }
        _ => {
            let lowest_normal = BIAS + 1 - bias(float);
            let rebiased = b.sub(magnitude, w.int((lowest_normal - 1) << MANTISSA));
            // Adding a number whose last place is the subnormal unit makes the hardware round.
            let anchor = w.power_of_two(lowest_normal - mantissa + MANTISSA);
            let sum = b.binary("arith.addf", b.bitcast(magnitude, w.floats), anchor);
            let subnormal = b.sub(b.bitcast(sum, w.ints), b.bitcast(anchor, w.ints));
            let is_subnormal = b.compare_to(Ult, magnitude, (lowest_normal << MANTISSA).into());
            let rounded = b.select(
                is_subnormal,
                subnormal,
                w.round_off(rebiased, MANTISSA - mantissa),
            );
            let sign = b.and(b.shr(bits, w.int(24)), w.int(0x80));
            match float {
                E4M3Fn => b.or(sign, at_most(rounded, 0x7f)),
                E5M2Fnuz | E4M3Fnuz | E4M3B11Fnuz => b.select(
                    b.compare_to(Eq, rounded, 0),
                    rounded,
                    b.or(sign, at_most(rounded, 0x80)),
                ),
                _ => b.or(
                    sign,
                    b.select(
                        is_nan,
                        w.int(0x7f),
                        at_most(rounded, 0x80 - (1 << mantissa)),
                    ),
                ),
            }
        }
    };
    let shaped = |element| value.ty().with_element(element);
    b.bitcast(
        b.trunc(narrow, shaped(b.context().int_type(float.bits()))),
        shaped(b.context().float_type(float)),
    )
}
