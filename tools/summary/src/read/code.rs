//! Reads final code, as its family's syntax cut it down, and source.

use super::{Functions, append};
use crate::{
    Reading,
    operation::{Kind, Operation},
    reading::SourceReading,
};

pub fn functions(family: &Reading, text: &str) -> Functions {
    read(text, |line| line.strip_suffix(':'), family.instruction)
}

pub fn source_functions(source: SourceReading, text: &str) -> Functions {
    read(text, source.function, |line, _| (source.statement)(line))
}

fn read(
    text: &str,
    heading: fn(&str) -> Option<&str>,
    instruction: impl Fn(&str, &str) -> Option<Operation>,
) -> Functions {
    let mut functions = Functions::new();
    let (mut function, mut previous) = ("", "");
    for line in text.lines().map(str::trim) {
        if let Some(name) = heading(line) {
            function = name;
        } else if let Some(mut operation) = instruction(line, previous) {
            let operations = functions.entry(function.into()).or_default();
            // Branches are not recorded, so a loop shows only by its first load.
            operation.is_loop = operation.kind == Kind::CompareExchange
                && operations.last().is_some_and(|it| it.kind == Kind::Load);
            append(operations, operation);
        }
        previous = line;
    }
    functions
}

pub fn constant(text: &str) -> Option<u32> {
    match text {
        "true" | "false" => Some((text == "true").into()),
        _ => text.parse::<i64>().ok().map(|value| value as u32),
    }
}
