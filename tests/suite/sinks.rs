//! `--combine-updates` on MLIR kernels: which sinks it chooses, and what they compute.

mod choices;
#[cfg(target_arch = "x86_64")]
mod runs;
