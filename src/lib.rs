//! Lowers atomics with region bodies, orderings and scopes to Metal AIR, AMDGPU, x86 and NVPTX.
#![warn(missing_docs)]

mod emit;
mod glue;
#[doc(hidden)]
pub mod internal;
#[doc(hidden)]
pub mod llvm_input;
mod matrix;
mod options;
mod pass;
mod query;
mod registry;
mod target;

pub use emit::{Failed, emit};
pub use matrix::support_matrix;
pub use melior;
pub use mlir_atomics_conversions::Outcome;
pub use mlir_atomics_dialects::{Ordering, Promise, RmwKind, Scope, Space};
pub use mlir_atomics_emit::Format;
pub use options::{OptionError, Options};
pub use pass::{Pass, add_pass, add_pipeline};
pub use query::{Plan, Query, Refusal, plan};
pub use registry::{context, register_dialects, register_passes};
pub use target::Target;
