//! `--convert-atomic-to-mem`: finds the instruction that a body is.
//!
//! A body is read into a [`graph::Graph`], whose constructors keep it in a normal form, and that
//! is matched. The IR changes only once the match is known.

mod algebra;
mod formats;
mod graph;
mod matching;
mod model;
mod operation;
mod order;
mod parts;
mod paths;
mod prove;
mod read;
mod write;

pub use operation::{Operator, operator_of};

use crate::{
    analysis::BodyChecker,
    rewrite::{reinterpret, rename_exits, rmw, zeros},
    setup::{Settings, Targets},
};
use graph::Graph;
use matching::{Fold, FoldedOp};
use mlir_atomics_dialects::{Operation, Query, views::MemAccess};
use mlir_atomics_ir::{Builder, Error, Op, Reported, Shape, Value, ValueType, report_all};
use write::Writer;

pub fn convert_atomic_to_mem(root: Op, settings: &Settings) -> Result<(), Reported> {
    let ops = Targets::new(settings).ops(root, |op| op.name() == "atomic.modify")?;
    let mut checker = BodyChecker::new(settings.registry.vendors());
    report_all(ops.iter().map(|&op| checker.check(op)))?;
    report_all(ops.iter().map(|&op| convert(op, settings, &mut checker)))?;
    Ok(())
}

fn convert(op: Op, settings: &Settings, checker: &mut BodyChecker) -> Result<(), Error> {
    let mut access = MemAccess::of(op)?;
    access.query.promises = access.query.promises.union(settings.plan.promises);
    let mut graph = Graph::new(
        op.context(),
        access.query.promises,
        settings.plan.index_bitwidth,
    );
    access.query.ty = graph.sized(access.query.ty);
    let body = read::read_body(&mut graph, op, checker);
    let fold = body.and_then(|body| matching::find(&mut graph, &body, access.query));
    // An operand is computed for all elements at once, even those that a vector mask turns off.
    let can_run =
        |fold: &Fold| !access.query.vector_mask || Writer::is_harmless(&graph, &fold.roots());
    match fold.filter(can_run) {
        Some(fold) => replace_by_instruction(op, access, &graph, &fold),
        None => {
            if access.query.per_element {
                checker.check_elementwise(op)?;
            }
            replace_by_update(op, &access);
        }
    }
    Ok(())
}

fn replace_by_update(op: Op, access: &MemAccess) {
    let update = access.build(&Builder::before(op));
    update.region(0).take_body(op.region(0));
    rename_exits(update, "atomic.yield", "mem.yield");
    op.replace_with(&update.results());
}

fn replace_by_instruction(op: Op, mut access: MemAccess, graph: &Graph, fold: &Fold) {
    let (b, start, ty) = (Builder::before(op), op.previous(), access.query.ty);
    let used = op
        .results()
        .iter()
        .rposition(|result| result.is_used())
        .map_or(0, |last| last + 1);
    // The instruction can carry the mask only if nothing else must be kept from running.
    let is_alone =
        used < 2 && fold.condition.is_none() && Writer::is_harmless(graph, &fold.roots());
    let guard = match access.mask {
        Some(mask) if access.query.vector_mask => fold.condition.map(|_| is_any_on(&b, mask)),
        _ => access.mask.take_if(|_| !is_alone),
    };
    let build = |b: &Builder| build_fold(b, &access, graph, fold, used);
    let results = match guard {
        None => build(&b),
        Some(mask) => b.if_else(mask, build, |b, types| zeros(b, types, ty)),
    };
    let written = op.since(start);
    op.replace_with(&results);
    written.into_iter().for_each(Op::lower_affine);
}

fn is_any_on(b: &Builder, mask: Value) -> Value {
    let bits = b.elements(mask);
    bits[1..].iter().fold(bits[0], |any, &bit| b.or(any, bit))
}

/// An access gives zeros for the elements that are off, but what is computed from them does not.
fn zero_where_off(b: &Builder, access: &MemAccess, value: Value, ty: ValueType) -> Value {
    let Some(mask) = access.mask.filter(|_| access.query.vector_mask) else {
        return value;
    };
    let shape = Shape::Vector(ty.lanes());
    let lanes = ValueType { shape, ..ty };
    let value = reinterpret(b, value, ty, lanes);
    let zero = zeros(b, &[value.ty()], lanes)[0];
    reinterpret(b, b.select(mask, value, zero), lanes, ty)
}

/// Gives the first `used` of the old and the new value.
fn build_fold(
    b: &Builder,
    access: &MemAccess,
    graph: &Graph,
    fold: &Fold,
    used: usize,
) -> Vec<Value> {
    let writer = Writer::write(b, graph, &fold.roots());
    let whole = access.query;
    let build = |b: &Builder, operation, ordering, operands: &[Value]| {
        let promises = whole.promises.union(fold.promises);
        let query = Query {
            operation,
            ordering,
            promises,
            ty: fold.ty,
            ..whole
        };
        access.with(query, operands).build(b).results()
    };
    let write = |b: &Builder| {
        let mut results = match fold.instruction {
            FoldedOp::Rmw(kind, operand) => {
                let operand = writer.value(operand);
                let old = build(b, Operation::Rmw(kind), whole.ordering, &[operand])[0];
                let new = || zero_where_off(b, access, rmw::apply(b, kind, old, operand), fold.ty);
                Vec::from_iter([old].into_iter().chain((used == 2).then(new)))
            }
            FoldedOp::Cmpxchg { expected, new } => {
                let operation = Operation::Cmpxchg {
                    failure: whole.ordering.without_write(),
                    weak: false,
                };
                let (expected, new) = (writer.value(expected), writer.value(new));
                let found = build(b, operation, whole.ordering, &[expected, new]);
                Vec::from_iter(
                    [found[0]]
                        .into_iter()
                        .chain((used == 2).then(|| b.select(found[1], new, found[0]))),
                )
            }
        };
        results.truncate(used);
        results
    };
    let results = match fold.condition {
        None => write(b),
        Some(condition) => b.if_else(writer.value(condition), write, |b, _| {
            vec![build(b, Operation::Load, whole.ordering.without_write(), &[])[0]; used]
        }),
    };
    results
        .into_iter()
        .map(|value| reinterpret(b, value, fold.ty, whole.ty))
        .collect()
}
