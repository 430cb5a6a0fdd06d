//! Replaces LLVM's intrinsics by AIR's functions and by plain instructions, one lane at a time.

use super::{floats, integers, widths::is_plain_width};
use crate::expand::MAX_ELEMENTS;
use mlir_atomics_llvm::module::{Editor, LlvmType, LlvmValue, Module, Opcode, TypeShape};

/// The intrinsics that Apple's compiler takes: on scalars, and then on memory.
const ON_INTEGERS: &str = "abs bswap smax smin umax umin sadd.sat ssub.sat uadd.sat usub.sat";
const ON_FLOATS: &str = "fabs fmuladd maxnum minnum";
const ON_MEMORY: &str = "memcpy memmove memset";
/// The intrinsics whose calls can go.
const HINTS: &str = "assume dbg donothing experimental.noalias.scope.decl invariant lifetime \
    prefetch sideeffect var.annotation";
/// The pure functions that expansions call, apart from `floats::IN_AIR`.
const HELPERS: &str = "clz ctz fmod ldexp mul_hi popcount reverse_bits round";

pub fn is_listed(list: &str, word: &str) -> bool {
    list.split_whitespace().any(|listed| listed == word)
}

/// An intrinsic's name, without `llvm.` and without its types.
fn stem(name: &str) -> Option<String> {
    let is_word = |part: &&str| {
        !part.contains(|c: char| c.is_ascii_digit()) || is_listed(floats::IN_AIR, part)
    };
    let parts = name.strip_prefix("llvm.")?.split('.').take_while(is_word);
    Some(Vec::from_iter(parts).join("."))
}

/// The stem of the intrinsic that an instruction calls.
pub fn stem_of(instruction: LlvmValue) -> Option<String> {
    let callee = instruction.called_function()?;
    (instruction.opcode() == Some(Opcode::LLVMCall)).then(|| stem(&callee.name()))?
}

/// A call's operands, without its callee.
pub fn arguments(call: LlvmValue) -> Vec<LlvmValue> {
    let mut operands = call.operands();
    operands.pop();
    operands
}

/// Whether Apple's compiler takes the intrinsic, with a result of this type.
pub fn is_kept(stem: &str, result: LlvmType) -> bool {
    match result.shape() {
        TypeShape::Integer { bits } => is_plain_width(bits) && is_listed(ON_INTEGERS, stem),
        TypeShape::Half | TypeShape::Float => is_listed(ON_FLOATS, stem),
        TypeShape::Void => is_listed(ON_MEMORY, stem),
        _ => false,
    }
}

/// A type as the name of a function spells it.
pub fn suffix(ty: LlvmType) -> String {
    match ty.shape() {
        TypeShape::Half => "f16".into(),
        TypeShape::Float => "f32".into(),
        TypeShape::Pointer { space } => format!("p{space}"),
        _ => ty.to_string(),
    }
}

/// Erases the hints, and has LLVM lower the intrinsics that it has a pass for.
pub fn remove_hints(module: &mut Module) -> Result<(), String> {
    let mut has_lowerable = false;
    for declared in module.declarations() {
        let stem = stem(&declared.name).unwrap_or_default();
        let family = stem.split('.').next().unwrap_or_default();
        if is_listed(HINTS, &stem) || is_listed(HINTS, family) {
            module.erase_with_calls(&declared.name);
        }
        has_lowerable |= is_listed("expect masked objectsize", family) || stem == "is.constant";
    }
    if has_lowerable {
        let passes = "function(lower-expect,lower-constant-intrinsics,scalarize-masked-mem-intrin)";
        module.run_passes(passes, None)?;
    }
    Ok(())
}

/// Erases the intrinsics that are no longer called, and describes what is called in their place.
pub fn update_declarations(module: &mut Module) {
    for name in module.declarations().into_iter().map(|it| it.name) {
        match name.split('.').take(2).collect::<Vec<_>>()[..] {
            ["llvm", _] if !module.is_called(&name) => module.erase_with_calls(&name),
            ["air", function]
                if is_listed(HELPERS, function) || is_listed(floats::IN_AIR, function) =>
            {
                module.describe_pure(&name);
            }
            _ => {}
        }
    }
}

