//! The passes that the command line asks for, in its order.

use crate::Failure;
use clap::{Arg, ArgAction, ArgMatches};
use mlir_atomics::{Options, Pass, melior::pass::PassManager};

const PIPELINE: &str = "pass-pipeline";

/// One flag that adds passes.
pub enum PassFlag {
    Pass(Pass),
    Pipeline(String),
}

impl PassFlag {
    pub fn add_to(&self, manager: &PassManager, options: &Options) -> Result<(), Failure> {
        let manager = manager.as_operation_pass_manager();
        match self {
            Self::Pass(pass) => mlir_atomics::add_pass(manager, *pass, options),
            Self::Pipeline(text) => mlir_atomics::add_pipeline(manager, text, options),
        }
        .map_err(Failure::usage)
    }

    pub fn runs(&self, pass: Pass) -> bool {
        match self {
            Self::Pass(own) => own.name() == pass.name(),
            Self::Pipeline(text) => text
                .split(|c: char| !c.is_ascii_alphanumeric() && c != '-')
                .any(|word| word == pass.name()),
        }
    }
}

/// A flag for each of our passes, and `--pass-pipeline`.
pub fn flags() -> impl Iterator<Item = Arg> {
    let flag = |name: &'static str| {
        Arg::new(name)
            .long(name)
            .action(ArgAction::Append)
            .help_heading("Passes, which run in the order given")
    };
    let pipeline = flag(PIPELINE)
        .value_name("PIPELINE")
        .help("A textual pipeline of our passes and upstream's");
    // clap keeps the position of each use of a flag only if the use has a value.
    let passes = Pass::ALL.iter().map(move |pass| {
        flag(pass.name())
            .num_args(0)
            .default_missing_value("")
            .help(pass.description())
    });
    passes.chain([pipeline])
}

pub fn in_order(matches: &ArgMatches) -> Vec<PassFlag> {
    let positions = |name| matches.indices_of(name).into_iter().flatten();
    let pipelines = matches.get_many::<String>(PIPELINE).into_iter().flatten();
    let mut steps: Vec<_> = positions(PIPELINE)
        .zip(pipelines.cloned().map(PassFlag::Pipeline))
        .collect();
    for &pass in Pass::ALL.iter() {
        steps.extend(positions(pass.name()).map(|position| (position, PassFlag::Pass(pass))));
    }
    steps.sort_by_key(|&(position, _)| position);
    steps.into_iter().map(|(_, step)| step).collect()
}
