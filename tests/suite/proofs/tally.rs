//! Counts verdicts, and reports each that is no proof.

use super::refinement::Verdict;
use std::io::Write;

#[derive(Default)]
pub struct Tally {
    proved: usize,
    refuted: usize,
    unproved: usize,
}

fn report(text: &str) {
    // The test harness would hide `eprintln!`.
    let _ = writeln!(std::io::stderr(), "{text}");
}

impl Tally {
    pub fn add(&mut self, verdict: Verdict, case: impl FnOnce() -> String) {
        match verdict {
            Verdict::Proved => self.proved += 1,
            Verdict::Refuted(inputs) => {
                self.refuted += 1;
                report(&format!("REFUTED {inputs}\n{}\n{self}", case()));
            }
            Verdict::Unproved(why) => {
                self.unproved += 1;
                report(&format!("UNPROVED: {why}\n{}\n{self}", case()));
            }
        }
    }

    pub fn total(&self) -> usize {
        self.proved + self.refuted + self.unproved
    }

    /// Asserts that none is refuted, and that this share of at least `fewest` is proved.
    #[track_caller]
    pub fn require(&self, what: &str, percent: usize, fewest: usize) {
        report(&format!("{what}: {self}"));
        let is_enough = 100 * self.proved >= percent * self.total();
        assert!(self.refuted == 0 && is_enough, "{self}");
        assert!(self.total() >= fewest, "{self}, but {fewest} were expected");
    }
}

impl std::fmt::Display for Tally {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        let (proved, total, refuted) = (self.proved, self.total(), self.refuted);
        write!(f, "{proved} of {total} proved, {refuted} refuted")
    }
}
