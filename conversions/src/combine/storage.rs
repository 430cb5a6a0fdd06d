//! The memory of an MLIR kernel: how much workgroup memory it has, and adding the sinks' arrays.

use super::{Array, anchors::input_count};
use crate::{analysis::Symbols, plan::Planner};
use mlir_atomics_dialects::{Space, views::WrittenSpace};
use mlir_atomics_ir::{Attr, Builder, Op, Type, Value};
use rustc_hash::FxHashSet;

/// No allocation is taken to need more, unless it says so.
const ALIGNMENT: u64 = 16;
/// What the lowering of a `gpu.all_reduce` may add: a value for each subgroup.
const ALL_REDUCE_BYTES: u64 = 512;
/// How many workgroup attributions a `gpu.func` or a `gpu.launch` has.
const ATTRIBUTIONS: &str = "workgroup_attributions";

/// Where the workgroup attributions start among the entry block's arguments, if it can have any.
fn first_attribution(function: Op) -> Option<usize> {
    match function.name() {
        "gpu.func" => input_count(function),
        // A launch has an id and a size for each of the sizes that it is given.
        "gpu.launch" => {
            let sizes = function
                .operands()
                .into_iter()
                .filter(|it| it.ty().is_index());
            Some(2 * sizes.count())
        }
        _ => None,
    }
}

/// The bytes of workgroup memory that the function's own ops use; `None` if the launch decides.
pub fn workgroup_bytes(
    function: Op,
    is_kernel: bool,
    planner: &Planner,
    symbols: &Symbols,
) -> Option<u64> {
    let is_workgroup = |value: &Value| {
        let ty = value.ty();
        let space = (ty.is_memref() || ty.pointer_space().is_some()).then(|| WrittenSpace::of(ty));
        match space.and_then(Result::ok) {
            Some(WrittenSpace::Number(number)) => planner.number_of(Space::Workgroup) == Ok(number),
            space => space == Some(WrittenSpace::Named(Space::Workgroup)),
        }
    };
    let mut inputs = function.region(0).entry()?.arguments();
    let attributions = inputs.split_off(first_attribution(function).unwrap_or(inputs.len()));
    if is_kernel && inputs.iter().any(is_workgroup) {
        return None;
    }
    let attributions = attributions.into_iter().filter(is_workgroup);
    let mut sizes = Vec::from_iter(attributions.map(|it| bytes_of(it.ty(), function)));

    let is_launch = function.name() == "gpu.launch";
    let dynamic = (function.operands().pop()).filter(|it| it.ty().int_width().is_some());
    sizes.extend(dynamic.map(|bytes| bytes.constant()?.as_int()?.try_into().ok()));

    let reductions = function.collect(|op| op.name() == "gpu.all_reduce");
    sizes.extend(reductions.iter().map(|_| Some(ALL_REDUCE_BYTES)));

    let mut variables = FxHashSet::default();
    for op in function.collect(|op| op.results().iter().any(is_workgroup)) {
        let variable = |name| symbols.find(op, &op.attr(name)?.as_symbol()?);
        match op.name() {
            "gpu.dynamic_shared_memory" if !is_launch => return None,
            "memref.get_global" => _ = variables.insert(variable("name")?),
            "llvm.mlir.addressof" => _ = variables.insert(variable("global_name")?),
            "memref.alloc" | "memref.alloca" => sizes.push(bytes_of(op.result(0).ty(), op)),
            _ => {}
        }
    }
    sizes.extend(variables.into_iter().map(|variable| {
        let ty = variable.attr("type").or(variable.attr("global_type"))?;
        let padding = variable.int_attr("alignment").unwrap_or(0) as u64;
        // One without a size is how dynamic memory is declared.
        let bytes = bytes_of(ty.as_type()?, variable).filter(|&bytes| bytes > 0)?;
        bytes.checked_add(padding.saturating_sub(ALIGNMENT))
    }));
    (sizes.into_iter()).try_fold(0u64, |sum, bytes| {
        sum.checked_add(bytes?.checked_next_multiple_of(ALIGNMENT)?)
    })
}

fn bytes_of(ty: Type, at: Op) -> Option<u64> {
    if !ty.is_memref() {
        return ty.size_and_alignment(at).0.try_into().ok();
    }
    let element = ty
        .element()
        .value_type()
        .ok()?
        .stored_bits()
        .next_power_of_two()
        / 8;
    let (strides, offset) = ty.strides_and_offset()?;
    let mut extents = strides.into_iter().zip(ty.shape());
    let last = extents.try_fold(offset?, |last, (stride, size)| {
        last.checked_add(stride?.checked_mul((size? - 1).max(0))?)
    })?;
    u64::try_from(last)
        .ok()?
        .checked_add(1)?
        .checked_mul(element.into())
}

/// Gives the kernel the arrays, and a memref or a pointer to each.
pub fn allocate(kernel: Op, arrays: &[Array], planner: &Planner, symbols: &Symbols) -> Vec<Value> {
    let numbered = arrays.iter().enumerate();
    match first_attribution(kernel) {
        Some(first) => Vec::from_iter(arrays.iter().map(|array| attribute(kernel, first, array))),
        None => {
            Vec::from_iter(numbered.map(|(n, array)| declare(kernel, n, array, planner, symbols)))
        }
    }
}

fn attribute(kernel: Op, first: usize, array: &Array) -> Value {
    let (context, location) = (kernel.context(), kernel.location());
    let entry = kernel.region(0).entry().expect("a kernel has a body");
    let space = context.parse_attr(&format!("#gpu.address_space<{}>", array.space));
    let ty = (context.value_type(array.element)).memref(&[array.length.into()], Some(space));
    if array.space == Space::Private {
        return entry.add_argument(ty, location);
    }
    let count = kernel.int_attr(ATTRIBUTIONS).unwrap_or(0);
    kernel.set_attr(ATTRIBUTIONS, context.int_attr(64, count + 1));
    entry.insert_argument(first + count as usize, ty, location)
}

/// For a kernel that has no attributions.
fn declare(
    kernel: Op,
    number: usize,
    array: &Array,
    planner: &Planner,
    symbols: &Symbols,
) -> Value {
    let context = kernel.context();
    let entry = kernel.region(0).entry().expect("a kernel has a body");
    let b = Builder::at_start(entry, kernel.location());
    let space = planner.number_of(array.space).unwrap_or_default();
    let ty = Attr::of_type(context.value_type(array.element).array(array.length));
    if array.space == Space::Private {
        let one = b.llvm_constant(context.int_type(32), 1);
        let slot = b.op("llvm.alloca").operands(&[one]).attr("elem_type", ty);
        return slot.value(context.pointer_type(space));
    }
    let own_name = kernel.string_attr("sym_name").unwrap_or_default();
    let mut name = format!("{own_name}_combined_{number}");
    while symbols.find(kernel, &name).is_some() {
        name.push('_');
    }
    (Builder::before(kernel).op("llvm.mlir.global"))
        .string("sym_name", &name)
        .attr("global_type", ty)
        .attr("linkage", context.parse_attr("#llvm.linkage<internal>"))
        .int("addr_space", 32, space.into())
        .int("alignment", 64, ALIGNMENT as i64)
        .regions(1)
        .build();
    (b.op("llvm.mlir.addressof")
        .attr("global_name", context.symbol_attr(&name)))
    .value(context.pointer_type(space))
}
