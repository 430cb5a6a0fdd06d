//! Reads the words of the command line as `mlir-opt` would.

use super::pass_flags::{self, Step};
use crate::Failure;
use clap::{
    Arg, ArgMatches, Command,
    error::{ContextKind, ContextValue, ErrorKind},
};
use std::{env, ffi::OsString};

/// Gives the passes too. Exits for `--help`, `--version` and, unless it is wanted as JSON, for what
/// clap refuses.
pub fn read(new_command: fn() -> Command) -> Result<(ArgMatches, Vec<Step>), Failure> {
    let mut command = new_command();
    let mut words = Vec::from_iter(env::args_os());
    for word in words.iter_mut().skip(1).take_while(|word| *word != "--") {
        let Some((name, rest)) = as_long_flag(word) else {
            continue;
        };
        if !has_flag(&command, name) {
            command = command.args(pass_flags::upstream(name));
        }
        // LLVM's tools take `-flag` for `--flag`, and many test files are written so.
        if has_flag(&command, name) || is_misspelt(name) {
            *word = format!("--{name}{rest}").into();
        }
    }
    match command.try_get_matches_from_mut(&words) {
        Ok(matches) => {
            let steps = pass_flags::in_order(&command, &matches);
            Ok((matches, steps))
        }
        Err(error) => match with_upstream_hint(error, new_command(), &words) {
            error if error.use_stderr() && asks_for_json() => Err(in_one_line(&error)),
            error => error.exit(),
        },
    }
}

/// It reads the bare words, so that it can tell for a call that clap refuses.
pub fn asks_for_json() -> bool {
    let words = Vec::from_iter(env::args_os().skip(1).take_while(|word| word != "--"));
    (words.iter().enumerate()).any(|(at, word)| match as_long_flag(word) {
        Some(("diagnostics", "")) => words.get(at + 1).is_some_and(|value| value == "json"),
        flag => flag == Some(("diagnostics", "=json")),
    })
}

/// clap's message and its tips, without its pointers to the usage.
fn in_one_line(error: &clap::Error) -> Failure {
    let text = error.to_string();
    let paragraphs = (text.trim_start_matches("error: ").split("\n\n"))
        .take_while(|it| !it.starts_with("Usage:") && !it.starts_with("For more"))
        .map(|it| Vec::from_iter(it.lines().map(str::trim)).join(" "));
    Failure::usage(Vec::from_iter(paragraphs).join("; "))
}

/// The name in `-name` or `--name`, and any `=value` after it.
fn as_long_flag(word: &OsString) -> Option<(&str, &str)> {
    let flag = word.to_str()?.strip_prefix('-')?;
    let flag = flag.strip_prefix('-').unwrap_or(flag);
    Some(flag.split_at(flag.find('=').unwrap_or(flag.len())))
}

fn has_flag(command: &Command, name: &str) -> bool {
    let longs = command.get_arguments().filter_map(Arg::get_long);
    longs.chain(["help", "version"]).any(|long| long == name)
}

/// Whether an unknown name cannot be a short flag with its value, such as `-O2` or `-ofile`.
fn is_misspelt(name: &str) -> bool {
    name.len() > 2 && !name.starts_with(['o', 'O'])
}

/// Where one of upstream's passes is the closest to an unknown flag, names it before our closest.
fn with_upstream_hint(error: clap::Error, command: Command, words: &[OsString]) -> clap::Error {
    if error.kind() != ErrorKind::UnknownArgument {
        return error;
    }
    let hint = |error: &clap::Error| {
        error
            .get(ContextKind::SuggestedArg)
            .map(|it| it.to_string())
    };
    match pass_flags::with_all_upstream(command).try_get_matches_from(words) {
        Err(mut better) if hint(&better) != hint(&error) => {
            if let (Some(closest), Some(ours)) = (hint(&better), hint(&error)) {
                let both = ContextValue::Strings(vec![closest, ours]);
                better.insert(ContextKind::SuggestedArg, both);
            }
            better
        }
        _ => error,
    }
}
