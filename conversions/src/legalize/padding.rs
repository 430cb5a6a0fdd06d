//! Grows and aligns the module's allocations to whole words, where a sub-word access may reach them.

use crate::analysis::{Symbols, address_sources, is_kernel_argument, module_of};
use mlir_atomics_ir::{Attr, Builder, Op, Type, Value};
use rustc_hash::FxHashSet;

const WORD_BYTES: i64 = 4;

/// Takes the bases of the accesses that go through their word.
pub fn pad_allocations(mut pending: Vec<Value>, symbols: &Symbols) {
    let (mut seen, mut searched, mut globals) =
        (FxHashSet::default(), FxHashSet::default(), Vec::new());
    let mut locals = Vec::new();
    while let Some(value) = pending.pop() {
        let Some(owner) = value.defining_op().or_else(|| value.block()?.parent()) else {
            continue;
        };
        if !seen.insert(value) || is_kernel_argument(value) {
            continue;
        }
        if let Some(sources) = address_sources(value) {
            pending.extend(sources);
        } else if let Some(name) = global_name(owner) {
            globals.extend(
                symbols
                    .find(owner, &name)
                    .filter(|global| !globals.contains(global)),
            );
        } else if is_allocation(value) {
            locals.push(value);
        } else if searched.insert((module_of(owner), space_of(value.ty()))) {
            // It came through a call or through memory, so it may be any allocation in its space.
            module_of(owner).walk(|op| {
                let arguments = op
                    .regions()
                    .filter_map(|region| region.entry())
                    .flat_map(|block| block.arguments());
                let is_root = |root: &Value| global_name(op).is_some() || is_allocation(*root);
                let roots = op.results().into_iter().chain(arguments).filter(is_root);
                pending.extend(roots.filter(|root| space_of(root.ty()) == space_of(value.ty())));
            });
        }
    }
    locals.into_iter().for_each(pad_local);
    for global in globals {
        match global.name() {
            "memref.global" => pad_memref_global(global),
            "llvm.mlir.global" => pad_llvm_global(global),
            _ => {}
        }
    }
}

fn global_name(op: Op) -> Option<String> {
    match op.name() {
        "memref.get_global" => op.attr("name")?.as_symbol(),
        "llvm.mlir.addressof" => op.attr("global_name")?.as_symbol(),
        _ => None,
    }
}

fn space_of(address: Type) -> (Option<u32>, Option<Attr>) {
    (
        address.pointer_space(),
        address
            .is_memref()
            .then(|| address.memory_space())
            .flatten(),
    )
}

fn is_allocation(value: Value) -> bool {
    match value.defining_op() {
        Some(op) => matches!(op.name(), "memref.alloc" | "memref.alloca"),
        None => workgroup_attribution(value).is_some(),
    }
}

/// The `gpu.func` that declares it, and its position among the attributions.
fn workgroup_attribution(value: Value) -> Option<(Op, usize)> {
    let function = value
        .block()?
        .parent()
        .filter(|op| op.name() == "gpu.func")?;
    let (inputs, _) = function.attr("function_type")?.as_type()?.signature()?;
    let count = function.int_attr("workgroup_attributions")? as usize;
    let arguments = function.region(0).entry()?.arguments();
    Some((
        function,
        arguments[inputs.len()..]
            .iter()
            .take(count)
            .position(|&argument| argument == value)?,
    ))
}

fn align(op: Op) {
    let bytes = op.int_attr("alignment").unwrap_or(0).max(WORD_BYTES);
    op.set_attr("alignment", op.context().int_attr(64, bytes));
}

/// How many of its elements fill a word, if more than one does.
fn elements_per_word(memref: Type) -> Option<i64> {
    let bytes = memref
        .element()
        .value_type()
        .ok()?
        .stored_bits()
        .next_power_of_two()
        / 8;
    Some(WORD_BYTES / i64::from(bytes)).filter(|&count| count > 1)
}

/// The flat, padded form of a static row-major memref that ends inside a word.
fn padded_type(memref: Type) -> Option<Type> {
    let shape: Vec<i64> = memref.shape().into_iter().collect::<Option<_>>()?;
    let count = shape
        .iter()
        .try_fold(1i64, |count, &size| count.checked_mul(size))?;
    let spare = (-count).rem_euclid(elements_per_word(memref)?);
    let flat = |shape: &[i64]| memref.element().memref(shape, memref.memory_space());
    (spare > 0 && flat(&shape) == memref).then(|| flat(&[count.saturating_add(spare)]))
}

/// Gives a memref a larger type, and its users a view with the old one.
fn grow(b: &Builder, memref: Value) -> Option<()> {
    let (ty, context) = (memref.ty(), b.context());
    let (padded, (strides, _)) = (padded_type(ty)?, ty.strides_and_offset()?);
    let known = |sizes: Vec<Option<i64>>| {
        context.i64_array_attr(&Vec::from_iter(sizes.into_iter().flatten()))
    };
    memref.set_type(padded);
    memref.replace_with_derived(|| {
        (b.op("memref.reinterpret_cast")
            .segments(&[&[memref], &[], &[], &[]]))
        .attr("static_offsets", context.i64_array_attr(&[0]))
        .attr("static_sizes", known(ty.shape()))
        .attr("static_strides", known(strides))
        .value(ty)
    });
    Some(())
}

