//! Sends an explanation through MLIR's diagnostics, with its data beside the text.

use crate::plan::{Advice, CitedRule, Explanation};
use mlir_atomics_dialects::Promise;
use mlir_atomics_ir::{Op, Reported};

/// On an update, from `--combine-updates` to the legalizer's remark: the promises that would get it
/// combined.
const WOULD_COMBINE: &str = "atomic_internal.would_combine";

/// What follows "would" in advice that gets an update combined.
pub const COMBINING_GAIN: &str = "let its kernel combine it on chip";

impl Explanation {
    pub fn emit_remark(&self, op: Op) {
        (op.location()).emit_with_notes(false, &self.message, &self.notes, &self.records());
    }

    pub fn emit_error(&self, op: Op) -> Reported {
        (op.location()).emit_with_notes(true, &self.message, &self.notes, &self.records());
        Reported
    }

    fn records(&self) -> Vec<Vec<String>> {
        let record = |words: &[&str]| Vec::from_iter(words.iter().map(|&word| word.into()));
        let mut records = Vec::from_iter(self.outcome.map(|it| record(&["outcome", it.name()])));
        for rule in &self.rules {
            let line = rule.line.to_string();
            records.push(record(&[
                "rule",
                &rule.file,
                &line,
                &rule.action,
                &rule.reason,
            ]));
        }
        for advice in &self.advice {
            let (promises, flags) = (names(&advice.promises), advice.flags.join(" "));
            records.push(record(&["advice", &promises, &flags]));
        }
        records
    }

    /// The data that came with a diagnostic. Its message and notes are the diagnostic's own.
    pub fn from_records(records: &[Vec<String>]) -> Self {
        let mut it = Self::default();
        for record in records {
            match Vec::from_iter(record.iter().map(String::as_str))[..] {
                ["outcome", name] => it.outcome = name.parse().ok(),
                ["rule", file, line, action, reason] => it.rules.push(CitedRule {
                    file: file.into(),
                    line: line.parse().unwrap_or_default(),
                    action: action.into(),
                    reason: reason.into(),
                }),
                ["advice", promises, flags] => it.advice.push(Advice {
                    promises: promises_named(promises),
                    flags: flags.split_whitespace().map(String::from).collect(),
                }),
                _ => {}
            }
        }
        it
    }
}

pub fn leave_combining_advice(op: Op, advice: &Advice) {
    let names = op.context().string_attr(&names(&advice.promises));
    op.set_attr(WOULD_COMBINE, names);
}

pub fn combining_advice(op: Op) -> Option<Advice> {
    let names = op.string_attr(WOULD_COMBINE)?;
    Some(Advice::new(&promises_named(&names), None))
}

fn names(promises: &[Promise]) -> String {
    Vec::from_iter(promises.iter().map(|promise| promise.name())).join(" ")
}

fn promises_named(names: &str) -> Vec<Promise> {
    let words = names.split_whitespace();
    words.filter_map(|name| name.parse().ok()).collect()
}
