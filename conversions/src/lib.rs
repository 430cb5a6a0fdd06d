//! The conversions between levels. None of them names a target.
//!
//! This crate is internal to `mlir-atomics`: only what that crate re-exports is stable.

mod access;
mod address;
mod audit;
mod bits;
mod body;
mod explain;
mod fold;
mod import;
mod instruction;
mod lanes;
mod legalize;
mod llvm;
mod origin;
mod padding;
mod plan;
mod query;
mod rmw;
mod select;
mod sequence;
mod settings;
mod symbols;
mod target;
mod to_llvm;
mod uses;

pub use audit::{Audit, Lack, Occurrence, Requirement};
pub use explain::explain;
pub use fold::convert_atomic_to_mem;
pub use import::import_atomics;
pub use instruction::{Instruction, InstructionKind};
pub use lanes::LaneOp;
pub use legalize::legalize_mem;
pub use llvm::LlvmOps;
pub use plan::{Action, Outcome, Plan, Planner, Refusal, Rule};
pub use query::{Merging, Operation, Query};
pub use select::convert_mem_to_target;
pub use sequence::Sequence;
pub use settings::Settings;
pub use symbols::Symbols;
pub use target::{Family, Target, Targets};
pub use to_llvm::{convert_target_to_llvm, llvm_atomic, llvm_fence};
pub use uses::{bit_test, flag_test};
