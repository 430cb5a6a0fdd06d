//! `dialect-check mapping`.

use super::{Sample, in_file, print, progress_bar, read};
use crate::{Failure, output};
use mlir_atomics::Target;
use mlir_atomics_checker::{
    Model,
    litmus::{Error, Litmus},
    mapping::{Case, Checker, Counterexample, Generator, Verdict},
};
use std::path::PathBuf;

#[derive(clap::Args)]
pub struct Arguments {
    /// An x86 or AArch64 CPU, an NVPTX target, gfx942, gfx950, or Metal from 3.2 on
    #[arg(long)]
    target: Target,
    #[command(flatten)]
    sample: Sample,
    /// Draw the counterexample's execution, for Graphviz, into this file or after the report
    #[arg(long, value_name = "FILE", num_args = 0..=1, require_equals = true, default_missing_value = output::STDOUT)]
    dot: Option<PathBuf>,
    /// C or OpenCL litmus tests; without any, tests are generated
    #[arg(value_name = "FILE")]
    files: Vec<PathBuf>,
}

#[derive(Default)]
struct Tally {
    passed: usize,
    racy: usize,
    failed: Vec<Counterexample>,
}

impl Extend<Verdict> for Tally {
    fn extend<I: IntoIterator<Item = Verdict>>(&mut self, verdicts: I) {
        for verdict in verdicts {
            match verdict {
                Verdict::Passed => self.passed += 1,
                Verdict::Racy => self.racy += 1,
                Verdict::Failed(counterexample) => self.failed.push(*counterexample),
            }
        }
    }
}

/// A bad file does not stop the others.
pub fn run(arguments: &Arguments) -> Result<(), Failure> {
    let checker =
        Checker::new(&arguments.target, arguments.sample.table()?).map_err(Failure::Usage)?;
    let (mut tally, mut bad_files) = (Tally::default(), 0);
    for path in &arguments.files {
        let check = |litmus: Litmus| {
            litmus.require(Model::Scoped)?;
            let name = path.display().to_string();
            checker
                .check(
                    &[Case::from(mlir_atomics_checker::Test {
                        name,
                        ..litmus.test
                    })],
                    &|_| (),
                )
                .map_err(Error::whole)
        };
        let verdicts = read(path).and_then(|text| {
            (Litmus::parse(&text).and_then(check)).map_err(|error| in_file(path, error))
        });
        match verdicts {
            Ok(verdicts) => tally.extend(verdicts),
            Err(failure) => {
                failure.report();
                bad_files += 1;
            }
        }
    }
    if bad_files > 0 && bad_files == arguments.files.len() {
        return Err(Failure::Reported);
    }
    if arguments.files.is_empty() {
        check_generated(&checker, &arguments.sample, &mut tally)?;
    }

    let Tally {
        passed,
        racy,
        failed,
    } = tally;
    let (target, model) = (checker.target(), checker.model());
    // The shortest is the easiest to follow.
    let Some(shortest) = failed
        .iter()
        .min_by_key(|counterexample| counterexample.execution.steps.len())
    else {
        print(&format!(
            "{target}: no counterexample in {passed} race-free tests under {model}; {racy} racy tests skipped\n"
        ))?;
        return (bad_files == 0).then_some(()).ok_or(Failure::Reported);
    };
    print(&format!(
        "{shortest}\n{target}: {} failed and {passed} passed under {model}; {racy} racy tests skipped\n",
        failed.len()
    ))?;
    if let Some(path) = &arguments.dot {
        output::write(path, shortest.execution.dot().as_bytes())?;
    }
    Err(Failure::Reported)
}

/// Stops after the first round that has a counterexample.
fn check_generated(checker: &Checker, sample: &Sample, tally: &mut Tally) -> Result<(), Failure> {
    const ROUND: usize = 5000;
    let (wanted, mut generator) = (sample.tests as usize, Generator::new(checker, sample.seed));
    let bar = progress_bar(wanted);
    while tally.passed < wanted && tally.failed.is_empty() {
        let cases = Vec::from_iter(generator.by_ref().take(ROUND.min(wanted - tally.passed)));
        let verdicts = checker.check(&cases, &|verdict| {
            bar.inc(matches!(verdict, Verdict::Passed).into())
        });
        tally.extend(verdicts.map_err(|cause| sample.failure(&cause))?);
    }
    bar.finish_and_clear();
    Ok(())
}
