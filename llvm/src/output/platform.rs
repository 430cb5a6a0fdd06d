//! What LLVM and upstream's conversions need to know of a target.

use crate::module::Machine;
use mlir_atomics_dialects::{mapping, table::Facts, views::WrittenSpace};
use mlir_atomics_ir::Attr;
use mlir_sys::MlirStringRef;
use std::ffi::c_void;

/// A C++ function that is given a type converter, a pattern set to add to, and the CPU's name.
pub type TargetPatterns = unsafe extern "C" fn(*mut c_void, *mut c_void, MlirStringRef);

/// Defines a constant for a [`TargetPatterns`] function of a target's C++ glue.
#[macro_export]
macro_rules! target_patterns {
    ($name:ident = $symbol:ident) => {
        #[allow(unsafe_code)]
        const $name: $crate::output::TargetPatterns = {
            use std::ffi::c_void;
            unsafe extern "C" {
                fn $symbol(_: *mut c_void, _: *mut c_void, _: $crate::MlirStringRef);
            }
            $symbol
        };
    };
}

#[derive(Clone, Debug, Default)]
pub struct Platform {
    pub triple: String,
    pub cpu: String,
    /// Atomics that were lowered for one chip of the family are wrong on another.
    pub needs_exact_cpu: bool,
    /// The chip that upstream's patterns are for, where they do not know `cpu`.
    pub patterns_cpu: Option<&'static str>,
    pub features: String,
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
    /// How the names start in the vendor's device library.
    pub library_prefixes: &'static [&'static str],
}

impl Platform {
    pub fn machine(&self, opt_level: u8) -> Result<Machine, String> {
        Machine::new(&self.triple, &self.cpu, &self.features, opt_level)
    }

    pub fn data_layout(&self) -> Result<String, String> {
        match self.foreign_layout {
            Some(layout) => Ok(layout.into()),
            None => Ok(self.machine(0)?.data_layout()),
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
        match WrittenSpace::of_attribute(space).ok()? {
            WrittenSpace::Number(number) => Some(number),
            WrittenSpace::Named(space) => self.named_space(space.name()),
        }
    }
}
