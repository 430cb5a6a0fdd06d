//! Weakens each ordering, scope and fence entry of the table, to show that the checker would notice.

use super::{Case, Checker, Counterexample, Verdict, rows};
use indexmap::IndexSet;
use mlir_atomics_dialects::{
    Ordering, Query, Scope,
    table::{Facts, Key, Row, Schema, Table, Values},
    terms,
};
use rustc_hash::FxHashMap;
use std::{
    fmt,
    sync::{Arc, LazyLock},
};

/// How many tests are tried before looking whether one failed.
const ROUND: usize = 100;

// What a row of blind-spots.table can ask about a mutant.
const SECTION: Key = Key::new("section", Values::Text);
const KEY: Key = Key::new("key", Values::Text);
const WAS: Key = Key::new("was", Values::Text);
const NOW: Key = Key::new("now", Values::Text);

static BLIND_SPOTS: LazyLock<Table> = LazyLock::new(|| {
    let table = Table::parse("blind-spots.table", include_str!("../../blind-spots.table"));
    let schema = Schema {
        // The bare words are the terms of the mutated row.
        is_word: &|_| true,
        keys: vec![SECTION, KEY, WAS, NOW],
        sections: vec![("", vec![Key::new("unseen", Values::Flag)])],
    };
    (table.and_then(|table| schema.check(&table).map(|()| table)))
        .expect("the built-in table is well formed")
});

pub struct Mutant {
    section: &'static str,
    row: Row,
    key: String,
    /// `None` removes the entry.
    value: Option<String>,
}

pub enum Fate {
    Caught(Box<Counterexample>),
    /// The reason why no model can see it.
    Unseen(&'static str),
    Survived,
}

pub fn mutants(table: &Table) -> Vec<Mutant> {
    let mut mutants = Vec::new();
    for section in ["scope", "order", "access", "loop", "encoding"] {
        for row in table.rows(section) {
            for (key, value) in &row.settings {
                let weaker = weaker_values(table, section, key, value).into_iter();
                mutants.extend(weaker.map(|value| Mutant {
                    section,
                    row: row.clone(),
                    key: key.clone(),
                    value,
                }));
            }
        }
    }
    mutants
}

fn weaker_values(table: &Table, section: &str, key: &str, value: &str) -> Vec<Option<String>> {
    let spelled = |name: &str| {
        table
            .get(
                section,
                key,
                &Facts::default().value(
                    if section == "scope" {
                        &terms::SCOPE
                    } else {
                        &terms::ORDER
                    },
                    name,
                ),
            )
            .map(|entry| entry.0)
    };
    let values: Vec<&str> = match (section, key) {
        ("scope", _) => {
            let words = IndexSet::<&str>::from_iter(
                Scope::ALL.iter().filter_map(|scope| spelled(scope.name())),
            );
            Vec::from_iter(
                words
                    .get_index_of(value)
                    .and_then(|index| words.get_index(index.checked_sub(1)?))
                    .copied(),
            )
        }
        ("order", _) => {
            let weaker: &[Ordering] = match Ordering::ALL
                .iter()
                .find(|order| spelled(order.name()) == Some(value))
            {
                Some(Ordering::SeqCst) => &[Ordering::AcqRel],
                Some(Ordering::AcqRel) => &[Ordering::Acquire, Ordering::Release],
                Some(Ordering::Acquire | Ordering::Release) => &[Ordering::Relaxed],
                _ => &[],
            };
            weaker
                .iter()
                .filter_map(|order| spelled(order.name()))
                .collect()
        }
        (_, "order") if value != "relaxed" => vec!["relaxed"],
        (_, "before" | "after" | "bits") if value != "none" => vec!["none"],
        (_, "flags" | "aux") if value != "0" => vec!["0"],
        (_, "release" | "acquire") => ["none"]
            .into_iter()
            .chain(value.strip_suffix("; wait"))
            .collect(),
        (_, "lock" | "is_volatile") => return vec![None],
        _ => vec![],
    };
    values.into_iter().map(|value| Some(value.into())).collect()
}

impl Mutant {
    fn apply(&self, table: &Table) -> Table {
        let mut table = table.clone();
        for row in table.sections[self.section]
            .iter_mut()
            .filter(|row| row.line == self.row.line)
        {
            match &self.value {
                Some(value) => row.settings.insert(self.key.clone(), value.clone()),
                None => row.settings.shift_remove(&self.key),
            };
        }
        table
    }

    /// Tries each target's tests that go through the entry.
    pub fn hunt(&self, suites: &[(Checker, Vec<Case>)]) -> Result<Fate, String> {
        let mut facts = Facts::default()
            .value(&SECTION, self.section)
            .value(&KEY, &self.key)
            .value(&WAS, &self.row.settings[&self.key]);
        let mut is_used = false;
        for (checker, cases) in suites {
            let planner = checker.planner();
            if matches!(self.section, "scope" | "order") && self.key != planner.dialect() {
                continue;
            }
            let mut uses = FxHashMap::<Query, bool>::default();
            let mut goes_through = |query| {
                *uses.entry(query).or_insert_with(|| {
                    rows::of(&planner, query)
                        .iter()
                        .any(|(_, row)| row.line == self.row.line)
                })
            };
            let cases = Vec::from_iter(
                cases
                    .iter()
                    .filter(|case| rows::queries(case).any(&mut goes_through))
                    .cloned(),
            );
            let mutated = Checker::new(checker.target(), Arc::new(self.apply(&planner.mapping)))?;
            for round in cases.chunks(ROUND) {
                is_used = true;
                for (case, verdict) in round.iter().zip(mutated.check(round, &|_| ())?) {
                    let Verdict::Failed(counterexample) = verdict else {
                        continue;
                    };
                    return match checker.check(std::slice::from_ref(case), &|_| ())?[..] {
                        [Verdict::Passed] => Ok(Fate::Caught(counterexample)),
                        _ => Err(format!(
                            "it fails on {} before any mutation; run `mapping`",
                            checker.target()
                        )),
                    };
                }
            }
        }
        for (key, word) in self.row.mentions() {
            facts = facts.word(key.map_or(word.to_owned(), |key| format!("{key}.{word}")));
        }
        let facts = facts
            .value(&NOW, self.value.as_deref().unwrap_or("none"))
            .word_if("unused", !is_used);
        Ok(BLIND_SPOTS
            .matching("", &facts)
            .next()
            .map_or(Fate::Survived, |row| Fate::Unseen(&row.reason)))
    }
}

impl fmt::Display for Mutant {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let Self {
            section, row, key, ..
        } = self;
        write!(f, "{} [{section}] {}: ", row.place(), row.pattern)?;
        match &self.value {
            Some(value) => write!(f, "{key} `{}` weakened to `{value}`", row.settings[key]),
            None => write!(f, "{key} removed"),
        }
    }
}
