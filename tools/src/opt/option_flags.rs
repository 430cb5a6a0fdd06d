//! A flag for each of the library's options.

use crate::Failure;
use clap::{Arg, ArgAction, ArgMatches, Args, Command, FromArgMatches};
use mlir_atomics::{
    Options,
    internal::{OPTIONS, Takes},
};

/// The options that the command line sets, with their values.
pub struct OptionFlags(Vec<(&'static str, String)>);

impl OptionFlags {
    pub fn parse(&self) -> Result<Options, Failure> {
        let mut options = Options::default();
        for (name, value) in &self.0 {
            options.set(name, value).map_err(Failure::usage)?;
        }
        Ok(options)
    }
}

impl Args for OptionFlags {
    fn augment_args(command: Command) -> Command {
        command.args(OPTIONS.iter().map(|option| {
            let flag = Arg::new(option.name)
                .long(option.name)
                .help(option.help())
                .help_heading("Pass options");
            match option.takes {
                Takes::Nothing => flag.action(ArgAction::SetTrue),
                Takes::One(value_name) => flag.value_name(value_name),
                Takes::List(value_name) => flag.value_name(value_name).action(ArgAction::Append),
            }
        }))
    }

    fn augment_args_for_update(command: Command) -> Command {
        Self::augment_args(command)
    }
}

impl FromArgMatches for OptionFlags {
    fn from_arg_matches(matches: &ArgMatches) -> Result<Self, clap::Error> {
        let mut flags = Self(Vec::new());
        flags.update_from_arg_matches(matches)?;
        Ok(flags)
    }

    fn update_from_arg_matches(&mut self, matches: &ArgMatches) -> Result<(), clap::Error> {
        self.0.extend(OPTIONS.iter().filter_map(|option| {
            let value = match option.takes {
                Takes::Nothing => matches.get_flag(option.name).then(|| "true".into()),
                Takes::One(_) => matches.get_one::<String>(option.name).cloned(),
                Takes::List(_) => (matches.get_many::<String>(option.name))
                    .map(|lists| Vec::from_iter(lists.cloned()).join(","))
                    .filter(|list| !list.is_empty()),
            };
            Some((option.name, value?))
        }));
        Ok(())
    }
}
