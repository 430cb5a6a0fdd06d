//! What each dialect's words for scopes and orderings mean, from the mapping table.

use crate::operation::{Order, Scope};
use std::sync::LazyLock;

const TABLE: &str = include_str!("../../../dialects/mapping.table");

type Pair = (&'static str, &'static str);

/// A row with a single condition. Rows with more are exceptions, and define no word.
pub struct Row {
    section: &'static str,
    condition: &'static str,
    pub results: Vec<Pair>,
}

static ROWS: LazyLock<Vec<Row>> = LazyLock::new(|| {
    let mut section = "";
    let rows = TABLE.lines().filter_map(|line| {
        if line.starts_with('[') {
            section = line.trim().trim_matches(['[', ']']);
        }
        let (condition, results) = line.split_once("=>")?;
        let results = results.split_whitespace();
        (!condition.trim().contains(' ')).then(|| Row {
            section,
            condition: condition.trim(),
            results: results.filter_map(|it| it.split_once('=')).collect(),
        })
    });
    rows.collect()
});

pub fn rows(section: &str) -> impl Iterator<Item = &'static Row> {
    ROWS.iter().filter(move |row| row.section == section)
}

/// The `mem` word of each row that defines one, with `dialect`'s word for it.
fn translations(section: &str, dialect: &str) -> impl Iterator<Item = Pair> {
    rows(section).filter_map(move |row| {
        let common = row.condition.strip_prefix(section)?.strip_prefix('=')?;
        let own = row.results.iter().find(|(key, _)| *key == dialect);
        Some((common, own.map_or(common, |&(_, word)| word)))
    })
}

pub fn order(dialect: &str, word: &str) -> Option<Order> {
    let (common, _) = translations("order", dialect).find(|&(_, own)| own == word)?;
    Some(Order::named(common))
}

/// The table lists scopes from narrow to wide. A word that serves several is the widest of them.
pub fn scope(dialect: &str, word: &str) -> Option<Scope> {
    let ranked = translations("scope", dialect).enumerate();
    let (rank, (_, name)) = ranked.filter(|&(_, (_, own))| own == word).last()?;
    Some(Scope { rank, name })
}

/// LLVM's sync scope, which is the system's if it has no name.
pub fn sync_scope(name: Option<&str>) -> Option<Scope> {
    let Some(name) = name else {
        return scope("mem", "system");
    };
    let row = rows("syncscope").find(|row| row.condition.split(['=', '|']).any(|it| it == name))?;
    scope("mem", row.results.first()?.1)
}
