//! Float formats, and the arguments to try in each.

use fastrand::Rng;
use std::f64::consts::{FRAC_PI_2, LN_2, SQRT_2};

#[derive(Clone, Copy)]
pub struct Format {
    pub name: &'static str,
    pub exponent_bits: i32,
    pub fraction_bits: i32,
}

pub const F16: Format = Format::new("f16", 5, 10);
pub const BF16: Format = Format::new("bf16", 8, 7);
pub const F32: Format = Format::new("f32", 8, 23);
pub const F64: Format = Format::new("f64", 11, 52);

/// The `f32` and the `f64` that come nearest to a multiple of π/2.
const HARDEST_ANGLES: [f64; 2] = [7.729_178_919_452_902e28, 5.319_372_648_326_541e255];

impl Format {
    const fn new(name: &'static str, exponent_bits: i32, fraction_bits: i32) -> Self {
        Self {
            name,
            exponent_bits,
            fraction_bits,
        }
    }

    fn bias(self) -> i32 {
        (1 << (self.exponent_bits - 1)) - 1
    }

    fn sign_bit(self) -> u64 {
        1 << (self.exponent_bits + self.fraction_bits)
    }

    fn infinity(self) -> u64 {
        self.sign_bit() - (1 << self.fraction_bits)
    }

    fn all_bits(self) -> u64 {
        self.sign_bit() | (self.sign_bit() - 1)
    }

    /// Scaling by this aligns the format's subnormals with those of `f64`.
    fn scale(self) -> f64 {
        2f64.powi(1023 - self.bias())
    }

    pub fn decode(self, bits: u64) -> f64 {
        let size = match bits & (self.sign_bit() - 1) {
            size if size > self.infinity() => f64::NAN,
            size if size == self.infinity() => f64::INFINITY,
            size => f64::from_bits(size << (52 - self.fraction_bits)) * self.scale(),
        };
        if bits & self.sign_bit() == 0 {
            size
        } else {
            -size
        }
    }

    /// It rounds towards zero.
    fn encode(self, x: f64) -> u64 {
        let size = (x.abs() / self.scale()).to_bits() >> (52 - self.fraction_bits);
        size.min(self.infinity()) | if x < 0.0 { self.sign_bit() } else { 0 }
    }

    /// These numbers, the format's limits, the neighbours of both, and their negatives.
    fn around(self, numbers: &[f64]) -> Vec<u64> {
        let limits = [1, 1 << self.fraction_bits, self.infinity()];
        (numbers.iter().map(|&x| self.encode(x)).chain(limits))
            .flat_map(|bits| [bits.saturating_sub(1), bits, bits + 1])
            .flat_map(|bits| [bits, bits | self.sign_bit()])
            .collect()
    }

    fn edges(self) -> Vec<u64> {
        let (most, least) = (self.bias() + 1, self.bias() + self.fraction_bits);
        let mut numbers = vec![0.5, 1.0, 2.0, SQRT_2, SQRT_2 - 1.0, 10.5, 20.0, 27.5];
        numbers.extend([16, 28, 30].map(|power| 2f64.powi(power)));
        numbers.extend(
            [most, most + 1, least]
                .iter()
                .flat_map(|&n| [1.0, LN_2].map(|it| it * f64::from(n))),
        );
        numbers.extend((1..100).map(|n| FRAC_PI_2 * f64::from(n * n)));
        numbers.extend(HARDEST_ANGLES);
        self.around(&numbers)
    }

    /// Any bits, a number of everyday size, or one near 1, in equal shares.
    fn random(self, random: &mut Rng) -> u64 {
        let sign = if random.bool() { 1.0 } else { -1.0 };
        match random.u8(..3) {
            0 => random.u64(..) & self.all_bits(),
            1 => self.encode(sign * (random.f64() * 16.0 - 6.0).exp2()),
            _ => self.encode(
                1.0 + sign * (-random.f64().powi(2) * f64::from(self.fraction_bits)).exp2(),
            ),
        }
    }

    /// With `count` at 65,536 or more, those of a 16-bit format are all that there are.
    pub fn arguments(self, count: usize) -> Vec<[u64; 2]> {
        let mut random = Rng::with_seed(1);
        let mut all = self.edges();
        match count as u64 > self.all_bits() {
            true => all.extend(0..=self.all_bits()),
            false => all.extend((0..count).map(|_| self.random(&mut random))),
        }
        all.into_iter().map(|x| [x, 0]).collect()
    }

    /// In half of them, the first to the power of the second is in the format's range.
    pub fn pairs(self, count: usize) -> Vec<[u64; 2]> {
        let (mut random, edges) = (Rng::with_seed(2), self.around(&[0.5, 1.0, 2.0, 3.0, 1e10]));
        let mut all = Vec::from_iter(
            edges
                .iter()
                .flat_map(|&x| edges.iter().map(move |&y| [x, y])),
        );
        all.extend((0..count).map(|_| {
            let x = self.random(&mut random);
            let range = f64::from(self.bias() + self.fraction_bits);
            let exponent = (random.f64() * 2.0 - 1.0) * range / self.decode(x).abs().log2();
            match random.u8(..4) {
                0 => [x, self.encode(exponent)],
                1 => [x, self.encode(exponent.round())],
                _ => [x, self.random(&mut random)],
            }
        }));
        all
    }
}
