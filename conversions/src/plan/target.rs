//! The first part of a target: enough to plan.

use mlir_atomics_dialects::table::{Facts, Table};
use std::fmt::Display;

/// One chip or language version, as the tables see it. It displays as its name.
pub trait TargetFacts: Display + Send + Sync {
    /// The dialect's name, which is also its column in mapping.table.
    fn dialect(&self) -> &'static str;

    fn legality(&self) -> &'static Table;

    /// Adds what the tables may ask about it.
    fn facts(&self, facts: Facts) -> Facts;
}

/// The legality table in the calling crate's folder, read on first use.
#[macro_export]
macro_rules! legality_table {
    ($folder:literal) => {{
        use mlir_atomics_dialects::table::Table;
        static TABLE: std::sync::LazyLock<Table> = std::sync::LazyLock::new(|| {
            let text = include_str!(concat!(env!("CARGO_MANIFEST_DIR"), "/legality.table"));
            Table::parse(concat!($folder, "/legality.table"), text)
                .expect("the built-in table is well formed")
        });
        &*TABLE
    }};
}
