//! `dialect-check litmus`.

use super::{in_file, print, read};
use crate::Failure;
use clap::builder::{PossibleValuesParser, TypedValueParser};
use mlir_atomics_checker::{Model, litmus::Litmus};
use std::path::{Path, PathBuf};

#[derive(clap::Args)]
pub struct Arguments {
    /// rc11 is the strict model, and scoped is ours; both take C and OpenCL tests
    #[arg(long, value_parser = PossibleValuesParser::new(Model::NAMES).try_map(|name| name.parse::<Model>()))]
    model: Model,
    /// Also print the number of final states that the condition tells apart
    #[arg(long)]
    states: bool,
    /// Prints a line for each: its path, `holds`, `fails` or `none` without a condition, and `racy`
    #[arg(value_name = "FILE", required = true)]
    files: Vec<PathBuf>,
}

/// A bad file does not stop the others.
pub fn run(arguments: &Arguments) -> Result<(), Failure> {
    let mut outcome = Ok(());
    for path in &arguments.files {
        match judge(path, arguments) {
            Ok(line) => print(&line)?,
            Err(failure) => {
                failure.report();
                outcome = Err(Failure::Reported);
            }
        }
    }
    outcome
}

fn judge(path: &Path, arguments: &Arguments) -> Result<String, Failure> {
    let verdict = Litmus::parse(&read(path)?).and_then(|litmus| litmus.judge(arguments.model));
    let verdict = verdict.map_err(|error| in_file(path, error))?;
    let holds = verdict
        .holds
        .map_or("none", |holds| if holds { "holds" } else { "fails" });
    let racy = if verdict.is_racy { " racy" } else { "" };
    let states = if arguments.states {
        format!(" states={}", verdict.states)
    } else {
        String::new()
    };
    Ok(format!("{} {holds}{racy}{states}\n", path.display()))
}
