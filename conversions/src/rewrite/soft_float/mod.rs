//! Arithmetic on the float formats that a target lacks, or that LLVM would call a library for.

mod choices;
mod format;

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
    /// Formats that only need their minimum, maximum, and rounding from `f64` spelled out.
    pub incomplete: &'static [Float],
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
        let is_incomplete = ty
            .element()
            .float()
            .is_some_and(|float| self.incomplete.contains(&float));
        let rounds_from_f64 = ty.element().float_width() < Some(32)
            && (matches!(name.as_str(), "fma" | "fmuladd" | "sitofp" | "uitofp")
                || operands[0].ty().element().float_width() > Some(32));
        if is_incomplete && let Some(value) = extremum(b, &name, &operands) {
            return Some(value);
        }
        let has_soft =
            self.is_soft(ty) || operands.iter().any(|operand| self.is_soft(operand.ty()));
        if !(has_soft || (is_incomplete && rounds_from_f64)) {
            return None;
        }
        if matches!(name.as_str(), "extf" | "truncf" | "fpext" | "fptrunc") {
            return Some(self.convert(b, operands[0], ty));
        }
        let wide = b.context().float_type(if rounds_from_f64 {
            Float::F64
        } else {
            Float::F32
        });
        let is_float = |ty: Type| ty.element().float_width().is_some();
        let widen = |&value: &Value| match is_float(value.ty()) {
            true => self.convert(b, value, value.ty().with_element(wide)),
            false => value,
        };
        let widened: Vec<Value> = operands.iter().map(widen).collect();
        if let ("fma" | "fmuladd", &[x, y, z]) = (name.as_str(), &widened[..])
            && rounds_from_f64
        {
            // The product is exact in f64, so fusing would add nothing but a call on some CPUs.
            let product = b.op("arith.mulf").operands(&[x, y]).value(x.ty());
            let sum = b.op("arith.addf").operands(&[product, z]).value(x.ty());
            return Some(self.convert(b, sum, ty));
        }
        let result = b.copy(op, &operands, &widened).result(0);
        if !is_float(ty) {
            return Some(result);
        }
        result.set_type(ty.with_element(wide));
        Some(self.convert(b, result, ty))
    }

    /// Goes through `f32`, with one rounding in all.
    fn convert(self, b: &Builder, value: Value, to: Type) -> Value {
        let single = to.with_element(b.context().float_type(Float::F32));
        let resize = |value: Value, to: Type| {
            let widens = to.element().float_width() > value.ty().element().float_width();
            b.cast(
                if widens { "arith.extf" } else { "arith.truncf" },
                value,
                to,
            )
        };
        let value = match value.ty().element().float() {
            Some(float) if self.is_soft(value.ty()) => format::decode(b, value, float),
            Some(Float::F64 | Float::F128) => round_to_odd(b, value, single),
            _ => resize(value, single),
        };
        match to.element().float() {
            Some(float) if self.is_soft(to) => format::encode(b, value, float),
            _ => resize(value, to),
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
        roundeven nearbyint";
    let computes = match op.name().split_once('.') {
        Some(("arith", "bitcast" | "select" | "constant" | "scaling_extf" | "scaling_truncf")) => {
            false
        }
        Some(("math", "isnormal")) => false,
        Some(("arith" | "math", _)) => !op.has("roundingmode"),
        Some(("llvm", name)) => LLVM_OPS
            .split(' ')
            .any(|listed| listed == name.trim_start_matches("intr.")),
        _ => false,
    };
    computes && op.results().len() == 1
}

/// Rounds so that a second rounding, to fewer bits, gives what a single one would have.
fn round_to_odd(b: &Builder, value: Value, single: Type) -> Value {
    let nearest = b.cast("arith.truncf", value, single);
    let back = b.cast("arith.extf", nearest, value.ty());
    let ints = single.with_element(b.context().int_type(32));
    let flag =
        |predicate, left, right| b.zext(b.comparison("arith.cmpf", predicate, left, right), ints);
    let overshot = flag(
        GREATER,
        b.unary("math.absf", back),
        b.unary("math.absf", value),
    );
    let toward_zero = b.sub(b.bitcast(nearest, ints), overshot);
    b.bitcast(b.or(toward_zero, flag(DIFFERENT, back, value)), single)
}

/// A minimum or maximum as comparisons and selects. -0.0 is less than 0.0.
fn extremum(b: &Builder, name: &str, operands: &[Value]) -> Option<Value> {
    let (is_max, keeps_nan) = match name.trim_end_matches('f') {
        "maxnum" => (true, false),
        "minnum" => (false, false),
        "maximum" => (true, true),
        "minimum" => (false, true),
        _ => return None,
    };
    let (x, y, ty) = (operands[0], operands[1], operands[0].ty());
    let ints = ty.with_element(b.context().int_type(ty.element().float_width()?));
    let (x_bits, y_bits) = (b.bitcast(x, ints), b.bitcast(y, ints));
    let holds = |predicate, left, right| b.comparison("arith.cmpf", predicate, left, right);
    let nan_decides = if keeps_nan { x } else { y };
    let takes_x = b.or(
        holds(if is_max { GREATER } else { LESS }, x, y),
        holds(UNORDERED, nan_decides, nan_decides),
    );
    let tied = if is_max {
        b.and(x_bits, y_bits)
    } else {
        b.or(x_bits, y_bits)
    };
    Some(b.bitcast(
        b.select(holds(EQUAL, x, y), tied, b.select(takes_x, x_bits, y_bits)),
        ty,
    ))
}
