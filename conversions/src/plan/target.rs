//! The first part of a target: enough to plan.

use super::Action;
use mlir_atomics_dialects::{
    mapping::TargetWords,
    table::{Facts, Key, Schema, Table, TableError, Values},
    terms,
};
use std::{fmt::Display, sync::LazyLock};
use strum::VariantNames;

/// The function attribute that makes a vendor's compiler use so few registers that a workgroup of
/// `threads` fits. It has the same name in MLIR and in LLVM IR.
#[derive(Clone, Copy)]
pub struct ThreadBound {
    pub attribute: &'static str,
    pub threads: i32,
    /// The other attributes by which a kernel's author has settled it.
    pub unless: &'static [&'static str],
}

/// One chip or language version, as the tables see it. It displays as its name.
pub trait TargetFacts: Display + Send + Sync {
    /// The dialect's name, which is also its column in mapping.table.
    fn dialect(&self) -> &'static str;

    fn legality(&self) -> &'static Table;

    /// Where its kernels join updates on chip, if it has kernels.
    fn combining(&self) -> Option<&'static Table> {
        None
    }

    /// What a combined kernel needs, if its added registers could make a large launch fail.
    fn thread_bound(&self) -> Option<ThreadBound> {
        None
    }

    /// Adds what the tables may ask about it.
    fn facts(&self, facts: Facts) -> Facts;
}

/// The rows that come before those of every target's legality table.
pub(super) fn shared_rules() -> &'static Table {
    static TABLE: LazyLock<Table> = LazyLock::new(|| {
        parse_rules(
            "conversions/shared.table",
            include_str!("../../shared.table"),
            &[],
        )
        .unwrap_or_else(|error| panic!("{error}"))
    });
    &TABLE
}

/// Each row names one action. `keys` are what rows may ask about the target.
fn parse_rules(file: &str, text: &str, keys: &[Key]) -> Result<Table, TableError> {
    let table = Table::parse(file, text)?;
    let actions = Action::VARIANTS
        .iter()
        .map(|name| Key::new(name, Values::Flag));
    let schema = Schema {
        is_word: &terms::is_word,
        keys: [keys, &terms::KEYS].concat(),
        sections: vec![("", actions.collect())],
    };
    schema.check(&table)?;
    match table.rows("").iter().find(|row| row.settings.len() != 1) {
        Some(row) => Err(row.error("a row names exactly one action")),
        None => Ok(table),
    }
}

/// Reads a legality table, whose last row matches anything.
pub fn parse_legality(file: &str, text: &str, target: &TargetWords) -> Result<Table, TableError> {
    let table = parse_rules(file, text, target.keys)?;
    match table.rows("").last() {
        Some(last) if last.pattern == "any" => Ok(table),
        last => Err(TableError {
            file: file.into(),
            line: last.map_or(1, |row| row.line),
            column: 1,
            message: "the last row must be for `any`".into(),
        }),
    }
}

/// The legality table in the calling crate's folder, read on first use.
#[macro_export]
macro_rules! legality_table {
    ($folder:literal, $words:expr) => {{
        use mlir_atomics_dialects::table::Table;
        static TABLE: std::sync::LazyLock<Table> = std::sync::LazyLock::new(|| {
            let text = include_str!(concat!(env!("CARGO_MANIFEST_DIR"), "/legality.table"));
            $crate::plan::parse_legality(concat!($folder, "/legality.table"), text, $words)
                .unwrap_or_else(|error| panic!("{error}"))
        });
        &*TABLE
    }};
}
