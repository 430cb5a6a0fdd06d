//! The passes that the command line asks for, in its order.

use super::registry_glue as registry;
use crate::Failure;
use clap::{Arg, ArgAction, ArgMatches, Command};
use mlir_atomics::{Driver, Pass, Target};

const HEADING: &str = "Passes, which run in the order given";
const PIPELINE: &str = "pass-pipeline";
const CONVERT: &str = "convert-atomics";

/// One use of a flag that adds passes.
pub struct Step {
    flag: String,
    /// The pass's options, or the whole pipeline.
    value: String,
}

impl Step {
    pub fn add_to(&self, driver: Driver, target: Option<&Target>) -> Result<Driver, Failure> {
        Ok(match self.flag.as_str() {
            PIPELINE => driver.pipeline(&self.value),
            CONVERT => driver.registered(self.conversion(target)?.name(), &self.value),
            name => driver.registered(name, &self.value),
        })
    }

    /// The pass that lowers atomics all the way to the flag's own target, or else to `--target`.
    fn conversion(&self, target: Option<&Target>) -> Result<Pass, Failure> {
        let mut own = (self.value.split_whitespace()).filter_map(|it| it.strip_prefix("target="));
        let own: Option<Target> =
            (own.next_back().map(str::parse).transpose()).map_err(Failure::usage)?;
        let target = own.as_ref().or(target);
        (Pass::ALL.iter().copied())
            .filter(|pass| pass.default_target().is_some())
            .find(|pass| target.is_some_and(|target| pass.takes(target)))
            .ok_or_else(|| Failure::usage(format!("--{CONVERT} needs a --target")))
    }
}

fn flag(name: String) -> Arg {
    Arg::new(&name)
        .long(name)
        .action(ArgAction::Append)
        .help_heading(HEADING)
}

/// `--name`, or `--name=OPTIONS`.
fn pass_flag(name: &str, help: &str) -> Arg {
    flag(name.into())
        .value_name("OPTIONS")
        .num_args(0..=1)
        .require_equals(true)
        // clap keeps the position of each use of a flag only if the use has a value.
        .default_missing_value("")
        .help(help.to_owned())
}

/// A flag for each of our passes, and `--pass-pipeline`.
pub fn ours() -> impl Iterator<Item = Arg> {
    let passes = (Pass::ALL.iter()).map(|pass| pass_flag(pass.name(), pass.description()));
    let convert = pass_flag(
        CONVERT,
        "Whichever of these lowers atomics down to the --target",
    );
    let pipeline = flag(PIPELINE.into())
        .value_name("PIPELINE")
        .help("A textual pipeline of our passes and upstream's");
    passes.chain([convert, pipeline])
}

/// The flag of an upstream pass or pipeline. There are hundreds, so a run gets only those it names.
pub fn upstream(name: &str) -> Option<Arg> {
    registry::is_registered(name).then(|| pass_flag(name, "").hide(true))
}

/// Adds the flags of all of upstream's passes and pipelines.
pub fn with_all_upstream(mut command: Command) -> Command {
    for (name, description) in registry::all() {
        if command
            .get_arguments()
            .all(|flag| flag.get_id() != name.as_str())
        {
            let one_line = Vec::from_iter(description.split_whitespace()).join(" ");
            command = command.arg(pass_flag(&name, &one_line));
        }
    }
    command
}

/// Takes the options off a pass's flag. Otherwise zsh and fish take the next word for them.
pub fn without_options(flag: Arg) -> Arg {
    match flag.get_help_heading() == Some(HEADING) && flag.get_id() != PIPELINE {
        true => (Arg::new(flag.get_id()).long(flag.get_id().to_string()))
            .action(ArgAction::Count)
            .help(flag.get_help().cloned().unwrap_or_default()),
        false => flag,
    }
}

/// The uses of all these flags.
pub fn in_order(command: &Command, matches: &ArgMatches) -> Vec<Step> {
    let mut steps = Vec::new();
    for flag in command.get_arguments() {
        if flag.get_help_heading() == Some(HEADING) {
            let name = flag.get_id().as_str();
            let positions = matches.indices_of(name).into_iter().flatten();
            let values = matches.get_many::<String>(name).into_iter().flatten();
            steps.extend(positions.zip(values.map(|value| Step {
                flag: name.into(),
                value: value.clone(),
            })));
        }
    }
    steps.sort_by_key(|&(position, _)| position);
    steps.into_iter().map(|(_, step)| step).collect()
}
