//! A safe layer over LLVM's modules. Nothing in it prints, or ends the process.

mod accesses;
mod bfloat;
mod constants;
mod edit;
pub(crate) mod ffi;
mod flow;
mod functions;
mod instructions;

mod libraries;
mod machine;
mod metadata;
mod nodes;
mod parts;
mod raising;
mod reshape;
mod scalars;
mod symbols;
mod tags;
mod types;
mod values;
mod whole;

pub use edit::{Editor, IntPredicate, RealPredicate};
pub(crate) use flow::{Flow, Loop};
pub use functions::Declaration;
pub use instructions::LlvmBlock;

pub use libraries::{Libraries, link_list};
pub use machine::{Machine, cpu_has, host_cpu};
pub use metadata::{Metadata, NamedMetadata};
pub use nodes::{MetadataItem, MetadataNode};
pub(crate) use reshape::Ends;
pub use symbols::{AttributePlace, LlvmAttribute};
pub use tags::Tag;
pub(crate) use tags::translate_tags;
pub use types::{LlvmType, TypeShape};
pub use values::{LlvmValue, Opcode, RmwOpcode};
pub use whole::Module;
