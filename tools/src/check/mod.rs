//! `dialect-check`: runs litmus tests, and checks the mapping table against memory models.

mod litmus;
mod mapping;
mod mutate;

use crate::{
    Failure,
    completions::{self, Shell, offering},
    output,
};
use clap::{CommandFactory, Parser};
use indicatif::{ProgressBar, ProgressStyle};
use mlir_atomics::Target;
use mlir_atomics_checker::mapping::Checker;
use mlir_atomics_dialects::table::Table;
use std::{
    fs::File,
    io::Read,
    path::{Path, PathBuf},
    sync::Arc,
};

const EXAMPLES: &str = "\
Examples:
  dialect-check litmus --model=rc11 sb.litmus
      Say whether the test's final condition holds.
  dialect-check mapping --target=gfx942
      Lower 10,000 race-free tests, and look for an outcome or a hang that the source forbids.
  dialect-check mapping --target=metal-4.1 --table cheaper.table --dot=execution.dot
      Try a changed table, and draw the counterexample.
  dialect-check mutate
      Weaken each entry of the table, and see it caught.

Exit status: 0 on success; 1 for a counterexample, a mutant that survives, or an error in a file;
2 for a wrong call.";

/// Checks the mapping table of mlir-atomics against memory models.
#[derive(Parser)]
#[command(name = "dialect-check", version, after_help = EXAMPLES)]
enum Command {
    /// Judge herd-style litmus files under a memory model
    Litmus(litmus::Arguments),
    /// Check that a target's lowering allows nothing that the source forbids
    Mapping(mapping::Arguments),
    /// Weaken each ordering, scope and fence entry of the table in turn
    Mutate(mutate::Arguments),
    /// Print the built-in mapping table, to edit and pass to --table
    Table,
    /// Print a script that completes this command's words in a shell
    Completions { shell: Shell },
}

/// Does what the command line says.
pub fn main() -> Result<(), Failure> {
    match Command::parse() {
        Command::Litmus(arguments) => litmus::run(&arguments),
        Command::Mapping(arguments) => mapping::run(&arguments),
        Command::Mutate(arguments) => mutate::run(&arguments),
        Command::Table => print(mlir_atomics_dialects::mapping::TEXT),
        Command::Completions { shell } => {
            let script = completions::script(shell, command_to_complete());
            output::write(Path::new(output::STDOUT), &script)
        }
    }
}

/// The command, offering the targets that have a model.
fn command_to_complete() -> clap::Command {
    let table = mlir_atomics_dialects::mapping::builtin();
    let mut targets = Target::names();
    targets.retain(|name| (name.parse()).is_ok_and(|it| Checker::new(&it, table.clone()).is_ok()));
    let offer = |subcommand: clap::Command| {
        subcommand.mut_arg("target", |flag| offering(flag, targets.clone()))
    };
    Command::command()
        .mut_subcommand("mapping", offer)
        .mut_subcommand("mutate", offer)
}

/// The table to check, and the tests to generate for it.
#[derive(clap::Args)]
struct Sample {
    /// A mapping table to check in place of the built-in one
    #[arg(long, value_name = "FILE")]
    table: Option<PathBuf>,
    /// How many race-free tests to generate for a target
    #[arg(long, value_name = "N", default_value_t = 10_000, value_parser = clap::value_parser!(u32).range(1..=1_000_000))]
    tests: u32,
    /// Chooses the generated tests
    #[arg(long, default_value_t = 0)]
    seed: u64,
}

impl Sample {
    /// Generated tests are sound, so one that cannot be checked is the table's fault.
    fn failure(&self, cause: &str) -> Failure {
        let table = self.table.as_deref().unwrap_or(Path::new("mapping.table"));
        Failure::Described(format!(
            "{}:1:1: error: this table cannot be checked: {cause}",
            table.display()
        ))
    }

    fn table(&self) -> Result<Arc<Table>, Failure> {
        let Some(path) = &self.table else {
            return Ok(mlir_atomics_dialects::mapping::builtin());
        };
        let table =
            mlir_atomics::internal::parse_mapping(&path.display().to_string(), &read(path)?);
        table
            .map(Arc::new)
            .map_err(|error| Failure::Described(error.to_string()))
    }
}

fn read(path: &Path) -> Result<String, Failure> {
    const MAX_BYTES: u64 = 1 << 20;
    let mut bytes = Vec::new();
    let failure = |cause| Failure::Io {
        action: format!("read {}", path.display()),
        cause,
    };
    File::open(path)
        .and_then(|file| file.take(MAX_BYTES + 1).read_to_end(&mut bytes))
        .map_err(failure)?;
    match bytes.len() as u64 > MAX_BYTES {
        true => Err(Failure::Described(format!(
            "{}:1:1: error: the file is past the limit of {MAX_BYTES} bytes",
            path.display()
        ))),
        false => Ok(String::from_utf8_lossy(&bytes).into()),
    }
}

fn in_file(path: &Path, error: mlir_atomics_checker::litmus::Error) -> Failure {
    Failure::Described(format!("{}:{error}", path.display()))
}

fn print(text: &str) -> Result<(), Failure> {
    output::write(Path::new(output::STDOUT), text.as_bytes())
}

/// Shown only on a terminal.
fn progress_bar(length: usize) -> ProgressBar {
    let style = ProgressStyle::with_template("{wide_bar} {pos}/{len}, {eta} left");
    ProgressBar::new(length as u64)
        .with_style(style.unwrap_or_else(|_| ProgressStyle::default_bar()))
}
