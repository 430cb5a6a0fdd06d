//! Questions about the IR. Nothing here rewrites an atomic.

mod accesses;
mod body;
mod kernels;
mod origins;
mod spaces;
mod symbols;

pub use accesses::AccessReader;
pub use body::{
    BodyChecker, is_annotation, is_speculatable, never_returns, reverse_postorder,
    touches_no_memory, trapping_blocks,
};
pub use kernels::Kernels;
pub use origins::{Origin, Origins, address_sources, is_kernel_argument};
pub use symbols::{Symbols, callee_name, is_call, module_of};
