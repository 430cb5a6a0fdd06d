//! Runs the kernels of `tests/gpu/combining` on the host's threads. See docs/verification.md.

mod legality;

use crate::support::{
    assert_contains, command,
    host_gpu::{Argument, Buffer, HostGpu, Program},
    repository, run,
};
use serde_json::Value;
use std::{env, fs, process::Command};
use tempfile::TempDir;

/// The kernels for one target, with their launches and what the plain reference gives.
struct Trials {
    gpu: HostGpu,
    source: String,
    trials: Vec<Value>,
    _arrays: TempDir,
}

impl Trials {
    /// Takes one `third` of the kernels, unless `ALL_KERNELS` or `RANDOM_KERNELS` is set. It fails if
    /// `--explain` does not report a kernel's rewrites, or if AMDGPU's code fails `--audit`.
    fn new(target: &str, combine: &str, lanes: usize, third: usize) -> Self {
        Self::with_flags(target, combine, lanes, [third, 3], &[])
    }

    /// `share` is which part of the kernels to take, and of how many.
    fn with_flags(
        target: &str,
        combine: &str,
        lanes: usize,
        share: [usize; 2],
        flags: &[&str],
    ) -> Self {
        let arrays = TempDir::new().unwrap();
        let mut script = Command::new("python3");
        script.arg(repository().join("tests/gpu/host_trials.py"));
        script.arg(command(&[]).get_program()).arg(arrays.path());
        script.args([format!("--target={target}"), format!("--combine={combine}")]);
        script.arg(format!("--lanes={lanes}")).args(flags);
        if env::var_os("ALL_KERNELS").is_none() {
            script.arg("--share").args(share.map(|it| it.to_string()));
        }
        script.args(env::var("RANDOM_KERNELS").map(|seeds| format!("--random={seeds}")));
        let written: Value = serde_json::from_str(&run(&mut script, b"").success()).unwrap();
        Self {
            gpu: HostGpu::new(target).lanes(lanes).option("combine", combine),
            source: written["source"].as_str().unwrap().into(),
            trials: written["trials"].as_array().unwrap().clone(),
            _arrays: arrays,
        }
    }

    fn faults(&self) -> String {
        self.faults_of(self.gpu.compile(&self.source))
    }

    fn faults_of(&self, program: Program) -> String {
        let faults = (0..).zip(&self.trials).filter_map(|(number, trial)| {
            let fault = check(&program, trial, number).err()?;
            let [kernel, grid, block] = ["kernel", "grid", "block"].map(|key| &trial[key]);
            Some(format!("{kernel}, {grid} blocks of {block}: {fault}\n"))
        });
        faults.collect()
    }

    #[track_caller]
    fn assert_all_pass(&self) {
        let faults = self.faults();
        assert!(!self.trials.is_empty() && faults.is_empty(), "{faults}");
    }
}

fn numbers(list: &Value) -> Vec<usize> {
    serde_json::from_value(list.clone()).unwrap()
}

fn contents(array: &Value, part: &str) -> Option<Vec<u8>> {
    Some(fs::read(array[part].as_str()?).unwrap())
}

fn check(program: &Program, trial: &Value, number: u64) -> Result<(), String> {
    let arrays = trial["arrays"].as_array().unwrap();
    let buffers = Vec::from_iter(arrays.iter().map(|array| {
        Buffer::of_bytes(&contents(array, "initial").unwrap()).shaped(&numbers(&array["shape"]))
    }));
    let items = trial["items"].as_u64().unwrap();
    let mut arguments = Vec::from_iter(buffers.iter().map(|it| it as &dyn Argument));
    arguments.push(&items);
    let sizes = |key: &str| numbers(&trial[key]).try_into().unwrap();
    let launch = program.kernel(trial["kernel"].as_str().unwrap());
    let mut launch = launch.grid(sizes("grid")).block(sizes("block"));
    if number.is_multiple_of(3) {
        launch = launch.split_lanes(number);
    }
    let counts = launch.blocks_at_once(4).try_run(&arguments)?;

    for (argument, (array, buffer)) in arrays.iter().zip(&buffers).enumerate() {
        if let Some(expected) = contents(array, "expected") {
            let significant = contents(array, "significant");
            compare(&buffer.to_bytes(), &expected, significant.as_deref())
                .map_err(|fault| format!("argument {argument}: {fault}"))?;
        }
    }
    let is_random = trial["kernel"].as_str().unwrap().starts_with("random");
    let is_on_chip =
        (trial["remarks"].as_str().unwrap()).contains("is combined in workgroup memory");
    let blocks: usize = numbers(&trial["grid"]).iter().product();
    if is_on_chip && !is_random && counts.workgroup == Default::default() {
        Err("no update went to workgroup memory".into())
    } else if trial["must_fold"] == true && counts.working_blocks == blocks {
        Err("no block was folded".into())
    } else {
        Ok(())
    }
}

fn compare(found: &[u8], expected: &[u8], significant: Option<&[u8]>) -> Result<(), String> {
    let differs =
        |&at: &usize| (found[at] ^ expected[at]) & significant.map_or(!0, |it| it[at]) != 0;
    let Some(at) = (0..expected.len()).find(differs) else {
        return Ok(());
    };
    let word = at / 8 * 8..expected.len().min(at / 8 * 8 + 8);
    let [found, expected] = [found, expected].map(|bytes| &bytes[word.clone()]);
    Err(format!(
        "bytes {word:?} are {found:02x?}, not {expected:02x?}"
    ))
}

#[test]
fn kernels_match_their_references_for_sm_90() {
    Trials::new("sm_90", "auto", 32, 0).assert_all_pass();
}

#[test]
fn so_do_the_rewrites_of_single_updates_when_nothing_is_combined() {
    Trials::new("sm_90", "off", 32, 0).assert_all_pass();
}

#[test]
fn kernels_match_their_references_for_amdgpu_with_64_lanes() {
    Trials::new("gfx942", "on", 64, 1).assert_all_pass();
}

#[test]
fn kernels_match_their_references_for_metal() {
    Trials::new("metal-3.2", "on", 32, 2).assert_all_pass();
}

#[test]
fn so_do_kernels_from_clang_as_final_llvm_ir() {
    let clang = format!("--clang={}/bin/clang", mlir_atomics_build::LLVM_PREFIX);
    let trials = Trials::with_flags("sm_90", "auto", 32, [1, 7], &[&clang]);
    let faults = trials.faults_of(Program::of_nvptx_ir(&trials.source));
    assert!(!trials.trials.is_empty() && faults.is_empty(), "{faults}");
}

#[test]
fn a_wrong_kernel_is_caught() {
    let mut trials = Trials::new("sm_90", "off", 32, 0);
    trials.source = trials.source.replace("arith.maximumf", "arith.maxnumf");
    assert_contains(&trials.faults(), "argument 0: bytes");
}
