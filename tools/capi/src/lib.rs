//! The functions of `include/mlir-atomics.h`, and the entry points of the `mlir-opt` plugin.

mod exports;
mod options;
mod query;
