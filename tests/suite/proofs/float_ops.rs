//! What float ops compute, and the freedom that their fast-math flags give.

use super::{
    floats::Format,
    machine::{Flags, Machine},
    term::{Head, Term, any, truth},
    value::Lane,
};

/// Where `nnan` or `ninf` makes an op poison, given its operands or its result.
pub fn breaks_flags(format: Format, flags: &Flags, values: &[Term]) -> Term {
    any(values.iter().map(|&x| {
        (truth(flags.has("nnan")) & format.is_nan(x))
            | (truth(flags.has("ninf")) & format.is_infinite(x))
    }))
}

impl Machine {
    /// `name` has no dialect, and may be a kind of `mem.rmw`.
    pub fn float_op(
        &mut self,
        name: &str,
        format: Format,
        flags: &Flags,
        operands: &[Lane],
    ) -> Option<Lane> {
        let mut inputs = Vec::from_iter(operands.iter().map(|lane| lane.bits));
        let (x, y) = (*inputs.first()?, *inputs.last()?);
        let mut summed = None;
        let bits = match name {
            "addf" | "fadd" | "subf" | "fsub" => {
                let subtracts = matches!(name, "subf" | "fsub");
                if flags.has("reassoc") && format.0.bits() > 8 {
                    let y = if subtracts { format.negate(y) } else { y };
                    let (sum, terms) = self.regrouped_sum(format, x, y);
                    inputs.extend(terms);
                    summed = Some(terms).filter(|_| terms[0].node().reads_memory);
                    sum
                } else if subtracts {
                    format.subtract(x, y)
                } else {
                    format.compute("fp.add", &inputs)
                }
            }
            "mulf" | "fmul" => format.compute("fp.mul", &inputs),
            "divf" | "fdiv" => format.compute("fp.div", &inputs),
            "fma" => format.compute("fp.fma", &inputs),
            "negf" | "fneg" => format.negate(x),
            "absf" | "fabs" => format.with_sign(x, truth(false)),
            "copysign" => format.with_sign(x, format.is_negative(y)),
            "maxnumf" | "maxnum" | "fmax" => self.extremum(format, x, y, true),
            "minnumf" | "minnum" | "fmin" => self.extremum(format, x, y, false),
            "maximumf" | "maximum" | "fmaximum" => strict_extremum(format, x, y, true),
            "minimumf" | "minimum" | "fminimum" => strict_extremum(format, x, y, false),
            _ => return None,
        };
        inputs.push(bits);
        let result = Lane::from(self.with_any_zero(format, flags, bits), operands);
        self.sums.extend(summed.map(|terms| (result.bits, terms)));
        Some(result.poison_if(breaks_flags(format, flags, &inputs)))
    }

    /// Under `nsz`, a zero may have either sign.
    pub fn with_any_zero(&mut self, format: Format, flags: &Flags, x: Term) -> Term {
        if !flags.has("nsz") {
            return x;
        }
        let zero = x.like(0);
        let either = self.choices.either("nsz", &[x]);
        (format.is_zero(x)).choose(either.choose(format.negate(zero), zero), x)
    }

    /// Ignores a NaN, and gives either of two zeros.
    fn extremum(&mut self, format: Format, x: Term, y: Term, is_max: bool) -> Term {
        let (x, y) = (x.min(y), x.max(y));
        let either = self
            .choices
            .either(if is_max { "max" } else { "min" }, &[x, y]);
        let are_zeros = format.is_zero(x) & format.is_zero(y);
        let by_order = are_zeros.choose(either, format.is_below(y, x).equals(truth(is_max)));
        (format.is_nan(y) | (!format.is_nan(x) & by_order)).choose(x, y)
    }

    /// Under `reassoc`, `(old + a) + b` may be `old + (a + b)`. Also gives the two terms added.
    fn regrouped_sum(&mut self, format: Format, x: Term, y: Term) -> (Term, [Term; 2]) {
        let mut terms = if y.node().reads_memory {
            [y, x]
        } else {
            [x, y]
        };
        if let Some(&[base, rest]) = self.sums.get(&terms[0])
            && self.choices.regroups()
        {
            terms = [base, format.compute("fp.add", &[rest, terms[1]])];
        }
        let first = terms[0].node();
        if first.reads_memory && !matches!(first.head, Head::Variable(_) | Head::Extract(_)) {
            self.choices.untried = Some("only one regrouping of a sum is tried");
        }
        (format.compute("fp.add", &terms), terms)
    }

    /// `predicate` is the number that `arith.cmpf` and `llvm.fcmp` give it.
    pub fn compare_floats(
        &mut self,
        predicate: i64,
        format: Format,
        flags: &Flags,
        operands: &[Lane],
    ) -> Lane {
        let (x, y) = (operands[0].bits, operands[1].bits);
        let are_zeros = format.is_zero(x) & format.is_zero(y);
        let (less, greater) = (
            !are_zeros & format.is_below(x, y),
            !are_zeros & format.is_below(y, x),
        );
        let mut if_ordered = match predicate {
            0 | 14 => truth(false),
            1 | 8 => !less & !greater,
            2 | 9 => greater,
            3 | 10 => !less,
            4 | 11 => less,
            5 | 12 => !greater,
            6 | 13 => less | greater,
            _ => truth(true),
        };
        // Under `nsz`, either of two zeros may count as the greater.
        if flags.has("nsz") && matches!(predicate, 2..=5 | 9..=12) {
            let either = self.choices.either(&format!("cmpf{predicate}"), &[x, y]);
            if_ordered = (are_zeros & !x.equals(y)).choose(either, if_ordered);
        }
        let holds = (format.is_nan(x) | format.is_nan(y)).choose(truth(predicate > 7), if_ordered);
        Lane::from(holds.to_bit(), operands).poison_if(breaks_flags(format, flags, &[x, y]))
    }
}

/// Keeps a NaN, and orders the zeros.
fn strict_extremum(format: Format, x: Term, y: Term, is_max: bool) -> Term {
    let (x, y) = (x.min(y), x.max(y));
    let number = format.is_below(y, x).equals(truth(is_max)).choose(x, y);
    (format.is_nan(x) | format.is_nan(y)).choose(format.nan(), number)
}
