//! A message with its notes, and the same as data.

use super::Outcome;
use mlir_atomics_dialects::{Operation, Promise, Query, RmwKind, table::Row};
use std::fmt;

/// The most characters in the first line of a remark.
const MAX_LINE: usize = 120;

/// A row of a table that took part in a decision.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct CitedRule {
    /// The table, such as `nvptx/legality.table`.
    pub file: String,
    /// The row's line in it.
    pub line: usize,
    /// What the row chose, such as `native`, `widen` or `loop`.
    pub action: String,
    /// The row's reason. It may be empty.
    pub reason: String,
}

/// Promises and flags that would help, if all of them were given.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Advice {
    /// To put in the op's `assume(…)`, or in the option of that name.
    pub promises: Vec<Promise>,
    /// As `dialect-opt` takes them, such as `--combine=on`.
    pub flags: Vec<String>,
}

impl From<Promise> for Advice {
    fn from(promise: Promise) -> Self {
        Self::new(&[promise], None)
    }
}

impl Advice {
    pub(crate) fn new(promises: &[Promise], flag: Option<&str>) -> Self {
        Self {
            promises: promises.into(),
            flags: Vec::from_iter(flag.map(String::from)),
        }
    }

    /// The note that says what following it would do.
    fn note(&self, gain: &str) -> String {
        let names = Vec::from_iter(self.promises.iter().map(|name| format!("`{name}`")));
        let promises = match &names[..] {
            [] => None,
            [name] => Some(format!("the promise {name}")),
            _ => Some(format!("the promises {}", names.join(" and "))),
        };
        let parts = Vec::from_iter(promises.into_iter().chain(self.flags.iter().cloned()));
        format!("{} would {gain}", parts.join(" with "))
    }
}

/// What a remark or a refusal says.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Explanation {
    pub message: String,
    pub notes: Vec<String>,
    /// A refusal has none.
    pub outcome: Option<Outcome>,
    pub rules: Vec<CitedRule>,
    pub advice: Vec<Advice>,
}

impl Explanation {
    /// One line: `subject`, `verdict`, and `why`, which starts with its own punctuation. A reason
    /// that does not fit, as with a long path in it, goes in the first note.
    pub fn new(outcome: Outcome, subject: &str, verdict: &str, why: &str) -> Self {
        let mut it = Self {
            message: format!("{subject} {verdict}{why}"),
            outcome: Some(outcome),
            ..Self::default()
        };
        if it.message.chars().count() > MAX_LINE && !why.is_empty() {
            it.message = format!("{subject} {verdict}");
            it.note(format!("it {verdict}{why}"));
        }
        it
    }

    pub fn note(&mut self, text: impl Into<String>) {
        self.notes.push(text.into());
    }

    /// Says what the tables were asked, which the first line has no room for.
    pub fn note_query(&mut self, target: impl fmt::Display, query: Query) {
        self.note(format!("on {target}, it is planned as: {query}"));
    }

    /// Records the row, without a note.
    pub fn record(&mut self, action: &str, row: &Row) {
        self.rules.push(CitedRule {
            file: row.file.to_string(),
            line: row.line,
            action: action.into(),
            reason: row.reason.clone(),
        });
    }

    /// Records the row, with a note that it does `what`.
    pub fn cite(&mut self, what: &str, action: &str, row: &Row) {
        self.record(action, row);
        let mut note = format!("{what} by rule {}", row.place());
        if !self.message.ends_with(&row.reason) {
            note += &format!(" ({})", row.reason);
        }
        self.note(note);
    }

    /// Records the advice, with a note that it would do `gain`.
    pub fn advise(&mut self, advice: Advice, gain: &str) {
        self.note(advice.note(gain));
        if !self.advice.contains(&advice) {
            self.advice.push(advice);
        }
    }

    /// The promises that would each help alone.
    pub fn promises(&self) -> Vec<Promise> {
        let alone = |advice: &Advice| match (&advice.promises[..], &advice.flags[..]) {
            (&[promise], []) => Some(promise),
            _ => None,
        };
        self.advice.iter().filter_map(alone).collect()
    }

    /// The flags that would each help alone.
    pub fn flags(&self) -> Vec<&str> {
        let alone = |advice: &&Advice| advice.promises.is_empty() && advice.flags.len() == 1;
        let advice = self.advice.iter().filter(alone);
        advice.map(|it| it.flags[0].as_str()).collect()
    }
}

impl fmt::Display for Explanation {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&self.message)?;
        (self.notes.iter()).try_for_each(|note| write!(f, "\nnote: {note}"))
    }
}

/// The operation and its type, as in "fadd of f32".
pub fn short_name(query: Query) -> String {
    let name = query.kind().map_or(query.operation.name(), RmwKind::name);
    match query.operation {
        Operation::Fence => name.into(),
        _ => format!("{name} of {}", query.ty),
    }
}
