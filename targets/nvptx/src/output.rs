//! The way from upstream's dialects to PTX.

use crate::{Nvptx, THREAD_BOUND, subgroups::WARP_SIZE};
use mlir_atomics_conversions::{analysis::is_local, combine::bound_outlined_launches};
use mlir_atomics_ir::{Builder, Op, Reported};
use mlir_atomics_llvm::{
    lower::{exceptions, ids, run_passes, subgroups},
    module::{Module, NamedMetadata},
    output::{
        AuditFailure, CodeOptions, DeviceMath, Format, Occurrence, Output, Platform, Requirement,
    },
};

mlir_atomics_llvm::target_patterns!(NVVM_PATTERNS = atomicsAddNvvmPatterns);

impl Output for Nvptx {
    fn platform(&self) -> Platform {
        Platform {
            triple: "nvptx64-nvidia-cuda".into(),
            cpu: self.chip.into(),
            features: format!("+ptx{}", self.version()),
            foreign_layout: None,
            mapping_key: "ptx",
            is_gpu: true,
            intrinsic_dialect: Some("nvvm"),
            patterns: Some(NVVM_PATTERNS),
            library_prefixes: &["__nv_"],
            ..Platform::default()
        }
    }

    fn check_format(&self, format: Format) -> Result<(), String> {
        match format {
            Format::Obj => Err("NVPTX has no object format: \
                                use --emit=asm, and give the PTX to ptxas"
                .into()),
            _ => mlir_atomics_llvm::output::check_llvm_format(format),
        }
    }

    fn prepare_code(&self, code: Op, _: &CodeOptions) -> Result<NamedMetadata, Reported> {
        exceptions::refuse(code, &[])?;
        if self.sm < 90 {
            ids::lower_without_clusters(code)?;
        }
        subgroups::expand(code, self)?;
        bound_outlined_launches(code, THREAD_BOUND);
        // Some nvvm ops have no intrinsic, and become inline assembly.
        if !code.collect(|op| op.dialect() == "nvvm").is_empty() {
            run_passes(code, "convert-nvvm-to-llvm")?;
        }
        Ok(Vec::new())
    }

    fn device_math(&self) -> Option<&'static DeviceMath> {
        Some(&crate::math::MATH)
    }

    fn configure_library(&self, module: &mut Module) -> Result<(), String> {
        crate::math::configure_library(self, module)
    }

    fn replace_simple_ops(&self, code: Op) {
        for size in code.collect(|op| op.name() == "gpu.subgroup_size") {
            let (b, index) = (Builder::before(size), size.result(0).ty());
            size.replace_with(&[b.constant(index, WARP_SIZE.into())]);
        }
    }

    /// Upstream defines dynamic workgroup memory with no bytes, so it would overlap the static.
    fn finish_code(&self, code: Op) {
        let is_dynamic = |op: &Op| {
            let name = op.string_attr("sym_name").unwrap_or_default();
            op.name() == "llvm.mlir.global" && name.starts_with("__dynamic_shmem_")
        };
        for global in code.children().filter(is_dynamic) {
            let external = code.context().parse_attr("#llvm.linkage<external>");
            global.set_attr("linkage", external);
        }
    }

    fn check_llvm_op(&self, op: Op) -> Result<(), String> {
        if let ("llvm.mlir.global", Some(space @ (2 | 6..))) =
            (op.name(), op.int_attr("addr_space"))
        {
            return Err(format!(
                "PTX has no variables in address space {space}: use global (1) or shared (3) memory"
            ));
        }
        let is_function = op.name() == "llvm.func";
        let Some(name) = is_function.then(|| op.string_attr("sym_name")).flatten() else {
            return Ok(());
        };
        let is_plain = name
            .chars()
            .all(|c| c.is_ascii_alphanumeric() || "_$".contains(c));
        // LLVM renames local functions itself, and intrinsics leave no name behind.
        match is_plain || name.starts_with("llvm.") || is_local(op) {
            true => Ok(()),
            false => Err(format!(
                "PTX cannot spell `{name}`: use letters, digits, _ and $"
            )),
        }
    }

    fn comment_starts(&self) -> &'static [&'static str] {
        &[";", "//"]
    }

    fn audit(&self, requirement: &Requirement, code: &Occurrence) -> Result<(), AuditFailure> {
        crate::audit::audit(requirement, code)
    }
}
