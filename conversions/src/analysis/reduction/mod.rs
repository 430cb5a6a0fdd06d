//! Finds where a kernel visibly breaks the promise `reduction`, or has something that rules it out.
//!
//! This is no proof of the promise: two arguments of a kernel, say, are taken to be different memory.

mod bases;
mod memories;
mod mlir_uses;
mod uses;

pub use memories::Whereabouts;
pub use mlir_uses::is_unwritten_update;
pub use uses::{Derivation, MemoryUses, Use, is_hint};

use super::{Event, Program, calls::CallGraph};
use bases::{Bases, Node};
use mlir_atomics_ir::Effects;
use rustc_hash::FxHashMap;

/// Why `reduction` is not acted on at an update.
#[derive(Clone, Copy)]
enum Obstacle<Op> {
    MayFence(Op),
    Orders(Op),
    MayOrder(Op),
    Accesses(Op),
    OtherOperation(Op),
}

/// An op that reaches some memory. One that the promise covers has the number of its operation.
#[derive(Clone, Copy)]
struct Touch<Op> {
    op: Op,
    operation: Option<usize>,
}

/// A touch, after its function and its address.
type TouchAt<P> = (
    <P as Program>::Function,
    <P as Program>::Value,
    Touch<<P as Program>::Op>,
);

/// What the ops of a module do with memory.
struct Found<P: Program> {
    /// The first op of each function that orders accesses.
    orderings: FxHashMap<P::Function, Obstacle<P::Op>>,
    touches: Vec<TouchAt<P>>,
    /// The ops that could have the promise.
    updates: Vec<TouchAt<P>>,
    /// The address and the value of each store that may write an address.
    stores: Vec<(P::Function, P::Value, P::Value)>,
    operations: FxHashMap<String, usize>,
}

/// The verdict on every update of a module. Working it out takes time linear in the module.
pub struct Reductions<P: Program> {
    obstacles: FxHashMap<P::Op, Obstacle<P::Op>>,
}

impl<P: MemoryUses> Reductions<P> {
    pub fn new(program: &P, calls: &CallGraph<P>) -> Self {
        let found = Found::in_module(program);
        let orderings = calls.alongside(|function| found.orderings.get(&function).copied());

        let mut bases = Bases::new(program, calls, &found.stores);
        let mut node_of = |&(function, address, touch)| (bases.node(function, address), touch);
        let touches = Vec::from_iter(found.touches.iter().map(&mut node_of));
        let updates = Vec::from_iter(found.updates.iter().map(&mut node_of));
        let clashes = clashes(&bases.sources, touches);

        let mut obstacles = FxHashMap::default();
        for ((function, ..), (node, update)) in found.updates.iter().zip(updates) {
            let clash = clashes[node].map(|[first, second]| {
                let is_alike = first.operation == update.operation;
                match if is_alike { second } else { first } {
                    Touch {
                        op,
                        operation: None,
                    } => Obstacle::Accesses(op),
                    Touch { op, .. } => Obstacle::OtherOperation(op),
                }
            });
            let obstacle = orderings.get(function).copied().or(clash);
            obstacles.extend(obstacle.map(|obstacle| (update.op, obstacle)));
        }
        Self { obstacles }
    }

    pub fn obstacle(&self, program: &P, update: P::Op) -> Option<String> {
        let (op, problem) = match *self.obstacles.get(&update)? {
            Obstacle::MayFence(op) => (op, "may act as a fence"),
            Obstacle::Orders(op) => (op, "is an ordered atomic"),
            Obstacle::MayOrder(op) => (op, "may be an ordered atomic"),
            Obstacle::Accesses(op) => (op, "may also read or write this memory"),
            Obstacle::OtherOperation(op) => (op, "may update this memory with another operation"),
        };
        Some(format!("{} {problem}", program.describe(op)))
    }
}

