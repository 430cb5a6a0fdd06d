//! The mapping table, which every target's scopes, orderings and spaces go through.

use crate::{
    Ordering, Promise, RmwKind, Scope, Space,
    table::{Facts, Row, Table, TableError},
};
use mlir_atomics_ir::ValueType;
use std::sync::{Arc, LazyLock};

/// The text of the built-in table.
pub const TEXT: &str = include_str!("../mapping.table");

const FORMAT_VERSION: &str = "1";
const SECTIONS: &str = "format space address pointer subgroup memory scope order access loop encoding operand syncscope";
/// Besides `order` and `scope`.
const KEYS: &str = "address bits chip element gpu has lanes msl name sm";
/// Besides the names of dialects, spaces, kinds, promises and types.
const WORDS: &str = "any load store rmw cmpxchg update fence acquires releases volatile per_element unused \
    tested seed exact_denormals int ptr vector memref stack kernel_argument";

pub fn builtin() -> Arc<Table> {
    static TABLE: LazyLock<Arc<Table>> = LazyLock::new(|| {
        Arc::new(parse("mapping.table", TEXT).expect("the built-in table is well formed"))
    });
    TABLE.clone()
}

/// Reads a mapping table in a format that this release knows.
pub fn parse(file: &str, text: &str) -> Result<Table, TableError> {
    let table = Table::parse(file, text)?;
    if let Some((version, row)) = table.get("format", "version", &Facts::default())
        && version != FORMAT_VERSION
    {
        return Err(row.error(format!(
            "this release reads table format {FORMAT_VERSION}, not {version}"
        )));
    }
    // A misspelt word would silently keep its row from matching.
    let dialects = Vec::from_iter(
        table
            .rows("address")
            .iter()
            .flat_map(|row| row.settings.keys()),
    );
    for (section, rows) in &table.sections {
        for row in rows {
            check(section, row, &dialects).map_err(|problem| row.error(problem))?;
        }
    }
    Ok(table)
}

fn check(section: &str, row: &Row, dialects: &[&String]) -> Result<(), String> {
    let is_among = |list: &str, word: &str| list.split_whitespace().any(|listed| listed == word);
    if !is_among(SECTIONS, section) {
        return Err(format!(
            "this row is in no known section; they are {SECTIONS}"
        ));
    }
    for (key, word) in row.mentions() {
        let is_known = match key {
            Some("order") => word.parse::<Ordering>().is_ok(),
            Some("scope") => word.parse::<Scope>().is_ok(),
            Some(key) => is_among(KEYS, key),
            None => {
                is_among(WORDS, word)
                    || dialects.iter().any(|dialect| *dialect == word)
                    || word.parse::<Space>().is_ok()
                    || word.parse::<RmwKind>().is_ok()
                    || word.parse::<Promise>().is_ok()
                    || word.parse::<ValueType>().is_ok()
            }
        };
        if !is_known {
            let term = key.map_or(word.into(), |key| format!("{key}={word}"));
            return Err(format!("`{term}` is nothing that a row can ask about"));
        }
    }
    let is_wrong = |(key, value): &(&String, &String)| match (section, key.as_str()) {
        ("access" | "loop", "before" | "after") => {
            *value != "none"
                && !value
                    .parse()
                    .is_ok_and(|order: Ordering| order != Ordering::Relaxed)
        }
        ("access", "order") => value.parse::<Ordering>().is_err(),
        ("loop", "on_exchange" | "carries_float" | "seldom_writes") => false,
        _ => matches!(section, "access" | "loop"),
    };
    match row.settings.iter().find(is_wrong) {
        Some((key, value)) => Err(format!(
            "`{key}={value}` is neither an `order`, nor a fence `before` or `after` with an ordering or `none`"
        )),
        None => Ok(()),
    }
}
