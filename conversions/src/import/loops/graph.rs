//! A function as the search for loops reads it. MLIR and LLVM IR are both listed as steps, so that
//! the rules exist once.

use mlir_atomics_dialects::Ordering;
use rustc_hash::{FxHashMap, FxHashSet};
use std::hash::Hash;

/// The most steps in a loop. It keeps the work for each compare-exchange constant.
pub const MAX_STEPS: usize = 512;

/// A step's position in its function.
pub type At = usize;

/// What the steps do not say of their values.
pub trait Code {
    type Value: Copy + Eq + Hash;
    type Type: Copy + Eq + Hash;

    fn ty(value: Self::Value) -> Self::Type;

    /// The value of a constant of one bit.
    fn truth(value: Self::Value) -> Option<bool>;
}

pub const VOLATILE: &str = "it is volatile";
pub const MISALIGNED: &str = "its address is not aligned";

/// An op or an instruction. A phi is none: the jumps to its block bind it.
pub struct Step<V> {
    pub name: String,
    pub kind: Kind,
    pub operands: Vec<V>,
    pub results: Vec<V>,
    /// Every step that may come next.
    pub jumps: Vec<Jump<V>>,
}

pub struct Jump<V> {
    pub to: At,
    /// Each parameter with its argument.
    pub bindings: Vec<(V, V)>,
}

#[derive(PartialEq)]
pub enum Kind {
    /// Its operands are an address, the expected value and the new one. It gives the value found and
    /// its success, apart or as one struct.
    Exchange(Access),
    /// Its operands are an address.
    Load(Access),
    /// It only goes on: a jump, or a hint to the compiler.
    Pass,
    /// It takes its first jump if its first operand is true, and else its second.
    Branch,
    Compute(Computation),
    /// It has no effect but that it may trap.
    Trapping,
    Other,
}

/// What has no effect and cannot trap.
#[derive(Clone, Copy, PartialEq)]
pub enum Computation {
    Bitcast,
    Freeze,
    Field(usize),
    /// Whether two integers or pointers are equal, or with `false` whether they differ.
    Equal(bool),
    Select,
    And,
    Or,
    Xor,
    /// Float arithmetic whose flags let two copies of it round differently.
    Approximate,
    Other,
}

#[derive(PartialEq)]
pub struct Access {
    /// A plain load has none. That of an exchange covers its success and its failure.
    pub ordering: Option<Ordering>,
    /// Equal numbers are the same scope.
    pub scope: u32,
    pub is_weak: bool,
    /// Why it must stay as it is written.
    pub obstacle: Option<&'static str>,
}

pub struct Graph<C: Code> {
    pub steps: Vec<Step<C::Value>>,
    predecessors: Vec<Vec<At>>,
    pub(super) definitions: FxHashMap<C::Value, At>,
    /// For each parameter, the step that it is bound for, and its arguments.
    pub(super) parameters: FxHashMap<C::Value, (At, Vec<C::Value>)>,
    use_counts: FxHashMap<C::Value, usize>,
}

impl<C: Code> Graph<C> {
    pub fn new(mut steps: Vec<Step<C::Value>>) -> Self {
        // A module's last op has nothing after it.
        for step in &mut steps {
            if step.jumps.len() != 1 + usize::from(step.kind == Kind::Branch) {
                step.kind = Kind::Other;
            }
        }
        let mut graph = Self {
            predecessors: vec![Vec::new(); steps.len()],
            steps,
            definitions: FxHashMap::default(),
            parameters: FxHashMap::default(),
            use_counts: FxHashMap::default(),
        };
        for (at, step) in graph.steps.iter().enumerate() {
            (graph.definitions).extend(step.results.iter().map(|&result| (result, at)));
            let mut used = step.operands.clone();
            for jump in &step.jumps {
                graph.predecessors[jump.to].push(at);
                for &(parameter, argument) in &jump.bindings {
                    let known = graph.parameters.entry(parameter);
                    known.or_insert((jump.to, Vec::new())).1.push(argument);
                    used.push(argument);
                }
            }
            for value in used {
                *graph.use_counts.entry(value).or_default() += 1;
            }
        }
        graph
    }

    pub(super) fn use_count(&self, value: C::Value) -> usize {
        self.use_counts.get(&value).copied().unwrap_or(0)
    }

    /// The steps on the paths from `start` to `ends` that do not come back to `start`. `None` if
    /// they are too many, or if an end can be reached without `start`.
    pub(super) fn between(&self, start: At, ends: &[At]) -> Option<FxHashSet<At>> {
        let (mut found, mut pending) = (FxHashSet::from_iter([start]), ends.to_vec());
        while let Some(at) = pending.pop() {
            if found.insert(at) {
                let before = &self.predecessors[at];
                if at == 0 || before.is_empty() || found.len() + before.len() > MAX_STEPS {
                    return None;
                }
                pending.extend(before);
            }
        }
        Some(found)
    }

    /// The shortest path from `start` to a step that `is_end` accepts, if one is near.
    fn path(&self, start: At, is_end: impl Fn(At) -> bool) -> Option<Vec<At>> {
        let (mut queue, mut seen) = (vec![(start, 0)], FxHashSet::from_iter([start]));
        for mut index in 0..4 * MAX_STEPS {
            let &(at, _) = queue.get(index)?;
            if is_end(at) {
                let mut path = vec![at];
                while index != 0 {
                    index = queue[index].1;
                    path.push(queue[index].0);
                }
                path.reverse();
                return Some(path);
            }
            let next = self.steps[at].jumps.iter().take(MAX_STEPS);
            queue.extend((next.filter(|it| seen.insert(it.to))).map(|it| (it.to, index)));
        }
        None
    }

    /// Whether the exchange's outcome decides if it runs again. This only chooses what is explained.
    pub(super) fn is_retried(&self, exchange: At) -> bool {
        let next = self.steps[exchange].jumps.first();
        let Some(cycle) = next.and_then(|next| self.path(next.to, |at| at == exchange)) else {
            return false;
        };
        let on_cycle = FxHashSet::from_iter(cycle.iter().copied());
        let mut derived = FxHashSet::from_iter(self.steps[exchange].results.iter().copied());
        for at in cycle {
            let step = &self.steps[at];
            // Without optimisation, the outcome goes through the stack.
            let is_derived = step.operands.iter().any(|it| derived.contains(it));
            if is_derived && step.kind == Kind::Branch {
                // The arms of a mere `if` meet again further down.
                let leaves = |jump: &Jump<_>| {
                    let path = self.path(jump.to, |at| on_cycle.contains(&at));
                    path.is_none_or(|path| path.len() > 1 && path[path.len() - 1] <= exchange)
                };
                if step.jumps.iter().any(leaves) {
                    return true;
                }
            } else if is_derived {
                derived.extend(&step.results);
                if step.kind == Kind::Other && step.results.is_empty() {
                    derived.extend(&step.operands);
                }
            }
            for &(parameter, argument) in step.jumps.iter().take(2).flat_map(|it| &it.bindings) {
                if derived.contains(&argument) {
                    derived.insert(parameter);
                }
            }
        }
        false
    }
}
