//! melior's typed wrappers and builders, generated from the ODS declarations.
#![allow(unsafe_code, missing_docs, clippy::all)]

melior::dialect! {
    name: "atomic",
    files: ["Atomic.td"],
    include_directory_env_vars: ["MLIR_ATOMICS_ODS"],
}

melior::dialect! {
    name: "mem",
    files: ["Mem.td"],
    include_directory_env_vars: ["MLIR_ATOMICS_ODS"],
}
