//! The `atomic` and `mem` dialects, their vocabulary, and the mapping table.
//!
//! This crate is internal to `mlir-atomics`: only what that crate re-exports is stable.

pub mod ir;
pub mod mapping;
pub mod ods;
pub mod table;
mod value_type;
mod vocabulary;

pub use value_type::{Float, Scalar, Shape, ValueType};
pub use vocabulary::{Ordering, Promise, Promises, RmwKind, Scope, Space};

crate::dialect_handle!(
    /// The `atomic` dialect.
    atomic_dialect = mlirGetDialectHandle__atomic__
);
crate::dialect_handle!(
    /// The `mem` dialect.
    mem_dialect = mlirGetDialectHandle__mem__
);
