//! The llvm dialect's atomics.

use super::{pair, update};
use crate::setup::Settings;
use mlir_atomics_dialects::{
    LLVM_ORDERINGS, Operation, Ordering, Query, RmwKind, Scope, Space, internal, llvm_bin_op,
    mapping,
    table::Facts,
    views::{Address, MemAccess, build_fence},
};
use mlir_atomics_ir::{Builder, Error, Float, Op, Type, Value};

/// LLVM's number for the ordering that only rules out tearing.
const UNORDERED: i64 = 1;

pub fn is_unordered(op: Op) -> bool {
    matches!(op.name(), "llvm.load" | "llvm.store") && op.int_attr("ordering") == Some(UNORDERED)
}

pub fn is_atomic(op: Op) -> bool {
    match op.name() {
        "llvm.atomicrmw" | "llvm.cmpxchg" | "llvm.fence" => true,
        "llvm.load" | "llvm.store" => op.int_attr("ordering").is_some_and(|number| number != 0),
        _ => false,
    }
}

/// Whether LLVM allows the atomic, but the verifier of MLIR's llvm dialect does not.
pub fn is_unrepresentable(op: Op) -> bool {
    let is_wide = |ty: Type| ty.int_width().is_some_and(|bits| bits > 64);
    is_atomic(op)
        && match op.name() {
            "llvm.load" | "llvm.store" => value_type(op).is_vector(),
            "llvm.atomicrmw" => is_wide(value_type(op)),
            _ => false,
        }
}

/// The type in memory, of an atomic that is no fence.
fn value_type(op: Op) -> Type {
    match op.name() {
        "llvm.load" => op.result(0).ty(),
        "llvm.store" => op.operand(0).ty(),
        _ => op.operand(1).ty(),
    }
}

/// The integer that stands for a type which `mem` ops lack, in an atomic that only moves its bits.
fn stand_in(op: Op, operation: Operation) -> Option<Type> {
    let ty = value_type(op);
    if matches!(operation, Operation::Rmw(kind) if kind != RmwKind::Xchg) || ty.value_type().is_ok()
    {
        return None;
    }
    let element = ty.element();
    let bits = (element.int_width().or(element.float_width()))
        .or_else(|| (element.to_string() == "!llvm.ppc_fp128").then_some(128))?;
    let lanes = match ty.shape()[..] {
        [Some(lanes)] if !ty.to_string().contains('[') => u32::try_from(lanes).ok()?,
        [] => 1,
        _ => return None,
    };
    let bits = bits.checked_mul(lanes).filter(|&bits| bits < 1 << 24)?;
    Some(op.context().int_type(bits))
}

/// Whether the op's function flushes `f32` subnormals.
pub(super) fn flushes_denormals(op: Op) -> bool {
    let mode = op.ancestors().find_map(|function| {
        (function.string_attr("denormal_fp_math_f32")).or(function.string_attr("denormal_fp_math"))
    });
    matches!(
        mode.as_deref(),
        Some("preserve-sign" | "preserve-sign,preserve-sign")
    )
}

/// Whether it is `f32` arithmetic that neither its function nor a tag lets flush subnormals.
fn keeps_denormals(op: Op, query: Query, settings: &Settings) -> bool {
    let mut tags = (settings.families()).filter_map(|family| family.vendor.flush_tag);
    let keeps = match query.kind() {
        Some(RmwKind::Fadd) => !tags.any(|(_, attribute)| op.has(attribute)),
        kind => kind == Some(RmwKind::Fsub),
    };
    keeps && !flushes_denormals(op) && value_type(op).float() == Some(Float::F32)
}

/// From LLVM's `AtomicOrdering` number.
pub fn ordering(op: Op, number: Option<i64>) -> Result<Ordering, Error> {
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
    let ty = stand_in(op, operation).unwrap_or(value_type(op));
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
    let Some(mut access) = access else {
        build_fence(b, query);
        return Ok(Vec::new());
    };
    let stand_in = stand_in(op, query.operation);
    if let Some(bits) = stand_in {
        for operand in &mut access.operands {
            *operand = b.cast("llvm.bitcast", *operand, bits);
        }
    }
    let imported = access.build(b);
    if keeps_denormals(op, query, settings) {
        imported.set_attr(internal::LLVM_DENORMALS, b.context().unit_attr());
    }
    let mut results = imported.results();
    if let (Some(_), [old]) = (stand_in, &mut results[..]) {
        *old = b.cast("llvm.bitcast", *old, value_type(op));
    }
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
