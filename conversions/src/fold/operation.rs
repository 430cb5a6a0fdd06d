//! What a body does to memory, even where it cannot become one instruction.

use super::{
    graph::{Binary, Graph, Node},
    matching::{self, FoldedOp},
    read::read_body,
};
use crate::{analysis::BodyChecker, setup::Settings};
use mlir_atomics_dialects::{Promises, RmwKind};
use mlir_atomics_ir::{Op, Scalar};

/// How an update joins its operand to the old value, element by element.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Operator {
    Rmw(RmwKind),
    /// Of integers.
    Multiply,
}

/// For a checked body, if it is such an operator, and on which elements.
pub fn operator_of(
    update: Op,
    promises: Promises,
    settings: &Settings,
    checker: &mut BodyChecker,
) -> Option<(Operator, Scalar)> {
    let promises = promises.union(settings.plan.promises);
    let mut graph = Graph::new(update.context(), promises, settings.plan.index_bitwidth);
    let body = read_body(&mut graph, update, checker)?;
    if body.checks.iter().any(|&check| graph[check].varies) {
        return None;
    }
    // Not writing leaves the same as writing the old value.
    let old = graph.add(Node::Old, update.result(0).ty());
    let new = match graph[body.write].varies {
        true => graph.select(body.write, body.new, old),
        false => body.new,
    };
    let (operator, operand) = match graph[new].node {
        Node::Binary(Binary::Multiply, a, b, _) if a == old && !graph[b].varies => {
            (Operator::Multiply, b)
        }
        _ => match matching::as_rmw(&mut graph, new)?.0 {
            FoldedOp::Rmw(kind, operand) => (Operator::Rmw(kind), operand),
            FoldedOp::Cmpxchg { .. } => return None,
        },
    };
    Some((operator, graph.value_type(graph[operand].ty)?.element))
}
