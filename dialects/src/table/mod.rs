//! The table language: rows that match facts, and name what follows from them.

mod facts;
mod parse;
mod schema;

pub use facts::Facts;
pub use parse::TableError;
pub use schema::{Key, Schema, Values};

use facts::Term;
use indexmap::IndexMap;
use std::sync::Arc;

/// Rows in named sections. Rows before the first heading are in the section `""`.
#[derive(Clone, Debug)]
pub struct Table {
    pub sections: IndexMap<String, Vec<Row>>,
}

#[derive(Clone, Debug)]
pub struct Row {
    terms: Vec<Term>,
    /// What follows the arrow. A lone word has an empty value.
    pub settings: IndexMap<String, String>,
    pub reason: String,
    /// The terms as written.
    pub pattern: String,
    pub file: Arc<str>,
    pub line: usize,
}

impl Table {
    pub fn rows(&self, section: &str) -> &[Row] {
        self.sections.get(section).map_or(&[], Vec::as_slice)
    }

    pub fn matching<'t>(&'t self, section: &str, facts: &Facts) -> impl Iterator<Item = &'t Row> {
        self.rows(section).iter().filter(|row| row.matches(facts))
    }

    /// The value of `key` in the first matching row that sets it.
    pub fn get<'t>(
        &'t self,
        section: &str,
        key: &str,
        facts: &Facts,
    ) -> Option<(&'t str, &'t Row)> {
        self.rows(section).iter().find_map(|row| {
            let value = row.settings.get(key)?;
            row.matches(facts).then_some((value.as_str(), row))
        })
    }
}

impl Row {
    pub fn matches(&self, facts: &Facts) -> bool {
        self.terms.iter().all(|term| term.holds(facts))
    }

    /// Each key of its terms with a value that it is compared to; a bare word has no key.
    pub fn mentions(&self) -> impl Iterator<Item = (Option<&str>, &str)> {
        self.terms.iter().flat_map(Term::mentions)
    }

    /// Where it stands, as `file:line`.
    pub fn place(&self) -> String {
        format!("{}:{}", self.file, self.line)
    }

    pub fn error(&self, message: impl Into<String>) -> TableError {
        TableError {
            file: self.file.to_string(),
            line: self.line,
            column: 1,
            message: message.into(),
        }
    }
}
