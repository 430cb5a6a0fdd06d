//! Keeps every launch of an MLIR kernel possible, though combining may take more registers.

use crate::plan::ThreadBound;
use mlir_atomics_ir::Op;

/// Has the vendor's compiler leave registers for the largest workgroup, unless the kernel says how
/// large its own are. A `gpu.launch` is no function yet, so its barriers carry the attribute.
pub fn bound_threads(kernel: Op, bound: ThreadBound) {
    let own = ["known_block_size", bound.attribute].into_iter();
    if (own.chain(bound.unless.iter().copied())).any(|name| kernel.has(name)) {
        return;
    }
    let carriers = match kernel.name() {
        "gpu.launch" => kernel.collect(|op| op.name() == "gpu.barrier"),
        _ => vec![kernel],
    };
    let threads = kernel.context().i32_array_attr(&[bound.threads]);
    for carrier in carriers {
        carrier.set_attr(bound.attribute, threads);
    }
}

/// Moves the attribute from those barriers to their kernels, once the launches are outlined.
pub fn bound_outlined_launches(code: Op, bound: ThreadBound) {
    for barrier in code.collect(|op| op.name() == "gpu.barrier" && op.has(bound.attribute)) {
        barrier.remove_attr(bound.attribute);
        if let Some(kernel) = barrier.ancestors().find(|op| op.name() == "gpu.func") {
            bound_threads(kernel, bound);
        }
    }
}
