//! `memref.atomic_rmw` and `memref.generic_atomic_rmw`, which carry no ordering or scope.

use super::{modify, update};
use crate::{rewrite::rename_exits, setup::Settings};
use mlir_atomics_dialects::views::Address;
use mlir_atomics_ir::{Builder, Error, Op, Value};

/// The `arith` op of each `AtomicRMWKind`, by its number. `assign` has none.
const KINDS: [Option<&str>; 16] = [
    Some("arith.addf"),
    Some("arith.addi"),
    Some("arith.andi"),
    None,
    Some("arith.maximumf"),
    Some("arith.maxnumf"),
    Some("arith.maxsi"),
    Some("arith.maxui"),
    Some("arith.minimumf"),
    Some("arith.minnumf"),
    Some("arith.minsi"),
    Some("arith.minui"),
    Some("arith.mulf"),
    Some("arith.muli"),
    Some("arith.ori"),
    Some("arith.xori"),
];

pub fn is_atomic(op: Op) -> bool {
    matches!(op.name(), "memref.atomic_rmw" | "memref.generic_atomic_rmw")
}

/// Both give the old value, as upstream lowers them.
pub fn import(b: &Builder, op: Op, settings: &Settings) -> Result<Vec<Value>, Error> {
    let mut indices = op.operands();
    let value = op.has("kind").then(|| indices.remove(0));
    let address = Address {
        base: indices.remove(0),
        indices,
    };
    // Upstream's verifier checks this only for `atomic_rmw`.
    let (rank, count) = (address.base.ty().shape().len(), address.indices.len());
    if count != rank {
        return Err(op.error(format!(
            "a memref of rank {rank} needs as many indices, not {count}"
        )));
    }
    let access = update(
        op,
        address,
        op.result(0).ty(),
        settings.import_ordering,
        settings.import_scope,
    )?;
    let imported = match value {
        Some(value) => {
            let kind = op
                .int_attr("kind")
                .and_then(|kind| KINDS.get(kind as usize));
            let kind = kind.ok_or_else(|| op.error("this kind is unknown"))?;
            modify(b, &access, |b, old| {
                kind.map_or(value, |name| b.binary(name, old, value))
            })
        }
        None => {
            let imported = access.describe(b, "atomic.modify").build();
            imported.region(0).take_body(op.region(0));
            rename_exits(imported, "memref.atomic_yield", "atomic.yield");
            imported
        }
    };
    Ok(vec![imported.result(0)])
}
