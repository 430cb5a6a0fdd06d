//! Builds the `gpu` dialect's shuffles and reductions from the few that a target has.
//!
//! Upstream's patterns take only some types, and read garbage from a lane that is missing.

mod reductions;
mod shuffles;
mod site;
mod uniformity;
mod workgroup;

pub use site::Site;

use mlir_atomics_ir::{Error, Op, Reported, Value, report_all};
use workgroup::Scratch;

/// What a target's lanes can do together. A word is an `i32`, and a set of lanes has a bit for each.
pub trait Subgroup {
    fn lanes(&self) -> u32;

    /// The set of lanes that run the site's op.
    fn active_lanes(&self, site: &Site) -> Result<Value, Error>;

    /// Whether its instructions must be told [which lanes take part](Site::members).
    fn names_members(&self) -> bool {
        false
    }

    /// Another lane's word. From a lane that does not take part, any word will do.
    fn read(&self, site: &Site, word: Value, source: Source) -> Result<Value, Error>;

    /// Whether `reduce` can do this.
    fn has_reduction(&self, _: WordReduction) -> bool {
        false
    }

    /// Joins the words of all active lanes.
    fn reduce(&self, site: &Site, _: WordReduction, _word: Value) -> Result<Value, Error> {
        Err(site.error("the target has no instruction for this reduction"))
    }
}

/// The lane to read from.
#[derive(Clone, Copy)]
pub enum Source {
    /// Each lane may name another. Only the low bits count.
    Lane(Value),
    /// All lanes name the same.
    CommonLane(Value),
    FirstActive,
    /// The distance is less than the subgroup's size.
    Relative(Direction, u32),
}

#[derive(Clone, Copy, PartialEq)]
pub enum Direction {
    Xor,
    /// From an earlier lane.
    Up,
    Down,
}

/// A reduction of `i32`s, or of `f32`s.
#[derive(Clone, Copy, PartialEq)]
pub enum WordReduction {
    Add,
    Multiply,
    And,
    Or,
    Xor,
    SignedMin,
    SignedMax,
    UnsignedMin,
    UnsignedMax,
    FloatAdd,
    FloatMultiply,
}

const OPS: [&str; 5] = [
    "gpu.all_reduce",
    "gpu.rotate",
    "gpu.shuffle",
    "gpu.subgroup_broadcast",
    "gpu.subgroup_reduce",
];

/// `code` is the one module that holds every function. All the control flow that this adds is `scf`.
pub fn expand(code: Op, target: &dyn Subgroup) -> Result<(), Reported> {
    let ops = code.collect(|op| OPS.contains(&op.name()));
    if ops.is_empty() {
        return Ok(());
    }
    let uniform = uniformity::uniform_ops(code);
    let mut scratch = Scratch::new(code);
    let expand = |op: Op| -> Result<(), Error> {
        let site = Site::before(op, target, op.has("uniform") || uniform.contains(&op));
        let results = match op.name() {
            "gpu.shuffle" => shuffles::shuffle(site, op)?,
            "gpu.rotate" => shuffles::rotate(site, op)?,
            "gpu.subgroup_broadcast" => vec![shuffles::broadcast(site, op)?],
            "gpu.subgroup_reduce" => vec![reductions::subgroup_reduce(site, op)?],
            _ => vec![workgroup::all_reduce(site, op, &mut scratch)?],
        };
        op.replace_with(&results);
        Ok(())
    };
    report_all(ops.into_iter().map(expand)).map(drop)
}
