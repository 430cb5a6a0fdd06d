//! The ids and sizes that a target has no register for.

use mlir_atomics_ir::{Attr, Builder, Error, Op, Reported, Value, report_all};

/// Marks the outermost module when its host code asks for clusters.
const LAUNCHES_CLUSTERS: &str = "launches_clusters";

/// Replaces a `gpu.num_subgroups`. The last subgroup may be partial.
pub fn count_subgroups(op: Op) {
    let (b, index) = (Builder::before(op), op.result(0).ty());
    let [x, y, z] = ["x", "y", "z"].map(|axis| {
        let axis = b.context().parse_attr(&format!("#gpu<dim {axis}>"));
        b.op("gpu.block_dim").attr("dimension", axis).value(index)
    });
    let lanes = b.op("gpu.subgroup_size").value(index);
    let threads = b.mul(b.mul(x, y), z);
    op.replace_with(&[b.binary("arith.ceildivui", threads, lanes)]);
}

/// To be called while `root` still has its host code.
pub fn note_cluster_launches(root: Op) {
    const CLUSTER_SIZE_SEGMENT: usize = 7;
    let has_clusters = |op: Op| {
        let segments = || op.attr("operandSegmentSizes").map(Attr::ints);
        op.name() == "gpu.launch_func"
            && segments().is_some_and(|sizes| sizes.get(CLUSTER_SIZE_SEGMENT) == Some(&1))
    };
    if !root.collect(has_clusters).is_empty() {
        root.set_attr(LAUNCHES_CLUSTERS, root.context().unit_attr());
    }
}

/// For a target without clusters, where each workgroup is a cluster of its own.
pub fn lower_without_clusters(code: Op) -> Result<(), Reported> {
    let ops = code.collect(|op| op.name().starts_with("gpu.cluster_"));
    let asks_for_clusters = |owner: Op| {
        let sizes = owner.attr("known_cluster_size").map(Attr::ints);
        owner.has(LAUNCHES_CLUSTERS) || sizes.into_iter().flatten().any(|size| size != 1)
    };
    if ops.is_empty() {
        return Ok(());
    }
    let is_asked = (code.children().chain(code.ancestors())).any(asks_for_clusters);
    let lower = |op: Op| -> Result<(), Error> {
        if is_asked {
            return Err(op.error(
                "this target has no clusters of several workgroups: launch the kernel without them",
            ));
        }
        let (b, index) = (Builder::before(op), op.result(0).ty());
        let of_workgroup = |name| b.op(name).attr("dimension", op.attr("dimension"));
        let value: Value = match op.name() {
            "gpu.cluster_id" => of_workgroup("gpu.block_id").value(index),
            "gpu.cluster_dim" => of_workgroup("gpu.grid_dim").value(index),
            "gpu.cluster_block_id" => b.constant(index, 0),
            _ => b.constant(index, 1),
        };
        op.replace_with(&[value]);
        Ok(())
    };
    report_all(ops.into_iter().map(lower)).map(drop)
}
