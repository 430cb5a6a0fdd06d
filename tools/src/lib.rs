//! The command-line tools of `mlir-atomics`. Each binary is a thin `main` over a module here.

pub mod check;
mod exit;
mod failure;
mod input;
pub mod opt;
mod output;
mod process;

pub use failure::Failure;
pub use process::run_tool;
