//! What the float ops compute, and what their fast-math flags leave free.

use super::{
    integers::is_related,
    interpreter::{Freedom, Value},
    rounding::{as_double, decode, encode, for_one_rounding},
};
use crate::support::bodies::{Element, FloatFormat, Kind};
use rustc_apfloat::{Float, ieee::Double};

pub fn compute(kind: &Kind, types: [Element; 2], values: &[Value], free: &mut Freedom) -> Value {
    let flags = match kind {
        Kind::Arithmetic(_, flags) | Kind::Compare(_, flags) => flags,
        _ => "",
    };
    let result = Operation { flags, free }.run(kind, types, values);
    result.unwrap_or(Value::Poison)
}

/// Its methods give none for poison.
struct Operation<'a> {
    flags: &'a str,
    free: &'a mut Freedom,
}

impl Operation<'_> {
    fn run(&mut self, kind: &Kind, types: [Element; 2], values: &[Value]) -> Option<Value> {
        match (kind, types, values) {
            (&Kind::Arithmetic(op, _), [Element::Float(format), _], _) => {
                let numbers = values.iter().map(|&value| self.read(format, value));
                let numbers = numbers.collect::<Option<Vec<_>>>()?;
                let result = self.arithmetic(op, format, &numbers);
                self.write(format, result)
            }
            (&Kind::Compare(predicate, _), [Element::Float(format), _], &[x, y]) => {
                let (x, y) = (self.read(format, x)?, self.read(format, y)?);
                Some(Value::Bits(self.holds(predicate, x, y).into()))
            }
            (_, [Element::Float(from), Element::Float(to)], &[value]) => {
                let number = self.read(from, value)?;
                self.write(to, number)
            }
            (Kind::Cast("arith.fptosi"), [Element::Float(from), to], &[value]) => {
                let (whole, limit) = (self.read(from, value)?.trunc(), to.sign_bit() as f64);
                let bits = whole as i128 as u128 & to.ones();
                (-limit..limit)
                    .contains(&whole)
                    .then_some(Value::Bits(bits))
            }
            (&Kind::Cast(op), [from, Element::Float(to)], &[Value::Bits(bits)]) => {
                let number = for_one_rounding(to, |round| match op {
                    "arith.sitofp" => Double::from_i128_r(from.signed(bits), round),
                    _ => Double::from_u128_r(bits, round),
                });
                self.write(to, number)
            }
            (Kind::Cast(_), _, [Value::Poison]) => None,
            _ => panic!("no meaning for {kind:?}"),
        }
    }

    fn read(&mut self, format: &FloatFormat, value: Value) -> Option<f64> {
        let number = match value {
            Value::Poison => return None,
            Value::Nan => f64::NAN,
            Value::Bits(bits) => {
                let (number, quiet_bit) = (decode(format, bits), 1 << format.mantissa >> 1);
                self.free.has_seen_signalling_nan |= number.is_nan() && bits & quiet_bit == 0;
                number
            }
        };
        self.under_flags(number)
    }

    fn write(&mut self, format: &FloatFormat, number: f64) -> Option<Value> {
        // This format has no zero and no sign, and nothing says what they become.
        if format.mantissa == 0 && number <= 0.0 {
            return None;
        }
        let bits = encode(format, number);
        let rounded = decode(format, bits);
        let result = self.under_flags(rounded)?;
        Some(match result {
            _ if result.is_nan() => Value::Nan,
            0.0 => Value::Bits(encode(format, result)),
            _ => Value::Bits(bits),
        })
    }

    /// Applies the flags to an operand or a result.
    fn under_flags(&mut self, number: f64) -> Option<f64> {
        let has = |flag| self.flags.contains(flag);
        if number.is_nan() && has("nnan") || number.is_infinite() && has("ninf") {
            return None;
        }
        // Regrouping may change any result, and reaches into the ops that made its operands. For
        // small whole numbers it changes only the sign of a zero.
        self.free.has_seen_inexact_number |= !(number.fract() == 0.0 && number.abs() <= 16.0);
        if has("reassoc") && self.free.has_seen_inexact_number {
            return None;
        }
        let changes_sign = number == 0.0 && (has("nsz") || has("reassoc")) && self.free.decide();
        Some(if changes_sign { -number } else { number })
    }

    fn arithmetic(&mut self, op: &str, format: &FloatFormat, numbers: &[f64]) -> f64 {
        let double = |place: usize| as_double(numbers[place]);
        match (op, numbers) {
            ("arith.negf", &[x]) => -x,
            ("math.absf", &[x]) => x.abs(),
            ("math.copysign", &[x, y]) if y.is_nan() && self.free.decide() => -x.copysign(y),
            ("math.copysign", &[x, y]) => x.copysign(y),
            ("arith.maximumf" | "arith.maxnumf" | "arith.minimumf" | "arith.minnumf", &[x, y]) => {
                self.extremum(op, x, y)
            }
            _ => for_one_rounding(format, |round| match op {
                "arith.addf" => double(0).add_r(double(1), round),
                "arith.subf" => double(0).sub_r(double(1), round),
                "arith.mulf" => double(0).mul_r(double(1), round),
                "arith.divf" => double(0).div_r(double(1), round),
                "math.fma" => double(0).mul_add_r(double(1), double(2), round),
                _ => panic!("no meaning for {op}"),
            }),
        }
    }

    fn extremum(&mut self, op: &str, x: f64, y: f64) -> f64 {
        let prefers_numbers = op.ends_with("numf");
        if x.is_nan() || y.is_nan() {
            let gives_nan =
                !prefers_numbers || self.free.has_seen_signalling_nan && self.free.decide();
            return match (gives_nan, x.is_nan()) {
                (true, _) => f64::NAN,
                (false, true) => y,
                (false, false) => x,
            };
        }
        let takes_x = match prefers_numbers && are_opposite_zeros(x, y) {
            true => self.free.decide(),
            false => x.total_cmp(&y).is_gt() == op.contains("max"),
        };
        if takes_x { x } else { y }
    }

    fn holds(&mut self, predicate: &str, x: f64, y: f64) -> bool {
        let is_unordered = x.is_nan() || y.is_nan();
        match predicate {
            "ord" => !is_unordered,
            "uno" => is_unordered,
            _ if is_unordered => predicate.starts_with('u'),
            // `arith.select` has no flags, so its comparison's `nsz` lets it take either zero.
            _ if self.flags.contains("nsz") && are_opposite_zeros(x, y) => self.free.decide(),
            _ => is_related(&predicate[1..], x, y),
        }
    }
}

fn are_opposite_zeros(x: f64, y: f64) -> bool {
    x == y && x.to_bits() != y.to_bits()
}
