//! The code around a Metal kernel's atomics. See docs/metal-kernels.md.
#![cfg(target_arch = "x86_64")]

mod expansions;
mod faults;
mod math;
mod refusals;
