//! The unexported dialect. `ods/Internal.td` says what its attributes mean.

pub const TAG: &str = "atomic_internal.tag";
pub const WORKGROUP_MEMORY_ONLY: &str = "atomic_internal.workgroup_memory_only";
pub const ORIGINS: &str = "atomic_internal.origins";
pub const MERGING_OBSTACLE: &str = "atomic_internal.merging_obstacle";

mlir_atomics_ir::dialect_handle!(dialect = mlirGetDialectHandle__atomic_internal__);
