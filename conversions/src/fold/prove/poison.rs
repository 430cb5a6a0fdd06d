//! Keeps a proved operand from adding poison.
//!
//! The proof takes each unknown for a number, but it may be poison. A body can ignore it for some
//! old values, by a select, whereas an instruction always uses its operand.

use super::{Operand, circuit::Circuit};
use crate::fold::graph::{Graph, Id, Node, Unary};
use rustc_hash::{FxHashMap, FxHashSet};

type Nodes = FxHashSet<Id>;

/// The unknowns of a circuit that must be frozen, and the nodes to build again from them.
#[derive(Default)]
pub struct Freezing {
    unknowns: Nodes,
    nodes: Vec<Id>,
}

impl Freezing {
    /// Nothing, if the body is poison for every old value whenever the operand is.
    pub fn needed_for(operand: Operand, circuit: &Circuit) -> Self {
        let spoilers = spoilers(circuit);
        let of_root = &spoilers[&circuit.root];
        let is_safe = match operand {
            Operand::Constant(_) => true,
            Operand::Node(id, _) => poison_only_with(circuit, of_root).contains(&id),
            Operand::Probe(..) => poison_ignores_old_value(circuit, &spoilers),
        };
        if is_safe {
            return Self::default();
        }
        // Freezing only the operand could give it a value that no inputs would.
        let needs_freeze =
            |id: &Id| !circuit.graph[*id].varies && !circuit.computes(*id) && !of_root.contains(id);
        let unknowns = circuit.nodes.iter().copied().filter(needs_freeze).collect();
        let computed = circuit.nodes.iter().filter(|&&id| circuit.computes(id));
        Self {
            unknowns,
            nodes: computed.copied().collect(),
        }
    }

    /// The operand and the root of the same circuit, on the frozen unknowns.
    pub fn apply(&self, graph: &mut Graph, operand: Operand, root: Id) -> (Operand, Id) {
        let mut unknowns = Vec::from_iter(self.unknowns.iter().copied());
        unknowns.sort();
        let freeze = |id: Id| (id, graph.unary(Unary::Freeze, id, graph[id].ty));
        let mut copies: FxHashMap<Id, Id> = unknowns.into_iter().map(freeze).collect();
        for &id in &self.nodes {
            let copy = graph.rebuild(id, |id| *copies.get(&id).unwrap_or(&id));
            copies.insert(id, copy.expect("a circuit has no opaque step"));
        }
        let copy = |id| *copies.get(&id).unwrap_or(&id);
        match operand {
            Operand::Node(id, offset) => (Operand::Node(copy(id), offset), copy(root)),
            _ => (operand, copy(root)),
        }
    }
}

/// For each node, the nodes that do not vary, and whose poison always reaches it.
fn spoilers(circuit: &Circuit) -> FxHashMap<Id, Nodes> {
    let mut spoilers = FxHashMap::<Id, Nodes>::default();
    for &id in &circuit.nodes {
        let entry = &circuit.graph[id];
        let mut own = match entry.node {
            _ if !circuit.computes(id) => Nodes::default(),
            Node::Select(condition, then, otherwise) => {
                &spoilers[&condition] | &(&spoilers[&then] & &spoilers[&otherwise])
            }
            _ => (entry.node.operands().iter())
                .flat_map(|operand| spoilers[operand].iter().copied())
                .collect(),
        };
        own.extend((!entry.varies).then_some(id));
        spoilers.insert(id, own);
    }
    spoilers
}

/// The nodes that can be poison only when one of `sources` is. No step of a circuit makes any.
fn poison_only_with(circuit: &Circuit, sources: &Nodes) -> Nodes {
    let mut found = sources.clone();
    for &id in &circuit.nodes {
        let node = &circuit.graph[id].node;
        let follows = circuit.computes(id) && node.operands().iter().all(|id| found.contains(id));
        if follows || *node == Node::Old {
            found.insert(id);
        }
    }
    found
}

/// Whether the body is poison for all old values or for none.
fn poison_ignores_old_value(circuit: &Circuit, spoilers: &FxHashMap<Id, Nodes>) -> bool {
    let graph = circuit.graph;
    let mut steady = poison_only_with(circuit, &spoilers[&circuit.root]);
    for &id in &circuit.nodes {
        let is_steady = match graph[id].node {
            _ if !graph[id].varies => true,
            Node::Select(condition, then, otherwise) if graph[condition].varies => {
                let covered = poison_only_with(circuit, &spoilers[&id]);
                steady.contains(&condition)
                    && covered.contains(&then)
                    && covered.contains(&otherwise)
            }
            ref node => node.operands().iter().all(|id| steady.contains(id)),
        };
        steady.extend(is_steady.then_some(id));
    }
    steady.contains(&circuit.root)
}
