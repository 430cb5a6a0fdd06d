//! Whether one block of a kernel may do the work of several, one after another.

use super::{Definition, Event, KernelAnalysis, Passing, Program};
use mlir_atomics_ir::Effects;
use rustc_hash::FxHashMap;

/// What an op has to do with the block that runs it, or with other blocks.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum BlockUse {
    /// Its result is the block's id on this axis.
    Id(usize),
    /// Its result is the thread's id in the grid, on this axis.
    GlobalId(usize),
    /// It depends on the block's id in a way that we cannot rewrite.
    HiddenId,
    Cluster,
    /// It reads what another block may write meanwhile, so a loop around it may wait for that.
    MayWait,
    Unknown,
}

/// What the check of folding needs to read. MLIR and LLVM modules each answer it.
pub trait BlockUses: Program {
    /// For an op that is no call of a function with a body.
    fn block_use(&self, op: Self::Op) -> Option<BlockUse>;

    fn parameters(&self, function: Self::Function) -> Vec<Self::Value>;
}

/// An op that rules folding out, and the end of a sentence that says why.
type Obstacle<P> = (<P as Program>::Op, &'static str);

/// For each function, what would keep a kernel that calls it from folding.
pub type CalleeObstacles<P> = FxHashMap<<P as Program>::Function, Obstacle<P>>;

impl<P: BlockUses> KernelAnalysis<P> {
    /// Why the kernel's blocks may not be folded, if they may not. `own_bytes` is its workgroup
    /// memory. The caller must rewrite the ids that the kernel itself reads.
    pub fn folding_obstacle(&self, kernel: P::Function, own_bytes: Option<u64>) -> Option<String> {
        self.obstacle_to_turns(kernel, own_bytes, Effects::NONE)
    }

    /// The same for a kernel whose threads can all meet as they leave. Its barriers and lane ops then
    /// line up in every turn. If it has workgroup memory, the caller must end each turn with a barrier.
    pub fn folding_obstacle_in_step(&self, kernel: P::Function) -> Option<String> {
        self.obstacle_to_turns(kernel, Some(0), Effects::LANES)
    }

    fn obstacle_to_turns(
        &self,
        kernel: P::Function,
        own_bytes: Option<u64>,
        allowed: Effects,
    ) -> Option<String> {
        let program = &self.program;
        let in_callee = |function| first_obstacle(program, function, None, Effects::NONE);
        let callees = (self.callee_obstacles).get_or_init(|| self.calls().with_callers(in_callee));
        if let Some((op, problem)) = first_obstacle(program, kernel, Some(callees), allowed) {
            return Some(format!("{} {problem}", program.describe(op)));
        }
        let may_be_written = |parameter| {
            let definition = program.definition(parameter);
            matches!(definition, Definition::Parameter(_, _, Passing::Copied))
        };
        if own_bytes != Some(0) {
            Some("the kernel may have workgroup memory of its own".into())
        } else if program.parameters(kernel).into_iter().any(may_be_written) {
            Some("the kernel may write to its copy of an argument".into())
        } else {
            None
        }
    }
}

/// `callees` is given for the kernel itself, and not for a function that it calls.
fn first_obstacle<P: BlockUses>(
    program: &P,
    function: P::Function,
    callees: Option<&CalleeObstacles<P>>,
    allowed: Effects,
) -> Option<Obstacle<P>> {
    let mut found = None;
    program.scan(function, |event| {
        found = found.or_else(|| match event {
            Event::Calls(_, callee) => callees?.get(&callee).copied(),
            Event::Does(op, effects) => {
                let effects = effects - allowed;
                let problem = problem(program.block_use(op), effects, callees.is_some())?;
                Some((op, problem))
            }
            Event::Returns(_) => None,
        })
    });
    found
}

fn problem(block_use: Option<BlockUse>, effects: Effects, in_kernel: bool) -> Option<&'static str> {
    Some(match block_use {
        Some(BlockUse::Id(_) | BlockUse::GlobalId(_)) if in_kernel => return None,
        Some(BlockUse::Id(_) | BlockUse::GlobalId(_)) => "reads the block's id outside the kernel",
        Some(BlockUse::HiddenId | BlockUse::Unknown) => "may depend on the block's id",
        Some(BlockUse::Cluster) => "involves the block's cluster",
        Some(BlockUse::MayWait) => "may wait for another block",
        None if effects.intersects(Effects::FENCE | Effects::ORDERING) => {
            "may wait for another block"
        }
        None if effects.contains(Effects::EXIT) => "may end a thread",
        // A thread that returns no longer counts there, but one that goes to its next turn would.
        None if effects.contains(Effects::LANES) => "needs the other threads of its own block",
        None => return None,
    })
}
