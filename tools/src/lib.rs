//! The command-line tools of `mlir-atomics`. Each binary is a thin `main` over a module here.

pub mod check;
mod failure;
mod glue;
mod input;
mod language;
mod limits;
pub mod opt;
mod output;
mod process;

pub use failure::Failure;
pub use process::run_tool;
