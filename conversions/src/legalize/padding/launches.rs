//! Pads the memory that comes with a kernel's launch.

use super::{WORD_BYTES, memrefs, refusal, round_up};
use mlir_atomics_ir::{Attr, Builder, Error, Op, Type, Value};
use rustc_hash::FxHashMap;

// Operand groups of `gpu.launch` and `gpu.launch_func`.
const DYNAMIC_MEMORY_SIZE: usize = 10;
const KERNEL_ARGUMENTS: usize = 11;
const CLUSTER_SIZE_X: usize = 7;

/// The positions of one group among an op's operands.
fn group(op: Op, index: usize) -> std::ops::Range<usize> {
    let sizes = op
        .attr("operandSegmentSizes")
        .map_or(Vec::new(), Attr::ints);
    let end_of = |groups| sizes.iter().take(groups).sum::<i64>() as usize;
    end_of(index)..end_of(index + 1)
}

/// All that the module's host code passes to kernels.
pub fn arguments_by_type(root: Op) -> FxHashMap<Type, Vec<Value>> {
    let mut arguments = FxHashMap::<Type, Vec<Value>>::default();
    for launch in root.collect(|op| op.name() == "gpu.launch_func") {
        for &argument in &launch.operands()[group(launch, KERNEL_ARGUMENTS)] {
            arguments.entry(argument.ty()).or_default().push(argument);
        }
    }
    arguments
}

pub fn pad_dynamic_workgroup_memory(root: Op) {
    for launch in root.collect(|op| matches!(op.name(), "gpu.launch" | "gpu.launch_func")) {
        let mut operands = launch.operands();
        for size in &mut operands[group(launch, DYNAMIC_MEMORY_SIZE)] {
            *size = round_up(&Builder::before(launch), *size, WORD_BYTES);
        }
        launch.set_operands(&operands);
    }
}

/// A block argument's position among the attributions, of which the workgroup ones come first.
pub fn attribution_index(argument: Value) -> Option<usize> {
    let block = argument.block()?;
    let owner = block.parent()?;
    let first = match owner.name() {
        "gpu.func" => (owner.attr("function_type")?.as_type()?.signature()?.0).len(),
        // Ids and sizes on three axes: of blocks, of threads, and perhaps of clusters.
        "gpu.launch" if group(owner, CLUSTER_SIZE_X).is_empty() => 12,
        "gpu.launch" => 18,
        _ => return None,
    };
    let is_entry = owner.region(0).entry() == Some(block);
    argument.position().checked_sub(first).filter(|_| is_entry)
}

pub fn pad_attributions(owner: Op, attributions: &[Value]) -> Result<(), Error> {
    let entry = owner.region(0).entry().expect("it has arguments");
    let b = Builder::at_start(entry, owner.location());
    let is_narrow = |memref: &Value| memrefs::elements_per_word(memref.ty()).is_some();
    let narrow = Vec::from_iter(attributions.iter().copied().filter(is_narrow));
    for &memref in &narrow {
        let Some(count) = memrefs::padded_count(memref.ty()) else {
            return Err(refusal(owner, "an attribution's size is not known"));
        };
        match owner.name() {
            "gpu.launch" => allocate_words(&b, memref, count),
            _ => memrefs::grow(&b, memref),
        }
    }
    if owner.name() == "gpu.func" {
        align_attributions(owner, &narrow);
    }
    Ok(())
}

/// A `gpu.launch` cannot name an alignment, so its attribution gets elements that have one.
fn allocate_words(b: &Builder, memref: Value, count: i64) {
    let ty = memref.ty();
    let words = count / memrefs::elements_per_word(ty).unwrap_or(1);
    memref.set_type((b.context().int_type(32)).memref(&[words], ty.memory_space()));
    memref.replace_with_derived(|| {
        // The two types have one descriptor, so the cast goes when they are lowered.
        let flat = ty.element().memref(&[count], ty.memory_space());
        let elements = b.cast("builtin.unrealized_conversion_cast", memref, flat);
        memrefs::view(b, elements, ty, &[])
    });
}

fn align_attributions(function: Op, attributions: &[Value]) {
    let context = function.context();
    let workgroup_count = function.int_attr("workgroup_attributions").unwrap_or(0) as usize;
    for (name, range) in [
        ("workgroup_attrib_attrs", 0..workgroup_count),
        ("private_attrib_attrs", workgroup_count..usize::MAX),
    ] {
        let mut all = function.attr(name).map_or(Vec::new(), Attr::items);
        let indices = attributions.iter().copied().filter_map(attribution_index);
        for index in indices.filter(|index| range.contains(index)) {
            let index = index - range.start;
            all.resize_with(all.len().max(index + 1), || context.parse_attr("{}"));
            let own = all[index].entry("llvm.align").and_then(Attr::as_int);
            let alignment = context.int_attr(64, own.unwrap_or(0).max(WORD_BYTES));
            all[index] = all[index].with_entry("llvm.align", alignment);
        }
        if !all.is_empty() {
            function.set_attr(name, context.array_attr(&all));
        }
    }
}
