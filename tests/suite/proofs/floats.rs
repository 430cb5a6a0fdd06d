//! Float formats, on their bits. Only rounding needs the solver's own theory of floats.

use super::term::{Head, Term, literal, term, truth, under_choices};
use mlir_atomics_ir::Float::{self, *};

#[derive(Clone, Copy, PartialEq)]
pub struct Format(pub Float);

const SINGLE: Format = Format(F32);
const DOUBLE: Format = Format(F64);

impl Format {
    fn is_ieee(self) -> bool {
        matches!(self.0, F16 | Bf16 | F32 | F64 | F128 | E5M2 | E4M3 | E3M4)
    }

    fn has_one_zero(self) -> bool {
        matches!(self.0, E5M2Fnuz | E4M3Fnuz | E4M3B11Fnuz)
    }

    fn mantissa_bits(self) -> u32 {
        self.0.mantissa_bits()
    }

    fn exponent_bits(self) -> u32 {
        self.0.bits() - 1 - self.mantissa_bits()
    }

    fn bias(self) -> u128 {
        (1 << (self.exponent_bits() - 1)) - 1
    }

    fn sign(self) -> u128 {
        1 << (self.0.bits() - 1)
    }

    fn infinity(self) -> u128 {
        self.sign() - (1 << self.mantissa_bits())
    }

    /// The NaN that every computation gives.
    pub fn nan(self) -> Term {
        let bits = match self.0 {
            _ if self.is_ieee() => self.infinity() | 1 << (self.mantissa_bits() - 1),
            E4M3Fn => 0x7f,
            E8M0Fnu => 0xff,
            _ => 0x80,
        };
        literal(bits, self.0.bits())
    }

    fn magnitude(self, x: Term) -> Term {
        x.extract(0, self.0.bits() - 1)
    }

    pub fn is_nan(self, x: Term) -> Term {
        let magnitude = self.magnitude(x);
        match self.0 {
            _ if self.is_ieee() => magnitude.test("bvugt", magnitude.like(self.infinity())),
            E4M3Fn => magnitude.is(0x7f),
            _ => x.equals(self.nan()),
        }
    }

    pub fn is_infinite(self, x: Term) -> Term {
        truth(self.is_ieee()) & self.magnitude(x).is(self.infinity())
    }

    pub fn is_zero(self, x: Term) -> Term {
        match self.0 {
            E8M0Fnu => truth(false),
            _ if self.has_one_zero() => x.is(0),
            _ => self.magnitude(x).is(0),
        }
    }

    pub fn is_negative(self, x: Term) -> Term {
        truth(self.0 != E8M0Fnu) & x.top_bit()
    }

    pub fn negate(self, x: Term) -> Term {
        let sign = x.like(self.sign());
        let flip = |x: &[Term]| match (x[0].as_literal(), x[0].as_call("bvxor")) {
            (Some(bits), _) => sign.like(bits ^ self.sign()),
            (_, Some(parts)) if parts[1] == sign => parts[0],
            _ => x[0].apply("bvxor", sign),
        };
        match self.0 {
            E8M0Fnu => term(Head::Unknown("negation without a sign".into()), &[x], 8),
            _ if self.has_one_zero() => self.magnitude(x).is(0).choose(x, flip(&[x])),
            _ => under_choices(&[x], &flip),
        }
    }

    pub fn with_sign(self, x: Term, is_negative: Term) -> Term {
        (self.is_negative(x).equals(is_negative)).choose(x, self.negate(x))
    }

    /// The order of two numbers, with -0 below +0.
    pub fn is_below(self, x: Term, y: Term) -> Term {
        let rank = |x: Term| match self.0 {
            E8M0Fnu => x,
            _ => (x.top_bit()).choose(x.inverted(), x.apply("bvor", x.like(self.sign()))),
        };
        rank(x).test("bvult", rank(y))
    }

    fn smt_sort(self) -> String {
        format!("{} {}", self.exponent_bits(), self.mantissa_bits() + 1)
    }

    fn smt_float(self, argument: usize) -> String {
        format!("((_ to_fp {}) ${argument})", self.smt_sort())
    }

    /// The bits of an SMT-LIB float.
    fn bits_of(self, float: &str, arguments: &[Term]) -> Term {
        let (nan, width) = (self.nan().as_literal().unwrap(), self.0.bits());
        let text =
            format!("(let ((r {float})) (ite (fp.isNaN r) (_ bv{nan} {width}) (fp.to_ieee_bv r)))");
        term(Head::Costly(text), arguments, width)
    }

