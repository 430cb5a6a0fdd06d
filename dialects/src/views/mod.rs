//! Typed views of the `atomic` and `mem` ops, which read them and build them.

mod access;
mod address;
mod lanes;
mod spaces;

pub use access::{MemAccess, build_fence, fence_of, is_mem_atomic, kind_of, result_types};
pub use address::Address;
pub use lanes::LaneOp;
pub use spaces::WrittenSpace;
