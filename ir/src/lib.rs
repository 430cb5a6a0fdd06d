//! Handles to MLIR's IR, a builder, and what an op may do.
//!
//! melior is the boundary that users see, and this is the rewriter behind it. melior ties each
//! reference to its owner's borrow, which a pass that edits in place cannot keep, and it can
//! neither iterate a value's uses nor hash a value. These handles are `Copy` and have no lifetime.
//! As in C++, one must not be used after its op is erased, so they never reach the public API.
//!
//! This crate is internal to `mlir-atomics`: only what that crate re-exports is stable.

mod affine;
mod arithmetic;
mod attribute;
mod builder;
mod control;
mod declarations;
mod diagnostic;
mod effects;
mod erased;
mod error;
mod handle;
mod llvm_ops;
mod name_table;
mod op;
mod region;
mod types;
mod value;
mod value_type;

pub use arithmetic::Predicate;
pub use attribute::{Attr, Location};
pub use builder::{Builder, NewOp};
pub use control::types_of;
pub use declarations::Declared;
pub use diagnostic::diagnostic_records;
pub use effects::Effects;
pub use erased::catching_stale_handles;
pub use error::{Error, Reported, report_all};
pub use handle::Context;
#[doc(hidden)]
pub use handle::{DialectHandle, MlirDialectHandle};
pub use name_table::{NameSet, NameTable};
pub use op::Op;
pub use region::{Block, Region};
pub use types::Type;
pub use value::Value;
pub use value_type::{Float, Scalar, Shape, ValueType};
