//! The options that every pass takes.

pub(crate) mod table;

use crate::{Target, target::REGISTRY};
use mlir_atomics_conversions::setup::Settings;
use std::collections::BTreeMap;
use table::{OPTIONS, unknown};

/// A wrong option, target name or pipeline.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{0}")]
pub struct OptionError(pub(crate) String);

/// The options of the passes. They have the names and values of `dialect-opt`'s flags.
///
/// ```
/// let mut options = mlir_atomics::Options::default();
/// options.set("target", "gfx1100")?.set("assume", "coarse_grained,no_nan")?;
/// assert!(options.set("assume", "luck").is_err());
/// # Ok::<(), mlir_atomics::OptionError>(())
/// ```
#[derive(Clone)]
pub struct Options {
    values: BTreeMap<&'static str, String>,
    pub(crate) settings: Settings,
}

impl Default for Options {
    fn default() -> Self {
        Self {
            values: BTreeMap::new(),
            settings: Settings::new(REGISTRY),
        }
    }
}

impl std::fmt::Debug for Options {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        self.values.fmt(f)
    }
}

impl Options {
    /// Sets one of the "Pass options" of `dialect-opt --help`, such as `target` or `assume`. The
    /// value of one that takes none there, such as `explain`, is `true` or `false`.
    pub fn set(&mut self, name: &str, value: &str) -> Result<&mut Self, OptionError> {
        let names = || Vec::from_iter(OPTIONS.iter().map(|option| option.name));
        let option = (OPTIONS.iter().find(|option| option.name == name))
            .ok_or_else(|| OptionError(unknown("option", name, &names())))?;
        (option.apply)(&mut self.settings, value).map_err(OptionError)?;
        self.values.insert(option.name, value.into());
        Ok(self)
    }

    pub(crate) fn target(&self) -> Option<Target> {
        self.values.get("target")?.parse().ok()
    }

    /// As they are written between a pass's braces. A valid value needs no quoting.
    pub(crate) fn to_text(&self) -> String {
        let pairs = self
            .values
            .iter()
            .map(|(name, value)| format!("{name}={value}"));
        pairs.collect::<Vec<_>>().join(" ")
    }
}
