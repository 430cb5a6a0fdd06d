//! What the rows of a table may say. A misspelt word would silently keep its row from matching.

use super::{Row, Table, TableError, facts::Term};

/// A name that takes a value: in a term such as `sm>=90`, or in a setting such as `aux=16`.
#[derive(Clone, Copy, Debug)]
pub struct Key {
    pub name: &'static str,
    pub values: Values,
}

/// The values that a key takes.
#[derive(Clone, Copy, Debug)]
pub enum Values {
    /// None: the key stands alone.
    Flag,
    Number,
    Words(&'static [&'static str]),
    /// Words that compare in the order of the list.
    Ascending(&'static [&'static str]),
    /// Names such as chips and versions. `rank` gives their total order, and `None` for other text.
    Ranked {
        rank: fn(&str) -> Option<u64>,
        description: &'static str,
    },
    Checked {
        accepts: fn(&str) -> bool,
        description: &'static str,
    },
    Text,
}

impl Key {
    pub const fn new(name: &'static str, values: Values) -> Self {
        Self { name, values }
    }

    fn check(&self, value: &str) -> Result<(), String> {
        let expected = match self.values {
            Values::Flag if !value.is_empty() => "no value".into(),
            Values::Number if self.values.rank(value).is_none() => "a number".into(),
            Values::Words(words) | Values::Ascending(words) if !words.contains(&value) => {
                words.join(", ")
            }
            Values::Ranked { rank, description } if rank(value).is_none() => description.into(),
            Values::Checked {
                accepts,
                description,
            } if !accepts(value) => description.into(),
            _ => return Ok(()),
        };
        Err(format!(
            "`{0}={value}` is wrong: `{0}` takes {expected}",
            self.name
        ))
    }
}

impl Values {
    /// Where a value stands among the others, if they have an order.
    pub(super) fn rank(self, value: &str) -> Option<u64> {
        match self {
            Self::Number => value.parse::<u32>().ok().map(u64::from),
            Self::Ascending(words) => (0..)
                .zip(words)
                .find_map(|(rank, &word)| (word == value).then_some(rank)),
            Self::Ranked { rank, .. } => rank(value),
            _ => None,
        }
    }
}

/// The terms and the settings that one kind of table has.
pub struct Schema<'a> {
    /// Whether a term may be this bare word.
    pub is_word: &'a dyn Fn(&str) -> bool,
    /// The keys of terms.
    pub keys: Vec<Key>,
    /// Each section, with the keys that its rows may set.
    pub sections: Vec<(&'static str, Vec<Key>)>,
}

impl Schema<'_> {
    pub fn check(&self, table: &Table) -> Result<(), TableError> {
        for (section, rows) in &table.sections {
            for row in rows {
                (self.check_row(section, row)).map_err(|problem| row.error(problem))?;
            }
        }
        Ok(())
    }

    fn check_row(&self, section: &str, row: &Row) -> Result<(), String> {
        let Some((_, settings)) = self.sections.iter().find(|(name, _)| *name == section) else {
            let names = Vec::from_iter(self.sections.iter().map(|&(name, _)| name));
            return Err(format!(
                "this row is in no known section; they are {}",
                names.join(" ")
            ));
        };
        row.terms
            .iter()
            .try_for_each(|term| self.check_term(term))?;
        for (name, value) in &row.settings {
            let Some(key) = settings.iter().find(|key| key.name == name) else {
                let names = Vec::from_iter(settings.iter().map(|key| key.name));
                return Err(format!(
                    "`{name}` is nothing that a row here can set; use {}",
                    names.join(", ")
                ));
            };
            key.check(value)?;
        }
        Ok(())
    }

    fn check_term(&self, term: &Term) -> Result<(), String> {
        let unknown = |term| format!("`{term}` is nothing that a row can ask about");
        for (name, value) in term.mentions() {
            let Some(name) = name else {
                match value == "any" || (self.is_word)(value) {
                    true => continue,
                    false => return Err(unknown(value.to_owned())),
                }
            };
            // Targets may share a key, each with values of its own.
            let mut keys = self.keys.iter().filter(|key| key.name == name);
            let key = (keys.clone().find(|key| key.check(value).is_ok())).or_else(|| keys.next());
            let key = key.ok_or_else(|| unknown(format!("{name}={value}")))?;
            key.check(value)?;
            if !term.orders.is_empty() && key.values.rank(value).is_none() {
                return Err(format!("the values of `{name}` have no order; use = or !="));
            }
        }
        Ok(())
    }
}
