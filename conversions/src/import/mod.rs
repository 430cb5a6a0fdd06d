//! `--import-atomics`: other dialects' atomics become `atomic` and `mem` ops.

pub mod julia;
mod julia_body;
pub mod llvm;
pub mod loops;
mod memref;
mod vendor;

use crate::{
    analysis::{BodyChecker, Symbols, Vendors, has_body},
    setup::{Settings, Targets},
};
use mlir_atomics_dialects::{
    Operation, Ordering, Query, Scope,
    views::{Address, MemAccess},
};
use mlir_atomics_ir::{Builder, Effects, Error, Op, Reported, Type, Value, report_all};

pub fn import_atomics(root: Op, settings: &Settings) -> Result<(), Reported> {
    let is_atomic = |op| memref::is_atomic(op) || llvm::is_atomic(op) || julia::is_atomic(op);
    let mut checker = BodyChecker::new(settings.registry.vendors());
    let mut targets = Targets::new(settings);
    vendor::import_all(root, settings, &mut targets)?;
    loops::raise_all(root, settings, &mut targets)?;
    for op in targets.ops(root, llvm::is_unordered)? {
        if targets.name(op)?.is_some() && targets.of(op)?.lowering.has_plain_unordered_accesses() {
            op.set_attr("ordering", op.context().int_attr(64, 0));
            op.remove_attr("syncscope");
        }
    }
    report_all(targets.ops(root, is_atomic)?.into_iter().map(|op| {
        let b = Builder::before(op);
        let results = match op.name() {
            "llvm.call" => julia::import(&b, op, &mut checker)?,
            _ if op.dialect() == "llvm" => llvm::import(&b, op, settings)?,
            _ => memref::import(&b, op, settings)?,
        };
        op.replace_with(&results);
        Ok(())
    }))?;
    Ok(())
}

/// Whether it looks like an atomic access, in any spelling but ours.
pub fn is_unimported_atomic(op: Op, vendors: &Vendors, symbols: &Symbols) -> bool {
    let callee = vendor::callee_of(op, vendors, symbols);
    let is_opaque = !symbols.callee(op).is_some_and(has_body);
    (llvm::is_atomic(op) && op.name() != "llvm.fence")
        || callee.is_some_and(|callee| vendors.atomic_reader(&callee).is_some())
        || (is_opaque && vendors.effects(op, symbols) == Effects::ORDERED_ACCESS)
}

/// Makes a module that came from LLVM IR valid: the atomics that the llvm dialect cannot hold
/// become `mem` ops at once, and its raised loops `atomic.modify`.
pub fn import_unrepresentable(root: Op, settings: &Settings) -> Result<(), Reported> {
    let is_raised = |op: Op| op.name() == "llvm.cmpxchg" && op.has(loops::RAISED);
    let import = |op: Op| {
        root.context().load_dialect("mem");
        op.replace_with(&match is_raised(op) {
            true => loops::import_outlined(op, settings)?,
            false => llvm::import(&Builder::before(op), op, settings)?,
        });
        Ok(())
    };
    report_all(
        root.collect(|op| llvm::is_unrepresentable(op) || is_raised(op))
            .into_iter()
            .map(import),
    )
    .map(drop)
}

/// An update of `ty` at `address`, with no mask and no promise.
fn update(
    source: Op,
    address: Address,
    ty: Type,
    ordering: Ordering,
    scope: Scope,
) -> Result<MemAccess, Error> {
    let ty = ty.value_type().map_err(|cause| source.error(cause))?;
    let query = Query {
        ordering,
        scope,
        ..Query::new(Operation::Update { conditional: false }, ty)
    };
    Ok(MemAccess {
        query,
        address,
        mask: None,
        operands: Vec::new(),
        alignment: None,
    })
}

/// Builds an `atomic.modify` whose body is `compute` of the old value.
fn modify(b: &Builder, access: &MemAccess, compute: impl FnOnce(&Builder, Value) -> Value) -> Op {
    let op = access.describe(b, "atomic.modify").build();
    let (b, old) = b.enter(op.region(0), &[op.result(0).ty()]);
    b.op("atomic.yield")
        .operands(&[compute(&b, old[0])])
        .build();
    op
}

/// Stands for the struct that an LLVM op gave. Uses that only take a field get it directly, so that
/// an unused field is seen to be unused.
fn pair(b: &Builder, replaced: Value, fields: &[Value]) -> Vec<Value> {
    for user in Vec::from_iter(replaced.users()) {
        if let ("llvm.extractvalue", Some(position)) = (user.name(), user.attr("position")) {
            user.replace_with(&[fields[position.ints()[0] as usize]]);
        }
    }
    let build = || {
        let empty = b.op("llvm.mlir.poison").value(replaced.ty());
        (0..).zip(fields).fold(empty, |pair, (index, &field)| {
            let op = b.op("llvm.insertvalue").operands(&[pair, field]);
            op.attr("position", b.context().i64_array_attr(&[index]))
                .value(pair.ty())
        })
    };
    Vec::from_iter(replaced.is_used().then(build))
}
