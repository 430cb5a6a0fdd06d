//! Matches a body's graph against the instructions.

use super::{
    graph::{Fast, Graph, Id, Node, Unary},
    order, prove,
    read::BodyGraph,
};
use crate::rewrite::rmw;
use mlir_atomics_dialects::{Promise, Promises, Query, RmwKind};
use mlir_atomics_ir::{Shape, ValueType};

#[derive(Clone, Copy)]
pub enum FoldedOp {
    Rmw(RmwKind, Id),
    Cmpxchg { expected: Id, new: Id },
}

pub struct Fold {
    pub instruction: FoldedOp,
    /// The instruction's type, which may reinterpret the op's.
    pub ty: ValueType,
    /// Where this is false, the op is only a load.
    pub condition: Option<Id>,
    /// What the body's fast-math flags promise.
    pub promises: Promises,
    checks: Vec<Id>,
}

impl Fold {
    /// What must be computed before the instruction.
    pub fn roots(&self) -> Vec<Id> {
        let operands = match self.instruction {
            FoldedOp::Rmw(_, operand) => vec![operand],
            FoldedOp::Cmpxchg { expected, new } => vec![expected, new],
        };
        [
            operands,
            self.checks.clone(),
            Vec::from_iter(self.condition),
        ]
        .concat()
    }
}

pub fn find(graph: &mut Graph, body: &BodyGraph, query: Query) -> Option<Fold> {
    if body.checks.iter().any(|&check| graph[check].varies) {
        return None;
    }
    let (condition, test) = split_write(graph, body.write);
    let (mut instruction, fast) = match test {
        Some(test) => (as_cmpxchg(graph, test, body.new)?, Fast::default()),
        None => as_rmw(graph, body.new)?,
    };
    if let FoldedOp::Rmw(kind, operand) = &mut instruction {
        let ty = graph[*operand].ty;
        let needs_scalar = !query.per_element && !kind.is_float() && !rmw::is_bitwise(*kind);
        if needs_scalar && ty.shape() == [Some(1)] {
            *operand = graph.unary(Unary::Bitcast, *operand, ty.element());
        }
    }
    let instruction = covering_location(graph, instruction, query.ty)?;
    let (FoldedOp::Rmw(_, operand) | FoldedOp::Cmpxchg { new: operand, .. }) = instruction;
    let ty = graph.value_type(graph[operand].ty)?;
    let exists = match instruction {
        FoldedOp::Cmpxchg { .. } => !query.per_element,
        FoldedOp::Rmw(..) if query.per_element => {
            ty.lanes() == query.ty.lanes() && ty.shape != Shape::Scalar
        }
        // LLVM has no integer arithmetic on an indivisible vector.
        FoldedOp::Rmw(kind, _) => {
            ty.shape == Shape::Scalar || kind.is_float() || rmw::is_bitwise(kind)
        }
    };
    let flags = [
        (fast.reassoc, Promise::Reassoc),
        (fast.no_nan, Promise::NoNan),
    ];
    exists.then(|| Fold {
        instruction,
        ty,
        condition: condition.filter(|&id| graph.as_constant(id) != Some(1)),
        promises: flags
            .into_iter()
            .filter_map(|(set, promise)| set.then_some(promise))
            .collect(),
        checks: body.checks.clone(),
    })
}

/// The instruction on a type that fills the same memory as the op's. A bitcast may change that:
/// an `i24` fills four bytes, and a `vector<3xi8>` three.
fn covering_location(graph: &mut Graph, found: FoldedOp, ty: ValueType) -> Option<FoldedOp> {
    let (FoldedOp::Rmw(_, operand) | FoldedOp::Cmpxchg { new: operand, .. }) = found;
    if graph.value_type(graph[operand].ty)?.stored_bits() == ty.stored_bits() {
        return Some(found);
    }
    let own_type = graph.context.value_type(ty);
    let mut cast = |id| graph.unary(Unary::Bitcast, id, own_type);
    match found {
        FoldedOp::Rmw(kind, operand) => {
            (rmw::is_bitwise(kind) && !ty.is_float()).then(|| FoldedOp::Rmw(kind, cast(operand)))
        }
        FoldedOp::Cmpxchg { expected, new } => Some(FoldedOp::Cmpxchg {
            expected: cast(expected),
            new: cast(new),
        }),
    }
}

/// The part of the condition for writing that is known beforehand, and the part that tests the
/// old value.
fn split_write(graph: &Graph, write: Id) -> (Option<Id>, Option<Id>) {
    match (&graph[write].node, graph.applied(write)) {
        _ if !graph[write].varies => (Some(write), None),
        (_, Some(both)) if both.kind == RmwKind::And => (Some(both.operand), Some(both.base)),
        (&Node::Select(known, test, never), _)
            if !graph[known].varies && graph.as_constant(never) == Some(0) =>
        {
            (Some(known), Some(test))
        }
        _ => (None, Some(write)),
    }
}

pub fn as_rmw(graph: &mut Graph, mut new: Id) -> Option<(FoldedOp, Fast)> {
    if !graph[new].varies {
        return Some((FoldedOp::Rmw(RmwKind::Xchg, new), Fast::default()));
    }
    let stored = graph[new].ty;
    if let Node::Unary(Unary::Bitcast, inner) = graph[new].node {
        new = inner;
    }
    if graph[new].node == Node::Old && graph.width(graph[new].ty).is_none() {
        let bits = graph.value_type(graph[new].ty)?.as_int();
        new = graph.add(Node::Old, graph.context.value_type(bits));
    }
    let direct = graph
        .applied(new)
        .filter(|applied| graph[applied.base].node == Node::Old);
    let (kind, operand, fast) = (direct
        .map(|applied| (applied.kind, applied.operand, applied.fast)))
    .or_else(|| order::as_extremum(graph, new))
    .or_else(|| {
        prove::as_rmw(graph, new).map(|(kind, operand)| (kind, operand, Fast::default()))
    })?;
    // A path that leaves a NaN alone keeps its bits, and a float instruction need not. That shows
    // where memory holds another type.
    if kind.is_float() && !fast.no_nan && graph[operand].ty != stored {
        let may_leave_nan = match direct {
            Some(_) => may_be_neutral(graph, operand),
            None => matches!(kind, RmwKind::Fmaximum | RmwKind::Fminimum),
        };
        if may_leave_nan {
            return None;
        }
    }
    Some((FoldedOp::Rmw(kind, operand), fast))
}

/// Whether the operand may hold a constant that stands for a path without the operation.
fn may_be_neutral(graph: &Graph, operand: Id) -> bool {
    let is_constant = |id| graph.as_constant(id).is_some();
    let nodes = graph.cone(&[operand], |id| graph[id].outside.is_some());
    nodes.into_iter().any(
        |id| matches!(graph[id].node, Node::Select(_, a, b) if is_constant(a) || is_constant(b)),
    )
}

/// Where the body writes, the old value is the expected one, so the new value may use either.
fn as_cmpxchg(graph: &mut Graph, test: Id, new: Id) -> Option<FoldedOp> {
    let expected = prove::as_equality(graph, test)?;
    let new = graph.substitute(new, expected)?;
    Some(FoldedOp::Cmpxchg {
        expected,
        new: graph.unary(Unary::Bitcast, new, graph[expected].ty),
    })
}
