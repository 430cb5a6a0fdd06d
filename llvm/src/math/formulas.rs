//! Which formula stands for which op.

use super::{error_function, exponential, logarithm, powers, real::Real, trigonometry};
use mlir_atomics_ir::{Builder, Value};

/// Computes on scalars. It may use `exp`, `log`, `powf` and the exact ops of `math`, and `scf`.
#[derive(Clone, Copy)]
pub struct Formula(Arity);

#[derive(Clone, Copy)]
enum Arity {
    Unary(fn(Real) -> Real),
    Binary(for<'a> fn(Real<'a>, Real<'a>) -> Real<'a>),
    Any(fn(&Builder, &[Value]) -> Value),
}

impl Formula {
    /// `name` is an op's without its dialect.
    pub fn of(name: &str) -> Option<Self> {
        use Arity::*;
        Some(Self(match name {
            "acos" => Unary(trigonometry::acos),
            "acosh" => Unary(logarithm::acosh),
            "asin" => Unary(trigonometry::asin),
            "asinh" => Unary(logarithm::asinh),
            "atan" => Unary(trigonometry::atan),
            "atan2" => Binary(trigonometry::atan2),
            "atanh" => Unary(logarithm::atanh),
            "cbrt" => Unary(powers::cbrt),
            "clampf" => Any(|b, operands| {
                let capped = b.binary("arith.minimumf", operands[0], operands[2]);
                b.binary("arith.maximumf", capped, operands[1])
            }),
            "cos" => Unary(trigonometry::cos),
            "cosh" => Unary(exponential::cosh),
            "erf" => Unary(error_function::erf),
            "erfc" => Unary(error_function::erfc),
            "exp" => Unary(exponential::exp),
            "exp2" => Unary(exponential::exp2),
            "expm1" => Unary(exponential::expm1),
            "fpowi" => Any(|b, operands| {
                let value = operands[0];
                powers::integer_power(Real { b, value }, operands[1]).value
            }),
            "ipowi" => Any(|b, operands| powers::power_by_squaring(b, operands[0], operands[1])),
            "log" => Unary(logarithm::log),
            "log10" => Unary(logarithm::log10),
            "log1p" => Unary(logarithm::log1p),
            "log2" => Unary(logarithm::log2),
            "powf" => Binary(powers::pow),
            "remf" => Binary(powers::remainder),
            "sin" => Unary(trigonometry::sin),
            "sinh" => Unary(exponential::sinh),
            "tan" => Unary(trigonometry::tan),
            "tanh" => Unary(exponential::tanh),
            _ => return None,
        }))
    }

    /// Its floats must be `f32` or `f64`.
    pub fn build(self, b: &Builder, operands: &[Value]) -> Value {
        let real = |position: usize| {
            let value = operands[position];
            Real { b, value }
        };
        match self.0 {
            Arity::Unary(formula) => formula(real(0)).value,
            Arity::Binary(formula) => formula(real(0), real(1)).value,
            Arity::Any(formula) => formula(b, operands),
        }
    }
}
