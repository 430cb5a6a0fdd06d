//! Recognises a float minimum or maximum that is written with comparisons and selects.
//!
//! Such a body sees only how its two values are ordered, so a few samples stand for all floats.
//! A flag counts only for the samples whose result its own op decides.

use super::{
    formats::{holds_all_of, is_ieee_like},
    graph::{Binary, Fast, Graph, Id, Node, Unary},
};
use mlir_atomics_dialects::RmwKind::{self, *};
use rustc_hash::FxHashMap;

const MAX_NODES: usize = 256;

/// A node's value for one sample, with truth as 1.
#[derive(Clone, Copy)]
enum Outcome {
    Poison,
    Exact(f64),
}
use Outcome::*;

/// `nsz` lets an op choose between two zeros, so each sample is run both ways. A run's zero is what
/// its ops give, and its sign says whether a varying zero counts as above or below another.
const ZEROS: [f64; 2] = [0.0, -0.0];

impl Outcome {
    fn then(self, next: impl FnOnce(f64) -> Option<Self>) -> Option<Self> {
        match self {
            Poison => Some(Poison),
            Exact(number) => next(number),
        }
    }

    fn allows(self, result: f64) -> bool {
        match self {
            Poison => true,
            Exact(own) => own.to_bits() == result.to_bits() || (own.is_nan() && result.is_nan()),
        }
    }
}

/// Whether every result that the kind may give is one that the body may give.
fn may_replace(kind: RmwKind, x: f64, a: f64, outcomes: [Outcome; 2]) -> bool {
    let results = extremum(kind, x, a).map_or(ZEROS, |result| [result; 2]);
    (results.iter()).all(|&result| outcomes.iter().any(|outcome| outcome.allows(result)))
}

/// Whether `root` is a minimum or maximum of the old value: its kind, operand and flags.
pub fn as_extremum(graph: &mut Graph, root: Id) -> Option<(RmwKind, Id, Fast)> {
    let ty = Some(graph[root].ty).filter(|&ty| is_ieee_like(ty))?;
    let is_float = |id: Id| graph[id].ty.element().float_width().is_some();
    let nodes = graph.cone(&[root], |id| {
        !graph[id].varies && is_float(id) && graph.before_widening(id, ty).is_none()
    });
    let is_nan = |id: Id| graph.as_float(id).is_some_and(f64::is_nan);
    let is_operand = |&id: &Id| !graph[id].varies && graph[id].ty == ty && !is_nan(id);
    let operand = nodes
        .iter()
        .copied()
        .find(is_operand)
        .filter(|_| nodes.len() <= MAX_NODES)?;

    let mut cases = Vec::new();
    let mut hides_poison = false;
    let operands = match graph.as_float(operand) {
        Some(constant) => vec![constant],
        None => vec![f64::NAN, -1.0, -0.0, 0.0, 1.0],
    };
    for a in operands {
        for x in [f64::NAN, a.next_down(), a, -a, a.next_up(), -0.0, 0.0] {
            if !(graph.promised.no_nan && (x.is_nan() || a.is_nan())) {
                let run = |a, zero| evaluate(graph, &nodes, x, (operand, a), zero);
                cases.push((x, a, [run(Exact(a), ZEROS[0])?, run(Exact(a), ZEROS[1])?]));
                hides_poison |= !matches!(run(Poison, 0.0)?, Poison);
            }
        }
    }
    let is_right = |&kind: &RmwKind| {
        cases
            .iter()
            .all(|&(x, a, got)| may_replace(kind, x, a, got))
    };
    let kind = [Fmax, Fmin, Fmaximum, Fminimum]
        .into_iter()
        .find(is_right)?;

    let mut with_nan = cases.iter().filter(|(x, a, _)| x.is_nan() || a.is_nan());
    let flags = nodes.iter().filter_map(|&id| match graph[id].node {
        Node::Binary(Binary::FloatCompare(_), a, b, fast) if graph[a].varies != graph[b].varies => {
            Some(fast)
        }
        _ => None,
    });
    let fast = Fast {
        no_nan: with_nan.all(|(.., got)| matches!(got, [Poison, _])),
        ..flags.reduce(Fast::both)?
    };
    // The instruction uses its operand even for an old value that makes the body ignore it.
    let operand = match hides_poison {
        true => graph.unary(Unary::Freeze, operand, ty),
        false => operand,
    };
    Some((kind, operand, fast))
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

/// The last node's value. `None` if a node sees more than the order.
fn evaluate(
    graph: &Graph,
    nodes: &[Id],
    x: f64,
    (operand, a): (Id, Outcome),
    zero: f64,
) -> Option<Outcome> {
    let (ty, mut values) = (graph[operand].ty, FxHashMap::<Id, Outcome>::default());
    for &id in nodes {
        let (entry, value) = (&graph[id], |id| values.get(&id).copied());
        let is_truth = entry.ty.element().int_width() == Some(1);
        let computed = match entry.node {
            _ if id == operand => a,
            Node::Old if entry.ty == ty => Exact(x),
            Node::Constant(bits) if is_truth => Exact(bits as f64),
            Node::Constant(_) => Exact(
                (graph.as_float(id))
                    .filter(|c| c.is_nan() || Some(*c) == graph.as_float(operand))?,
            ),
            Node::Unary(Unary::FloatResize, inner) if holds_all_of(entry.ty, ty) => value(inner)?,
            Node::Select(condition, then, otherwise) => {
                let (then, otherwise) = (value(then)?, value(otherwise)?);
                value(condition)?.then(|truth| Some(if truth == 1.0 { then } else { otherwise }))?
            }
            Node::Binary(operator, left, right, mut fast) => {
                // The promise is about the two values, and makes no NaN constant poison.
                fast.no_nan &= !graph.promised.no_nan;
                fast.no_signed_zero &= graph[left].varies != graph[right].varies;
                let is_compare = matches!(operator, Binary::FloatCompare(_));
                let zero = if is_compare && graph[right].varies {
                    -zero
                } else {
                    zero
                };
                let (left, right) = (value(left)?, value(right)?);
                left.then(|p| right.then(|q| step(operator, fast, is_truth, [p, q], zero)))?
            }
            _ => return None,
        };
        values.insert(id, computed);
    }
    values.get(nodes.last()?).copied()
}

fn step(
    operator: Binary,
    fast: Fast,
    is_truth: bool,
    [p, q]: [f64; 2],
    zero: f64,
) -> Option<Outcome> {
    let may_choose = fast.no_signed_zero && p == 0.0 && q == 0.0 && p.to_bits() != q.to_bits();
    let result = match operator {
        // The predicates that ask which is greater. Zeros stay equal for the others.
        Binary::FloatCompare(predicate @ (2..=5 | 9..=12)) if may_choose => {
            holds(predicate, zero.signum(), 0.0).into()
        }
        Binary::Kind(Fmax | Fmin | Fmaximum | Fminimum) if may_choose => zero,
        Binary::FloatCompare(predicate) => holds(predicate, p, q).into(),
        Binary::Kind(And) if is_truth => p.min(q),
        Binary::Kind(Or) if is_truth => p.max(q),
        Binary::Kind(Xor) if is_truth => (p - q).abs(),
        Binary::Kind(kind @ (Fmax | Fmin | Fmaximum | Fminimum)) => extremum(kind, p, q)?,
        _ => return None,
    };
    Some(if fast.no_nan && (p.is_nan() || q.is_nan()) {
        Poison
    } else {
        Exact(result)
    })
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
