//! Lowers the `mem` ops that derive one address from another.

use super::word_index;
use crate::{analysis::Symbols, plan::Planner, rewrite::Pointers, setup::ResolvedTarget};
use mlir_atomics_dialects::{Space, mapping};
use mlir_atomics_ir::{Builder, Op, Value};

pub fn is_derived_address(op: Op) -> bool {
    matches!(op.name(), "mem.word" | "mem.piece" | "mem.address_bits")
}

/// `space` is the memory that the address is known to be in.
pub fn lower(
    op: Op,
    space: Space,
    target: &ResolvedTarget,
    symbols: &Symbols,
) -> Result<(), String> {
    let (b, planner) = (Builder::before(op), &target.planner);
    if op.name() == "mem.word"
        && target.lowering.finds_words_by_index()
        && let Some(results) = word_index::word_and_offset(op, planner, symbols)?
    {
        op.replace_with(&results);
        return Ok(());
    }
    let mut pointer = Pointers::default().of(op, planner)?;
    // The bits of a generic pointer would have to be computed from the real one.
    if pointer.ty().pointer_space() == Some(0) && matches!(space, Space::Global | Space::Workgroup)
    {
        pointer = b.cast(
            "llvm.addrspacecast",
            pointer,
            b.context().pointer_type(planner.number_of(space)?),
        );
    }
    let results = match (op.name(), op.int_attr("bytes")) {
        ("mem.address_bits", _) => vec![b.cast("llvm.ptrtoint", pointer, op.result(0).ty())],
        (_, Some(bytes)) => vec![step(
            &b,
            pointer,
            b.llvm_constant(b.context().int_type(32), bytes as u128),
        )],
        (_, None) => {
            let (word, offset) = word_and_offset(&b, pointer, planner);
            vec![target.lowering.word_pointer(&b, pointer, word), offset]
        }
    };
    op.replace_with(&results);
    Ok(())
}

fn step(b: &Builder, pointer: Value, bytes: Value) -> Value {
    b.offset_pointer(pointer, b.context().int_type(8), bytes)
}

fn word_and_offset(b: &Builder, pointer: Value, planner: &Planner) -> (Value, Value) {
    let i32 = b.context().int_type(32);
    let offset = b.binary(
        "llvm.and",
        b.cast("llvm.ptrtoint", pointer, i32),
        b.llvm_constant(i32, 3),
    );
    let facts = (planner.facts()).value(
        &mapping::ADDRESS,
        pointer.ty().pointer_space().unwrap_or_default(),
    );
    let word = match planner
        .mapped("pointer", "mask_bits", &facts)
        .and_then(|bits| bits.parse().ok())
    {
        Some(bits) => b.binary(
            "llvm.intr.ptrmask",
            pointer,
            b.llvm_constant(b.context().int_type(bits), !3),
        ),
        None => step(
            b,
            pointer,
            b.binary("llvm.sub", b.llvm_constant(i32, 0), offset),
        ),
    };
    (word, offset)
}
