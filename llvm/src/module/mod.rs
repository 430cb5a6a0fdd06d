//! A safe layer over LLVM's modules. Nothing in it prints, or ends the process.

pub(crate) mod ffi;
mod functions;

mod machine;
mod metadata;
mod tags;
mod values;
mod whole;

pub use functions::Declaration;

pub use machine::{Machine, cpu_has};
pub use metadata::{Metadata, NamedMetadata};
pub use tags::Tag;
pub use values::{LlvmValue, Opcode, RmwOpcode};
pub use whole::Module;
