//! What the analysis needs to know of AIR's kernels and functions.

use mlir_atomics_conversions::analysis::Vendor;
use mlir_atomics_ir::{Effects, NameTable};
use std::sync::LazyLock;

pub const VENDOR: Vendor = Vendor {
    // Metal takes SPIR modules too.
    kernel_convention: Some(("spir_kernelcc", 76)),
    kernel_metadata: Some("air.kernel"),
    effects: |name| EFFECTS.get(name),
    ..Vendor::NONE
};

static EFFECTS: LazyLock<NameTable<Effects>> = LazyLock::new(|| {
    NameTable::new(&[
        (Effects::ORDERED_ACCESS, "air.atomic.{global,local}.*"),
        (Effects::JOINT_ACCESS, "air.{wg,simdgroup}.barrier"),
        (Effects::LANES,
            "air.simd_{sum,product,min,max,and,or,xor,all,any,ballot,active_threads_mask,is_first}.*
             air.simd_prefix_{in,ex}clusive_{sum,product}.* air.simd_broadcast{,_first}.*
             air.simd_shuffle{,_xor,_up,_down,_rotate_up,_rotate_down}.*"),
    ])
});
