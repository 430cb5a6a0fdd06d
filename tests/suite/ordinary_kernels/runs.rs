//! Runs the final LLVM IR of NVPTX and AMDGPU, and Metal's source, on the host's threads.

use super::{compile, files, has_kernel};
use crate::{
    msl_runs,
    support::{
        assert_contains,
        host_gpu::{Argument, Buffer, Program},
        repository, run,
    },
};
use mlir_atomics_build::LLVM_PREFIX;
use serde_json::Value;
use std::{fs, path::Path, process::Command};
use tempfile::TempDir;

/// One launch, as `ordinary_trials.py` describes it.
struct Trial {
    file: String,
    kernel: String,
    source: String,
    grid: [u32; 3],
    block: [u32; 3],
    workgroup_bytes: u32,
    /// Whether each is a pointer, and its bytes or those that it points to.
    parameters: Vec<(bool, Vec<u8>)>,
}

/// What each parameter holds after a launch, or why the launch failed.
type Outcome = Result<Vec<Vec<u8>>, String>;

fn script(flags: &[&str], input: &[u8]) -> String {
    let mut script = Command::new("python3");
    script.arg(repository().join("tests/gpu/ordinary_trials.py"));
    run(script.args(flags), input).success()
}

fn trials(flags: &[&str]) -> Vec<Trial> {
    let described: Vec<Value> = serde_json::from_str(&script(flags, b"")).unwrap();
    Vec::from_iter(described.into_iter().map(|mut trial| {
        macro_rules! read {
            ($($field:ident),*) => {
                Trial { $($field: serde_json::from_value(trial[stringify!($field)].take()).unwrap()),* }
            };
        }
        read!(file, kernel, source, grid, block, workgroup_bytes, parameters)
    }))
}

/// A line for each trial that went wrong.
fn judge(flags: &[&str], trials: &[Trial], outcomes: Vec<Outcome>) -> String {
    let (mut faults, mut results) = (String::new(), Vec::new());
    for (trial, outcome) in trials.iter().zip(outcomes) {
        match outcome {
            Ok(contents) => results.push((&trial.kernel, contents)),
            Err(reason) => faults += &format!("{}: {reason}\n", trial.kernel),
        }
    }
    let results = serde_json::to_vec(&results).unwrap();
    faults + &script(&[flags, &["--judge"]].concat(), &results)
}

/// The kernels' optimised LLVM IR as one module, which takes far less time to load than each alone.
fn link(family: &str, trials: &[Trial]) -> String {
    let folder = TempDir::new().unwrap();
    let mut linker = Command::new(Path::new(LLVM_PREFIX).join("bin/llvm-link"));
    for trial in trials {
        let path = folder.path().join(&trial.kernel);
        let module = compile(family, &["--emit=llvm", "-O2"], &trial.source).success();
        fs::write(&path, module).unwrap();
        linker.arg(path);
    }
    run(linker.arg("-S"), b"").success()
}

fn launch(program: &Program, trial: &Trial) -> Outcome {
    let (mut buffers, mut arguments) = (Vec::new(), Vec::<Box<dyn Argument>>::new());
    for (is_pointer, bytes) in &trial.parameters {
        let buffer = Buffer::of_bytes(bytes);
        let append = |bits: u64, &byte: &u8| bits << 8 | u64::from(byte);
        arguments.push(match is_pointer {
            true => Box::new(buffer.clone()),
            false => Box::new(bytes.iter().rev().fold(0, append)),
        });
        buffers.push(buffer);
    }
    let [grid, block] = [trial.grid, trial.block].map(|sizes| sizes.map(|size| size as usize));
    let launch = program.kernel(&trial.kernel).grid(grid).block(block);
    launch.try_run(&Vec::from_iter(arguments.iter().map(Box::as_ref)))?;
    Ok(buffers.iter().map(Buffer::to_bytes).collect())
}

fn llvm_faults(family: &str, lanes: usize, trials: &[Trial]) -> String {
    let program = Program::of_llvm_ir(&link(family, trials), lanes);
    let outcomes = trials.iter().map(|trial| launch(&program, trial));
    judge(&[], trials, outcomes.collect())
}

#[test]
fn all_match_their_references_for_nvptx() {
    let faults = llvm_faults("nvptx", 32, &trials(&[]));
    assert!(faults.is_empty(), "{faults}");
}

#[test]
fn all_match_their_references_for_amdgpu() {
    let faults = llvm_faults("amdgpu", 64, &trials(&[]));
    assert!(faults.is_empty(), "{faults}");
}

#[test]
fn all_match_their_references_as_msl() {
    let trials = trials(&["--metal"]);
    let print = |trial: &Trial| compile("air", &["--emit=msl"], &trial.source).success();
    let program = msl_runs::Program::new("metal-4.1", &Vec::from_iter(trials.iter().map(print)));
    let program = program.unwrap_or_else(|errors| panic!("{errors}"));
    let launches = (0..).zip(&trials).map(|(kernel, trial)| msl_runs::Launch {
        kernel,
        groups: trial.grid,
        threads: trial.block,
        threadgroup_bytes: trial.workgroup_bytes,
        buffers: Vec::from_iter(trial.parameters.iter().map(|(_, bytes)| bytes.clone())),
    });
    let outcomes = program.run(&Vec::from_iter(launches));
    let faults = judge(&["--metal"], &trials, outcomes);
    assert!(faults.is_empty(), "{faults}");
}

#[test]
fn every_kernel_has_a_reference_that_notices_when_it_does_nothing() {
    let trials = trials(&[]);
    for file in files() {
        let is_tried = trials.iter().any(|trial| file.ends_with(&trial.file));
        assert_eq!(
            is_tried,
            has_kernel(&fs::read_to_string(&file).unwrap()),
            "{file:?}"
        );
    }
    let untouched = |trial: &Trial| Ok(trial.parameters.iter().map(|it| it.1.clone()).collect());
    let faults = judge(&[], &trials, trials.iter().map(untouched).collect());
    assert_eq!(faults.lines().count(), trials.len(), "{faults}");
}

#[test]
fn a_wrong_kernel_is_caught() {
    let planted = [
        (
            "softmax_denominator",
            "subgroup_reduce add",
            "subgroup_reduce maxnumf",
        ),
        ("split_k_tiles", "{mapping = [#gpu.block<x>]}", ""),
        ("compaction_kernel", "castu %i :", "castu %tx :"),
    ];
    let mut trials = trials(&[]);
    trials.retain_mut(|trial| {
        let fault = planted.iter().find(|(kernel, ..)| *kernel == trial.kernel);
        fault
            .inspect(|(_, right, wrong)| trial.source = trial.source.replace(right, wrong))
            .is_some()
    });
    let faults = llvm_faults("nvptx", 32, &trials);
    for (kernel, ..) in planted {
        assert_contains(&faults, &format!("{kernel}: argument"));
    }
}
