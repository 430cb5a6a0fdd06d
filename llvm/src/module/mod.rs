//! A safe layer over LLVM's modules. Nothing in it prints, or ends the process.

mod bfloat;
pub(crate) mod ffi;
mod functions;

mod machine;
mod metadata;
mod parts;
mod tags;
mod values;
mod whole;

pub use functions::Declaration;

pub use machine::{Machine, cpu_has};
pub use metadata::{Metadata, NamedMetadata};
pub use tags::Tag;
pub(crate) use tags::translate_tags;
pub use values::{LlvmValue, Opcode, RmwOpcode};
pub use whole::Module;