    /// One of SMT-LIB's `fp.add`, `fp.mul`, `fp.div` and `fp.fma`, rounded to nearest even.
    pub fn compute(self, name: &str, operands: &[Term]) -> Term {
        if !self.is_ieee() {
            let wide = Vec::from_iter(operands.iter().map(|&x| self.convert(x, SINGLE)));
            return SINGLE.convert(SINGLE.compute(name, &wide), self);
        }
        under_choices(operands, &|operands| {
            let mut operands = operands.to_vec();
            if name != "fp.div" {
                operands[..2].sort_by_key(|&x| (x.as_literal().is_some(), x));
            }
            match (name, &operands[..]) {
                // Adding -0 changes no number.
                ("fp.add", &[x, y]) if y == y.like(self.sign()) => {
                    self.is_nan(x).choose(self.nan(), x)
                }
                ("fp.fma", &[x, y, z]) if y == y.like(self.bias() << self.mantissa_bits()) => {
                    self.compute("fp.add", &[x, z])
                }
                _ => {
                    let floats = Vec::from_iter((0..operands.len()).map(|i| self.smt_float(i)));
                    self.bits_of(&format!("({name} RNE {})", floats.join(" ")), &operands)
                }
            }
        })
    }

    pub fn subtract(self, x: Term, y: Term) -> Term {
        if self.is_ieee() {
            return self.compute("fp.add", &[x, self.negate(y)]);
        }
        let [x, y] = [x, y].map(|it| self.convert(it, SINGLE));
        SINGLE.convert(SINGLE.subtract(x, y), self)
    }

    pub fn convert(self, x: Term, to: Format) -> Term {
        match (self.is_ieee(), to.is_ieee()) {
            _ if self == to => x,
            (true, true) => under_choices(&[x], &|x| {
                (self.widened(x[0], to))
                    .or_else(|| self.sum_rounded_once(x[0], to))
                    .or_else(|| {
                        let narrow = self.exactly(x[0], to)?;
                        Some(to.is_nan(narrow).choose(to.nan(), narrow))
                    })
                    .unwrap_or_else(|| self.rounded(x[0], to))
            }),
            (false, _) => SINGLE.convert(self.look_up(x), to),
            _ if to.0 == E8M0Fnu || self.0 == F128 => {
                term(Head::Unknown(format!("{} to {}", self.0, to.0)), &[x], 8)
            }
            _ if self == DOUBLE => to.round(x, DOUBLE),
            _ => to.round(self.convert(x, SINGLE), SINGLE),
        }
    }

    /// A conversion by the solver's own theory.
    fn rounded(self, x: Term, to: Format) -> Term {
        let float = format!("((_ to_fp {}) RNE {})", to.smt_sort(), self.smt_float(0));
        to.bits_of(&float, &[x])
    }

    /// Whether it has every number of `other`, with its subnormals all normal or all subnormal.
    fn contains(self, other: Format) -> bool {
        let has_range = self.bias() == other.bias()
            || self.bias() >= other.bias() + u128::from(other.mantissa_bits());
        has_range && self.mantissa_bits() >= other.mantissa_bits()
    }

    /// A conversion that only moves bits, which is far quicker to reason about.
    fn widened(self, x: Term, to: Format) -> Option<Term> {
        if !to.contains(self) {
            return None;
        }
        let (own, wide, places) = (self.0.bits(), to.0.bits(), self.mantissa_bits());
        let number = |value: u128| format!("(_ bv{value} {wide})");
        let moved = |count: u32, exponent: u128| {
            let shift = number((to.mantissa_bits() - places + count).into());
            format!(
                "(bvadd (bvshl m {shift}) {})",
                number(exponent << to.mantissa_bits())
            )
        };
        let rebias = to.bias() - self.bias();
        let mut finite = moved(0, rebias);
        // A subnormal is moved up until its leading bit is the hidden one.
        for count in (1..=places).filter(|_| rebias > 0) {
            let (limit, normal) = (
                number(2 << (places - count)),
                moved(count, rebias - u128::from(count)),
            );
            finite = format!("(ite (bvult m {limit}) {normal} {finite})");
        }
        let [zero, infinity, wide_infinity, sign, nan] = [
            0,
            self.infinity(),
            to.infinity(),
            to.sign(),
            to.nan().as_literal()?,
        ]
        .map(number);
        let text = format!(
            "(let ((m ((_ zero_extend {}) ((_ extract {} 0) $0)))) (ite (bvugt m {infinity}) {nan} \
             (bvor (ite (bvslt $0 (_ bv0 {own})) {sign} {zero}) \
             (ite (= m {infinity}) {wide_infinity} (ite (= m {zero}) {zero} {finite})))))",
            wide - own + 1,
            own - 2
        );
        Some(term(Head::Costly(text), &[x], wide))
    }

    /// A sum of two narrow floats may be rounded twice, if the first rounding keeps two bits more
    /// than twice as many (Figueroa, 1995). Z3 cannot find that in time.
    fn sum_rounded_once(self, sum: Term, to: Format) -> Option<Term> {
        let is_wide_enough = self.mantissa_bits() >= 2 * to.mantissa_bits() + 3
            && self.exponent_bits() >= to.exponent_bits();
        let [x, y] = sum.node().arguments[..] else {
            return None;
        };
        let are_floats = x.width() == self.0.bits() && y.width() == self.0.bits();
        if !is_wide_enough || !are_floats || sum != self.compute("fp.add", &[x, y]) {
            return None;
        }
        Some(to.compute("fp.add", &[self.exactly(x, to)?, self.exactly(y, to)?]))
    }

