//! The way from upstream's dialects to an AMD code object.

mod features;
mod ids;
pub mod link;
mod math;

use crate::{Amdgpu, target_id::TRIPLE};
use mlir_atomics_ir::{Attr, Builder, Op, Reported};
use mlir_atomics_llvm::{
    lower::{
        exceptions,
        ids::lower_without_clusters,
        kernel::{axis, is_kernel},
        subgroups,
    },
    module::{LlvmValue, Module, NamedMetadata},
    output::{AuditFailure, CodeOptions, DeviceMath, Occurrence, Output, Platform, Requirement},
};

mlir_atomics_llvm::target_patterns!(ROCDL_PATTERNS = atomicsAddRocdlPatterns);

const MAX_WORKGROUP_SIZE: i64 = 1024;

impl Output for Amdgpu {
    fn platform(&self) -> Platform {
        Platform {
            triple: TRIPLE.into(),
            cpu: self.processor.into(),
            patterns_cpu: self.is_generic().then_some(self.chip),
            features: features::list(self),
            mapping_key: "gcn",
            needs_exact_cpu: true,
            // A clause has one line for all its accesses. It is formed last, and moves none of them.
            audit_attributes: &[("amdgpu-hard-clause-length-limit", "1")],
            is_gpu: true,
            intrinsic_dialect: Some("rocdl"),
            patterns: Some(ROCDL_PATTERNS),
            library_prefixes: &["__ocml_", "__ockl_"],
            ..Platform::default()
        }
    }

    fn prepare_code(&self, code: Op, _: &CodeOptions) -> Result<NamedMetadata, Reported> {
        const LIMIT: &str = "rocdl.flat_work_group_size";
        exceptions::refuse(code, &[exceptions::MATRIX_OPS])?;
        if self.chip != "gfx1250" {
            lower_without_clusters(code)?;
        }
        subgroups::expand(code, self)?;
        code.context().load_dialect("amdgpu");
        // Upstream's limit of 256 threads would make larger launches fail.
        let is_open = |op: &Op| !op.has(LIMIT) && !op.has("rocdl.max_flat_work_group_size");
        for kernel in code.children().filter(|&op| is_kernel(op)).filter(is_open) {
            let range = match kernel.attr("known_block_size") {
                Some(sizes) => format!(
                    "{0},{0}",
                    sizes.ints().into_iter().fold(1, i64::saturating_mul)
                ),
                None => format!("1,{MAX_WORKGROUP_SIZE}"),
            };
            kernel.set_attr(LIMIT, code.context().string_attr(&range));
        }
        Ok(Vec::new())
    }

    fn replace_simple_ops(&self, code: Op) {
        let sizes = code.collect(|op| matches!(op.name(), "gpu.block_dim" | "gpu.grid_dim"));
        sizes.into_iter().for_each(load_launch_size);
    }

    /// Upstream leaves dynamic workgroup memory unaligned, so its words might start anywhere.
    fn finish_code(&self, code: Op) {
        let is_dynamic = |op: &Op| {
            let name = op.string_attr("sym_name").unwrap_or_default();
            op.name() == "llvm.mlir.global" && name.starts_with("__dynamic_shmem_")
        };
        for global in code.children().filter(is_dynamic) {
            let bytes = global.int_attr("alignment").unwrap_or(0).max(16);
            global.set_attr("alignment", code.context().int_attr(64, bytes));
        }
    }

    fn provide_ids(
        &self,
        module: &mut Module,
        kernel: LlvmValue,
        _: LlvmValue,
    ) -> Result<Vec<LlvmValue>, String> {
        ids::provide(module, kernel).map(|()| Vec::new())
    }

    fn device_math(&self) -> Option<&'static DeviceMath> {
        Some(&math::MATH)
    }

    fn configure_library(&self, module: &mut Module) -> Result<(), String> {
        math::configure_library(self, module);
        Ok(())
    }

    fn complete_module(&self, module: &mut Module) -> Result<(), String> {
        features::complete_lists(self, module);
        features::state_code_object_version(self, module)
    }

    fn link_object(&self, object: Vec<u8>) -> Result<Vec<u8>, String> {
        link::code_object(&object)
    }

    fn comment_starts(&self) -> &'static [&'static str] {
        &[";"]
    }

    fn audit(&self, requirement: &Requirement, code: &Occurrence) -> Result<(), AuditFailure> {
        crate::audit::audit(self, requirement, code)
    }
}

/// Reads a size from the kernel's hidden arguments. Upstream would call ROCm's device library.
fn load_launch_size(op: Op) {
    const CONSTANT_SPACE: u32 = 4;
    // Three 32-bit counts of workgroups come first, and then a workgroup's three 16-bit sizes.
    let (bits, first) = if op.name() == "gpu.grid_dim" {
        (32, 0)
    } else {
        (16, 6)
    };
    let (b, context) = (Builder::before(op), op.context());
    let (ty, pointer) = (context.int_type(bits), context.pointer_type(CONSTANT_SPACE));
    let hidden = (b.op("llvm.call_intrinsic").segments(&[&[], &[]]))
        .attr("op_bundle_sizes", context.i32_array_attr(&[]))
        .string("intrin", "llvm.amdgcn.implicitarg.ptr")
        .value(pointer);
    let position = first + axis(op).unwrap_or(0) as i32;
    let place = (b.op("llvm.getelementptr").operands(&[hidden]))
        .attr("rawConstantIndices", context.i32_array_attr(&[position]))
        .attr("elem_type", Attr::of_type(ty))
        .value(pointer);
    let size = b
        .op("llvm.load")
        .operands(&[place])
        .flag("invariant", true)
        .value(ty);
    op.replace_with(&[b.cast("arith.index_castui", size, op.result(0).ty())]);
}
