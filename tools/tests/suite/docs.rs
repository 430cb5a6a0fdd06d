//! The generated parts of the docs are current. `INSTA_UPDATE=always` rewrites them.

use crate::support::{opt, repository};
use indexmap::IndexMap;
use regex::{Captures, Regex};
use std::{env, fs};

/// Targets with the same matrix share it.
fn matrices(targets: &str) -> String {
    let mut groups = IndexMap::<String, Vec<&str>>::new();
    for target in targets.split(' ') {
        let matrix = opt(&["--support-matrix", &format!("--target={target}")], "").success();
        groups.entry(matrix).or_default().push(target);
    }
    groups
        .iter()
        .fold(String::new(), |text, (matrix, targets)| {
            text + &format!("\n### {}\n\n{matrix}", targets.join(", "))
        })
}

fn generate(what: &str) -> String {
    match what.split_once(' ') {
        Some(("support-matrix", targets)) => matrices(targets),
        _ => panic!("nothing generates `{what}`"),
    }
}

#[test]
fn generated_parts_are_current() {
    let part = Regex::new(r"(?s)<!-- generated: ([^\n]*) -->\n.*?<!-- end -->").unwrap();
    let mut parts = 0;
    for entry in fs::read_dir(repository().join("docs")).unwrap() {
        let path = entry.unwrap().path();
        if path.extension().is_none_or(|extension| extension != "md") {
            continue;
        }
        let stored = fs::read_to_string(&path).unwrap();
        let current = part.replace_all(&stored, |found: &Captures| {
            parts += 1;
            format!(
                "<!-- generated: {} -->\n{}\n<!-- end -->",
                &found[1],
                generate(&found[1])
            )
        });
        if current != stored {
            let may_update = env::var("INSTA_UPDATE").is_ok_and(|mode| mode == "always");
            assert!(
                may_update,
                "{} is out of date; run `make docs`",
                path.display()
            );
            fs::write(&path, current.as_bytes()).unwrap();
        }
    }
    assert!(parts > 0);
}
