//! What a target tells this crate.

use crate::{
    Format, Settings, SoftFloats, TargetPatterns,
    llvm::{Machine, Module, NamedMetadata},
};
use mlir_atomics_dialects::{
    ir::{Attr, Op, Reported},
    mapping,
    table::Facts,
};

/// What a target adds to the way from upstream's dialects to its final code, in the order of use.
pub trait Backend {
    fn platform(&self) -> Platform;

    /// Refuses a format that the target lacks.
    fn check_format(&self, _format: Format) -> Result<(), String> {
        Ok(())
    }

    /// Rewrites what upstream cannot lower, in `code`, the one module that holds every function.
    fn prepare_code(&self, _code: Op, _: &Settings) -> Result<NamedMetadata, Reported> {
        Ok(Vec::new())
    }

    /// Replaces ops just before the conversion to LLVM, when earlier steps have made all theirs.
    fn replace_simple_ops(&self, _code: Op) {}

    /// Refuses an op of the `llvm` dialect that the target cannot take.
    fn check_llvm_op(&self, _op: Op) -> Result<(), String> {
        Ok(())
    }

    /// Adds what the module needs before it is optimised.
    fn complete_module(&self, _module: &mut Module) -> Result<(), String> {
        Ok(())
    }

    fn print_module(&self, module: Module) -> Result<String, String> {
        Ok(module.text())
    }

    /// Turns LLVM's object into one that the target's loader takes.
    fn link_object(&self, object: Vec<u8>) -> Result<Vec<u8>, String> {
        Ok(object)
    }
}

/// A target's facts.
#[derive(Clone, Debug, Default)]
pub struct Platform {
    pub triple: String,
    pub cpu: String,
    /// Atomics that were lowered for one chip of the family are wrong on another.
    pub needs_exact_cpu: bool,
    pub features: &'static str,
    /// Function attributes that the audit's copy needs, so that each instruction shows its line.
    pub audit_attributes: &'static [(&'static str, &'static str)],
    /// The data layout of a target that LLVM has no back end for.
    pub foreign_layout: Option<&'static str>,
    /// The target's key in the mapping table.
    pub mapping_key: &'static str,
    pub is_gpu: bool,
    /// Upstream's dialect for the target's intrinsics.
    pub intrinsic_dialect: Option<&'static str>,
    pub patterns: Option<TargetPatterns>,
    /// How the names start in the vendor's device library, which we cannot link.
    pub library_prefixes: &'static [&'static str],
    pub soft_floats: SoftFloats,
}

impl Platform {
    pub fn data_layout(&self) -> Result<String, String> {
        match self.foreign_layout {
            Some(layout) => Ok(layout.into()),
            None => Ok(Machine::new(self, 0)?.data_layout()),
        }
    }

    /// The number of a space that the mapping table names.
    pub fn named_space(&self, name: &'static str) -> Option<u32> {
        let (table, facts) = (mapping::builtin(), Facts::default().word(name));
        table
            .get("address", self.mapping_key, &facts)?
            .0
            .parse()
            .ok()
    }

    /// The number of a memref's memory space.
    pub fn address_space(&self, space: Option<Attr>) -> Option<u32> {
        let Some(space) = space else {
            return self.named_space("generic");
        };
        if let Some(number) = space.as_int() {
            return number.try_into().ok();
        }
        self.named_space(match space.to_string().as_str() {
            "#gpu.address_space<global>" => "global",
            "#gpu.address_space<workgroup>" => "workgroup",
            "#gpu.address_space<private>" => "private",
            "#amdgpu.address_space<fat_raw_buffer>" => "buffer",
            _ => return None,
        })
    }
}
