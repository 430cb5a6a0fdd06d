//! Grows and aligns the module's allocations to whole words, where a sub-word access may reach them.

mod launches;
mod memrefs;
mod pointers;
mod search;

use crate::{analysis::Symbols, plan::Planner};
use mlir_atomics_ir::{Builder, Error, Op, Reported, Value, report_all};
use search::Allocations;

const WORD_BYTES: i64 = 4;

/// Takes the bases of the accesses that go through their word, each with its target's planner.
pub fn pad_allocations(
    root: Op,
    bases: Vec<(Value, &Planner)>,
    symbols: &Symbols,
) -> Result<(), Reported> {
    let reached = Allocations::reached_from(root, bases, symbols);
    let mut outcomes = Vec::new();
    for &op in &reached.ops {
        outcomes.push(match op.name() {
            "llvm.alloca" => pointers::pad_slot(op),
            "llvm.mlir.global" => pointers::pad_global(op),
            "memref.global" => memrefs::pad_global(op, &reached.global_users[&op]),
            _ => memrefs::pad_allocation(op),
        });
    }
    for (&owner, attributions) in &reached.attributions {
        outcomes.push(launches::pad_attributions(owner, attributions));
    }
    if reached.has_dynamic_workgroup_memory {
        launches::pad_dynamic_workgroup_memory(root);
    }
    report_all(outcomes).map(drop)
}

fn refusal(allocation: Op, cause: &str) -> Error {
    allocation.error(format!(
        "an 8- or 16-bit atomic may reach this memory through its 32-bit word, and {cause}; \
         make it fill whole words"
    ))
}

/// Raises the op's alignment to a word. `natural` is what it has if it names none.
fn align(op: Op, natural: i64) {
    if op.int_attr("alignment").unwrap_or(natural) < WORD_BYTES {
        op.set_attr("alignment", op.context().int_attr(64, WORD_BYTES));
    }
}

/// `multiple` is a power of two.
fn round_up(b: &Builder, count: Value, multiple: i64) -> Value {
    let number = |value: i64| b.constant(count.ty(), value as u128);
    b.and(b.add(count, number(multiple - 1)), number(-multiple))
}