pub fn expand(e: &Editor, call: LlvmValue) -> Option<LlvmValue> {
    let stem = stem_of(call).filter(|stem| !is_kept(stem, call.ty()))?;
    let arguments = arguments(call);
    let lanes = arguments.iter().filter_map(|it| it.ty().lanes()).max();
    if lanes > Some(MAX_ELEMENTS) || arguments.is_empty() {
        return None;
    }
    if let Some(kind) = stem.strip_prefix("vector.reduce.") {
        return reduce(e, kind, &arguments);
    }
    let TypeShape::Struct { fields, .. } = call.ty().shape() else {
        return by_lanes(e, &arguments, call.ty(), |own| {
            scalar(e, &stem, own, call.ty().scalar())
        });
    };
    let field = |(index, &ty): (usize, &LlvmType)| {
        by_lanes(e, &arguments, ty, |own| {
            match stem.strip_suffix(".with.overflow") {
                Some(operation) => Some(integers::with_overflow(e, operation, own)?[index]),
                None if stem == "sincos" => scalar(e, ["sin", "cos"][index], own, ty.scalar()),
                None => None,
            }
        })
    };
    let fields: Vec<_> = fields
        .iter()
        .enumerate()
        .map(field)
        .collect::<Option<_>>()?;
    Some(e.assemble(call.ty(), &fields))
}

/// Computes each lane of a result from the same lane of the operands.
pub fn by_lanes(
    e: &Editor,
    operands: &[LlvmValue],
    result: LlvmType,
    compute: impl Fn(&[LlvmValue]) -> Option<LlvmValue>,
) -> Option<LlvmValue> {
    let count = Some(result.lanes().unwrap_or(1)).filter(|&lanes| lanes <= MAX_ELEMENTS)?;
    let lane = |lane| compute(&Vec::from_iter(operands.iter().map(|&it| e.lane(it, lane))));
    let lanes: Vec<_> = (0..count).map(lane).collect::<Option<_>>()?;
    Some(e.assemble(result, &lanes))
}

/// What an intrinsic gives for scalars, in a form that Apple's compiler takes.
pub fn scalar(
    e: &Editor,
    stem: &str,
    arguments: &[LlvmValue],
    result: LlvmType,
) -> Option<LlvmValue> {
    if is_kept(stem, result) {
        return Some(e.call(
            &format!("llvm.{stem}.{}", suffix(result)),
            arguments,
            result,
        ));
    }
    match arguments[0].ty().shape() {
        TypeShape::Integer { bits: ..=128 } => integers::expand(e, stem, arguments, result),
        TypeShape::Half | TypeShape::BFloat | TypeShape::Float => {
            floats::expand(e, stem, arguments, result)
        }
        _ => None,
    }
}

/// Combines the lanes in order, after the start value of a float sum or product.
fn reduce(e: &Editor, kind: &str, arguments: &[LlvmValue]) -> Option<LlvmValue> {
    arguments.last()?.ty().lanes()?;
    let step = |total: LlvmValue, lane: LlvmValue| {
        let intrinsic = |stem| scalar(e, stem, &[total, lane], total.ty());
        let opcode = match kind {
            "add" => Opcode::LLVMAdd,
            "mul" => Opcode::LLVMMul,
            "and" => Opcode::LLVMAnd,
            "or" => Opcode::LLVMOr,
            "xor" => Opcode::LLVMXor,
            "fadd" => Opcode::LLVMFAdd,
            "fmul" => Opcode::LLVMFMul,
            "fmin" => return intrinsic("minnum"),
            "fmax" => return intrinsic("maxnum"),
            _ => return intrinsic(kind.trim_start_matches('f')),
        };
        Some(e.binary(opcode, total, lane))
    };
    let mut terms = arguments.iter().flat_map(|&argument| e.lanes(argument));
    let first = terms.next()?;
    terms.try_fold(first, step)
}
