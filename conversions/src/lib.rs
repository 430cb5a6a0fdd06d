//! The conversions between levels. None of them names a target.
//!
//! Each folder imports only from those before it: `plan`, `analysis`, `rewrite`, `setup`, and then
//! the passes, which do not import from each other, and last `order_dependent`.
//!
//! This crate is internal to `mlir-atomics`: only what that crate re-exports is stable.

pub mod analysis;
pub mod combine;
mod fold;
pub mod import;
mod legalize;
pub mod order_dependent;
pub mod plan;
pub mod rewrite;
mod select;
pub mod setup;

pub use combine::combine_updates;
pub use fold::convert_atomic_to_mem;
pub use import::import_atomics;
pub use legalize::legalize_mem;
pub use select::convert_mem_to_target;
