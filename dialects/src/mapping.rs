//! The mapping table, which every target's scopes, orderings and spaces go through, and its schema.

use crate::{
    Space,
    table::{Facts, Key, Schema, Table, TableError, Values},
    terms,
};
use std::sync::{Arc, LazyLock};
use strum::VariantNames;

/// The text of the built-in table.
pub const TEXT: &str = include_str!("../mapping.table");

const FORMAT_VERSION: &str = "1";

/// The number of an address space, in `[space]` and `[pointer]`.
pub const ADDRESS: Key = Key::new("address", Values::Number);
/// The name of one of LLVM's sync scopes, in `[syncscope]`.
pub const SYNC_SCOPE_NAME: Key = Key::new("name", Values::Text);
/// In `[space]`: the address is a memref.
pub const MEMREF: &str = "memref";
/// In `[space]`: the address is in the running thread's own stack.
pub const STACK: &str = "stack";
/// In `[space]`: the address came from the host, or is a variable of the module.
pub const KERNEL_ARGUMENT: &str = "kernel_argument";

/// What a family of targets adds to the tables' language.
pub struct TargetWords {
    /// The dialect's name, which is also its column in mapping.table.
    pub dialect: &'static str,
    /// What rows may ask about one of the targets, such as its chip.
    pub keys: &'static [Key],
    /// The dialect's words, as its ODS file lists them.
    pub spaces: &'static [&'static str],
    pub orders: &'static [&'static str],
    pub scopes: &'static [&'static str],
    /// The attributes that `[encoding]` may give its ops.
    pub encodings: &'static [Key],
}

/// A test checks it against the schema, so that no run pays for that.
pub fn builtin() -> Arc<Table> {
    static TABLE: LazyLock<Arc<Table>> = LazyLock::new(|| {
        Arc::new(Table::parse("mapping.table", TEXT).expect("the built-in table is well formed"))
    });
    TABLE.clone()
}

/// Reads a mapping table in a format that this release knows.
pub fn parse(file: &str, text: &str, targets: &[&TargetWords]) -> Result<Table, TableError> {
    let table = Table::parse(file, text)?;
    if let Some((version, row)) = table.get("format", "version", &Facts::default())
        && version != FORMAT_VERSION
    {
        return Err(row.error(format!(
            "this release reads table format {FORMAT_VERSION}, not {version}"
        )));
    }
    let is_word = |word: &str| {
        [MEMREF, STACK, KERNEL_ARGUMENT].contains(&word)
            || targets.iter().any(|target| target.dialect == word)
            || terms::is_word(word)
    };
    let own_keys = targets.iter().flat_map(|target| target.keys).copied();
    let schema = Schema {
        is_word: &is_word,
        keys: own_keys
            .chain(terms::KEYS)
            .chain([ADDRESS, SYNC_SCOPE_NAME])
            .collect(),
        sections: sections(targets),
    };
    schema.check(&table)?;
    Ok(table)
}

fn sections(targets: &[&TargetWords]) -> Vec<(&'static str, Vec<Key>)> {
    const FENCE: Values = Values::Words(&["acquire", "release", "acq_rel", "seq_cst", "none"]);
    let number = |name| Key::new(name, Values::Number);
    let columns = |values: fn(&TargetWords) -> Values| {
        Vec::from_iter(
            targets
                .iter()
                .map(|target| Key::new(target.dialect, values(target))),
        )
    };
    let fences = [Key::new("before", FENCE), Key::new("after", FENCE)];
    let loop_flags =
        ["on_exchange", "carries_float", "seldom_writes"].map(|name| Key::new(name, Values::Flag));
    let encodings = targets.iter().flat_map(|target| target.encodings);
    let spellings = targets
        .iter()
        .flat_map(|target| target.orders.iter().chain(target.scopes));
    vec![
        ("format", vec![number("version")]),
        (
            "space",
            vec![Key::new("space", Values::Words(Space::VARIANTS))],
        ),
        ("address", columns(|_| Values::Number)),
        (
            "pointer",
            vec![
                number("bits"),
                Key::new("mask_bits", Values::Words(&["32", "64"])),
            ],
        ),
        (
            "subgroup",
            vec![Key::new("lanes", Values::Words(&["32", "64"]))],
        ),
        ("memory", columns(|target| Values::Words(target.spaces))),
        ("scope", columns(|target| Values::Words(target.scopes))),
        ("order", columns(|target| Values::Words(target.orders))),
        ("access", [&fences[..], &[terms::ORDER]].concat()),
        ("loop", [&fences[..], &loop_flags, &[terms::ORDER]].concat()),
        (
            "contention",
            vec![
                Key::new("matches", Values::Flag),
                Key::new("back_off", Values::Words(&["1", "2", "4", "8", "16"])),
            ],
        ),
        ("encoding", encodings.copied().collect()),
        ("operand", spellings.copied().map(number).collect()),
        ("syncscope", vec![terms::SCOPE]),
    ]
}
