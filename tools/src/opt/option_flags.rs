//! A flag for each of the library's options.

use crate::Failure;
use clap::{Arg, ArgAction, ArgMatches, Args, Command, FromArgMatches, ValueHint, value_parser};
use mlir_atomics::{
    Options,
    internal::{Declaration, OPTIONS, Takes},
};
use std::ffi::OsString;

/// The options that the command line sets, with their values.
pub struct OptionFlags(Vec<(&'static Declaration, OsString)>);

impl OptionFlags {
    pub fn parse(&self) -> Result<Options, Failure> {
        let mut options = Options::default();
        for (option, value) in &self.0 {
            (option.set)(&mut options, value).map_err(Failure::usage)?;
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
                Takes::List(value_name) | Takes::GrowingList(value_name) => {
                    flag.value_name(value_name).action(ArgAction::Append)
                }
                Takes::File => (flag.value_name("FILE").action(ArgAction::Append))
                    .value_parser(value_parser!(OsString))
                    .value_hint(ValueHint::FilePath),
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
        for option in OPTIONS {
            let given = || matches.get_raw(option.name).into_iter().flatten();
            let values = match option.takes {
                Takes::Nothing if matches.get_flag(option.name) => vec!["true".into()],
                Takes::Nothing => Vec::new(),
                Takes::List(_) => {
                    let list = Vec::from_iter(given()).join(",".as_ref());
                    Vec::from_iter((!list.is_empty()).then_some(list))
                }
                Takes::One(_) | Takes::GrowingList(_) | Takes::File => {
                    given().map(OsString::from).collect()
                }
            };
            (self.0).extend(values.into_iter().map(|value| (option, value)));
        }
        Ok(())
    }
}
