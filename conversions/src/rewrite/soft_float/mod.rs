//! Arithmetic on the float formats that a target lacks, or that LLVM would call a library for.

mod choices;
mod exact;
mod format;
mod reductions;
mod rounding;

use mlir_atomics_ir::{Builder, Float, Op, Type, Value};

// Numbers of `arith.cmpf` predicates.
const EQUAL: i64 = 1;
const GREATER: i64 = 2;
const LESS: i64 = 4;
const DIFFERENT: i64 = 6;
const UNORDERED: i64 = 14;

/// What a target needs besides the 8-bit formats, which none has.
#[derive(Clone, Copy, Debug, Default)]
pub struct SoftFloats {
    /// Formats to compute in `f32`, and to round in integer code.
    pub formats: &'static [Float],
    /// Formats that only need their minimum, maximum, multiply-add and rounding from a wider type
    /// spelled out.
    pub incomplete: &'static [Float],
    /// What to spell out where `bf16` is otherwise left to the target's compiler.
    pub bf16_faults: &'static [Bf16Fault],
}

/// A `bf16` op that a target's compiler gets wrong.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Bf16Fault {
    /// It rounds a fused multiply-add to `f32` first.
    MultiplyAdd,
    /// It rounds an integer to `f32` first.
    FromInteger,
    /// It cannot compile `minimum` and `maximum` of operands that it knows are no NaNs.
    Extremum,
}

impl Bf16Fault {
    fn of(mnemonic: &str) -> Option<Self> {
        match mnemonic {
            "fma" | "fmuladd" => Some(Self::MultiplyAdd),
            "sitofp" | "uitofp" => Some(Self::FromInteger),
            "minimumf" | "maximumf" | "minimum" | "maximum" => Some(Self::Extremum),
            _ => None,
        }
    }
}

impl SoftFloats {
    /// Rewrites the ops under `root` that need it.
    pub fn soften(self, root: Op) {
        let is_unusual = |value: &Value| {
            value
                .ty()
                .element()
                .float_width()
                .is_some_and(|w| w != 32 && w != 64)
        };
        let applies =
            |op: Op| computes(op) && op.operands().iter().chain(&op.results()).any(is_unusual);
        let mut has_unusual = false;
        root.walk(|op| has_unusual |= op.operands().iter().chain(&op.results()).any(is_unusual));
        if !has_unusual {
            return;
        }
        self.unroll_reductions(root);
        for op in root.collect(applies) {
            if let Some(value) = self.rewrite(&Builder::before(op), op) {
                op.replace_with(&[value]);
            }
        }
        self.choose_as_bits(root);
    }

    fn is_soft(self, ty: Type) -> bool {
        ty.element()
            .float()
            .is_some_and(|float| float.bits() == 8 || self.formats.contains(&float))
    }

    fn rewrite(self, b: &Builder, op: Op) -> Option<Value> {
        let (operands, ty, name) = (op.operands(), op.result(0).ty(), mnemonic(op));
        let float = ty.element().float();
        let is_bf16 = float == Some(Float::Bf16);
        let is_incomplete = float.is_some_and(|float| self.incomplete.contains(&float));
        let fault = Bf16Fault::of(&name).filter(|it| is_bf16 && self.bf16_faults.contains(it));
        if is_incomplete && let Some(value) = exact::extremum(b, &name, &operands) {
            return Some(value);
        }
        if fault == Some(Bf16Fault::Extremum) {
            return Some(exact::bf16_extremum(b, op));
        }
        let is_from_wider = ty.element().float_width() < Some(32)
            && (matches!(name.as_str(), "fma" | "fmuladd" | "sitofp" | "uitofp")
                || operands[0].ty().element().float_width() > Some(32));
        let has_soft =
            self.is_soft(ty) || operands.iter().any(|operand| self.is_soft(operand.ty()));
        if !(has_soft || (is_incomplete && is_from_wider) || fault.is_some()) {
            return None;
        }
        if let Some(value) = exact::change_sign(b, &name, &operands) {
            return Some(value);
        }
        let mode = op.int_attr("roundingmode");
        if mode.is_some() && !is_bf16 {
            return None;
        }
        if let ("extf" | "truncf" | "fpext" | "fptrunc", None) = (name.as_str(), mode) {
            return Some(self.convert(b, operands[0], ty));
        }

        let single = |ty: Type| ty.with_element(b.context().float_type(Float::F32));
        let is_float = |ty: Type| ty.element().float_width().is_some();
        let widen = |&value: &Value| match is_float(value.ty()) {
            true => self.to_single(b, value),
            // In the other formats, an integer that `f32` would round overflows.
            false if is_from_wider && matches!(float, Some(Float::Bf16 | Float::E8M0Fnu)) => {
                rounding::integer(b, value, name == "sitofp")
            }
            false => value,
        };
        let widened: Vec<Value> = operands.iter().map(widen).collect();
        let result = match (name.as_str(), &widened[..], mode) {
            ("fma" | "fmuladd", &[x, y, z], _) if is_bf16 => {
                rounding::bf16_multiply_add(b, [x, y, z])
            }
            ("fma" | "fmuladd", &[x, y, z], _) => rounding::multiply_add(b, [x, y, z]),
            (_, &[value], Some(mode)) => rounding::to_bf16_precision(b, value, mode),
            _ => b.copy(op, &operands, &widened).result(0),
        };
        if !is_float(ty) {
            return Some(result);
        }
        result.set_type(single(ty));
        Some(self.convert(b, result, ty))
    }

    /// Exact, or rounded to odd.
    fn to_single(self, b: &Builder, value: Value) -> Value {
        let single = value.ty().with_element(b.context().float_type(Float::F32));
        let from = value.ty().element();
        match from.float() {
            Some(float) if self.is_soft(from) => format::decode(b, value, float),
            _ if from.float_width() > Some(32) => rounding::from_wider_float(b, value, single),
            _ => b.cast("arith.extf", value, single),
        }
    }

    /// Goes through `f32`, with one rounding in all.
    fn convert(self, b: &Builder, value: Value, to: Type) -> Value {
        let value = self.to_single(b, value);
        match to.element().float() {
            Some(float) if self.is_soft(to) => format::encode(b, value, float),
            _ if to.element().float_width() > Some(32) => b.cast("arith.extf", value, to),
            _ => b.cast("arith.truncf", value, to),
        }
    }
}

fn mnemonic(op: Op) -> String {
    op.name().rsplit('.').next().unwrap_or_default().into()
}

/// Whether it works on the numbers that its operands are, element by element.
fn computes(op: Op) -> bool {
    const LLVM_OPS: &str = "fadd fsub fmul fdiv frem fneg fcmp fpext fptrunc sitofp uitofp fptosi \
        fptoui fabs copysign fma fmuladd sqrt maxnum minnum maximum minimum floor ceil rint round \
        roundeven nearbyint trunc exp exp2 exp10 log log2 log10 pow powi ldexp sin cos tan asin acos \
        atan atan2 sinh cosh tanh lround llround lrint llrint";
    let computes = match op.name().split_once('.') {
        Some(("arith", "bitcast" | "select" | "constant" | "scaling_extf" | "scaling_truncf")) => {
            false
        }
        Some(("math", "isnormal")) => false,
        Some(("arith" | "math", _) | ("vector", "fma")) => true,
        Some(("llvm", name)) => LLVM_OPS
            .split(' ')
            .any(|listed| listed == name.trim_start_matches("intr.")),
        _ => false,
    };
    computes && op.results().len() == 1
}
