//! Rewrites the ops that Metal lacks with those that it has, before they are lowered to LLVM's.

pub mod lanes;
mod math;
mod products;
mod simd;
pub mod symbols;
pub mod threadgroup;

pub use math::expand as expand_math;
pub use mlir_atomics_llvm::math::MAX_ELEMENTS;

use mlir_atomics_ir::{Op, Reported, report_all};
use mlir_atomics_llvm::{
    lower::{
        exceptions::{self, Exception, MATRIX_OPS},
        ids, subgroups,
    },
    output::Platform,
};
use simd::Simdgroup;

const PRINTF: Exception = (
    "has no counterpart in AIR: store the values in a buffer",
    "gpu.printf",
);

/// `code` is the one module that holds every function. All the control flow that this adds is `scf`.
pub fn expand(code: Op, platform: &Platform, index_bits: u32) -> Result<(), Reported> {
    symbols::check(code, platform)?;
    exceptions::refuse(code, &[MATRIX_OPS, PRINTF])?;
    ids::lower_without_clusters(code)?;
    subgroups::expand(code, &Simdgroup::default())?;
    products::expand(code, index_bits);
    threadgroup::check_sizes(code, platform, index_bits)?;
    threadgroup::pass_dynamic_memory(code)?;
    report_all(expand_math(code).into_iter().map(Err::<(), _>)).map(drop)
}
