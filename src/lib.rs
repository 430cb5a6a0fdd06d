//! Lowers atomics with region bodies, orderings and scopes to Metal AIR, AMDGPU, x86 and NVPTX.
#![warn(missing_docs)]

mod emit;
mod glue;
#[doc(hidden)]
pub mod llvm_input;
mod options;
mod pass;
mod registry;
mod target;

pub use emit::{Failed, emit};
pub use melior;
pub use mlir_atomics_emit::Format;
pub use options::{OptionError, Options};
pub use pass::{Pass, add_pass, add_pipeline};
pub use registry::{context, register_dialects, register_passes};
pub use target::Target;
