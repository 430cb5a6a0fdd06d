//! The unexported dialect. `ods/Internal.td` says what its attributes mean.

pub const TAG: &str = "atomic_internal.tag";
pub const WORKGROUP_MEMORY_ONLY: &str = "atomic_internal.workgroup_memory_only";
pub const PLACE: &str = "atomic_internal.place";
pub const LLVM_DENORMALS: &str = "atomic_internal.llvm_denormals";
pub const WRITE_ONLY: &str = "atomic_internal.write_only";
pub const KEEPS_DENORMALS: &str = "atomic_internal.keeps_denormals";
pub const CALLED_AS_IS: &str = "atomic_internal.called_as_is";
pub const ORIGINS: &str = "atomic_internal.origins";
pub const WHEREABOUTS: &str = "atomic_internal.whereabouts";
pub const MERGING_OBSTACLE: &str = "atomic_internal.merging_obstacle";
pub const REDUCTION_OBSTACLE: &str = "atomic_internal.reduction_obstacle";
pub const COMBINED: &str = "atomic_internal.combined";
pub const STANDS_FOR_SITE: &str = "atomic_internal.stands_for_site";

mlir_atomics_ir::dialect_handle!(dialect = mlirGetDialectHandle__atomic_internal__);
