//! The way from upstream's dialects to AIR, which is LLVM IR in Apple's conventions.

pub mod builtins;
mod finish;
mod ids;
mod kernels;
mod memory;
mod old_syntax;
mod pointers;
mod refusals;
mod versions;

use crate::{Metal, expand, metallib};
use mlir_atomics_ir::{Op, Reported};
use mlir_atomics_llvm::{
    module::{LlvmValue, Metadata, Module, NamedMetadata},
    output::{AuditFailure, CodeOptions, Format, Occurrence, Output, Platform, Requirement},
};

const DATA_LAYOUT: &str = "e-p:64:64:64-i1:8:8-i8:8:8-i16:16:16-i32:32:32-i64:64:64-f32:32:32-\
    f64:64:64-v16:16:16-v24:32:32-v32:32:32-v48:64:64-v64:64:64-v96:128:128-v128:128:128-\
    v192:256:256-v256:256:256-v512:512:512-v1024:1024:1024-n8:16:32";

/// The space of read-only memory. No atomic reaches it, so the mapping table has no row for it.
pub const CONSTANT_SPACE: u32 = 2;
const MAX_BUFFERS: u32 = 31;
const LIMITS: [(&str, u32); 6] = [
    ("air.max_device_buffers", MAX_BUFFERS),
    ("air.max_constant_buffers", MAX_BUFFERS),
    ("air.max_threadgroup_buffers", MAX_BUFFERS),
    ("air.max_textures", 128),
    ("air.max_read_write_textures", 8),
    ("air.max_samplers", 16),
];
const COMPILE_OPTIONS: [&str; 3] = [
    "air.compile.denorms_disable",
    "air.compile.fast_math_disable",
    "air.compile.framebuffer_fetch_enable",
];

impl Output for Metal {
    fn platform(&self) -> Platform {
        let (major, minor) = self.air;
        Platform {
            triple: format!("air64_v{major}{minor}-apple-macosx{}.0.0", self.macos()),
            foreign_layout: Some(DATA_LAYOUT),
            mapping_key: "air",
            is_gpu: true,
            ..Platform::default()
        }
    }

    fn check_format(&self, format: Format) -> Result<(), String> {
        match format {
            Format::Llvm | Format::Metallib | Format::Msl | Format::MslBody => Ok(()),
            _ => Err("only Apple's compiler makes machine code for Metal: \
                      use --emit=llvm, metallib or msl"
                .into()),
        }
    }

    fn prepare_code(&self, code: Op, options: &CodeOptions) -> Result<NamedMetadata, Reported> {
        let platform = self.platform();
        expand::expand(code, &platform, options.index_bitwidth)?;
        memory::allocate_attributions(code);
        pointers::place_arguments(code, platform.named_space("global").unwrap_or_default())?;
        memory::assign_spaces(code, &platform)?;
        memory::hoist_stack_slots(code);
        builtins::lower_barriers(code, self.air);
        let mut metadata = kernels::lower(code, &platform, options)?;
        metadata.extend(self.module_metadata());
        Ok(metadata)
    }

    /// Upstream's steps make more `math` ops. One that stays is refused as a leftover.
    fn replace_simple_ops(&self, code: Op) {
        expand::expand_math(code);
    }

    fn check_llvm_op(&self, op: Op) -> Result<(), String> {
        refusals::check(op, self.msl)
    }

    fn print_source(&self, root: Op, options: &CodeOptions) -> Result<String, Reported> {
        crate::msl::print(*self, root, options)
    }

    fn provide_ids(
        &self,
        module: &mut Module,
        kernel: LlvmValue,
        user: LlvmValue,
    ) -> Result<Vec<LlvmValue>, String> {
        Ok(ids::provide(module, kernel, user))
    }

    fn complete_module(&self, module: &mut Module) -> Result<(), String> {
        versions::reconcile(self, module)?;
        builtins::describe(module);
        module.forbid_library_calls();
        Ok(())
    }

    fn print_module(&self, mut module: Module) -> Result<String, String> {
        self.finish_module(&mut module)?;
        Ok(old_syntax::rewrite(&module.text()))
    }

    fn pack_module(&self, mut module: Module) -> Result<Vec<u8>, String> {
        self.finish_module(&mut module)?;
        self.add_missing_metadata(&mut module);
        let versions = metallib::Versions {
            macos: self.macos(),
            air: self.air,
            msl: versions::stated(&module, "air.language_version").unwrap_or(self.msl),
        };
        metallib::write(&module, &self.platform().triple, DATA_LAYOUT, &versions)
    }

    fn comment_starts(&self) -> &'static [&'static str] {
        &[";"]
    }

    fn audit(&self, _: &Requirement, _: &Occurrence) -> Result<(), AuditFailure> {
        Err(AuditFailure::NoFinalCode)
    }
}

impl Metal {
    /// Leaves in an optimised module only what Apple's compiler takes.
    fn finish_module(&self, module: &mut Module) -> Result<(), String> {
        finish::finish(module, self.msl)
    }

    /// LLVM IR input need not state its versions and options, but a library must.
    fn add_missing_metadata(&self, module: &mut Module) {
        let mut missing = self.module_metadata();
        missing.retain(|(list, _)| metallib::nodes_for_metal(module, list).is_empty());
        for (list, node) in missing {
            module.add_metadata(list, &node);
        }
    }

    fn module_metadata(&self) -> NamedMetadata {
        /// The module flag behaviour that keeps the larger value.
        const MAX: u32 = 7;
        let version = |(major, minor)| [major, minor, 0].map(Metadata::Int);
        let language = [["Metal".into()].as_slice(), &version(self.msl)].concat();
        let flag = |(name, limit): (&str, u32)| vec![MAX.into(), name.into(), limit.into()];
        let flags = LIMITS.map(|limit| ("llvm.module.flags", flag(limit)));
        let options = COMPILE_OPTIONS.map(|option| ("air.compile_options", vec![option.into()]));
        let versions = [
            ("air.version", version(self.air).into()),
            ("air.language_version", language),
        ];
        flags.into_iter().chain(options).chain(versions).collect()
    }
}
