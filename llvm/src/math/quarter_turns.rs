//! Takes whole quarter turns out of an angle of any size.

use super::real::{Constant, Real};
use mlir_atomics_ir::{Builder, Predicate, Value};
use std::f64::consts::{FRAC_2_PI, FRAC_PI_2};

pub const QUARTER_TURN: Constant = [FRAC_PI_2, 6.123_233_995_736_766e-17];
/// What two `f64` leave of π/2.
const QUARTER_TURN_REST: f64 = -1.497_384_904_859_169_8e-33;

/// The bits of 2/π after the point, as many as the largest `f64` needs.
const TWO_OVER_PI: [u64; 19] = [
    0xa2f9_836e_4e44_1529,
    0xfc27_57d1_f534_ddc0,
    0xdb62_9599_3c43_9041,
    0xfe51_63ab_debb_c561,
    0xb724_6e3a_424d_d2e0,
    0x0649_2eea_09d1_921c,
    0xfe1d_eb1c_b129_a73e,
    0xe882_35f5_2ebb_4484,
    0xe99c_7026_b45f_7e41,
    0x3991_d639_8353_39f4,
    0x9c84_5f8b_bdf9_283b,
    0x1ff8_97ff_de05_980f,
    0xef2f_118b_5a0a_6d1f,
    0x6d36_7ecf_27cb_09b7,
    0x4f46_3f66_9e5f_ea2d,
    0x7527_bac7_ebe5_f17b,
    0x3d07_39f7_8a52_92ea,
    0x6bfb_5fb1_1f8d_5d08,
    0x5603_3046_fc7b_6bab,
];

/// `n` and `r` with `|x| = n π/2 + r`, and `r` within π/4. Only the two low bits of `n` are right.
pub fn reduce(x: Real) -> (Value, Real) {
    let size = x.abs();
    let limit = 2f64.powi(x.by_width(16, 30));
    let is_large = x.b.and(size.is_above(limit), size.is_below(f64::INFINITY));
    let branch = |b: &Builder, reduce: fn(Real) -> (Value, Real)| {
        let (turns, rest) = reduce(Real { b, ..size });
        vec![turns, rest.value]
    };
    let results = x.b.if_else(
        is_large,
        |b| branch(b, by_multiplying),
        |b, _| branch(b, by_subtracting),
    );
    let value = results[1];
    (results[0], Real { value, ..x })
}

/// Cody and Waite's method, with π/2 in three parts.
fn by_subtracting(x: Real) -> (Value, Real) {
    let (n, turns) = x.rounded_product(FRAC_2_PI);
    let (first, rest) = x.split(QUARTER_TURN);
    let (second, rest) = x.split(rest);
    let third = x.by_width(x.split(rest).0, QUARTER_TURN_REST);
    let subtract = |angle, part: f64| n.mul_add(-part, angle);
    (turns, [first, second, third].into_iter().fold(x, subtract))
}

/// Payne and Hanek's method: `x` times those bits of 2/π that give neither whole turns nor dust.
fn by_multiplying(x: Real) -> (Value, Real) {
    let (b, width) = (x.b, x.width() as u32);
    let (exponent, significand) = x.fields();
    // The window starts at the bit that the significand's lowest bit makes half a turn of.
    let offset = x.width() - 2 - x.bias() - x.fraction_bits();
    let window = window(x, b.add(exponent, x.int(offset.into())));

    let (word, wide) = (significand.ty(), b.context().int_type(2 * width));
    let [high, middle, low] = window.map(|it| b.mul(b.zext(it, wide), b.zext(significand, wide)));
    let amount = |bits: u32| b.constant(wide, bits.into());
    let outer = b.add(b.shl(high, amount(width)), b.shr(low, amount(width)));
    // Two bits of quarter turns, and then their fraction. One of a half or more counts as negative.
    let product = b.add(outer, middle);
    let fraction = b.shl(product, amount(2));
    let is_negative = b.compare_to(Predicate::Slt, fraction, 0);
    let turns = b.trunc(b.shr(product, amount(2 * width - 2)), word);
    let turns = b.add(turns, b.zext(is_negative, word));

    let size = b.select(is_negative, b.not(fraction), fraction);
    let (upper, lower) = (
        b.trunc(b.shr(size, amount(width)), word),
        b.trunc(size, word),
    );
    let unit = 0.5f64.powi(x.width());
    let float = |bits| x.converted("arith.uitofp", bits) * unit;
    // The head has few enough bits to be exact.
    let tail_bits = b.and(upper, x.int((1 << (x.width() - x.fraction_bits())) - 1));
    let head = float(b.xor(upper, tail_bits));
    let tail = float(lower).mul_add(unit, float(tail_bits));
    let [first, second] = x.parts(QUARTER_TURN);
    let rest = head.mul_add(first, head.mul_add(second, tail * first));
    (turns, rest.unless(is_negative, -rest))
}

/// Three words of 2/π, from bit `start` on. A word of zeros stands before the point.
fn window(x: Real, start: Value) -> [Value; 3] {
    let (b, width) = (x.b, i64::from(x.width()));
    let halves = TWO_OVER_PI.iter().flat_map(|&word| [word >> 32, word]);
    let mut table = x.by_width(halves.take(7).collect(), TWO_OVER_PI.to_vec());
    table.insert(0, 0);
    // Selects need no memory, where a table would need an address space for each target.
    let mut words = [0, 1, 2, 3].map(|index| x.int(table[index] as i64));
    for (first, row) in (0..).zip(table.windows(4)).skip(1) {
        let is_reached = b.compare(Predicate::Uge, start, x.int(first * width));
        for (word, &bits) in words.iter_mut().zip(row) {
            *word = b.select(is_reached, x.int(bits as i64), *word);
        }
    }
    let shift = b.and(start, x.int(width - 1));
    let back = b.sub(x.int(width - 1), shift);
    // A shift by the whole width would be poison, so the one to the right has two steps.
    let from_next = |next| b.shr(b.shr(next, x.int(1)), back);
    [0, 1, 2].map(|index| b.or(b.shl(words[index], shift), from_next(words[index + 1])))
}
