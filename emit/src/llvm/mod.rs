//! A safe layer over LLVM's modules. Nothing in it prints, or ends the process.

mod functions;
mod glue;
mod input;
mod machine;
mod metadata;
mod module;
mod tags;

pub use functions::Declaration;
pub use input::{Input, Outlined};
pub use machine::{Machine, cpu_has};
pub use metadata::{Metadata, NamedMetadata};
pub use module::Module;
