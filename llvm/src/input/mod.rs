//! LLVM IR as input. MLIR would drop its metadata, so only its atomics go through MLIR.

mod block_uses;
mod combining;
mod inline;
mod loops;
mod parsed;
mod program;
mod requests;
mod sites;
mod uses;
mod vendor_atomics;

pub use inline::translate_outlined;
pub use parsed::{Input, Outlined};
pub use sites::FindGroup;
