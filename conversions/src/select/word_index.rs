//! Finds a narrow element's word from its index, which needs none of the address's bits.
//!
//! That is right only if the memref's buffer starts at a word. A kernel's argument need not: a
//! host may bind a view of a tensor at any of its elements.

use crate::{
    analysis::Symbols,
    plan::Planner,
    rewrite::{Element, element_at},
};
use mlir_atomics_dialects::views::Address;
use mlir_atomics_ir::{Attr, Builder, Op, Value};
use std::iter::successors;

const WORD_BYTES: i64 = 4;
/// How many views to look through, which keeps the cost linear.
const MOST_VIEWS: usize = 16;

/// The results of a `mem.word`, unless they depend on where the buffer starts.
pub fn word_and_offset(
    op: Op,
    planner: &Planner,
    symbols: &Symbols,
) -> Result<Option<Vec<Value>>, String> {
    let address = Address::of(op).0;
    let views = successors(Some(address.base), |&view| source_of_view(view));
    let is_aligned = |memref| alignment(memref, symbols).is_some_and(|it| it >= WORD_BYTES);
    if !is_narrow(address.base) || !views.take(MOST_VIEWS).any(is_aligned) {
        return Ok(None);
    }
    let b = Builder::before(op);
    let i32 = b.context().int_type(32);
    let Element { base, index, bytes } = element_at(&b, &address, planner)?;
    let Some(index) = index else {
        return Ok(Some(vec![base, b.llvm_constant(i32, 0)]));
    };
    let per_word = WORD_BYTES as u32 / bytes;
    let with = |name, value: Value, number: u32| {
        b.binary(name, value, b.llvm_constant(value.ty(), number.into()))
    };
    let word = b.offset_pointer(base, i32, with("llvm.ashr", index, per_word.ilog2()));
    let place = with("llvm.and", b.cast("llvm.trunc", index, i32), per_word - 1);
    let offset = match bytes {
        1 => place,
        _ => with("llvm.mul", place, bytes),
    };
    Ok(Some(vec![word, offset]))
}

fn is_narrow(base: Value) -> bool {
    let bits = || (base.ty().element().value_type()).map(|ty| ty.stored_bits());
    base.ty().is_memref() && matches!(bits(), Ok(8 | 16))
}

/// These views keep their source's buffer, and put any shift in their offset.
fn source_of_view(view: Value) -> Option<Value> {
    let op = view.defining_op()?;
    let keeps_buffer = matches!(
        op.name(),
        "memref.assume_alignment"
            | "memref.cast"
            | "memref.collapse_shape"
            | "memref.expand_shape"
            | "memref.reinterpret_cast"
            | "memref.subview"
    );
    keeps_buffer.then(|| op.operand(0))
}

/// What the memref's definition states about the start of its buffer.
fn alignment(memref: Value, symbols: &Symbols) -> Option<i64> {
    let Some(op) = memref.defining_op() else {
        return attribution_alignment(memref);
    };
    match op.name() {
        // It speaks of the first element, which is the buffer's start only without an offset.
        "memref.assume_alignment" if memref.ty().strides_and_offset()?.1 == Some(0) => {
            op.int_attr("alignment")
        }
        "memref.get_global" => {
            let name = op.attr("name").and_then(Attr::as_symbol)?;
            symbols.find(op, &name)?.int_attr("alignment")
        }
        _ => None,
    }
}

/// For the workgroup memory of a `gpu.func`, which follows its parameters.
fn attribution_alignment(argument: Value) -> Option<i64> {
    let block = argument.block()?;
    let function = block.parent().filter(|op| op.name() == "gpu.func")?;
    if function.region(0).entry() != Some(block) {
        return None;
    }
    let (parameters, _) = function.attr("function_type")?.as_type()?.signature()?;
    let position = argument.position().checked_sub(parameters.len())?;
    let attributes = function.attr("workgroup_attrib_attrs")?.items();
    attributes.get(position)?.entry("llvm.align")?.as_int()
}
