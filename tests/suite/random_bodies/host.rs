//! Compiles a batch of bodies, and runs it on this machine.

use super::trial::Trial;
use crate::support::{Run, opt, repository, run};
use std::{fmt, path::PathBuf, process::Command};
use tempfile::TempDir;

/// One way from a body to this machine's code.
#[derive(Clone, Copy)]
pub struct Route {
    /// The target that folds and legalizes it.
    pub target: &'static str,
    pub level: &'static str,
}

impl Route {
    /// Whether the target has a compare-exchange that is wide enough.
    pub fn accepts(self, trial: &Trial) -> bool {
        let widest = match self.target {
            "x86-64-v3" | "sm_90" => 16,
            target if target.starts_with("metal") => 4,
            _ => 8,
        };
        trial.body.per_element || trial.body.ty.size() <= widest
    }
}

impl fmt::Display for Route {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{} {}", self.target, self.level)
    }
}

/// A body, and what went wrong with it.
pub type Fault<'a> = (&'a Trial, String);

/// A folder with the runner, and the last batch's code.
pub struct Host(TempDir);

impl Host {
    pub fn new() -> Self {
        let host = Self(TempDir::new().unwrap());
        let source = repository().join("tests/suite/random_bodies/runner.c");
        let mut compile = Command::new("cc");
        compile.arg(source).arg("-ldl").arg("-o");
        run(compile.arg(host.file("runner")), b"").success();
        host
    }

    fn file(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    /// At most one fault for each body.
    pub fn faults<'a>(&self, route: Route, trials: &[&'a Trial]) -> Vec<Fault<'a>> {
        // At -O0, one `bf16` changes how the whole module is compiled, so those go apart.
        let goes_apart = |trial: &Trial| route.level == "-O0" && trial.function().contains("bf16");
        let (apart, rest): (Vec<_>, Vec<_>) = trials.iter().partition(|trial| goes_apart(trial));
        let modules = [apart, rest].into_iter().filter(|part| !part.is_empty());
        modules
            .flat_map(|part| self.faults_of_module(route, &part))
            .collect()
    }

    fn faults_of_module<'a>(&self, route: Route, trials: &[&'a Trial]) -> Vec<Fault<'a>> {
        match (self.compile(route, trials), trials) {
            (Ok(()), _) => self.execute(trials),
            (Err(errors), &[trial]) => {
                let first = errors.lines().next().unwrap_or_default();
                vec![(trial, format!("it does not compile: {first}"))]
            }
            // A crash names no body, so the batch is halved until one is left.
            (Err(errors), _) => {
                let halves = trials.chunks(trials.len().div_ceil(2));
                let faults: Vec<_> = halves
                    .flat_map(|half| self.faults_of_module(route, half))
                    .collect();
                assert!(!faults.is_empty(), "only the whole batch fails: {errors}");
                faults
            }
        }
    }

    fn compile(&self, route: Route, trials: &[&Trial]) -> Result<(), String> {
        let output = |run: Run| match run.status {
            Some(0) => Ok(run.text()),
            _ => Err(run.stderr),
        };
        let mut source: String = trials.iter().map(|trial| trial.function()).collect();
        let mut target = format!("--target={}", route.target);
        if !route.target.starts_with("x86") {
            let flags = [&target, "--convert-atomic-to-mem", "--legalize-mem"];
            source = output(opt(&flags, source))?;
            target = "--target=x86-64-v3".into();
        }
        let object = self.file("bodies.o");
        let (pass, path) = ("--convert-atomic-to-x86", object.to_str().unwrap());
        output(opt(
            &[pass, &target, route.level, "--emit=obj", "-o", path],
            source,
        ))?;
        let mut link = Command::new("cc");
        link.arg("-shared").arg(&object).arg("-lm").arg("-o");
        output(run(link.arg(self.file("bodies.so")), b"")).map(drop)
    }

    fn execute<'a>(&self, mut trials: &[&'a Trial]) -> Vec<Fault<'a>> {
        let mut faults = Vec::new();
        // The runner ends at a body that traps, and starts again after it.
        while !trials.is_empty() {
            let mut runner = Command::new(self.file("runner"));
            let ran = run(runner.arg(self.file("bodies.so")), &records(trials));
            let mut frames = ran.stdout.as_chunks().0.iter();
            let mut has_ended = false;
            while !has_ended && let Some(&trial) = trials.split_off_first() {
                let mut fault = None;
                for row in &trial.rows {
                    let Some(frame) = frames.next() else {
                        fault = Some(format!("{}: it ends: {}", trial.inputs(row), ran.stderr));
                        has_ended = true;
                        break;
                    };
                    fault = fault.or_else(|| trial.judge(row, frame).err());
                }
                faults.extend(fault.map(|fault| (trial, fault)));
            }
        }
        faults
    }
}

/// The runner's input.
fn records(trials: &[&Trial]) -> Vec<u8> {
    let mut records = Vec::new();
    for trial in trials {
        let name = format!("body{:\0<28}", trial.seed);
        for row in &trial.rows {
            records.extend_from_slice(name.as_bytes());
            records.extend_from_slice(&row.frame);
        }
    }
    records
}
