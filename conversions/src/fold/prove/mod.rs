//! Recognises an integer instruction however it is spelled, by proving the body equal to it.
//!
//! A kind's operand shows in the body's result for one old value: `x + a` gives `a` for 0, and
//! `max(x, a)` for the lowest integer. So each kind has one candidate, which samples nearly always
//! refute. What survives them is proved for all inputs.

mod circuit;
mod logic;
mod poison;
mod words;

use super::graph::{Graph, Id, Node, Unary, may_run_early};
use circuit::{Circuit, Reach, Values};
use logic::{Diagrams, Logic, Samples};
use mlir_atomics_dialects::RmwKind::{self, *};
use mlir_atomics_ir::{Predicate, Type};
use poison::Freezing;
use rustc_hash::FxHashMap;
use words::{Word, Words};

/// In order of preference, where a body is several: the identity is an `or`.
const KINDS: [RmwKind; 15] = [
    Xchg, Or, And, Xor, Add, Sub, Umax, Umin, Max, Min, Nand, UincWrap, UdecWrap, UsubCond, UsubSat,
];

/// How to get an operand from the graph.
#[derive(Clone, Copy)]
enum Operand {
    Constant(u128),
    /// A node's low bits, plus an offset.
    Node(Id, u128),
    /// The body's result for this old value, which is then inverted if the flag is set.
    Probe(u128, bool),
}

/// The kind that `root` is, and its operand as an integer.
pub fn as_rmw(graph: &mut Graph, root: Id) -> Option<(RmwKind, Id)> {
    let (kind, operand, freezing) = [Reach::Near, Reach::Far].into_iter().find_map(|reach| {
        let circuit = Circuit::new(graph, root, reach)?;
        let width = graph.width(graph[root].ty).filter(|&width| {
            Some(width) == circuit.old().and_then(|old| graph.width(graph[old].ty))
        })?;
        let likely: Vec<_> = KINDS
            .into_iter()
            .filter(|&kind| rmw_operand(&mut Samples, &circuit, width, kind).is_some())
            .collect();
        let mut diagrams = Diagrams::new();
        let proved = likely
            .into_iter()
            .filter_map(|kind| Some((kind, rmw_operand(&mut diagrams, &circuit, width, kind)?)));
        // `x - a` is also an add, but of an operand that the body does not have.
        let (kind, operand) =
            proved.min_by_key(|(_, operand)| matches!(operand, Operand::Probe(..)))?;
        Some((kind, operand, Freezing::needed_for(operand, &circuit)))
    })?;
    let (operand, root) = freezing.apply(graph, operand, root);
    let ty = graph.integer_like(graph[root].ty)?;
    Some((kind, graph.operand(operand, root, ty)))
}

/// The value that `condition` compares the old value's bits with, if that is all that it does.
pub fn as_equality(graph: &mut Graph, condition: Id) -> Option<Id> {
    let (old, operand, freezing) = [Reach::Near, Reach::Far].into_iter().find_map(|reach| {
        let circuit = Circuit::new(graph, condition, reach)?;
        let (old, width) = circuit
            .old()
            .and_then(|old| Some((old, graph.width(graph[old].ty)?)))?;
        expected(&mut Samples, &circuit, width, condition)?;
        let operand = expected(&mut Diagrams::new(), &circuit, width, condition)?;
        Some((old, operand, Freezing::needed_for(operand, &circuit)))
    })?;
    let (operand, condition) = freezing.apply(graph, operand, condition);
    match operand {
        Operand::Node(id, 0) if graph[id].ty == graph[old].ty => Some(id),
        _ => graph
            .integer_like(graph[old].ty)
            .map(|ty| graph.operand(operand, condition, ty)),
    }
}

fn rmw_operand<L: Logic>(
    logic: &mut L,
    circuit: &Circuit,
    width: u32,
    kind: RmwKind,
) -> Option<Operand> {
    let x = logic.unknown(0, width);
    let result = circuit.result(logic, &x);
    let values = circuit.run(logic, &x);
    let ones = u128::MAX >> (128 - width);
    let (probe, inverted) = match kind {
        UincWrap => {
            let mut candidates =
                candidates(logic, circuit, &values, width, &[0, 1, ones]).into_iter();
            let found = candidates.find(|(_, a)| logic.apply(kind, &x, a) == result);
            return found
                .filter(|_| !logic.is_exhausted())
                .map(|(operand, _)| operand);
        }
        And | Umin => (ones, false),
        Sub | Nand | UsubCond | UsubSat => (ones, true),
        Max => (ones ^ (ones >> 1), false),
        Min => (ones >> 1, false),
        _ => (0, false),
    };
    let mut a = circuit.result(logic, &logic.number(probe, x.len()));
    if inverted {
        a = logic.not(&a);
    }
    if logic.apply(kind, &x, &a) != result || logic.is_exhausted() {
        return None;
    }
    let existing = candidates(logic, circuit, &values, width, &[0])
        .into_iter()
        .find(|(_, word)| *word == a);
    let simple = logic
        .as_number(&a)
        .map(Operand::Constant)
        .or(existing.map(|(operand, _)| operand));
    Some(simple.unwrap_or(Operand::Probe(probe, inverted)))
}

