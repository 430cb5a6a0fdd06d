//! LLVM IR as input. MLIR would drop its metadata, so only its atomics go through MLIR.

mod block_uses;
mod combining;
mod inline;
mod parsed;
mod program;
mod sites;
mod uses;
mod vendor_atomics;

pub use inline::translate_outlined;
pub use parsed::{Input, Outlined};
pub use sites::FindGroup;
