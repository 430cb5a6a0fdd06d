//! Runs a batch of bodies as the final LLVM IR for Metal.

use super::{
    host::Fault,
    trial::{Frame, Trial},
};
use crate::support::host_air::{HostAir, emit_air};

/// At most one fault for each body.
pub fn faults<'a>(flags: &[&str], trials: &[&'a Trial]) -> Vec<Fault<'a>> {
    let source: String = trials.iter().map(|trial| trial.function()).collect();
    // MSL 3.0 cannot load at device scope.
    let source = source.replace("relaxed device", "relaxed workgroup");
    let air = HostAir::load(&emit_air(flags, &source).success());
    let judge = |&trial: &&'a Trial| {
        let body = air.function::<Frame>(&format!("body{}", trial.seed));
        let mut rows = trial.rows.iter();
        let verdict = rows.try_for_each(|row| trial.judge(row, &body(row.frame)));
        Some((trial, verdict.err()?))
    };
    trials.iter().filter_map(judge).collect()
}