fn expected<L: Logic>(
    logic: &mut L,
    circuit: &Circuit,
    width: u32,
    condition: Id,
) -> Option<Operand> {
    let x = logic.unknown(0, width);
    let values = circuit.run(logic, &x);
    let mut candidates = candidates(logic, circuit, &values, width, &[0, 1, u128::MAX]).into_iter();
    let found =
        candidates.find(|(_, a)| logic.compare(Predicate::Eq, &x, a) == values[&condition][0]);
    found
        .filter(|_| !logic.is_exhausted())
        .map(|(operand, _)| operand)
}

/// The values in the circuit that could be an operand, each with every offset. Zero is always one.
fn candidates<L: Logic>(
    logic: &mut L,
    circuit: &Circuit,
    values: &Values<L>,
    width: u32,
    offsets: &[u128],
) -> Vec<(Operand, Word<L>)> {
    let (graph, width) = (circuit.graph, width as usize);
    let shape = circuit.old().map(|old| graph[old].ty.shape());
    let fits = |id: &&Id| {
        !graph[**id].varies && values[id].len() >= width && Some(graph[**id].ty.shape()) == shape
    };
    let mut found = Vec::new();
    for &offset in offsets {
        let step = logic.number(offset, width);
        for &id in circuit.nodes.iter().filter(fits) {
            found.push((
                Operand::Node(id, offset),
                logic.apply(Add, &values[&id][..width], &step),
            ));
        }
        found.push((Operand::Constant(offset), step));
    }
    found
}

impl Graph {
    /// The integer type of the same shape and width. A pointer's width depends on the target.
    fn integer_like(&self, ty: Type) -> Option<Type> {
        match (ty.element().pointer_space(), ty.element().is_index()) {
            (Some(1..), _) => None,
            (_, true) => Some(ty),
            _ => Some(ty.with_element(self.context.int_type(self.width(ty)?))),
        }
    }

    fn operand(&mut self, operand: Operand, root: Id, ty: Type) -> Id {
        let convert = |graph: &mut Self, id: Id| {
            let ints = graph.integer_like(graph[id].ty).unwrap_or(ty);
            let bits = graph.unary(Unary::Bitcast, id, ints);
            graph.unary(Unary::Resize, bits, ty)
        };
        match operand {
            Operand::Constant(bits) => self.constant(ty, bits),
            Operand::Node(id, offset) => {
                let (value, offset) = (convert(self, id), self.constant(ty, offset));
                self.int(Add, value, offset)
            }
            Operand::Probe(old, inverted) => {
                let old = self.constant(ty, old);
                let result = self
                    .substitute(root, old)
                    .expect("a circuit has no opaque step");
                let result = convert(self, result);
                if inverted { self.not(result) } else { result }
            }
        }
    }

    /// `root` for one old value. `None` if that could trap where the body would not have.
    pub fn substitute(&mut self, root: Id, old: Id) -> Option<Id> {
        let mut copies = FxHashMap::<Id, Id>::default();
        for id in self.cone(&[root], |id| !self[id].varies) {
            let new = match self[id].node {
                _ if !self[id].varies => id,
                Node::Old => self.unary(Unary::Bitcast, old, self[id].ty),
                _ => self.rebuild(id, |id| copies[&id])?,
            };
            copies.insert(id, new);
        }
        Some(copies[&root])
    }

    /// The same step on other operands. `None` if it may trap.
    fn rebuild(&mut self, id: Id, copy: impl Fn(Id) -> Id) -> Option<Id> {
        let ty = self[id].ty;
        Some(match self[id].node.clone() {
            Node::Old | Node::Captured(_) | Node::Constant(_) => id,
            Node::Unary(operator, a) => self.unary(operator, copy(a), ty),
            Node::Binary(operator, a, b, fast) => self.binary(operator, copy(a), copy(b), fast),
            Node::Select(condition, a, b) => self.select(copy(condition), copy(a), copy(b)),
            Node::Result(of, index) => self.add(Node::Result(copy(of), index), ty),
            Node::Opaque { op, inputs, .. } if may_run_early(op) => {
                let (inputs, guard) = (inputs.into_iter().map(copy).collect(), None);
                self.add(Node::Opaque { op, inputs, guard }, ty)
            }
            Node::Opaque { .. } => return None,
        })
    }
}
