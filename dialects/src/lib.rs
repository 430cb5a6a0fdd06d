//! The `atomic` and `mem` dialects, typed views of their ops, and the mapping table.
//!
//! This crate is internal to `mlir-atomics`: only what that crate re-exports is stable.

pub mod internal;
mod llvm_numbers;
pub mod mapping;
pub mod ods;
mod query;
pub mod table;
pub mod terms;
pub mod views;
mod vocabulary;

pub use llvm_numbers::{LLVM_ORDERINGS, llvm_bin_op};
pub use query::{Merging, Operation, Query};
pub use vocabulary::{Ordering, Promise, Promises, RmwKind, Scope, Space};

mlir_atomics_ir::dialect_handle!(
    /// The `atomic` dialect.
    atomic_dialect = mlirGetDialectHandle__atomic__
);
mlir_atomics_ir::dialect_handle!(
    /// The `mem` dialect.
    mem_dialect = mlirGetDialectHandle__mem__
);