    /// The same number in a narrower format, if it is plain that there is one.
    fn exactly(self, x: Term, to: Format) -> Option<Term> {
        if !self.contains(to) {
            return None;
        }
        let dropped = self.mantissa_bits() - to.mantissa_bits();
        match (x.as_literal(), &x.node().arguments[..]) {
            (Some(bits), _) if bits.trailing_zeros() >= dropped => {
                let magnitude = (bits & (self.sign() - 1)) >> dropped;
                let rebias = (self.bias() - to.bias()) << to.mantissa_bits();
                let normal = 1 << to.mantissa_bits()..to.infinity();
                let narrow = magnitude
                    .checked_sub(rebias)
                    .filter(|it| normal.contains(it));
                let narrow = narrow.or((magnitude == 0).then_some(0))?;
                let sign = if bits >= self.sign() { to.sign() } else { 0 };
                Some(literal(sign | narrow, to.0.bits()))
            }
            (_, &[narrow]) if narrow.width() == to.0.bits() => {
                (to.convert(narrow, self) == x).then_some(narrow)
            }
            (_, &[inner, _]) if inner.width() == x.width() && self.negate(inner) == x => {
                Some(to.negate(self.exactly(inner, to)?))
            }
            _ => None,
        }
    }

    /// The number that an 8-bit format without infinities gives to a code with no sign.
    fn number(self, code: u32) -> f64 {
        let bias = match self.0 {
            E8M0Fnu => return 2f64.powi(code as i32 - 127),
            E4M3Fn => 7,
            E4M3Fnuz => 8,
            E4M3B11Fnuz => 11,
            _ => 16,
        };
        let steps: u32 = 1 << self.mantissa_bits();
        let (exponent, fraction) = (code / steps, f64::from(code % steps) / f64::from(steps));
        (fraction + f64::from(exponent.min(1))) * 2f64.powi(exponent.max(1) as i32 - bias)
    }

    /// An 8-bit float as an `f32`, by a table.
    fn look_up(self, x: Term) -> Term {
        let entry = |code: u32| match code {
            128.. if self.0 != E8M0Fnu => -self.number(code - 128),
            _ => self.number(code),
        };
        let nan = SINGLE.nan().as_literal().unwrap();
        let table = (0..256).fold(format!("(_ bv{nan} 32)"), |rest, code| {
            if self.is_nan_code(code) {
                return rest;
            }
            let bits = (entry(code) as f32).to_bits();
            format!("(ite (= $0 (_ bv{code} 8)) (_ bv{bits} 32) {rest})")
        });
        under_choices(&[x], &|x| term(Head::Costly(table.clone()), x, 32))
    }

    fn is_nan_code(self, code: u32) -> bool {
        Some(code.into()) == self.nan().as_literal() || (self.0 == E4M3Fn && code == 0xff)
    }

    /// The nearest 8-bit float to an `f32` or `f64`, found by the midpoints. Overflow gives NaN.
    fn round(self, x: Term, from: Format) -> Term {
        let magnitude = from.magnitude(x);
        let largest = if self.0 == E4M3Fn { 0x7e } else { 0x7f };
        let code = (0..=largest).rev().fold(self.nan(), |above, code| {
            let middle = (self.number(code) + self.number(code + 1)) / 2.0;
            let middle = match from == DOUBLE {
                true => middle.to_bits().into(),
                false => (middle as f32).to_bits().into(),
            };
            let comparison = if code % 2 == 0 { "bvule" } else { "bvult" };
            (magnitude.test(comparison, magnitude.like(middle)))
                .choose(above.like(code.into()), above)
        });
        let keeps_sign = !self.is_nan(code) & !(truth(self.has_one_zero()) & code.is(0));
        code.apply(
            "bvor",
            (x.top_bit() & keeps_sign).choose(code.like(0x80), code.like(0)),
        )
    }
}

#[test]
fn widening_by_moving_bits_agrees_with_the_solver() {
    use super::{
        solver::{Answer, Solver},
        term::variable,
    };
    let Some(mut solver) = Solver::start() else {
        return;
    };
    for (from, to) in [
        (E4M3, F16),
        (E5M2, F16),
        (F16, F32),
        (Bf16, F32),
        (F32, F64),
    ] {
        let (x, from, to) = (variable("x", from.bits()), Format(from), Format(to));
        let differs = !from.convert(x, to).equals(from.rounded(x, to));
        assert!(
            matches!(solver.can_hold(differs), Answer::Never),
            "{}",
            from.0
        );
    }
}
