//! The options that every pass takes.

pub(crate) mod table;
mod values;

pub use values::{Denial, IndexWidth, Mode};

use crate::{Target, target::REGISTRY};
use mlir_atomics_conversions::setup::Settings;
use table::{Declaration, OPTIONS};

/// A wrong option, target name or pipeline.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{0}")]
pub struct OptionError(pub(crate) String);

/// The options of the passes. They have the names and values of `dialect-opt`'s flags.
///
/// Each has a typed setter, and [`set`](Self::set) takes any of them as text.
///
/// ```
/// use mlir_atomics::{Denial, Options, Promise};
///
/// let mut options = Options::default();
/// options
///     .target("gfx1100".parse()?)
///     .assume([Promise::CoarseGrained, Promise::NoNan])
///     .deny([Denial::CasLoop]);
///
/// options.set("import-scope", "device")?;
/// assert!(options.set("assume", "luck").is_err());
/// # Ok::<(), mlir_atomics::OptionError>(())
/// ```
#[derive(Clone)]
pub struct Options {
    pub(crate) settings: Settings,
}

impl Default for Options {
    fn default() -> Self {
        Self {
            settings: Settings::new(REGISTRY),
        }
    }
}

impl std::fmt::Debug for Options {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        let entries = self.changed().map(|(option, value)| (option.name, value));
        f.debug_map().entries(entries).finish()
    }
}

impl Options {
    /// Sets one of the "Pass options" of `dialect-opt --help`, such as `target` or `assume`. The
    /// value of one that takes none there, such as `explain`, is `true` or `false`.
    ///
    /// It calls the setter of that name, so `deny` and `link` add to what they had.
    pub fn set(&mut self, name: &str, value: &str) -> Result<&mut Self, OptionError> {
        let names = || OPTIONS.iter().map(|option| option.name);
        let option = (OPTIONS.iter().find(|option| option.name == name))
            .ok_or_else(|| values::unknown("option", name, names()))?;
        (option.set)(self, value.as_ref())?;
        Ok(self)
    }

    pub(crate) fn given_target(&self) -> Option<Target> {
        self.settings.target.as_ref()?.to_string().parse().ok()
    }

    /// As they are written between a pass's braces. No value that a pass takes needs quoting.
    pub(crate) fn to_text(&self) -> String {
        let pairs = (self.changed())
            .filter(|(option, _)| option.is_for_passes())
            .map(|(option, value)| format!("{}={value}", option.name));
        pairs.collect::<Vec<_>>().join(" ")
    }

    /// The options that do not have their default, with their values.
    fn changed(&self) -> impl Iterator<Item = (&'static Declaration, String)> {
        (OPTIONS.iter())
            .map(|option| (option, (option.read)(&self.settings)))
            .filter(|(option, value)| *value != option.default())
    }

    fn change(&mut self, change: impl FnOnce(&mut Settings)) -> &mut Self {
        change(&mut self.settings);
        self
    }
}
