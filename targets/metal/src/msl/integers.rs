//! Integer arithmetic. An op is named as in the `llvm` dialect.

use super::{
    number::{BOOL, Number, NumberType, ULONG},
    printer::Printer,
};
use mlir_atomics_ir::Predicate::{self, *};

impl Printer<'_> {
    /// `None` for an op that is not on integers.
    pub fn integer_op(
        &mut self,
        name: &str,
        operands: &[Number],
        ty: NumberType,
    ) -> Option<Number> {
        if !operands.iter().all(|operand| operand.ty.is_int()) || !ty.is_int() {
            return None;
        }
        let like = |value| Number::constant(ty, value);
        let spare = ty.wide().width() - ty.width();
        let text = match (name, operands) {
            ("zext" | "trunc" | "ptrtoint", [a]) => return Some(self.resize(a, ty)),
            ("sext", [a]) => return Some(self.sign_extend(a, ty)),
            (
                "add" | "sub" | "mul" | "and" | "or" | "xor" | "udiv" | "urem" | "shl" | "lshr",
                [a, b],
            ) => return Some(self.arithmetic(name, a, b)),
            ("sdiv", [a, b]) => ty.wrap(&format!("{} / {}", a.signed(), b.signed())),
            ("srem", [a, b]) => ty.wrap(&format!("{} % {}", a.signed(), b.signed())),
            ("ashr", [a, b]) => match a.signed_constant().zip(b.bits) {
                Some((value, by)) => return Some(like((value >> (by & 63)) as u64)),
                None => ty.wrap(&format!("{} >> {}", a.signed(), shift_amount(b))),
            },
            ("smin" | "smax", [a, b]) => {
                ty.wrap(&format!("{}({}, {})", &name[1..], a.signed(), b.signed()))
            }
            ("umin" | "umax", [a, b]) => ty.wrap_wide(format!(
                "{}({}, {})",
                &name[1..],
                a.unsigned(),
                b.unsigned()
            )),
            ("abs", [a]) => {
                let (is_negative, negated) =
                    (self.is_negative(a), self.arithmetic("sub", &like(0), a));
                return Some(self.select(&is_negative, &negated, a));
            }
            ("ctpop", [a]) => ty.wrap_wide(format!("popcount({})", a.unsigned())),
            ("ctlz", [a]) if spare == 0 => format!("clz({})", a.text),
            ("ctlz", [a]) => ty.wrap(&format!("clz({}) - {spare}u", a.unsigned())),
            ("cttz", [a]) if spare == 0 => format!("ctz({})", a.text),
            ("cttz", [a]) => {
                let stop = Number::constant(ty.wide(), 1 << ty.width()).text;
                ty.wrap(&format!("ctz({} | {stop})", a.unsigned()))
            }
            ("bitreverse", [a]) if spare == 0 => format!("reverse_bits({})", a.text),
            ("bitreverse", [a]) => ty.wrap(&format!("reverse_bits({}) >> {spare}", a.unsigned())),
            ("bswap", [a]) => {
                let mut bytes =
                    self.repack(operands, NumberType::Int(8), a.ty.width() as usize / 8);
                bytes.reverse();
                return self.repack(&bytes, ty, 1).pop();
            }
            ("fshl" | "fshr", [high, low, by]) => return Some(self.funnel(name, high, low, by)),
            ("umulhi" | "smulhi", [a, b]) => return Some(self.high_product(name, a, b)),
            ("ucmp" | "scmp", [a, b]) => {
                let (less, greater) = if name == "ucmp" {
                    (Ult, Ugt)
                } else {
                    (Slt, Sgt)
                };
                let (less, greater) = (self.compare(less, a, b), self.compare(greater, a, b));
                let otherwise = self.resize(&greater, ty);
                return Some(self.select(&less, &like(u64::MAX), &otherwise));
            }
            ("uadd.sat" | "usub.sat" | "sadd.sat" | "ssub.sat", [a, b]) => {
                let (result, overflows) = self.with_overflow(&name[..4], a, b)?;
                let limit = match name {
                    "uadd.sat" => like(u64::MAX),
                    "usub.sat" => like(0),
                    _ => {
                        let (is_negative, max) = (self.is_negative(a), ty.mask() >> 1);
                        self.select(&is_negative, &like(max + 1), &like(max))
                    }
                };
                return Some(self.select(&overflows, &limit, &result));
            }
            _ => return None,
        };
        Some(self.pure(ty, text))
    }

    /// The ops that need no sign. Addresses are made of these, so constants are folded.
    pub fn arithmetic(&mut self, name: &str, a: &Number, b: &Number) -> Number {
        let ty = a.ty;
        let (symbol, fold): (_, fn(u64, u64) -> Option<u64>) = match name {
            "add" => ("+", |a, b| Some(a.wrapping_add(b))),
            "sub" => ("-", |a, b| Some(a.wrapping_sub(b))),
            "mul" => ("*", |a, b| Some(a.wrapping_mul(b))),
            "udiv" => ("/", u64::checked_div),
            "urem" => ("%", u64::checked_rem),
            "shl" => ("<<", |a, b| Some(a << (b & 63))),
            "lshr" => (">>", |a, b| Some(a >> (b & 63))),
            "and" => ("&", |a, b| Some(a & b)),
            "or" => ("|", |a, b| Some(a | b)),
            _ => ("^", |a, b| Some(a ^ b)),
        };
        if let Some(bits) = a.bits.zip(b.bits).and_then(|(a, b)| fold(a, b)) {
            return Number::constant(ty, bits);
        }
        let text = match (symbol, a.bits, b.bits) {
            ("+" | "-" | "|" | "^" | "<<" | ">>", _, Some(0))
            | ("*" | "/", _, Some(1))
            | ("*" | "&", Some(0), _) => return a.clone(),
            ("+" | "|" | "^", Some(0), _) | ("*", Some(1), _) | ("*" | "&", _, Some(0)) => {
                return b.clone();
            }
            ("^", _, Some(1)) if ty == BOOL => return self.not(a),
            ("^", ..) if ty == BOOL => format!("{} != {}", a.text, b.text),
            ("&" | "|", ..) if ty == BOOL => format!("{} {symbol}{symbol} {}", a.text, b.text),
            ("^", _, Some(ones)) if ones == ty.mask() => ty.wrap_wide(format!("~{}", a.unsigned())),
            ("<<" | ">>", ..) => {
                ty.wrap_wide(format!("{} {symbol} {}", a.unsigned(), shift_amount(b)))
            }
            _ => ty.wrap_wide(format!("{} {symbol} {}", a.unsigned(), b.unsigned())),
        };
        self.pure(ty, text)
    }

    pub fn not(&mut self, flag: &Number) -> Number {
        if let Some(bits) = flag.bits {
            return Number::constant(BOOL, !bits);
        }
        if let Some(operand) = self.negations.get(&flag.text) {
            return operand.clone();
        }
        let negated = self.pure(BOOL, format!("!{}", flag.text));
        self.negations.insert(negated.text.clone(), flag.clone());
        negated
    }

    pub fn compare(&mut self, predicate: Predicate, a: &Number, b: &Number) -> Number {
        let symbol = match predicate {
            Eq => "==",
            Ne => "!=",
            Slt | Ult => "<",
            Sle | Ule => "<=",
            Sgt | Ugt => ">",
            Sge | Uge => ">=",
        };
        let [a, b] = [a, b].map(match predicate {
            Slt | Sle | Sgt | Sge => Number::signed,
            _ => Number::unsigned,
        });
        self.pure(BOOL, format!("{a} {symbol} {b}"))
    }

    fn is_negative(&mut self, a: &Number) -> Number {
        self.compare(Slt, a, &Number::constant(a.ty, 0))
    }

    pub fn select(&mut self, condition: &Number, then: &Number, otherwise: &Number) -> Number {
        match condition.bits {
            Some(0) => otherwise.clone(),
            Some(_) => then.clone(),
            None if then.text == otherwise.text => then.clone(),
            None => {
                let text = format!("{} ? {} : {}", condition.text, then.text, otherwise.text);
                self.pure(then.ty, text)
            }
        }
    }

    /// Truncates, or extends with zeros.
    pub fn resize(&mut self, a: &Number, ty: NumberType) -> Number {
        match a.bits {
            _ if a.ty == ty => a.clone(),
            Some(bits) => Number::constant(ty, bits),
            None if ty.width() > a.ty.width() => {
                self.pure(ty, format!("{}({})", ty.name(), a.text))
            }
            None => self.pure(ty, ty.wrap(&a.text)),
        }
    }

    pub fn sign_extend(&mut self, a: &Number, ty: NumberType) -> Number {
        match a.signed_constant() {
            _ if a.ty == ty => a.clone(),
            Some(value) => Number::constant(ty, value as u64),
            None => self.pure(ty, ty.wrap(&a.signed())),
        }
    }

    /// The result of `uadd`, `ssub` and the like, and whether it overflowed.
    pub fn with_overflow(
        &mut self,
        name: &str,
        a: &Number,
        b: &Number,
    ) -> Option<(Number, Number)> {
        let result = self.arithmetic(name.get(1..)?, a, b);
        let zero = Number::constant(a.ty, 0);
        let overflows = match name {
            "uadd" => self.compare(Ult, &result, a),
            "usub" => self.compare(Ult, a, b),
            "sadd" | "ssub" => {
                let fell = self.compare(Slt, &result, a);
                let should_fall = self.compare(if name == "sadd" { Slt } else { Sgt }, b, &zero);
                self.arithmetic("xor", &fell, &should_fall)
            }
            "umul" | "smul" if !matches!(a.ty.width(), 33..64) => {
                let high = self.high_product(&format!("{name}hi"), a, b);
                let is_negative = self.is_negative(&result);
                let sign = self.sign_extend(&is_negative, a.ty);
                self.compare(Ne, &high, if name == "smul" { &sign } else { &zero })
            }
            _ => return None,
        };
        Some((result, overflows))
    }

    /// The upper half of the whole product, for 64 bits or at most 32.
    fn high_product(&mut self, name: &str, a: &Number, b: &Number) -> Number {
        let text = match (name, a.ty == a.ty.wide()) {
            ("umulhi", true) => format!("mulhi({}, {})", a.text, b.text),
            (_, true) => a.ty.wrap(&format!("mulhi({}, {})", a.signed(), b.signed())),
            (_, false) => {
                let [wide_a, wide_b] = [a, b].map(|factor| match name {
                    "umulhi" => self.resize(factor, ULONG),
                    _ => self.sign_extend(factor, ULONG),
                });
                let product = self.arithmetic("mul", &wide_a, &wide_b);
                a.ty.wrap(&format!("{} >> {}", product.text, a.ty.width()))
            }
        };
        self.pure(a.ty, text)
    }

    fn funnel(&mut self, name: &str, high: &Number, low: &Number, by: &Number) -> Number {
        let width = Number::constant(by.ty, by.ty.width().into());
        let by = self.arithmetic("urem", by, &width);
        let rest = self.arithmetic("sub", &width, &by);
        let (left, right, unshifted) = match name {
            "fshl" => (&by, &rest, high),
            _ => (&rest, &by, low),
        };
        let high = self.arithmetic("shl", high, left);
        let low = self.arithmetic("lshr", low, right);
        let joined = self.arithmetic("or", &high, &low);
        let stays = self.compare(Eq, &by, &Number::constant(by.ty, 0));
        self.select(&stays, unshifted, &joined)
    }
}

/// A shift by too much is only poison in MLIR, but undefined behaviour in C++.
fn shift_amount(amount: &Number) -> String {
    let most = u64::from(amount.ty.wide().width() - 1);
    match amount.bits {
        Some(bits) => (bits & most).to_string(),
        None => format!("({} & {most}u)", amount.unsigned()),
    }
}