fn pad_local(memref: Value) {
    let Some(per_word) = elements_per_word(memref.ty()) else {
        return;
    };
    if let Some(op) = memref.defining_op() {
        align(op);
        if grow(&Builder::after(op), memref).is_none() {
            grow_dynamic(op, per_word);
        }
    } else if let (Some((function, position)), Some(entry)) =
        (workgroup_attribution(memref), memref.block())
    {
        let context = function.context();
        let mut all = function
            .attr("workgroup_attrib_attrs")
            .map_or(Vec::new(), Attr::items);
        all.resize(all.len().max(position + 1), context.parse_attr("{}"));
        let alignment = all[position]
            .entry("llvm.align")
            .and_then(Attr::as_int)
            .unwrap_or(0);
        all[position] = all[position].with_entry(
            "llvm.align",
            context.int_attr(64, alignment.max(WORD_BYTES)),
        );
        function.set_attr("workgroup_attrib_attrs", context.array_attr(&all));
        grow(&Builder::at_start(entry, function.location()), memref);
    }
}

/// Allocates bytes for a row-major memref with dynamic sizes, and gives its users a view of them.
fn grow_dynamic(op: Op, per_word: i64) -> Option<()> {
    let (b, ty, sizes) = (Builder::before(op), op.result(0).ty(), op.operands());
    let dynamic = i64::MIN;
    let shape = Vec::from_iter(ty.shape().into_iter().map(|size| size.unwrap_or(dynamic)));
    if sizes.is_empty() || ty.element().memref(&shape, ty.memory_space()) != ty {
        return None;
    }
    let number = |value: i64| b.constant(b.context().index_type(), value as u128);
    let fixed = ty
        .shape()
        .into_iter()
        .flatten()
        .try_fold(WORD_BYTES / per_word, i64::checked_mul)?;
    let bytes = sizes.iter().fold(number(fixed), |bytes, &size| {
        b.binary("arith.muli", bytes, size)
    });
    let padded = b.and(b.add(bytes, number(WORD_BYTES - 1)), number(-WORD_BYTES));
    let buffer = (b
        .op(op.name())
        .segments(&[&[padded], &[]])
        .attr("alignment", op.attr("alignment")))
    .value(
        b.context()
            .int_type(8)
            .memref(&[dynamic], ty.memory_space()),
    );
    op.replace_with(&[b
        .op("memref.view")
        .operands(&[buffer, number(0)])
        .operands(&sizes)
        .value(ty)]);
    Some(())
}

fn pad_memref_global(global: Op) {
    let (Some(ty), Some(initial)) = (
        global.attr("type").and_then(Attr::as_type),
        global.attr("initial_value"),
    ) else {
        return;
    };
    if elements_per_word(ty).is_some() {
        align(global);
    }
    let Some(padded) = padded_type(ty) else {
        return;
    };
    let is_uninitialized = initial == global.context().unit_attr();
    let Some(initial) = (if is_uninitialized {
        Some(initial)
    } else {
        initial.padded(padded)
    }) else {
        return;
    };
    global.set_attr("initial_value", initial);
    global.set_attr("type", Attr::of_type(padded));
    let (name, module) = (global.string_attr("sym_name"), module_of(global));
    for user in module.collect(|op| global_name(op) == name && module_of(op) == module) {
        grow(&Builder::after(user), user.result(0));
    }
}

fn pad_llvm_global(global: Op) {
    let (context, region) = (global.context(), global.region(0));
    let is_external = global.has_keyword(
        "linkage",
        &["external", "extern_weak", "available_externally"],
    );
    let Some(ty) = global.attr("global_type").and_then(Attr::as_type) else {
        return;
    };
    let (size, natural_alignment) = ty.size_and_alignment(global);
    if natural_alignment >= WORD_BYTES
        || (is_external && region.entry().is_none() && !global.has("value"))
    {
        return;
    }
    align(global);
    let spare = (-size).rem_euclid(WORD_BYTES);
    if spare == 0 {
        return;
    }
    let padded = context.struct_type(&[ty, context.int_type(8).array(spare as u32)]);
    global.set_attr("global_type", Attr::of_type(padded));
    if let Some(value) = global.attr("value") {
        global.remove_attr("value");
        let (b, _) = Builder::before(global).enter(region, &[]);
        b.op("llvm.return")
            .operands(&[b.op("llvm.mlir.constant").attr("value", value).value(ty)])
            .build();
    }
    for exit in region.terminators() {
        let b = Builder::before(exit);
        // Workgroup memory may have no initial value, so undefined bytes must stay so.
        let whole = b.op("llvm.mlir.undef").value(padded);
        let insert = b.op("llvm.insertvalue").operands(&[whole, exit.operand(0)]);
        exit.set_operands(&[insert
            .attr("position", context.i64_array_attr(&[0]))
            .value(padded)]);
    }
}
