//! The llvm dialect's atomics.

use super::{pair, update};
use crate::setup::Settings;
use mlir_atomics_dialects::{
    LLVM_ORDERINGS, Operation, Ordering, Query, RmwKind, Scope, Space, llvm_bin_op, mapping,
    table::Facts,
    views::{Address, MemAccess, build_fence},
};
use mlir_atomics_ir::{Builder, Error, Op, Value};

pub fn is_atomic(op: Op) -> bool {
    match op.name() {
        "llvm.atomicrmw" | "llvm.cmpxchg" | "llvm.fence" => true,
        "llvm.load" | "llvm.store" => op.int_attr("ordering").is_some_and(|number| number != 0),
        _ => false,
    }
}

/// From LLVM's `AtomicOrdering` number.
pub fn ordering(op: Op, number: Option<i64>) -> Result<Ordering, Error> {
    const UNORDERED: i64 = 1;
    let position = match number {
        Some(UNORDERED) => Some(0),
        _ => LLVM_ORDERINGS
            .iter()
            .position(|&(_, listed)| Some(listed) == number),
    };
    position.and_then(Ordering::from_repr).ok_or_else(|| {
        op.error("the ordering must be a constant: 1 unordered, 2 monotonic, 4 acquire, 5 release, 6 acq_rel or 7 seq_cst")
    })
}

fn scope(op: Op, settings: &Settings) -> Result<Scope, Error> {
    let Some(name) = op.string_attr("syncscope").filter(|name| !name.is_empty()) else {
        return Ok(Scope::System);
    };
    let listed = settings.plan.mapping.get(
        "syncscope",
        "scope",
        &Facts::default().value(&mapping::SYNC_SCOPE_NAME, &name),
    );
    listed
        .and_then(|(scope, _)| scope.parse().ok())
        .ok_or_else(|| {
            op.error(format!(
            "unknown sync scope {name:?}; use singlethread, subgroup, workgroup, cluster, device, \
             their AMDGPU or NVPTX names, or none for the system"
        ))
        })
}

/// What an atomic asks for, and its access unless it is a fence.
pub fn read(op: Op, settings: &Settings) -> Result<(Query, Option<MemAccess>), Error> {
    let ordering = |name| ordering(op, op.int_attr(name));
    let (scope, mut operands) = (scope(op, settings)?, op.operands());
    let (operation, ordering) = match op.name() {
        "llvm.fence" => {
            let mut fence = Query::fence(ordering("ordering")?, scope);
            if orders_only_workgroup_memory(op, settings) {
                fence.space = Space::Workgroup;
            }
            return Ok((fence, None));
        }
        "llvm.load" => (Operation::Load, ordering("ordering")?),
        "llvm.store" => {
            operands.reverse();
            (Operation::Store, ordering("ordering")?)
        }
        "llvm.cmpxchg" => {
            let (failure, weak) = (ordering("failure_ordering")?, op.has("weak"));
            (
                Operation::Cmpxchg { failure, weak },
                ordering("success_ordering")?,
            )
        }
        _ => {
            let kind = RmwKind::ALL
                .iter()
                .find(|&&kind| Some(llvm_bin_op(kind)) == op.int_attr("bin_op"));
            (
                Operation::Rmw(*kind.ok_or_else(|| op.error("this kind is unknown"))?),
                ordering("ordering")?,
            )
        }
    };
    let address = Address::at(operands.remove(0));
    let ty = operands
        .first()
        .copied()
        .unwrap_or_else(|| op.result(0))
        .ty();
    let mut access = MemAccess {
        operands,
        alignment: op.int_attr("alignment"),
        ..update(op, address, ty, ordering, scope)?
    };
    access.query.operation = operation;
    access.query.volatile = op.has("volatile_");
    access.query.promises = (settings.registry.promise_tags())
        .filter(|tag| op.has(tag.attribute))
        .map(|tag| tag.promise)
        .collect();
    Ok((access.query, Some(access)))
}

pub fn import(b: &Builder, op: Op, settings: &Settings) -> Result<Vec<Value>, Error> {
    let (query, access) = read(op, settings)?;
    let results = access
        .map_or_else(|| build_fence(b, query), |access| access.build(b))
        .results();
    Ok(if results.len() == 2 {
        pair(b, op.result(0), &results)
    } else {
        results
    })
}

fn orders_only_workgroup_memory(fence: Op, settings: &Settings) -> bool {
    let mut tags = settings
        .families()
        .filter_map(|family| family.workgroup_fence_tag);
    (fence.attr("llvm.mmra"))
        .is_some_and(|own| tags.any(|tag| own == fence.context().parse_attr(tag)))
}
