//! LLVM's intrinsics on float scalars.

use super::intrinsics::{is_listed, scalar, suffix};
use mlir_atomics_llvm::module::{
    Editor, IntPredicate::*, LlvmType, LlvmValue, Opcode::*, RealPredicate::*, TypeShape,
};

/// The functions that AIR has under LLVM's name and with LLVM's meaning, for `half` and `float`.
pub const IN_AIR: &str = "acos acosh asin asinh atan atan2 atanh ceil cos cosh exp exp10 exp2 \
    floor fma log log10 log2 pow rint sin sinh sqrt tan tanh trunc";

/// `frem` stands for the instruction.
pub fn expand(
    e: &Editor,
    stem: &str,
    arguments: &[LlvmValue],
    result: LlvmType,
) -> Option<LlvmValue> {
    let (x, ty) = (arguments[0], arguments[0].ty());
    let is_bfloat = ty.shape() == TypeShape::BFloat;
    let air =
        |name: &str, arguments: &[_]| e.call(&format!("air.{name}.{}", suffix(ty)), arguments, ty);
    Some(match stem {
        "fabs" => copy_sign(e, x, ty.zero()),
        "copysign" => copy_sign(e, x, arguments[1]),
        "is.fpclass" => class_test(e, x, arguments[1].scalar_bits()?),
        "minimum" | "maximum" => extremum(e, stem == "minimum", x, arguments[1]),
        // A NaN loses.
        "minimumnum" | "maximumnum" => {
            let y = arguments[1];
            let [x, y] = [[x, y], [y, x]].map(|[own, other]| e.select(is_nan(e, own), other, own));
            extremum(e, stem == "minimumnum", x, y)
        }
        "fmuladd" => e.binary(LLVMFAdd, e.binary(LLVMFMul, x, arguments[1]), arguments[2]),
        "fma" if is_bfloat => bfloat_multiply_add(e, arguments)?,
        _ if is_bfloat => in_single_precision(e, stem, arguments, result)?,
        "powi" | "fptosi.sat" | "fptoui.sat" if ty != e.float_type() => {
            in_single_precision(e, stem, arguments, result)?
        }
        "nearbyint" | "roundeven" => air("rint", arguments),
        // AIR's own lose the sign of a zero.
        "round" => copy_sign(e, air("round", arguments), x),
        "frem" if ty.shape() == TypeShape::Half => copy_sign(e, air("fmod", arguments), x),
        "frem" => air("fmod", arguments),
        "lround" | "llround" => e.cast(LLVMFPToSI, air("round", arguments), result),
        "lrint" | "llrint" => e.cast(LLVMFPToSI, air("rint", arguments), result),
        "ldexp" => air("ldexp", &[x, clamp_to_word(e, arguments[1])?]),
        // The sign comes from the integer, since a large one is even as a float.
        "powi" => {
            let exponent = e.cast(LLVMSIToFP, arguments[1], ty);
            let size = air("pow", &[copy_sign(e, x, ty.zero()), exponent]);
            let is_odd = e.resize(arguments[1], e.int_type(1), false);
            e.select(is_odd, copy_sign(e, size, x), size)
        }
        "fptosi.sat" | "fptoui.sat" => to_integer(e, x, result, stem == "fptosi.sat")?,
        _ if is_listed(IN_AIR, stem) => air(stem, arguments),
        _ => return None,
    })
}

fn in_single_precision(
    e: &Editor,
    stem: &str,
    arguments: &[LlvmValue],
    result: LlvmType,
) -> Option<LlvmValue> {
    let (narrow, single) = (arguments[0].ty(), e.float_type());
    let widen = |&value: &LlvmValue| match value.ty() == narrow {
        true => e.cast(LLVMFPExt, value, single),
        false => value,
    };
    let arguments = Vec::from_iter(arguments.iter().map(widen));
    match result == narrow {
        true => Some(e.cast(LLVMFPTrunc, scalar(e, stem, &arguments, single)?, narrow)),
        false => scalar(e, stem, &arguments, result),
    }
}

/// The width of a float, and of its fraction.
fn layout(ty: LlvmType) -> (u32, u32) {
    match ty.scalar().shape() {
        TypeShape::Half => (16, 10),
        TypeShape::BFloat => (16, 7),
        _ => (32, 23),
    }
}

pub fn to_bits(e: &Editor, value: LlvmValue) -> LlvmValue {
    let ty = value.ty();
    e.cast(LLVMBitCast, value, ty.with_int_bits(layout(ty).0))
}

pub fn is_nan(e: &Editor, value: LlvmValue) -> LlvmValue {
    e.fcmp(LLVMRealUNE, value, value)
}

fn copy_sign(e: &Editor, size: LlvmValue, sign: LlvmValue) -> LlvmValue {
    let sign_bit = 1 << (layout(size.ty()).0 - 1);
    let masked = |value, mask| {
        let bits = to_bits(e, value);
        e.binary(LLVMAnd, bits, bits.ty().int(mask))
    };
    let bits = e.binary(LLVMOr, masked(size, sign_bit - 1), masked(sign, sign_bit));
    e.cast(LLVMBitCast, bits, size.ty())
}

