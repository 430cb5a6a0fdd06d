use crate::OptionError;
use mlir_atomics_conversions::Family;
use std::{fmt, str::FromStr, sync::Arc};

pub(crate) static FAMILIES: [Family; 4] = [
    mlir_atomics_metal::FAMILY,
    mlir_atomics_amdgpu::FAMILY,
    mlir_atomics_x86::FAMILY,
    mlir_atomics_nvptx::FAMILY,
];

/// A chip or language version, parsed from a name such as `metal-3.2`, `gfx942`, `znver5` or `sm_90`.
#[derive(Clone)]
pub struct Target(pub(crate) Arc<dyn mlir_atomics_conversions::Target>);

impl Target {
    /// The names of the targets. Any other x86-64 CPU that LLVM knows is one too.
    pub fn names() -> Vec<String> {
        FAMILIES
            .iter()
            .flat_map(|family| (family.names)())
            .collect()
    }
}

impl FromStr for Target {
    type Err = OptionError;

    fn from_str(name: &str) -> Result<Self, OptionError> {
        Family::target(&FAMILIES, name)
            .map(Self)
            .map_err(OptionError)
    }
}

impl fmt::Display for Target {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        self.0.fmt(f)
    }
}

impl fmt::Debug for Target {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "Target({self})")
    }
}
