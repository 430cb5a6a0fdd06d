//! The targets, from the one registry.

use crate::OptionError;
use mlir_atomics_conversions::setup::{Family, Registry};
use mlir_atomics_llvm::{input::FindGroup, module::host_cpu, output::Output};
use std::{fmt, str::FromStr, sync::Arc};

/// Gives `None` for a name that is not of its family.
type Parser = fn(&str) -> Option<Result<Arc<dyn Output>, String>>;

macro_rules! targets {
    ($(#[$help:meta] $pass:ident = $number:literal => $folder:ident, $library:ident, $back_ends:tt;)*) => {
        pub(crate) const FAMILIES: &[&Family] = &[$(&$library::FAMILY),*];
        pub(crate) const GROUP_FINDERS: &[FindGroup] = &[$($library::FIND_GROUP),*];
        const PARSERS: &[Parser] = &[$($library::parse),*];
    };
}
include!("../targets/registry.rs");

pub(crate) const REGISTRY: Registry = Registry {
    families: FAMILIES,
    parse: |name| Ok(parse(name)?),
};

pub(crate) fn parse(name: &str) -> Result<Arc<dyn Output>, String> {
    let name = &match name.strip_prefix("native") {
        Some(options) if options.is_empty() || options.starts_with(',') => host_cpu() + options,
        _ => name.to_owned(),
    };
    let unknown = || {
        let defaults = Vec::from_iter(FAMILIES.iter().map(|family| family.default_target));
        let examples = defaults.join(", ");
        Err(format!(
            "--list-targets shows the targets, such as {examples}"
        ))
    };
    let parsed = PARSERS.iter().find_map(|parse| parse(name));
    (parsed.unwrap_or_else(unknown))
        .map_err(|way_out| format!("unknown target '{name}': {way_out}"))
}

/// A chip or language version, parsed from a name such as `metal-3.2`, `gfx942`, `znver5` or `sm_90`.
/// `native` is the CPU that this runs on.
#[derive(Clone)]
pub struct Target(pub(crate) Arc<dyn Output>);

impl Target {
    /// The names of the targets. Any other x86-64 or AArch64 CPU that LLVM knows is one too.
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
        parse(name).map(Self).map_err(OptionError)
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
