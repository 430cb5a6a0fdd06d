//! All that involves LLVM: its IR as input, lowering to it, code generation and the audit.
//!
//! This crate is internal to `mlir-atomics`: only what that crate re-exports is stable.

mod audit;
mod codegen;
pub mod input;
pub mod link;
pub mod lower;
pub mod math;
pub mod module;
pub mod output;
mod provenance;

pub use audit::Audit;
pub use codegen::{compile, compile_listing};
#[doc(hidden)]
pub use mlir_sys::MlirStringRef;
pub use provenance::Provenance;
