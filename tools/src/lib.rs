//! The command-line tools of `mlir-atomics`. Each binary is a thin `main` over a module here.

pub mod check;
mod completions;
mod failure;
mod input;
#[cfg(has_lld)]
mod linker_glue;
pub mod opt;
mod output;
mod process;
mod process_glue;

pub use failure::Failure;
pub use process::{is_called, run_tool};
