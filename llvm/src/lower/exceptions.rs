//! The ops that a kernel may not hold, each with its way out. docs/kernels.md lists them.

use super::rewrites::is_scalable;
use mlir_atomics_ir::{NameTable, Op, Reported, report_all};
use std::sync::LazyLock;

/// Why an op is refused, and then its names as a [`NameTable`] takes them.
pub type Exception = (&'static str, &'static str);

pub const MATRIX_OPS: Exception = (
    "has no lowering for this target's matrix units: use vector.contract",
    "gpu.subgroup_mma_{load_matrix,store_matrix,compute,constant_matrix,elementwise}",
);

const NO_SCALABLE_VECTORS: &str = "needs scalable vectors, which no GPU has: use fixed ones";

static ON_EVERY_GPU: LazyLock<NameTable<&str>> = LazyLock::new(|| {
    NameTable::new(&[
        (
            "runs only on the host: move it out of the kernel",
            "gpu.{alloc,dealloc,memcpy,memset,wait,host_register,host_unregister,set_default_device}
             gpu.{launch_func,binary} gpu.create_{2to4_spmat,bsr,coo,coo_aos,csc,csr,dn_tensor}
             gpu.destroy_{dn_tensor,sp_mat} gpu.{sddmm,spmm,spmv}{,_buffer_size}
             gpu.spgemm_{copy,create_descr,destroy_descr,work_estimation_or_compute}
             gpu.{set_csr_pointers,spmat_get_size}",
        ),
        (
            "needs a DMA engine: use memref.copy",
            "{affine,memref}.dma_{start,wait}",
        ),
        (
            "calls a library that only the host has: use gpu.printf",
            "vector.print",
        ),
        (NO_SCALABLE_VECTORS, "vector.{vscale,scalable.*}"),
        (
            "is lowered only to SPIR-V: store the matrix, and read its elements from memory",
            "gpu.subgroup_mma_{extract,insert}_thread_local",
        ),
        (
            "is a step of upstream's vector distribution: finish that first, or use scf.if on gpu.lane_id",
            "gpu.warp_execute_on_lane_0",
        ),
    ])
});

pub fn reason_on_every_gpu(op: &str) -> Option<&'static str> {
    ON_EVERY_GPU.get(op)
}

/// Refuses what no GPU takes, and what this one does not.
pub fn refuse(code: Op, own: &[Exception]) -> Result<(), Reported> {
    let (own, mut errors) = (NameTable::new(own), Vec::new());
    code.walk(|op| {
        let is_listed = matches!(op.dialect(), "affine" | "gpu" | "memref" | "vector");
        let listed = is_listed.then(|| own.get(op.name()).or(reason_on_every_gpu(op.name())));
        let makes_scalable = || {
            (is_listed || op.dialect() == "arith")
                && op.results().iter().any(|it| is_scalable(it.ty()))
        };
        let reason = listed
            .flatten()
            .or_else(|| makes_scalable().then_some(NO_SCALABLE_VECTORS));
        errors.extend(reason.map(|reason| op.error(format!("`{}` {reason}", op.name()))));
    });
    report_all(errors.into_iter().map(Err::<(), _>)).map(drop)
}
