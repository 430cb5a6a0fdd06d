//! Reads `tests/inputs/ops/<dialect>.samples`. An empty line ends each entry:
//!
//! ```text
//! OP = addi subi
//! T,F = i32,i1 | vector<2xi8>,vector<2xi1>
//! (%a: $T, %b: $T) -> $T
//!   %r = arith.$OP %a, %b : $T
//! ```
//!
//! It gives a sample for each choice of its variables' values. `+=` continues a list, and the values
//! after `|` are for thorough runs. `$MASK` is `$T` with `i1` elements. The result is `%r`.

use crate::support::repository;
use regex::Regex;
use std::{fs, sync::LazyLock};

pub struct Sample(String);

pub fn read(dialect: &str, is_thorough: bool) -> Vec<Sample> {
    let path = repository().join(format!("tests/inputs/ops/{dialect}.samples"));
    let text = fs::read_to_string(path).unwrap();
    let entries = text.trim().split("\n\n");
    entries.flat_map(|it| expand(it, is_thorough)).collect()
}

fn expand(entry: &str, is_thorough: bool) -> Vec<Sample> {
    let mut lines = entry.lines().peekable();
    let mut variables = Vec::<(&str, Vec<&str>)>::new();
    while let Some(line) = lines.next_if(|line| !line.starts_with('(')) {
        let words = Vec::from_iter(line.split(' '));
        if words[1] == "=" {
            variables.push((words[0], Vec::new()));
        }
        variables.last_mut().unwrap().1.extend(&words[2..]);
    }
    let mut texts = vec![Vec::from_iter(lines).join("\n")];
    // A value may use an earlier variable.
    for (names, mut values) in variables.into_iter().rev() {
        if let Some(bar) = values.iter().position(|&value| value == "|") {
            values.drain(bar..if is_thorough { bar + 1 } else { values.len() });
        }
        let choices = |text: &String| Vec::from_iter(values.iter().map(|it| bind(text, names, it)));
        texts = texts.iter().flat_map(choices).collect();
    }
    texts.into_iter().map(Sample).collect()
}

fn bind(text: &str, names: &str, values: &str) -> String {
    static ELEMENT: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"(bf|[fi])\d+(E\w+)?|index").unwrap());
    let pairs = names.split(',').zip(split_list(values));
    pairs.fold(text.into(), |text, (name, value)| {
        let text = text.replace(&format!("${name}"), value);
        match name {
            "T" => text.replace("$MASK", &ELEMENT.replace(value, "i1")),
            _ => text,
        }
    })
}

/// Splits at the commas that are outside all brackets.
fn split_list(list: &str) -> impl Iterator<Item = &str> {
    let mut depth = 0;
    let ends_item = move |character: char| {
        depth += i32::from("<([".contains(character)) - i32::from(">)]".contains(character));
        character == ',' && depth == 0
    };
    list.split(ends_item)
        .map(str::trim)
        .filter(|it| !it.is_empty())
}

impl Sample {
    pub fn mentions(&self, text: &str) -> bool {
        self.0.contains(text)
    }

    /// One line. It loads its operands and stores its result, so nothing folds away.
    pub fn function(&self, number: usize, is_kernel: bool) -> String {
        let (signature, body) = self.0.split_once('\n').unwrap();
        let (inputs, result) = match signature.split_once(") -> ") {
            Some((inputs, result)) => (&inputs[1..], Some(result)),
            None => (&signature[1..signature.len() - 1], None),
        };
        let (mut parameters, mut code) = (Vec::new(), Vec::new());
        for input in split_list(inputs) {
            let (name, ty) = input.split_once(": ").unwrap();
            if ty.starts_with("memref") {
                parameters.push(input.to_owned());
            } else {
                parameters.push(format!("{name}.in: memref<{ty}>"));
                code.push(format!("{name} = memref.load {name}.in[] : memref<{ty}>"));
            }
        }
        code.extend(body.lines().map(String::from));
        if let Some(ty) = result {
            parameters.push(format!("%out: memref<{ty}>"));
            code.push(format!("memref.store %r, %out[] : memref<{ty}>"));
        }
        let (dialect, mark) = if is_kernel {
            ("gpu", "kernel")
        } else {
            ("func", "")
        };
        let (parameters, code) = (parameters.join(", "), code.join(" "));
        format!("{dialect}.func @sample{number}({parameters}) {mark} {{ {code} {dialect}.return }}")
    }
}
