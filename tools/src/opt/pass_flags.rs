//! The passes that the command line asks for, in its order.

use clap::{Arg, ArgAction, ArgMatches};
use mlir_atomics::Pass;

const PIPELINE: &str = "pass-pipeline";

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

/// What those flags add, each as a textual pipeline.
pub fn in_order(matches: &ArgMatches) -> Vec<String> {
    let positions = |name| matches.indices_of(name).into_iter().flatten();
    let pipelines = matches.get_many::<String>(PIPELINE).into_iter().flatten();
    let mut steps: Vec<_> = positions(PIPELINE).zip(pipelines.cloned()).collect();
    for name in Pass::ALL.iter().map(|pass| pass.name()) {
        steps.extend(positions(name).map(|position| (position, name.into())));
    }
    steps.sort_by_key(|&(position, _)| position);
    steps.into_iter().map(|(_, step)| step).collect()
}
