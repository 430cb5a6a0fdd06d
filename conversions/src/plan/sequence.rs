//! Reads the mapping table: the fences, spellings and encodings of one legal operation.

use super::Planner;
use indexmap::IndexMap;
use mlir_atomics_dialects::{
    Operation, Ordering, Query, Space,
    table::{Facts, Row},
};

#[derive(Debug, Default)]
pub struct Sequence {
    /// The fence that comes first.
    pub before: Option<Query>,
    pub after: Option<Query>,
    /// The attributes that are words of the target's dialect.
    pub words: IndexMap<&'static str, String>,
    /// The other attributes; an empty value is a flag.
    pub encodings: IndexMap<String, String>,
    /// The rows that it comes from, each with its section.
    pub rows: Vec<(&'static str, Row)>,
}

impl Sequence {
    pub(crate) fn of(planner: &Planner, query: Query) -> Result<Self, String> {
        let mut sequence = Self::default();
        let mut mapped = query;
        if query.operation != Operation::Fence {
            let facts = query.facts(planner.facts());
            let mut ordering = |key| {
                let word = sequence.read(planner, "access", key, &facts)?;
                word.parse::<Ordering>().ok()
            };
            let fence = |ordering| Query::fence(ordering, query.scope);
            let (before, after) = (ordering("before"), ordering("after"));
            if let Some(ordering) = ordering("order") {
                mapped.ordering = ordering;
                if let Operation::Cmpxchg { failure, .. } = &mut mapped.operation {
                    *failure = ordering.without_write();
                }
            }
            (sequence.before, sequence.after) = (before.map(fence), after.map(fence));
            sequence.spell(planner, "memory", "space", query)?;
        }
        sequence.spell(planner, "scope", "scope", query)?;
        sequence.spell(planner, "order", "order", mapped)?;
        if let Operation::Cmpxchg { failure, .. } = mapped.operation {
            let load = Query {
                ordering: failure,
                ..mapped.becomes(Operation::Load, query.ty)
            };
            sequence.spell(planner, "order", "failure_order", load)?;
        }
        let facts = mapped.facts(planner.facts());
        for row in planner.mapping.matching("encoding", &facts) {
            for key in row.settings.keys() {
                if !sequence.encodings.contains_key(key) {
                    let value = sequence.read(planner, "encoding", key, &facts);
                    sequence
                        .encodings
                        .insert(key.clone(), value.unwrap_or_default());
                }
            }
        }
        Ok(sequence)
    }

    fn spell(
        &mut self,
        planner: &Planner,
        section: &'static str,
        attribute: &'static str,
        query: Query,
    ) -> Result<(), String> {
        let dialect = planner.dialect();
        let word = (self.read(planner, section, dialect, &query.facts(planner.facts())))
            .ok_or_else(|| {
                format!("the mapping table's [{section}] has no {dialect} for a {query}")
            })?;
        self.words.insert(attribute, word);
        Ok(())
    }

    fn read(
        &mut self,
        planner: &Planner,
        section: &'static str,
        key: &str,
        facts: &Facts,
    ) -> Option<String> {
        let (value, row) = planner.mapping.get(section, key, facts)?;
        if self.rows.iter().all(|(_, seen)| seen.line != row.line) {
            self.rows.push((section, row.clone()));
        }
        Some(value.into())
    }
}

impl Planner {
    /// The space that the target's dialect has this word for.
    pub fn space_spelled(&self, word: &str) -> Result<Space, String> {
        let spells = |space: &Space| {
            self.mapped("memory", self.dialect(), &self.facts().word(space.name())) == Some(word)
        };
        let space = Space::ALL.iter().copied().find(spells);
        space.ok_or_else(|| format!("{} has no {word} memory", self.target))
    }

    pub fn number_of(&self, space: Space) -> Result<u32, String> {
        let number = self.mapped("address", self.dialect(), &self.facts().word(space.name()));
        (number.and_then(|number| number.parse().ok()))
            .ok_or_else(|| format!("{} has no {space} memory; use global memory", self.target))
    }
}
