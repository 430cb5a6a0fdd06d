//! What the rows of a `combining.table` may say. docs/combining.md explains it.

use mlir_atomics_dialects::{
    mapping::TargetWords,
    table::{Key, Row, Schema, Table, TableError, Values},
    terms,
};

pub const SLOTS: Key = Key::new("slots", Values::Number);
pub const SITES: Key = Key::new("sites", Values::Number);
pub const SINKS: Key = Key::new("sinks", Values::Number);

const WORDS: [&str; 9] = [
    "forced",
    "in_loop",
    "invariant",
    "row",
    "own_column",
    "can_fold",
    "repeats",
    "last_out",
    "loops_on_chip",
];

const fn power_of_two(name: &'static str) -> Key {
    let values = Values::Checked {
        accepts: |text| (text.parse()).is_ok_and(|n: u32| n.is_power_of_two() && n <= 1 << 16),
        description: "a power of two, up to 65536",
    };
    Key::new(name, values)
}

const SETTINGS: [Key; 8] = [
    Key::new("none", Values::Flag),
    Key::new("register", Values::Flag),
    Key::new("runs", Values::Flag),
    power_of_two("copies"),
    power_of_two("entries"),
    power_of_two("fold"),
    power_of_two("batch"),
    Key::new("keep", Values::Number),
];

pub fn parse_combining(file: &str, text: &str, target: &TargetWords) -> Result<Table, TableError> {
    let table = Table::parse(file, text)?;
    let schema = Schema {
        is_word: &|word| WORDS.contains(&word) || terms::is_word(word),
        keys: [target.keys, &terms::KEYS, &[SLOTS, SITES, SINKS]].concat(),
        sections: vec![
            ("", SETTINGS.into()),
            ("packing", vec![power_of_two("lanes")]),
            ("memory", vec![Key::new("bytes", Values::Number)]),
        ],
    };
    schema.check(&table)?;
    let wrong = |row: &Row| contradiction(row).map(|problem| row.error(problem));
    table.rows("").iter().find_map(wrong).map_or(Ok(()), Err)?;
    Ok(table)
}

fn contradiction(row: &Row) -> Option<&'static str> {
    let has = |name| row.settings.contains_key(name);
    if has("none") {
        (row.settings.len() > 1).then_some("`none` stands alone")
    } else if has("copies") && has("entries") {
        Some("a row chooses `copies` or `entries`, not both")
    } else if number(row, "entries") == Some(1) {
        Some("a cache has at least 2 entries")
    } else if !has("register") && !has("copies") && !has("entries") {
        Some("a row needs `register`, `copies`, `entries` or `none`")
    } else {
        None
    }
}

pub fn number(row: &Row, setting: &str) -> Option<u32> {
    row.settings.get(setting)?.parse().ok()
}

/// The combining table in the calling crate's folder, read on first use.
#[macro_export]
macro_rules! combining_table {
    ($folder:literal, $words:expr) => {{
        use mlir_atomics_dialects::table::Table;
        static TABLE: std::sync::LazyLock<Table> = std::sync::LazyLock::new(|| {
            let text = include_str!(concat!(env!("CARGO_MANIFEST_DIR"), "/combining.table"));
            $crate::plan::parse_combining(concat!($folder, "/combining.table"), text, $words)
                .unwrap_or_else(|error| panic!("{error}"))
        });
        &*TABLE
    }};
}
