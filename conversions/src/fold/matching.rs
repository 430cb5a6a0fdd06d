//! Matches a body's graph against the instructions.

use super::{
    graph::{Fast, Graph, Id, Node, Unary},
    order, prove,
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
    if body.checks.iter().any(|&check| graph[check].varies) {
        return None;
    }
    let (instruction, fast) = match graph[body.write].varies {
        true => (as_cmpxchg(graph, body)?, Fast::default()),
        false => as_rmw(graph, body.new)?,
    };
    let (Instruction::Rmw(_, operand) | Instruction::Cmpxchg { new: operand, .. }) = instruction;
    let ty = graph.value_type(graph[operand].ty)?;
    let exists = match instruction {
        Instruction::Cmpxchg { .. } => !query.per_element,
        Instruction::Rmw(..) if query.per_element => ty.shape == query.ty.shape,
        // LLVM has no integer arithmetic on an indivisible vector.
        Instruction::Rmw(kind, _) => {
            ty.shape == Shape::Scalar || kind.is_float() || rmw::is_bitwise(kind)
        }
    };
    let is_load_sometimes =
        |&write: &Id| !graph[write].varies && graph.as_constant(write) != Some(1);
    let flags = [
        (fast.reassoc, Promise::Reassoc),
        (fast.no_nan, Promise::NoNan),
    ];
    exists.then(|| Fold {
        instruction,
        ty,
        condition: Some(body.write).filter(is_load_sometimes),
        promises: flags
            .into_iter()
            .filter_map(|(set, promise)| set.then_some(promise))
            .collect(),
        checks: body.checks.clone(),
    })
}

fn as_rmw(graph: &mut Graph, mut new: Id) -> Option<(Instruction, Fast)> {
    if !graph[new].varies {
        return Some((Instruction::Rmw(RmwKind::Xchg, new), Fast::default()));
    }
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
    Some((Instruction::Rmw(kind, operand), fast))
}

/// Where the body writes, the old value is the expected one, so the new value may use either.
fn as_cmpxchg(graph: &mut Graph, body: &Body) -> Option<Instruction> {
    let expected = prove::as_equality(graph, body.write)?;
    let new = graph.substitute(body.new, expected)?;
    Some(Instruction::Cmpxchg {
        expected,
        new: graph.unary(Unary::Bitcast, new, graph[expected].ty),
    })
}
