//! Reads the `options` strings of the header.

use mlir_atomics::{Options, internal::OPTIONS};
use std::error::Error;

/// The names and values of `a=b flag`. A flag's value is `true`.
pub fn pairs(text: &str) -> impl Iterator<Item = (&str, &str)> {
    text.split_whitespace()
        .map(|word| word.split_once('=').unwrap_or((word, "true")))
}

pub fn parse(text: &str) -> Result<Options, Box<dyn Error>> {
    let mut options = Options::default();
    for (name, value) in pairs(text) {
        if (OPTIONS.iter()).any(|option| option.name == name && !option.is_for_passes()) {
            return Err(format!("no pass takes '{name}'; it is for dialect-opt --emit").into());
        }
        options.set(name, value)?;
    }
    Ok(options)
}
