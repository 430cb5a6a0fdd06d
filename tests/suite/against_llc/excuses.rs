//! What we may spend beyond llc, because llc's code is wrong. See docs/nvptx.md and docs/amdgpu.md.

use super::{
    cost::{Cost, wave_reductions},
    listing::{Function, pattern},
};
use std::iter::repeat_n;

/// One entry for each unit of a cost that is excused in the function with this LLVM IR.
pub fn of(ir: &str, llc: &Function) -> Vec<Cost> {
    let mut excused = dropped_orderings(ir, llc);
    excused.extend(waits_after_write_backs(llc));
    excused.extend(regrouped_float_adds(ir, llc));
    excused
}

/// NVPTX gives a native `atomicrmw` no ordering. It drops the scope too, but that adds to no cost.
fn dropped_orderings(ir: &str, llc: &Function) -> Vec<Cost> {
    use Cost::{Acquires, Instructions, Releases};
    let with_ordering = pattern!(r"^atom\S*\.(relaxed|acquire|release|acq_rel)\.");
    let bare = llc.count(pattern!(r"^atom\.")) - llc.count(with_ordering);
    let ordered = pattern!(r"atomicrmw .* (acquire|release|acq_rel|seq_cst),");
    let costs = ordered.captures_iter(ir).take(bare).map(|it| match &it[1] {
        "acquire" => vec![Acquires],
        "release" => vec![Releases],
        "acq_rel" => vec![Releases, Acquires],
        // `fence.sc`, and then `atom.acquire`.
        _ => vec![Instructions, Releases, Acquires, Acquires],
    });
    costs.flatten().collect()
}

/// AMDGPU may drop the wait after a write-back. We cannot tell when, so we add one to each.
fn waits_after_write_backs(llc: &Function) -> impl Iterator<Item = Cost> {
    repeat_n(Cost::Instructions, llc.count(pattern!("^buffer_wbl2")))
}

/// AMDGPU sums a wave's floats before it updates, which rounds differently.
fn regrouped_float_adds(ir: &str, llc: &Function) -> impl Iterator<Item = Cost> {
    let adds = pattern!("atomicrmw (volatile )?f(add|sub) ").find_iter(ir);
    repeat_n(Cost::AtomicsPerLane, adds.count().min(wave_reductions(llc)))
}