/// A NaN wins. Equal values differ at most in a zero's sign, which their merged bits pick.
fn extremum(e: &Editor, is_minimum: bool, x: LlvmValue, y: LlvmValue) -> LlvmValue {
    let (wins, merge) = match is_minimum {
        true => (LLVMRealOLT, LLVMOr),
        false => (LLVMRealOGT, LLVMAnd),
    };
    let is_first = e.binary(LLVMOr, e.fcmp(wins, x, y), is_nan(e, x));
    let picked = e.select(is_first, x, y);
    let merged = e.binary(merge, to_bits(e, x), to_bits(e, y));
    let merged = e.cast(LLVMBitCast, merged, x.ty());
    e.select(e.fcmp(LLVMRealOEQ, x, y), merged, picked)
}

/// Each of the ten classes in `mask` is a range of bit patterns.
fn class_test(e: &Editor, value: LlvmValue, mask: u64) -> LlvmValue {
    let (width, fraction) = layout(value.ty());
    let (sign, normal) = (1u128 << (width - 1), 1 << fraction);
    let (infinity, quiet) = (sign - normal, sign - normal / 2);
    let bits = to_bits(e, value);
    let ty = bits.ty();
    let magnitude = e.binary(LLVMAnd, bits, ty.int(sign - 1));
    let negated = e.binary(LLVMXor, bits, ty.int(sign));

    let numbers = [0..1, 1..normal, normal..infinity, infinity..infinity + 1];
    let nans = [infinity + 1..quiet, quiet..sign].map(|range| (magnitude, range));
    let negative = numbers
        .clone()
        .into_iter()
        .rev()
        .map(|range| (negated, range));
    let classes = (nans.into_iter().chain(negative)).chain(numbers.map(|range| (bits, range)));
    let mut found = e.int_type(1).zero();
    for (_, (tested, range)) in classes.enumerate().filter(|(bit, _)| mask >> bit & 1 == 1) {
        let offset = e.binary(LLVMSub, tested, ty.int(range.start));
        let is_inside = e.icmp(LLVMIntULT, offset, ty.int(range.end - range.start));
        found = e.binary(LLVMOr, is_inside, found);
    }
    found
}

fn clamp_to_word(e: &Editor, mut value: LlvmValue) -> Option<LlvmValue> {
    let ty = value.ty();
    if ty.int_bits()? > 32 {
        for (stem, limit) in [("smin", i32::MAX), ("smax", i32::MIN)] {
            value = scalar(e, stem, &[value, ty.int(limit as u128)], ty)?;
        }
    }
    Some(e.resize(value, e.int_type(32), true))
}

/// The nearest integer towards zero that `ty` has, and zero for a NaN.
fn to_integer(e: &Editor, x: LlvmValue, ty: LlvmType, is_signed: bool) -> Option<LlvmValue> {
    let bits = ty.int_bits().filter(|&bits| bits <= 64)?;
    let (opcode, start, end): (_, i128, i128) = match is_signed {
        true => (LLVMFPToSI, -1 << (bits - 1), 1 << (bits - 1)),
        false => (LLVMFPToUI, 0, 1 << bits),
    };
    let mut result = e.cast(opcode, x, ty);
    for (predicate, bound, limit) in [(LLVMRealOLT, start, start), (LLVMRealOGE, end, end - 1)] {
        let is_outside = e.fcmp(predicate, x, x.ty().real(bound as f64));
        result = e.select(is_outside, ty.int(limit as u128), result);
    }
    Some(e.select(is_nan(e, x), ty.zero(), result))
}

/// An inexact `float` sum is made odd, so that rounding it to `bfloat` is the only rounding.
fn bfloat_multiply_add(e: &Editor, arguments: &[LlvmValue]) -> Option<LlvmValue> {
    let (single, word) = (e.float_type(), e.int_type(32));
    let [x, y, z] = <[_; 3]>::try_from(arguments)
        .ok()?
        .map(|it| e.cast(LLVMFPExt, it, single));
    let minus = |left, right| e.binary(LLVMFSub, left, right);
    let sum = scalar(e, "fma", &[x, y, z], single)?;
    // Knuth's exact error of a sum. The product of two `bfloat`s fits in a `float`.
    let product = e.binary(LLVMFMul, x, y);
    let from_z = minus(sum, product);
    let error = e.binary(
        LLVMFAdd,
        minus(product, minus(sum, from_z)),
        minus(z, from_z),
    );

    let bits = to_bits(e, sum);
    let signs = e.binary(LLVMXor, bits, to_bits(e, error));
    let towards_zero = e.binary(LLVMSub, bits, e.binary(LLVMLShr, signs, word.int(31)));
    let odd = e.binary(LLVMOr, towards_zero, word.int(1));
    let bits = e.select(e.fcmp(LLVMRealONE, error, single.zero()), odd, bits);
    Some(e.cast(
        LLVMFPTrunc,
        e.cast(LLVMBitCast, bits, single),
        arguments[0].ty(),
    ))
}
