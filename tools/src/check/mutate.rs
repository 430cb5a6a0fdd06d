//! `dialect-check mutate`.

use super::{Sample, print, progress_bar};
use crate::Failure;
use mlir_atomics::Target;
use mlir_atomics_checker::mapping::{Checker, Fate, Generator, MODELLED_TARGETS, mutants};

#[derive(clap::Args)]
pub struct Arguments {
    /// The targets whose tests hunt the mutants
    #[arg(long, default_values = MODELLED_TARGETS)]
    target: Vec<Target>,
    /// Only the mutants whose description has this text
    #[arg(
        long,
        value_name = "TEXT",
        default_value = "",
        hide_default_value = true
    )]
    only: String,
    #[command(flatten)]
    sample: Sample,
}

pub fn run(arguments: &Arguments) -> Result<(), Failure> {
    let (sample, table) = (&arguments.sample, arguments.sample.table()?);
    let mut suites = Vec::new();
    for target in &arguments.target {
        let checker = Checker::new(target, table.clone()).map_err(Failure::Usage)?;
        if arguments.target.len() > 1 && !checker.is_in_table() {
            print(&format!(
                "left out {target}, for which the table has no words\n"
            ))?;
            continue;
        }
        let cases = Generator::new(&checker, sample.seed)
            .take(sample.tests as usize)
            .collect();
        suites.push((checker, cases));
    }
    let mut mutants = mutants(&table);
    mutants.retain(|mutant| mutant.to_string().contains(&arguments.only));
    if mutants.is_empty() {
        return Err(Failure::usage(format!(
            "no mutant's description has `{}`",
            arguments.only
        )));
    }

    let (bar, mut caught, mut unseen) = (progress_bar(mutants.len()), 0, 0);
    for mutant in &mutants {
        let line = match mutant
            .hunt(&suites)
            .map_err(|cause| sample.failure(&cause))?
        {
            Fate::Caught(counterexample) => {
                caught += 1;
                format!(
                    "caught   {mutant}; {}: {}\n",
                    counterexample.name, counterexample.fault
                )
            }
            Fate::Unseen(reason) => {
                unseen += 1;
                format!("unseen   {mutant}; {reason}\n")
            }
            Fate::Survived => format!("SURVIVED {mutant}\n"),
        };
        bar.suspend(|| print(&line))?;
        bar.inc(1);
    }
    bar.finish_and_clear();
    let survived = mutants.len() - caught - unseen;
    print(&format!(
        "{} mutants: {caught} caught, {unseen} that no model can see, {survived} survived\n",
        mutants.len()
    ))?;
    if survived == 0 {
        Ok(())
    } else {
        Err(Failure::Reported)
    }
}
