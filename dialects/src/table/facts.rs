//! What is true of an operation and its target, and the terms that test it.

use super::Key;
use std::{borrow::Cow, cmp::Ordering};

type Text = Cow<'static, str>;

/// Bare words, and keys with values. A key may have several values.
#[derive(Clone, Debug, Default)]
pub struct Facts {
    words: Vec<Text>,
    values: Vec<(&'static Key, Text)>,
}

impl Facts {
    pub fn word(mut self, word: impl Into<Text>) -> Self {
        self.words.push(word.into());
        self
    }

    pub fn word_if(self, word: &'static str, holds: bool) -> Self {
        if holds { self.word(word) } else { self }
    }

    pub fn value(mut self, key: &'static Key, value: impl ToString) -> Self {
        self.values.push((key, value.to_string().into()));
        self
    }

    fn values<'a>(&'a self, name: &'a str) -> impl Iterator<Item = (&'a Key, &'a str)> {
        let of_key = self.values.iter().filter(move |(key, _)| key.name == name);
        of_key.map(|(key, value)| (*key, value.as_ref()))
    }
}

#[derive(Clone, Debug)]
pub(super) struct Term {
    pub key: Option<String>,
    pub negated: bool,
    /// The outcomes of comparing the fact with a choice that satisfy the term; none to test equality.
    pub orders: Vec<Ordering>,
    pub choices: Vec<String>,
}

impl Term {
    pub fn holds(&self, facts: &Facts) -> bool {
        let found = self.choices.iter().any(|choice| match &self.key {
            None => choice == "any" || facts.words.iter().any(|word| word == choice),
            Some(key) => facts
                .values(key)
                .any(|(key, value)| self.relates(key, value, choice)),
        });
        found != self.negated
    }

    fn relates(&self, key: &Key, value: &str, choice: &str) -> bool {
        if self.orders.is_empty() {
            return value == choice;
        }
        let ranks = key.values.rank(value).zip(key.values.rank(choice));
        let order = ranks.map(|(a, b)| a.cmp(&b));
        order.is_some_and(|order| self.orders.contains(&order))
    }

    pub fn mentions(&self) -> impl Iterator<Item = (Option<&str>, &str)> {
        (self.choices.iter()).map(|choice| (self.key.as_deref(), choice.as_str()))
    }
}