impl<P: MemoryUses> Found<P> {
    fn in_module(program: &P) -> Self {
        let mut found = Self {
            orderings: FxHashMap::default(),
            touches: Vec::new(),
            updates: Vec::new(),
            stores: Vec::new(),
            operations: FxHashMap::default(),
        };
        for function in program.functions() {
            // Calls and returns keep their place, so that neighbours here are neighbours there.
            let mut ops = Vec::new();
            program.scan(function, |event| {
                ops.push(match event {
                    Event::Does(op, effects) => Some((op, effects)),
                    Event::Calls(..) | Event::Returns(_) => None,
                })
            });
            let is_barrier = |index: usize| matches!(ops.get(index), Some(Some((_, effects))) if *effects == Effects::JOINT_ACCESS);
            for (index, &entry) in ops.iter().enumerate() {
                if let Some((op, effects)) = entry {
                    let is_beside_barrier =
                        is_barrier(index + 1) || is_barrier(index.wrapping_sub(1));
                    found.add(program, function, op, effects, is_beside_barrier);
                }
            }
        }
        found
    }

    fn add(
        &mut self,
        program: &P,
        function: P::Function,
        op: P::Op,
        effects: Effects,
        is_beside_barrier: bool,
    ) {
        let at = |address, operation| (function, address, Touch { op, operation });
        let mut orders = |obstacle| _ = self.orderings.entry(function).or_insert(obstacle);
        match program.use_of(op) {
            Some(Use::Nothing) => {}
            Some(Use::Update(address, text)) => {
                let next = self.operations.len();
                let operation = *self.operations.entry(text).or_insert(next);
                self.touches.push(at(address, Some(operation)));
                self.updates.push(at(address, Some(operation)));
            }
            Some(Use::Unwritten(address)) => self.updates.push(at(address, None)),
            Some(Use::Access(address)) => self.touches.push(at(address, None)),
            Some(Use::StoresAddress { address, stored }) => {
                self.touches.push(at(address, None));
                self.stores.push((function, address, stored));
            }
            Some(Use::Ordered) => orders(Obstacle::Orders(op)),
            // Some front ends spell a workgroup barrier as a bare one between two such fences.
            Some(Use::WorkgroupFence) if is_beside_barrier => {}
            Some(Use::WorkgroupFence) => orders(Obstacle::MayFence(op)),
            None if effects.contains(Effects::FENCE) => orders(Obstacle::MayFence(op)),
            None if effects.contains(Effects::ORDERING) => orders(Obstacle::MayOrder(op)),
            None if effects.contains(Effects::MEMORY) => {
                let addresses = program.addresses(op).into_iter();
                self.touches
                    .extend(addresses.map(|address| at(address, None)));
            }
            None => {}
        }
    }
}

/// For each address, two unlike touches of a base that it may come from, if there are any.
fn clashes<Op: Copy>(
    sources: &[Vec<Node>],
    mut pending: Vec<(Node, Touch<Op>)>,
) -> Vec<Option<[Touch<Op>; 2]>> {
    // Touches go back to every base. Two are enough for a node, so each edge is followed twice.
    let (mut firsts, mut clashes) = (vec![None; sources.len()], vec![None; sources.len()]);
    pending.reverse();
    while let Some((node, touch)) = pending.pop() {
        match firsts[node] {
            None => firsts[node] = Some(touch),
            Some(first) if first.operation != touch.operation && clashes[node].is_none() => {
                clashes[node] = Some([first, touch])
            }
            Some(_) => continue,
        }
        pending.extend(sources[node].iter().map(|&source| (source, touch)));
    }

    // A clash at a base then holds for every address that comes from it.
    let mut derived = vec![Vec::new(); sources.len()];
    for (node, own) in sources.iter().enumerate() {
        own.iter().for_each(|&source| derived[source].push(node));
    }
    let mut pending = Vec::from_iter((0..sources.len()).filter(|&node| clashes[node].is_some()));
    while let Some(node) = pending.pop() {
        for &next in &derived[node] {
            if clashes[next].is_none() {
                clashes[next] = clashes[node];
                pending.push(next);
            }
        }
    }
    clashes
}
