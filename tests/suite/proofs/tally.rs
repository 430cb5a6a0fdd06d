//! Counts verdicts, and reports each that is no proof.

use super::refinement::Verdict;
use std::io::Write;

#[derive(Default)]
pub struct Tally {
    proved: usize,
    refuted: Vec<String>,
    unproved: Vec<String>,
}

impl Tally {
    pub fn add(&mut self, verdict: Verdict, case: impl FnOnce() -> String) {
        match verdict {
            Verdict::Proved => self.proved += 1,
            Verdict::Refuted(inputs) => {
                self.refuted.push(format!("REFUTED {inputs}\n{}\n", case()))
            }
            Verdict::Unproved(why) => self.unproved.push(format!("UNPROVED: {why}\n{}\n", case())),
        }
    }

    pub fn total(&self) -> usize {
        self.proved + self.refuted.len() + self.unproved.len()
    }

    /// Asserts that none is refuted, and that this share of at least `fewest` is proved.
    #[track_caller]
    pub fn require(&self, what: &str, percent: usize, fewest: usize) {
        let (proved, total, refuted) = (self.proved, self.total(), self.refuted.len());
        let summary = format!("{what}: {proved} of {total} proved, {refuted} refuted");
        let cases = [&self.unproved[..], &self.refuted].concat().concat();
        // The test harness would hide `eprintln!`.
        let _ = writeln!(std::io::stderr(), "{cases}{summary}");
        assert!(refuted == 0 && 100 * proved >= percent * total, "{summary}");
        assert!(total >= fewest, "{summary}, but {fewest} were expected");
    }
}
