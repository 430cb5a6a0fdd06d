//! The mapping table, which every target's scopes, orderings and spaces go through.

use crate::table::{Facts, Table, TableError};
use std::sync::{Arc, LazyLock};

/// The text of the built-in table.
pub const TEXT: &str = include_str!("../mapping.table");

const FORMAT_VERSION: &str = "1";

pub fn builtin() -> Arc<Table> {
    static TABLE: LazyLock<Arc<Table>> = LazyLock::new(|| {
        Arc::new(parse("mapping.table", TEXT).expect("the built-in table is well formed"))
    });
    TABLE.clone()
}

/// Reads a mapping table in a format that this release knows.
pub fn parse(file: &str, text: &str) -> Result<Table, TableError> {
    let table = Table::parse(file, text)?;
    match table.get("format", "version", &Facts::default()) {
        Some((version, row)) if version != FORMAT_VERSION => Err(row.error(format!(
            "this release reads table format {FORMAT_VERSION}, not {version}"
        ))),
        _ => Ok(table),
    }
}
