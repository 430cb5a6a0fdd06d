//! The kernel analysis: where an address comes from, and what the kernels that reach an op also do.
//!
//! Answers are worked out on demand and kept, so all questions together are linear in the module.
//! It must not outlive a change to the IR.

use super::{
    Definition, MemoryUses, Origin, Origins, Passing, Program, Role, Use,
    calls::{CallGraph, Obstacle, Obstacles},
    endings::Reached,
    folding::CalleeObstacles,
    reduction::Reductions,
};
use rustc_hash::FxHashMap;
use std::cell::OnceCell;

/// How many casts and offsets may lie between a load and the argument that it reads.
const MAX_STEPS_TO_ARGUMENT: usize = 16;

pub struct KernelAnalysis<P: Program> {
    pub program: P,
    calls: OnceCell<CallGraph<P>>,
    obstacles: OnceCell<Obstacles<P>>,
    reductions: OnceCell<Reductions<P>>,
    pub(super) reached: OnceCell<Reached<P>>,
    pub(super) callee_obstacles: OnceCell<CalleeObstacles<P>>,
    origins: FxHashMap<P::Value, Origins>,
}

/// The origins that a value has by itself, and the values that add theirs. A flag marks a source
/// that several threads share.
type Sources<V> = (Origins, Vec<(V, bool)>);

impl<P: Program> KernelAnalysis<P> {
    pub fn new(program: P) -> Self {
        Self {
            program,
            calls: OnceCell::new(),
            obstacles: OnceCell::new(),
            reductions: OnceCell::new(),
            reached: OnceCell::new(),
            callee_obstacles: OnceCell::new(),
            origins: FxHashMap::default(),
        }
    }

    pub(super) fn calls(&self) -> &CallGraph<P> {
        self.calls.get_or_init(|| CallGraph::new(&self.program))
    }

    /// Why the lanes that run the function may not update memory for each other, if they may not.
    pub fn merging_obstacle(&self, function: P::Function) -> Option<String> {
        let Some(obstacle) = self.obstacles().get(&function) else {
            let name = self.program.name(function);
            return Some(format!("no kernel of this module reaches @{name}"));
        };
        Some(match (*obstacle)? {
            Obstacle::MayFence(op) => format!("{} may act as a fence", self.program.describe(op)),
            Obstacle::Exposed(entry) => format!(
                "unseen code may call @{}, which is not private or has its address taken",
                self.program.name(entry)
            ),
        })
    }

    /// Why `reduction` would not be acted on at an atomic in one of the functions, if it would not.
    pub fn reduction_obstacle(&self, atomic: P::Op) -> Option<String>
    where
        P: MemoryUses,
    {
        let program = &self.program;
        if !matches!(
            program.use_of(atomic),
            Some(Use::Update(..) | Use::Unwritten(_))
        ) {
            return Some("this atomic is no relaxed update with an unused result".into());
        }
        let reductions = (self.reductions).get_or_init(|| Reductions::new(program, self.calls()));
        reductions.obstacle(program, atomic)
    }

    fn obstacles(&self) -> &Obstacles<P> {
        self.obstacles.get_or_init(|| self.calls().obstacles())
    }

    /// Where the address may point.
    pub fn origins(&mut self, address: P::Value) -> Origins {
        // First find the new values that it depends on. Then pass origins forward among them. A
        // set only grows, and is small, so each value is passed on a bounded number of times.
        let mut users = FxHashMap::<P::Value, Vec<(P::Value, bool)>>::default();
        let (mut unseen, mut changed) = (vec![address], Vec::new());
        while let Some(value) = unseen.pop() {
            if self.origins.contains_key(&value) {
                continue;
            }
            let (own, sources) = self.sources(value);
            self.origins.insert(value, self.within_type(value, own));
            for (source, is_shared) in sources {
                let users = users.entry(source).or_insert_with(|| {
                    unseen.push(source);
                    changed.push(source);
                    Vec::new()
                });
                users.push((value, is_shared));
            }
        }
        while let Some(source) = changed.pop() {
            for &(user, is_shared) in users.get(&source).into_iter().flatten() {
                let (before, passed) = (
                    self.origins[&user],
                    self.origins[&source].shared_if(is_shared),
                );
                let after = before | self.within_type(user, passed);
                if after != before {
                    self.origins.insert(user, after);
                    changed.push(user);
                }
            }
        }
        self.origins[&address]
    }

    /// A type that names a space has the last word on that.
    fn within_type(&self, value: P::Value, origins: Origins) -> Origins {
        match self.program.named_space(value) {
            Some(space) => Origins::from(Origin::Space(space)).shared_if(origins.has_shared()),
            None => origins,
        }
    }

    fn sources(&self, value: P::Value) -> Sources<P::Value> {
        let (program, only) = (&self.program, |origin: Origin| (origin.into(), Vec::new()));
        match program.definition(value) {
            Definition::Root(origins) => (origins, Vec::new()),
            Definition::From(sources) => {
                let marked = sources
                    .into_iter()
                    .map(|source| (source, program.is_shared_by(source, value)));
                (Origins::default(), marked.collect())
            }
            Definition::Parameter(_, _, Passing::Copied | Passing::ReadOnly) => only(Origin::Stack),
            Definition::Parameter(function, position, Passing::Direct) => {
                let own = match program.role(function) {
                    Role::Kernel => Origin::Host.into(),
                    Role::Internal => Origins::default(),
                    Role::Exposed => return only(Origin::Unknown),
                };
                let calls = self
                    .calls()
                    .node(function)
                    .into_iter()
                    .flat_map(|node| &node.calls);
                self.operands(own, calls.map(|&(call, _)| call), position)
            }
            Definition::Result(function, position) => match self.calls().node(function) {
                Some(node) => {
                    self.operands(Origins::default(), node.returns.iter().copied(), position)
                }
                None => only(Origin::Unknown),
            },
            Definition::LoadedFrom(address) if self.is_in_kernel_argument(address) => {
                only(Origin::Host)
            }
            Definition::LoadedFrom(_) => only(Origin::Unknown),
        }
    }

    fn operands(
        &self,
        own: Origins,
        ops: impl Iterator<Item = P::Op>,
        position: usize,
    ) -> Sources<P::Value> {
        let operand = |op| {
            let value = self.program.operand(op, position)?;
            Some((value, self.program.is_shared_at(value, op)))
        };
        match ops.map(operand).collect() {
            Some(sources) => (own, sources),
            None => (Origin::Unknown.into(), Vec::new()),
        }
    }

    /// Whether it points into a struct that the host passed, and that still holds what it did then.
    fn is_in_kernel_argument(&self, mut address: P::Value) -> bool {
        for _ in 0..MAX_STEPS_TO_ARGUMENT {
            match self.program.definition(address) {
                Definition::From(sources) if sources.len() == 1 => address = sources[0],
                Definition::Parameter(function, _, Passing::ReadOnly) => {
                    let is_never_called = || {
                        self.calls()
                            .node(function)
                            .is_some_and(|node| node.calls.is_empty())
                    };
                    return self.program.role(function) == Role::Kernel && is_never_called();
                }
                _ => break,
            }
        }
        false
    }
}
