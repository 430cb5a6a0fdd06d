//! Reads the `options` strings of the header.

use mlir_atomics::{OptionError, Options};

/// The names and values of `a=b flag`. A flag's value is `true`.
pub fn pairs(text: &str) -> impl Iterator<Item = (&str, &str)> {
    text.split_whitespace()
        .map(|word| word.split_once('=').unwrap_or((word, "true")))
}

pub fn parse(text: &str) -> Result<Options, OptionError> {
    let mut options = Options::default();
    for (name, value) in pairs(text) {
        options.set(name, value)?;
    }
    Ok(options)
}
