//! The values of the options, and how each is read from text.

use crate::{OptionError, Ordering, Promise, Scope, Target, target::FAMILIES};
use mlir_atomics_conversions::plan::Combining;
use mlir_atomics_dialects::Merging;
use std::{ffi::OsStr, fmt::Display, path::PathBuf};
use strum::VariantArray;

/// What [`Options::deny`](crate::Options::deny) makes an error.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, strum::Display, VariantArray)]
#[strum(serialize_all = "kebab-case")]
#[non_exhaustive]
pub enum Denial {
    /// An atomic that ends as a compare-exchange loop, whoever builds the loop.
    CasLoop,
    /// An atomic whose result may depend on which thread comes first.
    OrderDependent,
}

/// Whether an optimisation is used.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, strum::Display, VariantArray)]
#[strum(serialize_all = "kebab-case")]
#[non_exhaustive]
pub enum Mode {
    /// Where the target's tables know of a gain.
    Auto,
    /// Wherever it is allowed.
    On,
    /// Nowhere.
    Off,
}

impl Mode {
    pub(super) fn merging(self) -> Merging {
        match self {
            Self::Auto => Merging::Auto,
            Self::On => Merging::On,
            Self::Off => Merging::Off,
        }
    }

    pub(super) fn combining(self) -> Combining {
        match self {
            Self::Auto => Combining::Auto,
            Self::On => Combining::On,
            Self::Off => Combining::Off,
        }
    }
}

/// The width of MLIR's `index` type.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, strum::Display, VariantArray)]
#[non_exhaustive]
pub enum IndexWidth {
    /// 32 bits.
    #[strum(to_string = "32")]
    Bits32 = 32,
    /// 64 bits.
    #[strum(to_string = "64")]
    Bits64 = 64,
}

/// What a setter takes, when it comes as text.
pub(super) trait Value: Sized {
    fn parse(text: &OsStr) -> Result<Self, OptionError>;

    /// The words that a shell may offer.
    fn choices() -> Vec<String>;

    /// The words that the help names.
    fn examples() -> Vec<String> {
        Self::choices()
    }
}

/// A value that is one of a few words.
pub(super) trait Keyword: Copy + Display + 'static {
    /// What an error calls it.
    const KIND: &str;
    const ALL: &[Self];
}

macro_rules! keywords {
    ($($ty:ty: $kind:literal, $all:expr;)*) => {
        $(impl Keyword for $ty {
            const KIND: &str = $kind;
            const ALL: &[Self] = $all;
        })*
    };
}

keywords! {
    bool: "truth value", &[true, false];
    Denial: "thing to deny", Self::VARIANTS;
    IndexWidth: "index width", Self::VARIANTS;
    Mode: "mode", Self::VARIANTS;
    Ordering: "ordering", Self::VARIANTS;
    Promise: "promise", Self::VARIANTS;
    Scope: "scope", Self::VARIANTS;
}

impl<T: Keyword> Value for T {
    fn parse(text: &OsStr) -> Result<Self, OptionError> {
        let word = text.to_string_lossy();
        let found = T::ALL.iter().find(|value| value.to_string() == word);
        (found.copied()).ok_or_else(|| unknown(T::KIND, &word, T::ALL))
    }

    fn choices() -> Vec<String> {
        T::ALL.iter().map(T::to_string).collect()
    }
}

impl<T: Keyword> Value for Vec<T> {
    fn parse(text: &OsStr) -> Result<Self, OptionError> {
        let list = text.to_string_lossy();
        (list.split(',').map(|word| T::parse(word.as_ref()))).collect()
    }

    fn choices() -> Vec<String> {
        T::choices()
    }
}

impl Value for Target {
    fn parse(text: &OsStr) -> Result<Self, OptionError> {
        text.to_string_lossy().parse()
    }

    fn choices() -> Vec<String> {
        [Self::names(), vec!["native".into()]].concat()
    }

    fn examples() -> Vec<String> {
        let defaults = FAMILIES.iter().map(|family| family.default_target);
        defaults.chain(["..."]).map(String::from).collect()
    }
}

impl Value for PathBuf {
    fn parse(text: &OsStr) -> Result<Self, OptionError> {
        match text.is_empty() {
            true => Err(OptionError("the name of a file cannot be empty".into())),
            false => Ok(text.into()),
        }
    }

    fn choices() -> Vec<String> {
        Vec::new()
    }
}

/// The values that `holds` picks, as `Options::set` takes them.
pub(super) fn those<T: Keyword>(holds: impl Fn(T) -> bool) -> String {
    joined(T::ALL.iter().filter(|&&value| holds(value)), ",")
}

pub(super) fn joined(words: impl IntoIterator<Item: Display>, separator: &str) -> String {
    Vec::from_iter(words.into_iter().map(|word| word.to_string())).join(separator)
}

pub(super) fn unknown(
    kind: &str,
    word: &str,
    known: impl IntoIterator<Item: Display>,
) -> OptionError {
    let known = joined(known, ", ");
    OptionError(format!("unknown {kind} '{word}'; use {known}"))
}
