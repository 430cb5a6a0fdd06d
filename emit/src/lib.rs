//! Takes a module whose atomics are lowered to LLVM IR, assembly or an object.
//!
//! This crate is internal to `mlir-atomics`: only what that crate re-exports is stable.

/// What a target adds to the way from upstream's dialects to its final code.
pub trait Backend {}
