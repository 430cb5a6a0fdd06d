//! Folding blocks, batching turns and packing adjacent updates, in MLIR kernels.

mod conditions;
mod packing;
#[cfg(target_arch = "x86_64")]
mod runs;

use crate::support::opt;

/// The IR after `--combine-updates`, and its remarks.
#[track_caller]
fn combine(flags: &[&str], source: &str) -> (String, String) {
    let run = opt(
        &[&["--combine-updates", "--explain"], flags].concat(),
        source,
    );
    (run.success(), run.stderr)
}
