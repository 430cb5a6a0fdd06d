//! Reads `[contention]` of the mapping table: what is done where many threads update one address.

use super::{Action, Planner, Rule};
use mlir_atomics_dialects::table::Row;

/// A retry loop's sleep.
#[derive(Clone, Copy)]
pub struct BackOff {
    /// What each failure adds to the longest sleep, in eighths of the time that an attempt takes.
    pub eighths: u32,
}

impl Planner {
    /// Whether the rule merges lanes that are no neighbours too.
    pub fn merges_matches(&self, rule: Rule) -> bool {
        self.matches_row(rule).is_some()
    }

    /// How the rule's loop backs off, if it does.
    pub fn back_off(&self, rule: Rule) -> Option<BackOff> {
        let eighths = self.back_off_row(rule)?.0.parse().ok()?;
        Some(BackOff { eighths })
    }

    pub(super) fn matches_row(&self, rule: Rule) -> Option<(&str, &Row)> {
        let merges = matches!(rule.action, Action::Merge | Action::Serial);
        merges.then(|| self.contention(rule, "matches"))?
    }

    pub(super) fn back_off_row(&self, rule: Rule) -> Option<(&str, &Row)> {
        let loops = matches!(rule.action, Action::Loop | Action::Serial);
        loops.then(|| self.contention(rule, "back_off"))?
    }

    fn contention(&self, rule: Rule, key: &str) -> Option<(&str, &Row)> {
        let find = || (self.mapping).get("contention", key, &rule.query.facts(self.facts()));
        rule.query.may_adapt.then(find)?
    }
}
