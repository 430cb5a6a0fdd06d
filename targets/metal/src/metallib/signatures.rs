//! The name and the type of a function, once pointers have pointees.

use super::types::{Type, TypeId, Types};
use mlir_atomics_llvm::module::{AttributePlace, LlvmType, LlvmValue, MetadataItem, TypeShape};

/// LLVM 14 spells an intrinsic's pointees in its name, as in `llvm.memcpy.p0i8.p1i8.i64`.
pub fn name(symbol: LlvmValue) -> String {
    let name = symbol.name();
    if !name.starts_with("llvm.") {
        return name;
    }
    let with_pointee = |part: &str| match part.rsplit_once('p') {
        Some((_, space)) if space.parse::<u32>().is_ok() && is_pointer(part) => format!("{part}i8"),
        _ => part.into(),
    };
    Vec::from_iter(name.split('.').map(with_pointee)).join(".")
}

/// Whether a part of a name starts as a pointer or a vector of them does: `p1`, or `v4p1`.
fn is_pointer(part: &str) -> bool {
    let scalar = part.strip_prefix('v').map_or(part, without_number);
    (scalar.strip_prefix('p')).is_some_and(|rest| without_number(rest) != rest)
}

fn without_number(text: &str) -> &str {
    text.trim_start_matches(|c: char| c.is_ascii_digit())
}

pub fn function_type(function: LlvmValue, types: &mut Types) -> Result<TypeId, String> {
    let name = function.name();
    if function.is_variadic() {
        return Err(format!(
            "a metallib cannot hold the variadic function @{name}: give it fixed parameters"
        ));
    }
    let is_builtin = name.starts_with("air.") && !function.has_body();
    let mut named_pointees = name.split('.').filter(|part| is_pointer(part));
    let result = match function.value_type() {
        Some(ty) if is_builtin && matches!(ty.shape(), TypeShape::Pointer { .. }) => {
            return Err(format!(
                "a metallib must say what the result of @{name} points to, which is not known: \
                 use --emit=llvm and Apple's compiler"
            ));
        }
        Some(ty) => types.of(ty)?,
        None => types.add(Type::Void),
    };
    let mut parameters = Vec::new();
    for (position, argument) in (0..).zip(function.arguments()) {
        let plain = types.of(argument.ty())?;
        let pointee = if is_builtin && argument.pointer_space().is_some() {
            Some(builtin_pointee(
                function,
                position,
                named_pointees.next(),
                types,
            )?)
        } else {
            (copied_type(function, position).map(|ty| types.in_memory(ty))).transpose()?
        };
        parameters.push(pointee.map_or(plain, |pointee| types.pointing_to(pointee, plain)));
    }
    Ok(types.add(Type::Function { result, parameters }))
}

/// The type that a `byval` parameter of a function or a call copies.
pub fn copied_type(owner: LlvmValue, position: u32) -> Option<LlvmType> {
    let attributes = owner.attributes_at(AttributePlace::Parameter(position));
    attributes.into_iter().find(|it| it.is_named("byval"))?.ty()
}

/// Apple's functions must be declared with the very pointees that Apple gives them.
/// `in_name` is this parameter's part of the name, such as `p1f32`, if it has one.
fn builtin_pointee(
    function: LlvmValue,
    position: u32,
    in_name: Option<&str>,
    types: &mut Types,
) -> Result<TypeId, String> {
    if let Some(ty) = stated_pointee(function, position) {
        return types.in_memory(ty);
    }
    let name = function.name();
    let points_to_suffix = ["air.atomic.", "air.sincos.", "air.fast_sincos."];
    let spelling = match points_to_suffix.iter().any(|start| name.starts_with(start)) {
        true => name.rsplit('.').next(),
        false => in_name.and_then(|part| Some(without_number(part.strip_prefix('p')?))),
    };
    let pointee = spelling.and_then(|spelling| spelt_type(spelling, types));
    pointee.ok_or_else(|| {
        format!(
            "a metallib must say what the pointers of @{name} point to: \
             declare it with `!arg_eltypes !{{i32 {position}, TYPE zeroinitializer}}`"
        )
    })
}

/// `!arg_eltypes` pairs the position of a parameter with a constant of its pointee.
fn stated_pointee(function: LlvmValue, position: u32) -> Option<LlvmType> {
    let items = function.attached_node("arg_eltypes")?.items();
    items.chunks(2).find_map(|pair| match pair {
        [MetadataItem::Constant(index), MetadataItem::Constant(value)] => {
            (index.as_integer() == Some(position.into())).then(|| value.ty())
        }
        _ => None,
    })
}

/// Reads a type as names spell it: `i32`, `f16` or `v4f32`.
fn spelt_type(spelling: &str, types: &mut Types) -> Option<TypeId> {
    let ty = match spelling {
        "f16" => Type::Half,
        "bf16" => Type::BFloat,
        "f32" => Type::Float,
        "i8" | "i16" | "i32" | "i64" => Type::Integer(spelling[1..].parse().ok()?),
        _ => {
            let rest = spelling.strip_prefix('v')?;
            let element = Some(without_number(rest)).filter(|it| !it.starts_with('v'))?;
            let lanes = rest
                .strip_suffix(element)?
                .parse()
                .ok()
                .filter(|&n| n > 0)?;
            Type::Vector(lanes, spelt_type(element, types)?)
        }
    };
    Some(types.add(ty))
}
