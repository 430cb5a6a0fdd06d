//! A thin layer over the IR that melior holds, made for rewriting it.
//!
//! melior ties each reference to its owner's borrow, which a pass that edits in place cannot
//! keep. These handles are `Copy` and have no lifetime. As in C++, one must not be used after its
//! op is erased, so they never reach the public API.

mod arithmetic;
mod attribute;
mod builder;
mod control;
mod error;
mod glue;
mod op;
mod region;
mod types;
mod value;

pub use arithmetic::Predicate;
pub use attribute::{Attr, Location};
pub use builder::{Builder, NewOp};
pub use control::types_of;
pub use error::{Error, Reported, report_all};
pub use glue::Context;
#[doc(hidden)]
pub use glue::{DialectHandle, MlirDialectHandle};
pub use op::Op;
pub use region::{Block, Region};
pub use types::Type;
pub use value::Value;
