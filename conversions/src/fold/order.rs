//! Recognises a float minimum or maximum that is written with comparisons and selects.
//!
//! Such a body sees only how its two values are ordered, so a few samples stand for all floats.

use super::graph::{Binary, Fast, Graph, Id, Node, Unary};
use mlir_atomics_dialects::RmwKind::{self, *};
use rustc_hash::FxHashMap;

const MAX_NODES: usize = 256;

/// Whether `root` is a minimum or maximum of the old value: its kind, operand and flags.
pub fn as_extremum(graph: &mut Graph, root: Id) -> Option<(RmwKind, Id, Fast)> {
    let ty = graph[root].ty;
    ty.element().float_width().filter(|&width| width >= 16)?;
    let is_float = |id: Id| graph[id].ty.element().float_width().is_some();
    let widens = |id: Id| matches!(graph[id].node, Node::Unary(Unary::FloatResize, a) if graph[a].ty == ty && graph.width(graph[id].ty) > graph.width(ty));
    let nodes = graph.cone(&[root], |id| {
        !graph[id].varies && is_float(id) && !widens(id)
    });
    let is_nan = |id: Id| graph.as_float(id).is_some_and(f64::is_nan);
    let is_operand = |&id: &Id| !graph[id].varies && graph[id].ty == ty && !is_nan(id);
    let operand = nodes
        .iter()
        .copied()
        .find(is_operand)
        .filter(|_| nodes.len() <= MAX_NODES)?;

    // A flag on any comparison or select makes the whole result free in that case.
    let flags = nodes.iter().filter_map(|&id| match graph[id].node {
        Node::Binary(Binary::FloatCompare(_), a, b, fast) if graph[a].varies != graph[b].varies => {
            Some(fast)
        }
        _ => None,
    });
    let fast = flags.reduce(Fast::both)?;
    let operands = match graph.as_float(operand) {
        Some(constant) => vec![constant],
        None => vec![f64::NAN, -1.0, -0.0, 0.0, 1.0],
    };
    let mut cases = Vec::new();
    for a in operands {
        for x in [f64::NAN, a.next_down(), a, -a, a.next_up(), -0.0, 0.0] {
            if !(fast.no_nan && (x.is_nan() || a.is_nan())) {
                cases.push((x, a, evaluate(graph, &nodes, x, (operand, a))?));
            }
        }
    }
    let is_right = |kind: &RmwKind| {
        cases
            .iter()
            .all(|&(x, a, result)| match extremum(*kind, x, a) {
                _ if fast.no_signed_zero && x == 0.0 && a == 0.0 => result == 0.0,
                Some(expected) => {
                    expected.to_bits() == result.to_bits() || (expected.is_nan() && result.is_nan())
                }
                None => false,
            })
    };
    Some((
        [Fmax, Fmin, Fmaximum, Fminimum]
            .into_iter()
            .find(is_right)?,
        operand,
        fast,
    ))
}

/// `None` where the kind may give either zero.
fn extremum(kind: RmwKind, x: f64, a: f64) -> Option<f64> {
    let (low, high) = if x.total_cmp(&a).is_le() {
        (x, a)
    } else {
        (a, x)
    };
    Some(match kind {
        Fmaximum | Fminimum if x.is_nan() || a.is_nan() => f64::NAN,
        Fmax | Fmin if x.is_nan() || a.is_nan() => x.max(a),
        Fmax | Fmin if x == a && x.to_bits() != a.to_bits() => return None,
        Fmax | Fmaximum => high,
        _ => low,
    })
}

/// The last node's value, with truth as 1. `None` if a node sees more than the order.
fn evaluate(graph: &Graph, nodes: &[Id], x: f64, (operand, a): (Id, f64)) -> Option<f64> {
    let mut values = FxHashMap::<Id, f64>::default();
    for &id in nodes {
        let (entry, value) = (&graph[id], |id| values.get(&id).copied());
        let is_truth = entry.ty.element().int_width() == Some(1);
        let computed = match entry.node {
            _ if id == operand => a,
            Node::Old if entry.ty == graph[operand].ty => x,
            Node::Constant(bits) if is_truth => bits as f64,
            Node::Constant(_) => graph
                .as_float(id)
                .filter(|c| c.is_nan() || Some(*c) == graph.as_float(operand))?,
            Node::Unary(Unary::FloatResize, inner)
                if graph.width(entry.ty) >= graph.width(graph[operand].ty) =>
            {
                value(inner)?
            }
            Node::Select(condition, then, otherwise) => value(if value(condition)? == 1.0 {
                then
            } else {
                otherwise
            })?,
            Node::Binary(Binary::FloatCompare(predicate), left, right, _) => {
                holds(predicate, value(left)?, value(right)?).into()
            }
            Node::Binary(Binary::Kind(kind), left, right, _) => {
                match (kind, value(left)?, value(right)?) {
                    (And, p, q) if is_truth => p.min(q),
                    (Or, p, q) if is_truth => p.max(q),
                    (Xor, p, q) if is_truth => (p - q).abs(),
                    (Fmax | Fmin | Fmaximum | Fminimum, p, q) => extremum(kind, p, q)?,
                    _ => return None,
                }
            }
            _ => return None,
        };
        values.insert(id, computed);
    }
    values.get(nodes.last()?).copied()
}

/// By the predicate's number in `arith.cmpf`.
fn holds(predicate: i64, left: f64, right: f64) -> bool {
    const UNORDERED: i64 = 14;
    let Some(order) = left.partial_cmp(&right) else {
        return predicate > 7;
    };
    match (predicate, predicate % 7) {
        (0 | UNORDERED, _) => false,
        (7 | 15, _) => true,
        (_, 1) => order.is_eq(),
        (_, 2) => order.is_gt(),
        (_, 3) => order.is_ge(),
        (_, 4) => order.is_lt(),
        (_, 5) => order.is_le(),
        _ => order.is_ne(),
    }
}
