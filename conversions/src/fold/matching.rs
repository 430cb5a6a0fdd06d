//! Matches a body's graph against the instructions.

use super::{
    graph::{Graph, Id, Node, Unary},
    read::Body,
};
use crate::{Query, rmw};
use mlir_atomics_dialects::{Promise, Promises, RmwKind, Shape, ValueType};

#[derive(Clone, Copy)]
pub enum Instruction {
    Rmw(RmwKind, Id),
    Cmpxchg { expected: Id, new: Id },
}

pub struct Fold {
    pub instruction: Instruction,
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
            Instruction::Rmw(_, operand) => vec![operand],
            Instruction::Cmpxchg { expected, new } => vec![expected, new],
        };
        [
            operands,
            self.checks.clone(),
            Vec::from_iter(self.condition),
        ]
        .concat()
    }
}

pub fn find(graph: &mut Graph, body: &Body, query: Query) -> Option<Fold> {
    if body.checks.iter().any(|&check| graph[check].varies) || graph[body.write].varies {
        return None;
    }
    let mut new = body.new;
    if let (Node::Unary(Unary::Bitcast, inner), true) = (&graph[new].node, graph[new].varies) {
        new = *inner;
    }
    let (kind, operand, promises) = as_rmw(graph, new)?;
    let ty = graph.value_type(graph[operand].ty)?;
    let same_elements = ty.shape == query.ty.shape;
    let exists = match query.per_element {
        true => same_elements,
        // LLVM has no integer arithmetic on an indivisible vector.
        false => ty.shape == Shape::Scalar || kind.is_float() || rmw::is_bitwise(kind),
    };
    exists.then(|| Fold {
        instruction: Instruction::Rmw(kind, operand),
        ty,
        condition: Some(body.write).filter(|&write| graph.as_constant(write) != Some(1)),
        promises,
        checks: body.checks.clone(),
    })
}

fn as_rmw(graph: &mut Graph, new: Id) -> Option<(RmwKind, Id, Promises)> {
    if !graph[new].varies {
        return Some((RmwKind::Xchg, new, Promises::default()));
    }
    let applied = graph
        .applied(new)
        .filter(|applied| graph[applied.base].node == Node::Old)?;
    let flags = [
        (applied.fast.reassoc, Promise::Reassoc),
        (applied.fast.no_nan, Promise::NoNan),
    ];
    let promises = flags
        .into_iter()
        .filter_map(|(set, promise)| set.then_some(promise));
    Some((applied.kind, applied.operand, promises.collect()))
}
