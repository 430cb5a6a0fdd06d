//! Questions about the IR. Nothing here rewrites an atomic.

mod accesses;
mod addresses;
mod body;
mod calls;
mod endings;
mod folding;
mod kernels;
mod mlir_block_uses;
mod mlir_program;
mod origins;
mod program;
mod reduction;
mod spaces;
mod symbols;
mod vendor_atomics;
mod vendors;

pub use accesses::{AccessReader, record_reduction_verdict};
pub use addresses::{address_sources, is_kernel_argument};
pub use body::{
    BodyChecker, is_annotation, is_debug_info, is_elementwise, never_returns, reverse_postorder,
    trapping_blocks,
};
pub use endings::Ending;
pub use folding::{BlockUse, BlockUses};
pub use kernels::KernelAnalysis;
pub use mlir_program::{MlirProgram, describe_at, function_of};
pub use origins::{Origin, Origins};
pub use program::{Definition, Event, Passing, Program, Role};
pub use reduction::{Derivation, MemoryUses, Use, Whereabouts, is_hint, is_unwritten_update};
pub use symbols::{
    Symbols, callee_name, has_body, is_call, is_exit, is_local, is_module, module_of,
};
pub use vendor_atomics::{
    AtomicReader, CallInput, Callee, Guard, NOT_IMPORTED, OldPiece, Source, UNEXPECTED_TYPES,
    VendorAddress, VendorAtomic, VendorCall,
};
pub use vendors::{Vendor, Vendors, call_attributes};
