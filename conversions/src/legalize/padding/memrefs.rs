//! Pads a memref: it becomes flat and longer, and its users get a view with the old type.

use super::{WORD_BYTES, align, refusal, round_up, search::is_declaration};
use mlir_atomics_ir::{Attr, Builder, Error, Op, Type, Value};

/// MLIR's mark for a size or stride that is an operand.
const DYNAMIC: i64 = i64::MIN;

/// How many of its elements fill a word, if more than one does.
pub fn elements_per_word(memref: Type) -> Option<i64> {
    let element = memref.element().value_type().ok()?;
    let bytes = element.stored_bits().next_power_of_two() / 8;
    Some(WORD_BYTES / i64::from(bytes)).filter(|&count| count > 1)
}

/// The elements from a memref's base to its end, if its type tells.
fn extent(memref: Type) -> Option<i64> {
    let (strides, offset) = memref.strides_and_offset()?;
    let sizes: Vec<i64> = memref.shape().into_iter().collect::<Option<_>>()?;
    if sizes.contains(&0) {
        return Some(0);
    }
    let mut axes = sizes.into_iter().zip(strides);
    axes.try_fold(offset?.checked_add(1)?, |end, (size, stride)| {
        end.checked_add((size - 1).checked_mul(stride?.max(0))?)
    })
}

/// Its extent, rounded up to whole words.
pub fn padded_count(memref: Type) -> Option<i64> {
    let per_word = elements_per_word(memref)?;
    Some(extent(memref)?.checked_add(per_word - 1)? & -per_word)
}

/// The flat, padded form of a static memref that ends inside a word.
fn padded_type(memref: Type) -> Option<Type> {
    let count = padded_count(memref).filter(|&count| Some(count) != extent(memref))?;
    Some(memref.element().memref(&[count], memref.memory_space()))
}

fn marked(numbers: Vec<Option<i64>>) -> Vec<i64> {
    Vec::from_iter(numbers.into_iter().map(|known| known.unwrap_or(DYNAMIC)))
}

fn is_row_major(memref: Type) -> bool {
    (memref.element()).memref(&marked(memref.shape()), memref.memory_space()) == memref
}

/// Each axis's size, given the dynamic ones.
fn sizes(b: &Builder, memref: Type, dynamic_sizes: &[Value]) -> Vec<Value> {
    let mut dynamic_sizes = dynamic_sizes.iter().copied();
    let size = |known: Option<i64>| match known {
        Some(size) => Some(b.constant(b.context().index_type(), size as u128)),
        None => dynamic_sizes.next(),
    };
    memref.shape().into_iter().filter_map(size).collect()
}

fn product(b: &Builder, sizes: &[Value]) -> Value {
    let multiply = |all, size| b.binary("arith.muli", all, size);
    let product = sizes.iter().copied().reduce(multiply);
    product.expect("a dynamic extent has an axis")
}

/// `flat` seen as a `ty`, which is row-major if it has dynamic sizes.
pub fn view(b: &Builder, flat: Value, ty: Type, dynamic_sizes: &[Value]) -> Value {
    let (strides, offset) = ty.strides_and_offset().expect("its extent is known");
    let stride = |axis: usize| product(b, &sizes(b, ty, dynamic_sizes)[axis + 1..]);
    let dynamic_axes = (0..strides.len()).filter(|&axis| strides[axis].is_none());
    let dynamic_strides = Vec::from_iter(dynamic_axes.map(stride));
    let numbers = |numbers| b.context().i64_array_attr(&marked(numbers));
    b.op("memref.reinterpret_cast")
        .segments(&[&[flat], &[], dynamic_sizes, &dynamic_strides])
        .attr("static_offsets", numbers(vec![offset]))
        .attr("static_sizes", numbers(ty.shape()))
        .attr("static_strides", numbers(strides))
        .value(ty)
}

/// For a memref whose extent is static.
pub fn grow(b: &Builder, memref: Value) {
    let ty = memref.ty();
    if let Some(padded) = padded_type(ty) {
        memref.set_type(padded);
        memref.replace_with_derived(|| view(b, memref, ty, &[]));
    }
}

/// For `memref.alloc`, `alloca` and `realloc`, and `gpu.alloc`.
pub fn pad_allocation(op: Op) -> Result<(), Error> {
    let (memref, ty) = (op.result(0), op.result(0).ty());
    let per_word = elements_per_word(ty);
    // A driver aligns what `gpu.alloc` asks of it.
    if op.name() != "gpu.alloc" {
        align(op, WORD_BYTES / per_word.unwrap_or(1));
    }
    match per_word {
        None => {}
        Some(_) if padded_count(ty).is_some() => grow(&Builder::after(op), memref),
        Some(per_word) if ty.shape().contains(&None) && is_row_major(ty) => {
            grow_dynamic(op, per_word)
        }
        Some(_) => return Err(refusal(op, "its layout hides where it ends")),
    }
    Ok(())
}

/// Without a layout's symbols, the dynamic sizes are the last operands.
fn grow_dynamic(op: Op, per_word: i64) {
    let (b, memref, ty) = (Builder::before(op), op.result(0), op.result(0).ty());
    let mut operands = op.operands();
    let dynamic_count = ty.shape().iter().filter(|size| size.is_none()).count();
    let dynamic_sizes = operands.split_off(operands.len() - dynamic_count);
    let count = product(&b, &sizes(&b, ty, &dynamic_sizes));
    operands.push(round_up(&b, count, per_word));
    op.set_operands(&operands);
    if let Some(groups) = op.attr("operandSegmentSizes") {
        let mut groups = Vec::from_iter(groups.ints().into_iter().map(|size| size as i32));
        let before_symbols = groups.len() - 2;
        groups[before_symbols] = 1;
        op.set_attr("operandSegmentSizes", b.context().i32_array_attr(&groups));
    }
    memref.set_type(ty.element().memref(&[DYNAMIC], ty.memory_space()));
    memref.replace_with_derived(|| view(&Builder::after(op), memref, ty, &dynamic_sizes));
}

pub fn pad_global(global: Op, users: &[Op]) -> Result<(), Error> {
    let Some(ty) = global.attr("type").and_then(Attr::as_type) else {
        return Ok(());
    };
    let per_word = elements_per_word(ty);
    align(global, WORD_BYTES / per_word.unwrap_or(1));
    if per_word.is_none() || is_declaration(global) {
        return Ok(());
    }
    if padded_count(ty).is_none() {
        return Err(refusal(global, "its layout hides where it ends"));
    }
    let Some(padded) = padded_type(ty) else {
        return Ok(());
    };
    let uninitialized = global.context().unit_attr();
    if let Some(initial) = global
        .attr("initial_value")
        .filter(|&it| it != uninitialized)
    {
        let longer = initial.padded(padded).filter(|_| is_row_major(ty));
        let cause = "only a dense, row-major initial value can be lengthened";
        global.set_attr(
            "initial_value",
            longer.ok_or_else(|| refusal(global, cause))?,
        );
    }
    global.set_attr("type", Attr::of_type(padded));
    for &user in users {
        grow(&Builder::after(user), user.result(0));
    }
    Ok(())
}
