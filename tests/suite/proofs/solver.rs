//! Asks one Z3 process many questions, in SMT-LIB text.

use super::term::{Head, Term};
use crate::support::{Missing, skip};
use indexmap::IndexSet;
use std::{
    collections::BTreeSet,
    fmt::Write as _,
    io::{BufRead, BufReader, Write},
    process::{Child, ChildStdout, Command, Stdio},
};

/// Z3's own count of steps, so that an answer does not depend on the machine's load.
const STEP_LIMIT: u32 = 3_000_000;
const TACTIC: &str = "(then simplify fpa2bv simplify propagate-values ackermannize_bv simplify \
    max-bv-sharing bit-blast (or-else sat smt))";

pub enum Answer {
    Never,
    /// With these values of the variables.
    Sometimes(String),
    /// Perhaps only for a meaning that this function does not have.
    DependsOn(String),
    OutOfSteps,
}

pub struct Solver {
    process: Child,
    output: BufReader<ChildStdout>,
}

impl Solver {
    /// `None`, and the test is skipped, if Z3 is missing.
    pub fn start() -> Option<Self> {
        let mut command = Command::new("z3");
        // The bits of a computed NaN are never read, so they need no function of their own.
        command.args(["-in", "rewriter.hi_fp_unspecified=true"]);
        let Ok(mut process) = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn() else {
            skip(Missing::Program, "z3 is not installed");
            return None;
        };
        let output = BufReader::new(process.stdout.take().unwrap());
        Some(Self { process, output })
    }

    pub fn can_hold(&mut self, claim: Term) -> Answer {
        if claim.as_literal() == Some(0) {
            return Answer::Never;
        }
        let terms = reachable(claim);
        let has_costly = terms.iter().any(|&it| is_worth_hiding(it));
        if has_costly && matches!(self.ask(&terms, true), Answer::Never) {
            return Answer::Never;
        }
        let unknown = terms.iter().find_map(|it| match &it.node().head {
            Head::Unknown(name) => Some(name.clone()),
            _ => None,
        });
        match (self.ask(&terms, false), unknown) {
            (Answer::Sometimes(_), Some(name)) => Answer::DependsOn(name),
            (answer, _) => answer,
        }
    }

    fn ask(&mut self, terms: &BTreeSet<Term>, hides_costly: bool) -> Answer {
        let question = script(terms, hides_costly);
        let reply = self.send(&format!(
            "(push)\n{question}\n(set-option :rlimit {STEP_LIMIT})\n(check-sat-using {TACTIC})\n\
             (set-option :rlimit 0)"
        ));
        let answer = match reply.trim() {
            "unsat" => Answer::Never,
            "sat" => Answer::Sometimes(self.values(terms)),
            other if other == "unknown" || other.contains("resource limit") => Answer::OutOfSteps,
            other if other.contains("canceled") => Answer::OutOfSteps,
            other => panic!("z3 said {other} to:\n{question}"),
        };
        self.send("(pop)");
        answer
    }

    fn values(&mut self, terms: &BTreeSet<Term>) -> String {
        let names = terms.iter().filter_map(|it| match &it.node().head {
            Head::Variable(name) => Some(format!("|{name}| ")),
            _ => None,
        });
        let reply = self.send(&format!("(get-value ({}))", String::from_iter(names)));
        reply.replace('\n', "")
    }

    fn send(&mut self, commands: &str) -> String {
        let input = self.process.stdin.as_mut().unwrap();
        let text = format!("{commands}\n(echo \"done\")\n");
        input.write_all(text.as_bytes()).unwrap();
        let mut reply = String::new();
        while !reply.ends_with("done\n") {
            let count = self.output.read_line(&mut reply).unwrap();
            assert!(count > 0, "z3 stopped after {reply}:\n{commands}");
        }
        reply.replace("done\n", "")
    }
}

impl Drop for Solver {
    fn drop(&mut self) {
        // Waiting closes its input, which ends it.
        let _ = self.process.wait();
    }
}

/// In order, each term comes after its arguments and the claim comes last.
fn reachable(claim: Term) -> BTreeSet<Term> {
    let (mut found, mut pending) = (BTreeSet::new(), vec![claim]);
    while let Some(term) = pending.pop() {
        if found.insert(term) {
            pending.extend(&term.node().arguments);
        }
    }
    found
}

fn is_worth_hiding(term: Term) -> bool {
    matches!(term.node().head, Head::Costly(_))
}

fn sort(width: u32) -> String {
    match width {
        0 => "Bool".into(),
        _ => format!("(_ BitVec {width})"),
    }
}

/// Asserts the last term. What holds of any function in place of a costly one holds of it too.
fn script(terms: &BTreeSet<Term>, hides_costly: bool) -> String {
    let (mut declarations, mut bindings) = (String::new(), String::new());
    let mut functions = IndexSet::new();
    for &term in terms {
        let node = term.node();
        let names = Vec::from_iter(node.arguments.iter().map(|it| format!("t{}", it.0)));
        let (arguments, result) = (names.join(" "), sort(node.width));
        let text = match &node.head {
            Head::Literal(value) if node.width == 0 => (*value == 1).to_string(),
            Head::Literal(value) => format!("(_ bv{value} {})", node.width),
            Head::Variable(name) => {
                writeln!(declarations, "(declare-const |{name}| {result})").unwrap();
                format!("|{name}|")
            }
            Head::Builtin(name) => format!("({name} {arguments})"),
            Head::Extract(low) => {
                format!("((_ extract {} {low}) {arguments})", low + node.width - 1)
            }
            Head::Costly(text) if !hides_costly => (names.iter().enumerate())
                .fold(text.clone(), |text, (i, name)| {
                    text.replace(&format!("${i}"), name)
                }),
            Head::Costly(name) | Head::Unknown(name) => {
                let sorts = String::from_iter(node.arguments.iter().map(|it| sort(it.width())));
                let signature = format!("({sorts}) {result}");
                let (number, is_new) = functions.insert_full((name.clone(), signature.clone()));
                if is_new {
                    writeln!(declarations, "(declare-fun f{number} {signature})").unwrap();
                }
                match names.is_empty() {
                    true => format!("f{number}"),
                    false => format!("(f{number} {arguments})"),
                }
            }
        };
        writeln!(bindings, "(let ((t{} {text}))", term.0).unwrap();
    }
    let (claim, ends) = (terms.last().unwrap().0, ")".repeat(terms.len()));
    format!("{declarations}(assert\n{bindings}t{claim}{ends})")
}
