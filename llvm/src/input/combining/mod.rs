//! `--combine-updates` for the kernels of an LLVM module.
//!
//! `survey` tells the pass about them, and changes nothing. The pass chooses, and builds helpers.
//! `placing` then has the kernels call those.

mod addresses;
mod memory;
mod placing;
mod survey;

pub use placing::{Orders, place};
pub use survey::{Kernel, survey};
