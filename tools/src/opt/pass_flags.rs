//! The passes that the command line asks for, in its order.

use crate::Failure;
use clap::{Arg, ArgAction, ArgMatches};
use mlir_atomics::{Pass, Target};

const PIPELINE: &str = "pass-pipeline";
const CONVERT: &str = "convert-atomics";

/// What one flag adds.
pub enum Step {
    Pipeline(String),
    /// The pass that lowers atomics all the way to the `--target`.
    Convert,
}

impl Step {
    pub fn pipeline(&self, target: Option<&Target>) -> Result<&str, Failure> {
        match self {
            Self::Pipeline(pipeline) => Ok(pipeline),
            Self::Convert => (Pass::ALL.iter())
                .filter(|pass| pass.default_target().is_some())
                .find(|pass| target.is_some_and(|target| pass.takes(target)))
                .map(|pass| pass.name())
                .ok_or_else(|| Failure::usage(format!("--{CONVERT} needs a --target"))),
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
    let bare_flag = move |name, help| flag(name).num_args(0).default_missing_value("").help(help);
    let passes = (Pass::ALL.iter()).map(move |pass| bare_flag(pass.name(), pass.description()));
    let convert = bare_flag(
        CONVERT,
        "Whichever of these lowers atomics down to the --target",
    );
    passes.chain([convert, pipeline])
}

/// What those flags add.
pub fn in_order(matches: &ArgMatches) -> Vec<Step> {
    let positions = |name| matches.indices_of(name).into_iter().flatten();
    let pipelines = matches.get_many::<String>(PIPELINE).into_iter().flatten();
    let pipelines = pipelines.cloned().map(Step::Pipeline);
    let mut steps: Vec<_> = positions(PIPELINE).zip(pipelines).collect();
    for name in Pass::ALL.iter().map(|pass| pass.name()) {
        steps.extend(positions(name).map(|position| (position, Step::Pipeline(name.into()))));
    }
    steps.extend(positions(CONVERT).map(|position| (position, Step::Convert)));
    steps.sort_by_key(|&(position, _)| position);
    steps.into_iter().map(|(_, step)| step).collect()
}
