//! How the threads of a kernel can finish some work together as they leave.

use super::{Event, KernelAnalysis, Program};
use mlir_atomics_ir::Effects;
use rustc_hash::FxHashMap;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Ending {
    /// They can wait for each other at a barrier.
    Barrier,
    /// They must not wait. One that returns counts as having arrived at the kernel's own barriers,
    /// and one that waits at ours would not.
    LastOut,
}

/// For each function, an op that it or a callee runs.
pub struct Reached<P: Program> {
    exits: FxHashMap<P::Function, P::Op>,
    /// Barriers and lane ops.
    meetings: FxHashMap<P::Function, P::Op>,
}

impl<P: Program> KernelAnalysis<P> {
    /// Gives an error if code before the kernel's returns would not run once in each thread.
    ///
    /// `is_unconditional` may say of an op of the kernel that every thread runs it.
    pub fn ending(
        &self,
        kernel: P::Function,
        is_unconditional: impl Fn(P::Op) -> bool,
    ) -> Result<Ending, String> {
        let reached = self.reached.get_or_init(|| Reached {
            exits: self.reaching(Effects::EXIT),
            meetings: self.reaching(Effects::LANES),
        });
        if let Some(&exit) = reached.exits.get(&kernel) {
            let exit = self.program.describe(exit);
            return Err(format!("{exit} may end a thread before the flush"));
        }
        if let Some(&(call, _)) = (self.calls().node(kernel)).and_then(|node| node.calls.first()) {
            let call = self.program.describe(call);
            return Err(format!("{call} calls its kernel as a function"));
        }
        let mut may_meet = false;
        self.program.scan(kernel, |event| {
            may_meet |= match event {
                Event::Calls(_, callee) => reached.meetings.contains_key(&callee),
                Event::Does(op, effects) => {
                    effects.contains(Effects::LANES) && !is_unconditional(op)
                }
                Event::Returns(_) => false,
            }
        });
        Ok(match may_meet {
            true => Ending::LastOut,
            false => Ending::Barrier,
        })
    }

    fn reaching(&self, wanted: Effects) -> FxHashMap<P::Function, P::Op> {
        self.calls().with_callers(|function| {
            let mut found = None;
            self.program.scan(function, |event| match event {
                Event::Does(op, effects) if effects.contains(wanted) => _ = found.get_or_insert(op),
                _ => {}
            });
            found
        })
    }
}
