//! What is true of an operation and its target, and the terms that test it.

use crate::Scope;
use std::{borrow::Cow, cmp::Ordering};

type Text = Cow<'static, str>;

/// Bare words, and keys with values. A key may have several values.
#[derive(Clone, Debug, Default)]
pub struct Facts {
    words: Vec<Text>,
    values: Vec<(&'static str, Text)>,
}

impl Facts {
    pub fn word(mut self, word: impl Into<Text>) -> Self {
        self.words.push(word.into());
        self
    }

    pub fn word_if(self, word: &'static str, holds: bool) -> Self {
        if holds { self.word(word) } else { self }
    }

    pub fn value(mut self, key: &'static str, value: impl ToString) -> Self {
        self.values.push((key, value.to_string().into()));
        self
    }

    fn values<'a>(&'a self, key: &'a str) -> impl Iterator<Item = &'a str> {
        let of_key = self.values.iter().filter(move |(k, _)| *k == key);
        of_key.map(|(_, value)| value.as_ref())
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
            Some(key) => facts.values(key).any(|value| self.relates(value, choice)),
        });
        found != self.negated
    }

    pub fn may_hold(&self, known: &Facts) -> bool {
        let is_known = |key: &String| known.values(key).next().is_some();
        !self.key.as_ref().is_some_and(is_known) || self.holds(known)
    }

    fn relates(&self, value: &str, choice: &str) -> bool {
        if self.orders.is_empty() {
            return value == choice;
        }
        let order = rank(value).zip(rank(choice)).map(|(a, b)| a.total_cmp(&b));
        order.is_some_and(|order| self.orders.contains(&order))
    }

    pub fn mentions(&self) -> impl Iterator<Item = (Option<&str>, &str)> {
        (self.choices.iter()).map(|choice| (self.key.as_deref(), choice.as_str()))
    }
}

/// Scopes compare by width, and other words by the number that they end in, as `apple8` does.
pub(super) fn rank(word: &str) -> Option<f64> {
    match word.parse::<Scope>() {
        Ok(scope) => Some((scope as u8).into()),
        Err(_) => word.trim_start_matches(char::is_alphabetic).parse().ok(),
    }
}
