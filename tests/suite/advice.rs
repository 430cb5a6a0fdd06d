//! Every piece of advice works when it is followed.
//!
//! By default each target takes a part of its matrix. `ALL_ADVICE=1` takes all of it.

mod calls;
mod case;
mod reader;

use crate::support::repository;
use case::{Answer, Case, compile, list, matrix, oddities, text};
use indexmap::IndexMap;
use reader::{Expected, follow};
use std::{collections::BTreeSet, env, fs};

/// It shares no factor with the number of variants, so the part has cells of each.
const STRIDE: usize = 29;
/// No case has more faults.
const MAX_REFUSALS: usize = 3;

/// Follows all advice on the targets, which must between them meet every refusal of the table.
fn check(folder: &str, targets: &[&str]) {
    let stride = env::var_os("ALL_ADVICE").map_or(STRIDE, |_| 1);
    let mut cases = Vec::new();
    for (number, target) in targets.iter().enumerate() {
        cases.extend(
            matrix(target)
                .into_iter()
                .skip(number % stride)
                .step_by(stride),
        );
        cases.extend(oddities(target));
    }
    let mut answers = compile(&cases, false);
    answers.iter().for_each(assert_short);
    assert_every_refusal_is_met(folder, &answers);

    // One case for each kind of advice is also lowered, to see that its code changes.
    let mut samples = IndexMap::new();
    for _ in 0..MAX_REFUSALS {
        let mut trials = Vec::new();
        for (case, answer) in cases.iter().zip(&answers) {
            for said in &answer.diagnostics {
                trials.extend(
                    follow(case, said)
                        .into_iter()
                        .map(|it| (case, answer, said, it)),
                );
            }
        }
        let followed = Vec::from_iter(trials.iter().map(|(.., (case, _))| case.clone()));
        let mut still_refused = Vec::new();
        for ((case, before, said, (changed, expected)), after) in
            trials.into_iter().zip(compile(&followed, false))
        {
            let context = || format!("{said}\n{changed:?}\n{:#?}", after.diagnostics);
            assert!(expected.is_met(&after), "not {expected:?}: {}", context());
            assert!(!expected.is_met(before), "it was so before: {}", context());
            if after.error().is_some() {
                still_refused.push((changed, after));
            } else {
                let kind = (changed.promises.clone(), changed.flags.clone(), expected);
                let accepted = before.error().is_none().then(|| case.clone());
                samples.entry(kind).or_insert((accepted, changed));
            }
        }
        (cases, answers) = still_refused.into_iter().unzip();
    }
    assert!(cases.is_empty(), "advice leads nowhere for {cases:#?}");
    assert_code_improves(Vec::from_iter(
        samples.into_iter().map(|(kind, (a, b))| (a, b, kind.2)),
    ));
}

fn assert_short(answer: &Answer) {
    for remark in answer
        .diagnostics
        .iter()
        .filter(|it| it["severity"] == "remark")
    {
        let message = text(&remark["message"]);
        assert!(message.chars().count() <= 120, "{message}");
        let is_loop = message.contains("becomes a compare-exchange loop");
        assert!(
            !is_loop || message.contains("loop: "),
            "no reason: {remark}"
        );
        let first_note = text(&remark["notes"][0]["message"]);
        assert!(!first_note.starts_with("it becomes"), "too long: {remark}");
        assert!(!remark.to_string().contains("body"), "{remark}");
    }
}

fn assert_every_refusal_is_met(folder: &str, answers: &[Answer]) {
    let file = format!("{folder}/legality.table");
    let errors = answers.iter().filter_map(Answer::error);
    let rules = errors.flat_map(|error| list(&error["rules"]));
    let own = rules.filter(|rule| rule["file"] == file.as_str());
    let met = BTreeSet::from_iter(own.map(|rule| rule["line"].as_u64().unwrap()));
    let table = fs::read_to_string(repository().join("targets").join(&file)).unwrap();
    for (row, line) in table.lines().zip(1..) {
        assert!(
            !row.contains("=> reject") || met.contains(&line),
            "no case meets {row}"
        );
    }
}

/// Each sample is the case if it was accepted, the case after the advice, and what that promised.
fn assert_code_improves(samples: Vec<(Option<Case>, Case, Expected)>) {
    let pair = |(before, after, _): &(Option<Case>, Case, _)| {
        [before.as_ref().unwrap_or(after).clone(), after.clone()]
    };
    let answers = compile(&Vec::from_iter(samples.iter().flat_map(pair)), true);
    for ((accepted, case, expected), answers) in samples.iter().zip(answers.chunks(2)) {
        let (before, after) = (&answers[0].code, &answers[1].code);
        let has_more = |word| after.matches(word).count() > before.matches(word).count();
        let is_better = match expected {
            // A cache claims an entry in workgroup memory with one exchange, which it never retries.
            Expected::Native if answers[1].has_outcome("combined") => {
                !after.contains("cmpxchg global")
            }
            Expected::Native => !after.contains("cmpxchg") || case.operation == "cmpxchg",
            Expected::Combined => has_more("memref.") || has_more("llvm.store"),
            Expected::Action(["merge", ..]) => {
                has_more("shuffle") || has_more("shfl") || has_more("permute")
            }
            _ => true,
        };
        let has_changed =
            accepted.is_none() || before != after || case.target.starts_with("neoverse");
        assert!(is_better && has_changed, "not {expected:?}: {case:?}");
    }
}

#[test]
fn on_nvptx() {
    check("nvptx", &["sm_80", "sm_90", "sm_90,ptx=82"]);
}

#[test]
fn on_amdgpu() {
    check("amdgpu", &["gfx90a", "gfx942", "gfx1100"]);
}

#[test]
fn on_metal() {
    check("metal", &["metal-3.0", "metal-4.1", "metal-3.2,gpu=apple7"]);
}

#[test]
fn on_x86() {
    check("x86", &["x86-64", "x86-64-v3"]);
}

#[test]
fn on_aarch64() {
    check("aarch64", &["armv8.0", "apple-m1,os=macos"]);
}
