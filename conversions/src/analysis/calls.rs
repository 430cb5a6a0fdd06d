//! The call graph, and which kernels' lanes may work for each other.

use super::{Event, Program, Role};
use mlir_atomics_ir::Effects;
use rustc_hash::FxHashMap;

pub struct Node<P: Program> {
    pub role: Role,
    /// The direct calls of it, each with the function that makes it.
    pub calls: Vec<(P::Op, P::Function)>,
    pub returns: Vec<P::Op>,
    callees: Vec<P::Function>,
    own_fence: Option<P::Op>,
}

pub struct CallGraph<P: Program> {
    /// In the order of the module, so that messages do not vary.
    functions: Vec<P::Function>,
    nodes: FxHashMap<P::Function, Node<P>>,
}

/// Why the lanes that run a function must each issue their own updates.
#[derive(Clone, Copy)]
pub enum Obstacle<Place, Function> {
    /// A kernel that reaches it also reaches this op. A lane whose update another lane issued would
    /// lose its pairing with a fence.
    MayFence(Place),
    /// Code that we do not see may reach it, through this function.
    Exposed(Function),
}

/// Each function that a kernel reaches, with what keeps its lanes from merging, if anything.
pub type Obstacles<P> = FxHashMap<
    <P as Program>::Function,
    Option<Obstacle<<P as Program>::Op, <P as Program>::Function>>,
>;

/// For each function, the one kernel that reaches it, or `None` if several do. A function that
/// nothing calls counts as a kernel.
pub type Owners<P> = FxHashMap<<P as Program>::Function, Option<<P as Program>::Function>>;

impl<P: Program> Node<P> {
    fn callers(&self) -> Vec<P::Function> {
        self.calls.iter().map(|&(_, caller)| caller).collect()
    }

    fn callees(&self) -> Vec<P::Function> {
        self.callees.clone()
    }
}

impl<P: Program> CallGraph<P> {
    pub fn new(program: &P) -> Self {
        let (functions, mut nodes, mut calls) =
            (program.functions(), FxHashMap::default(), Vec::new());
        for &function in &functions {
            let mut node = Node {
                role: program.role(function),
                calls: Vec::new(),
                returns: Vec::new(),
                callees: Vec::new(),
                own_fence: None,
            };
            program.scan(function, |event| match event {
                Event::Calls(call, callee) => {
                    node.callees.push(callee);
                    calls.push((callee, call, function));
                }
                Event::Returns(op) => node.returns.push(op),
                Event::Does(op, effects) if effects.contains(Effects::FENCE) => {
                    _ = node.own_fence.get_or_insert(op)
                }
                Event::Does(..) => {}
            });
            nodes.insert(function, node);
        }
        for (callee, call, caller) in calls {
            nodes
                .entry(callee)
                .and_modify(|node| node.calls.push((call, caller)));
        }
        Self { functions, nodes }
    }

    pub fn node(&self, function: P::Function) -> Option<&Node<P>> {
        self.nodes.get(&function)
    }

    pub fn obstacles(&self) -> Obstacles<P> {
        let (callers, callees) = (Node::callers, Node::callees);
        let with_role =
            |role| move |function, node: &Node<P>| (node.role == role).then_some(function);

        let reaches_fence = self.spread(|_, node| node.own_fence, callers);
        let kernel_fence = |function, node: &Node<P>| {
            reaches_fence
                .get(&function)
                .copied()
                .filter(|_| node.role == Role::Kernel)
        };
        let fenced = self.spread(kernel_fence, callees);
        let exposed = self.spread(with_role(Role::Exposed), callees);
        let obstacle = |function| match fenced.get(&function) {
            Some(&fence) => Some(Obstacle::MayFence(fence)),
            None => exposed.get(&function).copied().map(Obstacle::Exposed),
        };
        let reached = self.spread(with_role(Role::Kernel), callees).into_keys();
        reached
            .map(|function| (function, obstacle(function)))
            .collect()
    }

    /// Gives each function its own mark, or that of one that it may call.
    pub fn with_callers<Mark: Copy>(
        &self,
        own_mark: impl Fn(P::Function) -> Option<Mark>,
    ) -> FxHashMap<P::Function, Mark> {
        self.spread(|function, _| own_mark(function), Node::callers)
    }

    /// Gives each function the mark of one that the same thread may run: the two share a caller.
    pub fn alongside<Mark: Copy>(
        &self,
        own_mark: impl Fn(P::Function) -> Option<Mark>,
    ) -> FxHashMap<P::Function, Mark> {
        let reached = self.with_callers(own_mark);
        self.spread(|function, _| reached.get(&function).copied(), Node::callees)
    }

    /// A function's owner changes at most twice, so every edge is followed that often.
    pub fn owners(&self) -> Owners<P> {
        let entries = (self.nodes.iter())
            .filter(|(_, node)| node.role == Role::Kernel || node.calls.is_empty());
        let mut pending = Vec::from_iter(entries.map(|(&entry, _)| (entry, Some(entry))));
        let mut owners = Owners::<P>::default();
        while let Some((function, caller_owner)) = pending.pop() {
            let owner = match owners.get(&function) {
                None => caller_owner,
                Some(&known) if known.is_some() && known != caller_owner => None,
                Some(_) => continue,
            };
            owners.insert(function, owner);
            let callees = self.node(function).map_or(Vec::new(), Node::callees);
            pending.extend(callees.into_iter().map(|callee| (callee, owner)));
        }
        owners
    }

    /// Gives each function the mark of one that leads to it. Every edge is followed once.
    fn spread<Mark: Copy>(
        &self,
        own_mark: impl Fn(P::Function, &Node<P>) -> Option<Mark>,
        next: impl Fn(&Node<P>) -> Vec<P::Function>,
    ) -> FxHashMap<P::Function, Mark> {
        let marked = |&function| Some((function, own_mark(function, &self.nodes[&function])?));
        let mut pending = Vec::from_iter(self.functions.iter().rev().filter_map(marked));
        let mut marks = FxHashMap::from_iter(pending.iter().copied());
        while let Some((function, mark)) = pending.pop() {
            for neighbour in self.node(function).map_or(Vec::new(), &next) {
                marks.entry(neighbour).or_insert_with(|| {
                    pending.push((neighbour, mark));
                    mark
                });
            }
        }
        marks
    }
}
