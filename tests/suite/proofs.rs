//! Z3 proves folds and legalizer rewrites right for all inputs. See docs/verification.md.
//!
//! The ops before and after get their meaning here, from their specifications. Nothing is shared
//! with the passes that are judged.

mod affine;
mod choices;
mod float_ops;
mod floats;
mod folds;
mod integer_ops;
mod legalizer;
mod machine;
mod memory;
mod races;
mod refinement;
mod solver;
mod sums;
mod tally;
mod term;
mod trace;
mod value;
mod value_ops;
mod wrong_rewrites;

use crate::support::{
    bodies::{Body, Mode},
    repository,
};
use folds::{PREFIX, prove_folds, with_isolated_atomics};
use mlir_atomics::melior::ir::Module;
use solver::Solver;
use std::{fs, path::Path};
use tally::Tally;

/// Proves the fold of each atomic in these texts, which `// -----` may divide.
fn prove_every_fold(what: &str, texts: &[String], fewest: usize) {
    let Some(mut solver) = Solver::start() else {
        return;
    };
    let (context, mut count, mut tally) = (mlir_atomics::context(), 0, Tally::default());
    // Some inputs are invalid on purpose, and so have no fold.
    context.attach_diagnostic_handler(|_| true);
    let parts = texts.iter().flat_map(|text| text.split("\n// -----\n"));
    let modules = parts.filter_map(|part| Module::parse(&context, part));
    let sources = Vec::from_iter(modules.map(|it| with_isolated_atomics(&it, &mut count)));
    prove_folds(&mut solver, &context, &sources, &mut tally);
    tally.require(what, 100, fewest);
}

/// The MLIR files at or under `path` that hold a body.
fn texts_with_bodies(path: &Path) -> Vec<String> {
    if let Ok(entries) = fs::read_dir(path) {
        let mut paths = Vec::from_iter(entries.map(|entry| entry.unwrap().path()));
        paths.sort();
        return paths.iter().flat_map(|it| texts_with_bodies(it)).collect();
    }
    let is_mlir = path.extension().is_some_and(|it| it == "mlir");
    let text = is_mlir.then(|| fs::read_to_string(path).unwrap());
    Vec::from_iter(text.filter(|text| text.contains("atomic.modify")))
}

#[test]
fn every_fold_in_the_inputs_snapshots_and_examples_is_proved() {
    let folders = ["tests", "snapshots", "examples"];
    let texts = folders.map(|folder| texts_with_bodies(&repository().join(folder)));
    prove_every_fold("folds in files", &texts.concat(), 55);
}

#[test]
fn every_spelling_that_folds_is_proved() {
    let lines = include_str!("../inputs/spellings.txt").lines();
    let lines = lines.filter(|line| !line.is_empty() && !line.starts_with('#'));
    let texts = Vec::from_iter(lines.map(crate::folding::function));
    prove_every_fold("spellings", &texts, 70);
}

/// `PROVED_BODIES` sets how many, for a long run.
#[test]
fn random_folds_are_proved() {
    const BATCH: usize = 200;
    let Some(mut solver) = Solver::start() else {
        return;
    };
    let wanted = std::env::var("PROVED_BODIES").map_or(100, |count| count.parse().unwrap());
    let (context, mut tally) = (mlir_atomics::context(), Tally::default());
    let mut bodies = (0..20 * wanted as u64)
        .map(|seed| Body::random(seed, Mode::Folding).function(&format!("{PREFIX}{seed}")));
    while tally.total() < wanted {
        let batch = String::from_iter(bodies.by_ref().take(BATCH));
        assert!(!batch.is_empty(), "too few bodies fold");
        prove_folds(&mut solver, &context, &[batch], &mut tally);
    }
    tally.require("random folds", 99, wanted);
}
