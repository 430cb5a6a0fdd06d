//! Rewrites the ops that Metal lacks with those that it has, before they are lowered to LLVM's.

pub mod lanes;
mod math;
mod reductions;
mod shuffles;
mod simd;
mod special_functions;
pub mod symbols;
pub mod threadgroup;

pub use math::expand as expand_math;

use mlir_atomics_conversions::analysis::Symbols;
use mlir_atomics_ir::{Error, Op, Reported, report_all};
use mlir_atomics_llvm::output::Platform;
use simd::Simd;

/// Each element gets code of its own, so one short op could otherwise make any amount.
pub const MAX_ELEMENTS: u32 = 4096;

/// `code` is the one module that holds every function. All the control flow that this adds is `scf`.
pub fn expand(code: Op, platform: &Platform, index_bits: u32) -> Result<(), Reported> {
    symbols::check(code, platform)?;
    expand_lane_ops(code)?;
    threadgroup::check_sizes(code, platform, index_bits)?;
    threadgroup::pass_dynamic_memory(code)?;
    report_all(expand_math(code).into_iter().map(Err::<(), _>)).map(drop)
}

fn expand_lane_ops(code: Op) -> Result<(), Reported> {
    let symbols = Symbols::default();
    let mut scratch = threadgroup::Scratch::new(code);
    let expand = |op: Op| -> Result<(), Error> {
        let simd = Simd::before(op, &symbols);
        let results = match op.name() {
            "gpu.shuffle" => shuffles::shuffle(&simd, op)?,
            "gpu.rotate" => shuffles::rotate(&simd, op)?,
            "gpu.subgroup_broadcast" => vec![shuffles::broadcast(&simd, op)?],
            "gpu.subgroup_reduce" => vec![reductions::subgroup_reduce(&simd, op)?],
            "gpu.all_reduce" => vec![reductions::all_reduce(&simd, op, &mut scratch)?],
            _ => return Ok(()),
        };
        op.replace_with(&results);
        Ok(())
    };
    let ops = code.collect(|op| op.dialect() == "gpu");
    report_all(ops.into_iter().map(expand)).map(drop)
}
