//! Reads and rounds every float format. An `f64` holds any of their values exactly.

use crate::support::{bodies::FloatFormat, differential::Format};
use rustc_apfloat::{
    Float, FloatConvert, Round, Status, StatusAnd,
    ieee::{BFloat, Double, Float8E4M3FN, Float8E5M2, Half, Single},
};

pub fn as_double(value: f64) -> Double {
    Double::from_bits(value.to_bits().into())
}

pub fn decode(format: &FloatFormat, bits: u128) -> f64 {
    match format.name {
        "f64" => f64::from_bits(bits as u64),
        "f32" => f32::from_bits(bits as u32).into(),
        name => Format::named(name).unwrap().decode(bits),
    }
}

/// Rounds to nearest even: by rustc_apfloat if it has the format, or else from the definition.
pub fn encode(format: &FloatFormat, value: f64) -> u128 {
    fn round<F: Float>(value: f64) -> u128
    where
        Double: FloatConvert<F>,
    {
        as_double(value).convert(&mut false).value.to_bits()
    }
    match format.name {
        "f64" => value.to_bits().into(),
        "f32" => round::<Single>(value),
        "f16" => round::<Half>(value),
        "bf16" => round::<BFloat>(value),
        "f8E5M2" => round::<Float8E5M2>(value),
        "f8E4M3FN" => round::<Float8E4M3FN>(value),
        name => Format::named(name).unwrap().encode(value),
    }
}

/// The operation's result, such that `encode` gives what one rounding of the exact result would.
pub fn for_one_rounding(format: &FloatFormat, op: impl Fn(Round) -> StatusAnd<Double>) -> f64 {
    let bits = match format.name {
        "f64" => op(Round::NearestTiesToEven).value.to_bits(),
        _ => {
            // An odd last bit remembers that something was cut off.
            let cut = op(Round::TowardZero);
            cut.value.to_bits() | u128::from(cut.status.contains(Status::INEXACT))
        }
    };
    f64::from_bits(bits as u64)
}
