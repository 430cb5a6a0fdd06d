//! Declares each option once, for its setter, `Options::set`, the passes and the tools' flags.

use super::values::{Denial, IndexWidth, Mode, Value, joined, those};
use crate::{OptionError, Options, Ordering, Promise, Scope, Target};
use mlir_atomics_conversions::setup::Settings;
use std::{ffi::OsStr, path::PathBuf};

/// What follows an option's flag, with the word that stands for it in the help.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Takes {
    /// In `Options::set`, its value is `true` or `false`.
    Nothing,
    /// One word. Of several such flags, the last wins.
    One(&'static str),
    /// Words between commas. The lists of several flags are joined, but a pass's own replaces them.
    List(&'static str),
    /// Words between commas. Each list adds to the earlier ones, wherever it is given.
    GrowingList(&'static str),
    /// A file that emitting code reads. Each adds to the earlier ones, and no pass takes it.
    File,
}

#[allow(missing_docs)]
pub struct Declaration {
    pub name: &'static str,
    pub takes: Takes,
    /// Reads the text, and calls the typed setter.
    pub set: fn(&mut Options, &OsStr) -> Result<(), OptionError>,
    /// The words that a shell may offer.
    pub choices: fn() -> Vec<String>,
    /// The option's value, as text.
    pub(super) read: fn(&Settings) -> String,
    summary: &'static str,
    examples: fn() -> Vec<String>,
}

impl Declaration {
    /// One line, which ends in the default if there is one.
    pub fn help(&self) -> String {
        let summary = self.summary.trim().trim_end_matches('.');
        if matches!(self.takes, Takes::Nothing | Takes::File) {
            return summary.into();
        }
        let examples = (self.examples)().join(", ");
        match self.default().as_str() {
            "" => format!("{summary}: {examples}"),
            default => format!("{summary}: {examples} [default: {default}]"),
        }
    }

    /// Whether it may stand between a pass's braces.
    pub fn is_for_passes(&self) -> bool {
        self.takes != Takes::File
    }

    pub(super) fn default(&self) -> String {
        (self.read)(&Options::default().settings)
    }
}

/// Makes a setter of `Options` and a row of `OPTIONS` from each entry. The first line of an entry's
/// comment is also its help. Text is `parsed` into a type that the setter takes.
macro_rules! options {
    ($(
        #[doc = $summary:literal]
        $(#[doc = $details:literal])*
        fn $setter:ident($value:ident: $ty:ty) {
            name: $name:literal,
            takes: $takes:expr,
            parsed: $parsed:ty,
            write: $write:expr,
            read: $read:expr,
        }
    )*) => {
        impl Options {
            $(
                #[doc = $summary]
                $(#[doc = $details])*
                pub fn $setter(&mut self, $value: $ty) -> &mut Self {
                    self.change($write)
                }
            )*
        }

        /// In the order of the help.
        pub const OPTIONS: &[Declaration] = &[$(Declaration {
            name: $name,
            takes: $takes,
            set: |options, text| {
                options.$setter(<$parsed as Value>::parse(text)?);
                Ok(())
            },
            choices: <$parsed as Value>::choices,
            read: $read,
            summary: $summary,
            examples: <$parsed as Value>::examples,
        }),*];
    };
}

options! {
    /// The target of code that names none itself.
    fn target(target: Target) {
        name: "target",
        takes: Takes::One("TARGET"),
        parsed: Target,
        write: |s| s.target = Some(target.0),
        read: |s| s.target.as_ref().map(ToString::to_string).unwrap_or_default(),
    }

    /// Promises for every atomic.
    ///
    /// They replace those of an earlier call.
    fn assume(promises: impl IntoIterator<Item = Promise>) {
        name: "assume",
        takes: Takes::List("PROMISES"),
        parsed: Vec<Promise>,
        write: |s| s.plan.promises = promises.into_iter().collect(),
        read: |s| those(|promise| s.plan.promises.has(promise)),
    }

    /// Use no float instruction that may flush subnormals.
    fn exact_denormals(is_on: bool) {
        name: "exact-denormals",
        takes: Takes::Nothing,
        parsed: bool,
        write: |s| s.plan.exact_denormals = is_on,
        read: |s| s.plan.exact_denormals.to_string(),
    }

    /// Say what each atomic became and why, and what would make it faster.
    fn explain(is_on: bool) {
        name: "explain",
        takes: Takes::Nothing,
        parsed: bool,
        write: |s| s.explain = is_on,
        read: |s| s.explain.to_string(),
    }

    /// Make it an error that an atomic ends as a loop, or that its result depends on the threads' order.
    ///
    /// What an earlier call denied stays denied.
    fn deny(denials: impl IntoIterator<Item = Denial>) {
        name: "deny",
        takes: Takes::GrowingList("WHAT"),
        parsed: Vec<Denial>,
        write: |s| for denial in denials {
            match denial {
                Denial::CasLoop => s.deny_loops = true,
                Denial::OrderDependent => s.deny_order_dependent = true,
            }
        },
        read: |s| those(|denial| match denial {
            Denial::CasLoop => s.deny_loops,
            Denial::OrderDependent => s.deny_order_dependent,
        }),
    }

    /// When emitting assembly or an object, check each atomic in the final code against the mapping table.
    fn audit(is_on: bool) {
        name: "audit",
        takes: Takes::Nothing,
        parsed: bool,
        write: |s| s.audit = is_on,
        read: |s| s.audit.to_string(),
    }

    /// Device bitcode, such as libdevice, whose functions the code may call; its math replaces ours.
    ///
    /// Each call adds one file, which is read when code is emitted.
    fn link(file: impl Into<PathBuf>) {
        name: "link",
        takes: Takes::File,
        parsed: PathBuf,
        write: |s| s.link.push(file.into()),
        read: |s| joined(s.link.iter().map(|file| file.display()), ", "),
    }

    /// Whether lanes that share an address update it as one.
    fn merge_lanes(mode: Mode) {
        name: "merge-lanes",
        takes: Takes::One("MODE"),
        parsed: Mode,
        write: |s| s.merging = mode.merging(),
        read: |s| those(|mode: Mode| mode.merging() == s.merging),
    }

    /// Whether a kernel joins the updates of a reduction on chip.
    fn combine(mode: Mode) {
        name: "combine",
        takes: Takes::One("MODE"),
        parsed: Mode,
        write: |s| s.combining = mode.combining(),
        read: |s| those(|mode: Mode| mode.combining() == s.combining),
    }

    /// The index width of the host's pipeline.
    fn index_bitwidth(width: IndexWidth) {
        name: "index-bitwidth",
        takes: Takes::One("BITS"),
        parsed: IndexWidth,
        write: |s| s.plan.index_bitwidth = width as _,
        read: |s| s.plan.index_bitwidth.to_string(),
    }

    /// The ordering of imported memref atomics.
    fn import_ordering(ordering: Ordering) {
        name: "import-ordering",
        takes: Takes::One("ORDERING"),
        parsed: Ordering,
        write: |s| s.import_ordering = ordering,
        read: |s| s.import_ordering.to_string(),
    }

    /// The scope of imported memref atomics.
    fn import_scope(scope: Scope) {
        name: "import-scope",
        takes: Takes::One("SCOPE"),
        parsed: Scope,
        write: |s| s.import_scope = scope,
        read: |s| s.import_scope.to_string(),
    }
}
