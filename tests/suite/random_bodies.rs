//! Random bodies, once compiled, do what an interpreter allows. See "Values" in docs/verification.md.
#![cfg(target_arch = "x86_64")]

mod air;
mod floats;
mod host;
mod integers;
mod interpreter;
mod msl;
mod rounding;
mod trial;

use crate::support::{
    bodies::{Body, Mode},
    differential::TARGETS,
    opt,
};
use host::{Host, Route};
use std::env;
use trial::Trial;

const BODIES: u64 = 600;
/// The bodies in one run of `dialect-opt`.
const BATCH: usize = 300;

fn setting(name: &str, default: u64) -> u64 {
    env::var(name).map_or(default, |text| text.parse().expect(name))
}

/// The routes of one batch, each with its share of the bodies. All go through x86 at both levels,
/// and the other targets take turns.
fn routes(trials: &[Trial]) -> Vec<(Route, Vec<&Trial>)> {
    let [target, others @ ..] = TARGETS;
    let levels = ["-O0", "-O2"];
    let mut routes =
        Vec::from(levels.map(|level| (Route { target, level }, trials.iter().collect())));
    for (turn, target) in others.into_iter().enumerate() {
        // Odd and even seeds are of different modes, so they come in pairs.
        let has_turn = |trial: &&Trial| trial.seed as usize / 2 % others.len() == turn;
        let level = levels[(trials[0].seed as usize / BATCH + turn) % 2];
        let route = Route { target, level };
        let share = trials.iter().filter(has_turn);
        routes.push((route, share.filter(|trial| route.accepts(trial)).collect()));
    }
    routes
}

#[test]
fn compiled_bodies_agree_with_the_interpreter() {
    let (first, count) = (
        setting("RANDOM_BODIES_FROM", 0),
        setting("RANDOM_BODIES", BODIES),
    );
    let (host, mut faults, mut inputs) = (Host::new(), 0, 0);
    for seeds in Vec::from_iter(first..first + count).chunks(BATCH) {
        let trials: Vec<_> = seeds.iter().map(|&seed| Trial::new(seed)).collect();
        inputs += trials
            .iter()
            .map(|trial| trial.rows.len() as u64)
            .sum::<u64>();
        for (route, share) in routes(&trials) {
            for (trial, fault) in host.faults(route, &share) {
                println!(
                    "Seed {} on {route}: {fault}\n{}",
                    trial.seed,
                    trial.function()
                );
                faults += 1;
            }
        }
        let done = seeds[seeds.len() - 1] + 1 - first;
        println!("{done} bodies, {inputs} inputs, {faults} faults");
    }
    assert_eq!(faults, 0);
    assert!(
        count < BODIES || inputs > count * 40,
        "most inputs trap or give poison"
    );
}

#[test]
fn bodies_printed_as_msl_agree_with_the_interpreter() {
    let (first, count) = (
        setting("RANDOM_BODIES_FROM", 0),
        setting("RANDOM_BODIES", BODIES / 2),
    );
    // Some bodies need a load at device scope, which is refused before 3.2.
    let targets = ["metal-4.1", "metal-3.2"].into_iter().cycle();
    let (mut faults, mut tried) = (0, 0);
    for (seeds, target) in Vec::from_iter(first..first + count)
        .chunks(BATCH)
        .zip(targets)
    {
        let trials: Vec<_> = seeds.iter().map(|&seed| Trial::new(seed)).collect();
        let share: Vec<_> = trials.iter().filter(|trial| msl::accepts(trial)).collect();
        for (trial, fault) in msl::faults(target, &share) {
            let (seed, function) = (trial.seed, trial.function());
            println!("Seed {seed} on {target}: {fault}\n{function}");
            faults += 1;
        }
        tried += share.len() as u64;
        println!("{tried} bodies as MSL, {faults} faults");
    }
    assert_eq!(faults, 0);
    assert!(
        count < BODIES / 2 || tried > count / 3,
        "Metal takes too few"
    );
}

#[test]
fn bodies_finished_as_air_agree_with_the_interpreter() {
    let (first, count) = (
        setting("RANDOM_BODIES_FROM", 0),
        setting("RANDOM_BODIES", BODIES),
    );
    // 3.0 has no `bfloat`. The stand-in takes atomics in the form of AIR 2.9.
    let old = "--target=metal-3.0,air=2.9";
    let settings = [&["-O2"][..], &["-O2", old], &["-O0"]];
    let turns = settings.into_iter().cycle();
    let mut faults = 0;
    for (seeds, flags) in Vec::from_iter(first..first + count).chunks(200).zip(turns) {
        let trials: Vec<_> = seeds.iter().map(|&seed| Trial::new(seed)).collect();
        let share: Vec<_> = trials.iter().filter(|trial| msl::accepts(trial)).collect();
        for (trial, fault) in air::faults(flags, &share) {
            let (seed, function) = (trial.seed, trial.function());
            println!("Seed {seed} with {flags:?}: {fault}\n{function}");
            faults += 1;
        }
    }
    assert_eq!(faults, 0);
}

#[test]
fn many_bodies_fold_and_many_do_not() {
    let function = |seed| Body::random(seed, Mode::Folding).function(&format!("body{seed}"));
    let source: String = (0..200).map(function).collect();
    let lowered = opt(&["--convert-atomic-to-mem"], source).success();
    let loops = lowered.matches("mem.update").count();
    assert!((40..140).contains(&loops), "{loops} of 200 stay loops");
}
