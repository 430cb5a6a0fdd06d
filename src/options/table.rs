//! Declares each option, for `Options::set`, the passes and the flags of `dialect-opt`.

use crate::{Options, Promise, Target, target::FAMILIES};
use mlir_atomics_conversions::{plan::Combining, setup::Settings};
use mlir_atomics_dialects::Merging;
use std::str::FromStr;
use strum::VariantNames;

/// What follows an option's flag, with the word that stands for it in the help.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Takes {
    /// In `Options::set`, its value is `true` or `false`.
    Nothing,
    /// One word. Of several such flags, the last wins.
    One(&'static str),
    /// Words between commas. The flag may be repeated.
    List(&'static str),
}

pub struct Declaration {
    pub name: &'static str,
    pub takes: Takes,
    /// It is given the default settings.
    help: fn(&Settings) -> String,
    pub(super) apply: fn(&mut Settings, &str) -> Result<(), String>,
}

impl Declaration {
    /// One line, which ends in the default if there is one.
    pub fn help(&self) -> String {
        (self.help)(&Options::default().settings)
    }
}

const MERGING_MODES: &[(&str, Merging)] = &[
    ("auto", Merging::Auto),
    ("on", Merging::On),
    ("off", Merging::Off),
];

const COMBINING_MODES: &[(&str, Combining)] = &[
    ("auto", Combining::Auto),
    ("on", Combining::On),
    ("off", Combining::Off),
];

/// In the order of the help.
pub const OPTIONS: &[Declaration] = &[
    Declaration {
        name: "target",
        takes: Takes::One("TARGET"),
        help: |_| {
            let examples = Vec::from_iter(FAMILIES.iter().map(|family| family.default_target));
            let examples = examples.join(", ");
            format!("The target of code that names none itself, such as {examples}")
        },
        apply: |s, name| {
            let target = name.parse::<Target>().map_err(|error| error.0)?;
            s.target = Some(target.0);
            Ok(())
        },
    },
    Declaration {
        name: "assume",
        takes: Takes::List("PROMISES"),
        help: |_| {
            format!(
                "Promises for every atomic: {}",
                Promise::VARIANTS.join(", ")
            )
        },
        apply: |s, list| {
            let promises = list.split(',').map(|word| keyword("promise", word));
            set(&mut s.plan.promises, promises.collect())
        },
    },
    Declaration {
        name: "exact-denormals",
        takes: Takes::Nothing,
        help: |_| "Use no float instruction that may flush subnormals".into(),
        apply: |s, value| set(&mut s.plan.exact_denormals, flag(value)),
    },
    Declaration {
        name: "explain",
        takes: Takes::Nothing,
        help: |_| {
            "Say what each atomic became, by which rule, and which promise would make it faster"
                .into()
        },
        apply: |s, value| set(&mut s.explain, flag(value)),
    },
    Declaration {
        name: "deny",
        takes: Takes::One("WHAT"),
        help: |_| "With cas-loop, make each atomic that ends as a loop an error".into(),
        apply: |s, value| {
            let denied = choice("thing to deny", value, &[("cas-loop", true)]);
            set(&mut s.deny_loops, denied)
        },
    },
    Declaration {
        name: "audit",
        takes: Takes::Nothing,
        help: |_| {
            "With --emit=asm or obj, check each atomic in the final code against the mapping table"
                .into()
        },
        apply: |s, value| set(&mut s.audit, flag(value)),
    },
    Declaration {
        name: "merge-lanes",
        takes: Takes::One("MODE"),
        help: |s| {
            let default = MERGING_MODES.iter().find(|(_, mode)| *mode == s.merging);
            with_default(
                "Whether lanes that share an address update it as one: auto, on or off",
                default.map_or("", |(name, _)| name),
            )
        },
        apply: |s, value| set(&mut s.merging, choice("mode", value, MERGING_MODES)),
    },
    Declaration {
        name: "combine",
        takes: Takes::One("MODE"),
        help: |s| {
            let default = COMBINING_MODES
                .iter()
                .find(|(_, mode)| *mode == s.combining);
            with_default(
                "Whether a kernel joins the updates of a reduction on chip: auto, on or off",
                default.map_or("", |(name, _)| name),
            )
        },
        apply: |s, value| set(&mut s.combining, choice("mode", value, COMBINING_MODES)),
    },
    Declaration {
        name: "index-bitwidth",
        takes: Takes::One("BITS"),
        help: |s| {
            with_default(
                "The index width of the host's pipeline",
                s.plan.index_bitwidth,
            )
        },
        apply: |s, value| {
            let width = choice("index width", value, &[("32", 32), ("64", 64)]);
            set(&mut s.plan.index_bitwidth, width)
        },
    },
    Declaration {
        name: "import-ordering",
        takes: Takes::One("ORDERING"),
        help: |s| with_default("The ordering of imported memref atomics", s.import_ordering),
        apply: |s, word| set(&mut s.import_ordering, keyword("ordering", word)),
    },
    Declaration {
        name: "import-scope",
        takes: Takes::One("SCOPE"),
        help: |s| with_default("The scope of imported memref atomics", s.import_scope),
        apply: |s, word| set(&mut s.import_scope, keyword("scope", word)),
    },
];

fn with_default(help: &str, default: impl std::fmt::Display) -> String {
    format!("{help} [default: {default}]")
}

fn set<T>(field: &mut T, value: Result<T, String>) -> Result<(), String> {
    value.map(|value| *field = value)
}

pub(super) fn unknown(what: &str, word: &str, known: &[&str]) -> String {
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
