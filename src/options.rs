//! The options that every pass takes.

use crate::{Target, target::REGISTRY};
use mlir_atomics_conversions::setup::Settings;
use mlir_atomics_dialects::Merging;
use std::{collections::BTreeMap, str::FromStr};
use strum::VariantNames;

pub(crate) struct Description {
    pub name: &'static str,
    pub help: &'static str,
    pub is_flag: bool,
    apply: fn(&mut Settings, &str) -> Result<(), String>,
}

pub(crate) const DESCRIPTIONS: &[Description] = &[
    Description {
        name: "target",
        help: "The target of code that names none",
        is_flag: false,
        apply: |s, name| {
            set(
                &mut s.target,
                name.parse()
                    .map(|t: Target| Some(t.0 as _))
                    .map_err(|e| e.0),
            )
        },
    },
    Description {
        name: "assume",
        help: "Promises for every atomic, separated by commas",
        is_flag: false,
        apply: |s, list| {
            set(
                &mut s.plan.promises,
                list.split(',').map(|w| keyword("promise", w)).collect(),
            )
        },
    },
    Description {
        name: "exact-denormals",
        help: "Forbid instructions that flush subnormals",
        is_flag: true,
        apply: |s, value| set(&mut s.plan.exact_denormals, flag(value)),
    },
    Description {
        name: "explain",
        help: "Remark on what each atomic becomes, and why",
        is_flag: true,
        apply: |s, value| set(&mut s.explain, flag(value)),
    },
    Description {
        name: "deny",
        help: "With cas-loop, an atomic that ends as a loop is an error",
        is_flag: false,
        apply: |s, value| {
            set(
                &mut s.deny_loops,
                choice("thing to deny", value, &[("cas-loop", true)]),
            )
        },
    },
    Description {
        name: "audit",
        help: "When code is emitted, check it against the mapping table",
        is_flag: true,
        apply: |s, value| set(&mut s.audit, flag(value)),
    },
    Description {
        name: "merge-lanes",
        help: "Whether lanes that share an address update it as one: auto, on or off",
        is_flag: false,
        apply: |s, value| {
            let modes = [
                ("auto", Merging::Auto),
                ("on", Merging::On),
                ("off", Merging::Off),
            ];
            set(&mut s.merging, choice("mode", value, &modes))
        },
    },
    Description {
        name: "index-bitwidth",
        help: "The host pipeline's index width: 32 or 64",
        is_flag: false,
        apply: |s, value| {
            set(
                &mut s.plan.index_bitwidth,
                choice("index width", value, &[("32", 32), ("64", 64)]),
            )
        },
    },
    Description {
        name: "import-ordering",
        help: "The ordering of imported memref atomics",
        is_flag: false,
        apply: |s, word| set(&mut s.import_ordering, keyword("ordering", word)),
    },
    Description {
        name: "import-scope",
        help: "The scope of imported memref atomics",
        is_flag: false,
        apply: |s, word| set(&mut s.import_scope, keyword("scope", word)),
    },
];

fn set<T>(field: &mut T, value: Result<T, String>) -> Result<(), String> {
    value.map(|value| *field = value)
}

fn unknown(what: &str, word: &str, known: &[&str]) -> String {
    format!("unknown {what} '{word}'; use {}", known.join(", "))
}

fn keyword<T: FromStr + VariantNames>(what: &str, word: &str) -> Result<T, String> {
    word.parse().map_err(|_| unknown(what, word, T::VARIANTS))
}

fn choice<T: Copy>(what: &str, word: &str, choices: &[(&str, T)]) -> Result<T, String> {
    let chosen = choices
        .iter()
        .find(|(name, _)| *name == word)
        .map(|&(_, value)| value);
    chosen.ok_or_else(|| {
        unknown(
            what,
            word,
            &Vec::from_iter(choices.iter().map(|choice| choice.0)),
        )
    })
}

fn flag(word: &str) -> Result<bool, String> {
    choice("truth value", word, &[("true", true), ("false", false)])
}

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
    /// Sets `target`, `assume`, `exact-denormals`, `explain`, `deny`, `audit`, `merge-lanes`, `index-bitwidth`,
    /// `import-ordering` or `import-scope`. A flag's value is `true` or `false`.
    pub fn set(&mut self, name: &str, value: &str) -> Result<&mut Self, OptionError> {
        let names = || Vec::from_iter(DESCRIPTIONS.iter().map(|option| option.name));
        let option = (DESCRIPTIONS.iter().find(|option| option.name == name))
            .ok_or_else(|| OptionError(unknown("option", name, &names())))?;
        (option.apply)(&mut self.settings, value).map_err(OptionError)?;
        self.values.insert(option.name, value.into());
        Ok(self)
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
