//! Float arithmetic, math functions and conversions. An op is named as in LLVM or in AIR.

use super::{
    code::Purity,
    number::{BOOL, Number, NumberType, NumberType::*, UINT},
    printer::Printer,
};
use mlir_atomics_ir::{NameSet, Predicate};
use std::sync::LazyLock;

/// The functions that have a fast and a precise form.
static INEXACT: LazyLock<NameSet> = LazyLock::new(|| {
    NameSet::new(
        "{,a}{sin,cos,tan}{,h} {sin,cos,tan}pi atan2 {exp,log}{,2,10} pow powr sqrt rsqrt fract \
         fmin fmax",
    )
});

impl Printer<'_> {
    /// `None` for an op that is not on floats.
    pub fn float_op(&mut self, name: &str, operands: &[Number], ty: NumberType) -> Option<Number> {
        let first = operands.first()?;
        if let ("sitofp" | "uitofp", Half | Float) = (name, ty) {
            let integer = match name {
                "sitofp" => first.signed(),
                _ => first.unsigned(),
            };
            return Some(self.pure(ty, format!("{}({integer})", ty.name())));
        }
        if first.ty.is_int() {
            return None;
        }
        let name = match name {
            "minnum" | "minimumnum" => "fmin",
            "maxnum" | "maximumnum" => "fmax",
            "roundeven" | "nearbyint" => "rint",
            "fmuladd" => "fma",
            "frem" => "fmod",
            other => other,
        };
        let text = match (name, operands) {
            ("fptosi" | "fptoui", [x]) => return Some(self.float_to_integer(name, x, ty)),
            ("fneg" | "fabs" | "copysign", _) if ty != Float => {
                return self.change_sign(name, operands);
            }
            ("fneg", [x]) => match x.bits {
                Some(bits) => return Some(Number::constant(ty, bits ^ (1 << 31))),
                None => format!("-{}", x.text),
            },
            ("fadd" | "fsub" | "fmul" | "fdiv", [a, b]) => return Some(self.basic_op(name, a, b)),
            ("fma", [a, b, c]) if ty == Half => {
                return Some(self.pure(ty, format!("fma({}, {}, {})", a.text, b.text, c.text)));
            }
            ("fpext" | "fptrunc", [x]) => {
                let single = self.single(x);
                return Some(self.round_to(ty, single));
            }
            ("ldexp", [x, exponent]) if exponent.ty == UINT => {
                format!(
                    "precise::ldexp({}, {})",
                    self.single(x).text,
                    exponent.signed()
                )
            }
            ("powi", [x, exponent]) => {
                format!(
                    "precise::pow({}, float({}))",
                    self.single(x).text,
                    exponent.signed()
                )
            }
            _ => self.function(name, operands)?,
        };
        let single = self.pure(Float, text);
        Some(self.round_to(ty, single))
    }

    /// A call on `float`, which is the one type that has every function.
    fn function(&mut self, name: &str, operands: &[Number]) -> Option<String> {
        if operands.iter().any(|operand| operand.ty.is_int()) {
            return None;
        }
        let singles = Vec::from_iter(operands.iter().map(|x| self.single(x).text));
        let (first, list) = (&singles[0], singles.join(", "));
        Some(match name {
            "fabs" | "floor" | "ceil" | "rint" | "trunc" | "copysign" | "fma" | "nextafter" => {
                format!("{name}({list})")
            }
            // Apple's functions are reported to lose the sign of a zero.
            "round" => format!("copysign(round({first}), {first})"),
            "fmod" => format!("copysign(precise::fmod({list}), {first})"),
            "minimum" | "maximum" => format!("ieee_{name}({list})"),
            _ => match name.strip_prefix("fast_") {
                Some(name) if INEXACT.contains(name) => format!("fast::{name}({list})"),
                None if INEXACT.contains(name) => format!("precise::{name}({list})"),
                _ => return None,
            },
        })
    }

    fn basic_op(&mut self, name: &str, a: &Number, b: &Number) -> Number {
        if a.ty == Bf16 {
            let (a, b) = (self.single(a), self.single(b));
            let single = self.basic_op(name, &a, &b);
            return self.round_to(Bf16, single);
        }
        let (symbol, purity) = match name {
            "fadd" => ("+", Purity::Pure),
            "fsub" => ("-", Purity::Pure),
            "fmul" => ("*", Purity::Rounded),
            _ => ("/", Purity::Pure),
        };
        let purity = if a.ty == Half {
            Purity::Rounded
        } else {
            purity
        };
        self.define(a.ty, format!("{} {symbol} {}", a.text, b.text), purity)
    }

    fn single(&mut self, x: &Number) -> Number {
        match (x.ty, x.bits) {
            (Bf16, Some(bits)) => Number::constant(Float, bits << 16),
            (Bf16, None) => self.pure(Float, format!("bf16_to_float({})", x.text)),
            (Half, _) => self.pure(Float, format!("float({})", x.text)),
            _ => x.clone(),
        }
    }

    fn round_to(&mut self, ty: NumberType, single: Number) -> Number {
        match ty {
            Bf16 => self.pure(ty, format!("float_to_bf16({})", single.text)),
            Half => self.pure(ty, format!("half({})", single.text)),
            _ => single,
        }
    }

    /// The same bits as another type of the same width.
    pub fn reinterpret(&mut self, x: &Number, ty: NumberType) -> Number {
        match x.bits {
            Some(bits) => Number::constant(ty, bits),
            None if x.ty.name() == ty.name() => Number { ty, ..x.clone() },
            None => self.pure(ty, format!("as_type<{}>({})", ty.name(), x.text)),
        }
    }

    pub fn bits_of(&mut self, x: &Number) -> Number {
        self.reinterpret(x, Int(x.ty.width()))
    }

    /// A 16-bit float keeps a NaN's bits only if it does not go through `float`.
    fn change_sign(&mut self, name: &str, operands: &[Number]) -> Option<Number> {
        let bits = Vec::from_iter(operands.iter().map(|x| self.bits_of(x)));
        let [sign, magnitude] = [0x8000, 0x7fff].map(|mask| Number::constant(Int(16), mask));
        let changed = match (name, &bits[..]) {
            ("fneg", [x]) => self.arithmetic("xor", x, &sign),
            ("fabs", [x]) => self.arithmetic("and", x, &magnitude),
            ("copysign", [x, y]) => {
                let x = self.arithmetic("and", x, &magnitude);
                let y = self.arithmetic("and", y, &sign);
                self.arithmetic("or", &x, &y)
            }
            _ => return None,
        };
        Some(self.reinterpret(&changed, operands[0].ty))
    }

    /// A float out of range is only poison in MLIR, but undefined behaviour in C++.
    fn float_to_integer(&mut self, name: &str, x: &Number, ty: NumberType) -> Number {
        let (x, wide) = (self.single(x).text, ty.wide());
        let (is_signed, width) = (name == "fptosi", wide.width());
        let limit = format!("{}.0f", 1u128 << (width - u32::from(is_signed)));
        let (above_least, through) = match is_signed {
            true => (format!("{x} >= -{limit}"), wide.signed_name()),
            false => (format!("{x} > -1.0f"), wide.name()),
        };
        let converted = match is_signed {
            true => ty.wrap(&format!("{through}({x})")),
            false => ty.wrap_wide(format!("{through}({x})")),
        };
        let zero = Number::constant(ty, 0).text;
        self.pure(
            ty,
            format!("({above_least} && {x} < {limit}) ? {converted} : {zero}"),
        )
    }

    /// `predicate` is the number that `llvm.fcmp` has for it.
    pub fn compare_floats(&mut self, predicate: i64, a: &Number, b: &Number) -> Number {
        let (a, b) = (self.single(a).text, self.single(b).text);
        let text = match predicate {
            0 | 15 => return Number::constant(BOOL, (predicate == 15).into()),
            1 => format!("{a} == {b}"),
            2 => format!("{a} > {b}"),
            3 => format!("{a} >= {b}"),
            4 => format!("{a} < {b}"),
            5 => format!("{a} <= {b}"),
            6 => format!("{a} < {b} || {a} > {b}"),
            7 => format!("!isnan({a}) && !isnan({b})"),
            8 => format!("!({a} < {b} || {a} > {b})"),
            9 => format!("!({a} <= {b})"),
            10 => format!("!({a} < {b})"),
            11 => format!("!({a} >= {b})"),
            12 => format!("!({a} > {b})"),
            13 => format!("{a} != {b}"),
            _ if a == b => format!("isnan({a})"),
            _ => format!("isnan({a}) || isnan({b})"),
        };
        self.pure(BOOL, text)
    }

    /// Each of the ten classes in the mask of `llvm.is.fpclass` is a range of bit patterns.
    pub fn test_class(&mut self, classes: i64, x: &Number) -> Number {
        /// The mask's bit for each range: zero, subnormal, normal, infinite, and the two NaNs.
        const POSITIVE: [u32; 6] = [6, 7, 8, 9, 0, 1];
        const NEGATIVE: [u32; 6] = [5, 4, 3, 2, 0, 1];
        let fraction_bits = match x.ty {
            Half => 10,
            Bf16 => 7,
            _ => 23,
        };
        let (sign, normal) = (1u64 << (x.ty.width() - 1), 1 << fraction_bits);
        let infinity = sign - normal;
        let starts = [
            0,
            1,
            normal,
            infinity,
            infinity + 1,
            sign - normal / 2,
            sign,
        ];

        let mut bits = self.bits_of(x);
        let ty = bits.ty;
        let like = |value| Number::constant(ty, value);
        let asked = [POSITIVE, NEGATIVE].map(|half| half.map(|bit| classes >> bit & 1 == 1));
        let mut halves = vec![(0, asked[0]), (sign, asked[1])];
        if asked[0] == asked[1] {
            bits = self.arithmetic("and", &bits, &like(sign - 1));
            halves.pop();
        }
        let mut found = Number::constant(BOOL, 0);
        for (base, asked) in halves {
            let mut first = 0;
            for run in asked.chunk_by(|a, b| a == b) {
                let (start, end) = (starts[first], starts[first + run.len()]);
                first += run.len();
                if run[0] {
                    let offset = self.arithmetic("sub", &bits, &like(base + start));
                    let is_inside = self.compare(Predicate::Ult, &offset, &like(end - start));
                    found = self.arithmetic("or", &found, &is_inside);
                }
            }
        }
        found
    }
}
