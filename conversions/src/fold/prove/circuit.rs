//! The part of a graph that depends on the old value, as a function on bits.

use super::words::Words;
use super::{logic::Logic, words::Word};
use crate::fold::graph::{Binary, Graph, Id, Node, Unary};
use rustc_hash::FxHashMap;

/// How far into the operands a circuit reaches. What lies beyond is an unknown.
#[derive(Clone, Copy, PartialEq)]
pub enum Reach {
    /// Through casts, and ops with a constant.
    Near,
    Far,
}

pub struct Circuit<'g> {
    pub graph: &'g Graph,
    pub root: Id,
    reach: Reach,
    pub nodes: Vec<Id>,
}

pub type Values<L> = FxHashMap<Id, Word<L>>;

impl<'g> Circuit<'g> {
    const MAX_NODES: usize = 256;

    /// `None` unless every step from the old value to `root` is understood, element by element.
    pub fn new(graph: &'g Graph, root: Id, reach: Reach) -> Option<Self> {
        let mut circuit = Self {
            graph,
            root,
            reach,
            nodes: Vec::new(),
        };
        circuit.nodes = graph.cone(&[root], |id| !circuit.computes(id));
        let is_sound = |&id: &Id| {
            let (entry, is_old) = (&graph[id], graph[id].node == Node::Old);
            let is_lanewise = entry.ty.shape() == graph[root].ty.shape();
            graph.width(entry.ty).is_some()
                && (!entry.varies || (is_lanewise && (is_old || circuit.computes(id))))
        };
        (circuit.nodes.len() <= Self::MAX_NODES && circuit.nodes.iter().all(is_sound))
            .then_some(circuit)
    }

    /// The type of the old value's bits in it.
    pub fn old(&self) -> Option<Id> {
        self.nodes
            .iter()
            .copied()
            .find(|&id| self.graph[id].node == Node::Old)
    }

    /// Whether the node is a function of its operands here, and not an unknown.
    pub fn computes(&self, id: Id) -> bool {
        let (graph, entry) = (self.graph, &self.graph[id]);
        let constant = |id| graph.as_constant(id);
        let is_within_reach = entry.varies || self.reach == Reach::Far;
        match entry.node {
            Node::Constant(_) => true,
            Node::Unary(Unary::FloatResize | Unary::Freeze, _) => false,
            Node::Unary(_, a) => {
                graph[a].ty.shape() == entry.ty.shape() && graph.width(graph[a].ty).is_some()
            }
            Node::Binary(Binary::Kind(kind), _, b, _) => {
                !kind.is_float() && (is_within_reach || constant(b).is_some())
            }
            Node::Binary(Binary::Compare(_), ..) | Node::Select(..) => is_within_reach,
            Node::Binary(Binary::Multiply, a, b, _) => {
                is_within_reach && constant(a).or(constant(b)).is_some()
            }
            Node::Binary(
                Binary::ShiftLeft | Binary::ShiftRight | Binary::SignedShiftRight,
                _,
                b,
                _,
            ) => {
                is_within_reach
                    && constant(b)
                        .zip(graph.width(entry.ty))
                        .is_some_and(|(count, width)| count < width.into())
            }
            _ => false,
        }
    }

    /// The value of each node, and so of the root, for one old value.
    pub fn run<L: Logic>(&self, logic: &mut L, old: &[L::Bit]) -> Values<L> {
        let mut values = Values::<L>::default();
        for (number, &id) in (1..).zip(&self.nodes) {
            let width = self.graph.width(self.graph[id].ty).unwrap_or(1);
            let word = match self.graph[id].node {
                Node::Old => old.to_vec(),
                _ if self.computes(id) => self.compute(logic, id, width as usize, &values),
                _ => logic.unknown(number, width),
            };
            values.insert(id, word);
        }
        values
    }

    pub fn result<L: Logic>(&self, logic: &mut L, old: &[L::Bit]) -> Word<L> {
        self.run(logic, old).remove(&self.root).unwrap_or_default()
    }

    fn compute<L: Logic>(
        &self,
        logic: &mut L,
        id: Id,
        width: usize,
        values: &Values<L>,
    ) -> Word<L> {
        let (zero, sign) = (logic.constant(false), |word: &[L::Bit]| {
            word[word.len() - 1]
        });
        match self.graph[id].node {
            Node::Unary(operator, a) => {
                let a = &values[&a];
                match operator {
                    Unary::SignExtend => logic.resize(a, width, sign(a)),
                    Unary::Absolute => logic.resize(&a[..width - 1], width, zero),
                    Unary::Negate => {
                        let flipped = logic.flip(sign(a));
                        logic.resize(&a[..width - 1], width, flipped)
                    }
                    _ => logic.resize(a, width, zero),
                }
            }
            Node::Binary(operator, left, right, _) => {
                let (a, b) = (&values[&left], &values[&right]);
                let count = || self.graph.as_constant(right).unwrap_or(0) as usize;
                match operator {
                    Binary::Kind(kind) => logic.apply(kind, a, b),
                    Binary::Compare(predicate) => vec![logic.compare(predicate, a, b)],
                    Binary::ShiftLeft => logic.shift_left(a, count()),
                    Binary::ShiftRight => logic.resize(&a[count()..], width, zero),
                    Binary::SignedShiftRight => logic.resize(&a[count()..], width, sign(a)),
                    _ => match self.graph.as_constant(right) {
                        Some(factor) => logic.multiply(a, factor),
                        None => logic.multiply(b, self.graph.as_constant(left).unwrap_or(0)),
                    },
                }
            }
            Node::Select(condition, a, b) => {
                logic.select(values[&condition][0], &values[&a], &values[&b])
            }
            _ => logic.number(self.graph.as_constant(id).unwrap_or(0), width),
        }
    }
}
