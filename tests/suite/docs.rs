//! The generated parts of the docs are current. `INSTA_UPDATE=always` rewrites them.

use crate::support::{
    opt,
    page::{keep_current, pages},
    repository, run,
};
use indexmap::IndexMap;
use regex::{Captures, Regex};
use std::{fs, path::Path, process::Command};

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

/// What mlir-tblgen makes of a dialect's ODS records, one heading level down.
fn manual(dialect_and_file: &str) -> String {
    let (dialect, file) = dialect_and_file.split_once(' ').unwrap();
    let llvm = Path::new(mlir_atomics_build::LLVM_PREFIX);
    let mut tblgen = Command::new(llvm.join("bin/mlir-tblgen"));
    tblgen
        .args([
            "-gen-dialect-doc",
            "-dialect",
            dialect,
            "-Idialects/ods",
            file,
            "-I",
        ])
        .arg(llvm.join("include"));
    let text = run(tblgen.current_dir(repository()), b"").success();
    // The enumerations are the same for every dialect, and the page lists them once.
    let text = text
        .split("\n## Enums")
        .next()
        .unwrap()
        .replace("[TOC]", "");
    let text = Regex::new(r"(?m)^#| \(::?mlir_atomics.*\)$| \(mlir_atomics.*\)$")
        .unwrap()
        .replace_all(
            &text,
            |found: &Captures| if &found[0] == "#" { "##" } else { "" },
        );
    let text = Regex::new(r"(?m)^(Traits|Interfaces|Effects): .*$")
        .unwrap()
        .replace_all(&text, "");
    Regex::new(r"\n{3,}")
        .unwrap()
        .replace_all(text.trim_end(), "\n\n")
        .into()
}

#[test]
fn links_lead_to_files_and_headings() {
    let link = Regex::new(r"\]\(([^):#]*)(?:#([^)]*))?\)").unwrap();
    for page in pages() {
        for found in link.captures_iter(&fs::read_to_string(&page).unwrap()) {
            let file = if found[1].is_empty() {
                page.clone()
            } else {
                page.with_file_name(&found[1])
            };
            assert!(file.exists(), "{}: {}", page.display(), &found[0]);
            if let Some(anchor) = found.get(2) {
                // GitHub makes an anchor of a heading's words, without its punctuation.
                let text = fs::read_to_string(file).unwrap().to_lowercase();
                let text = text.replace(['.', ',', '\'', '`'], "").replace(' ', "-");
                assert!(
                    text.contains(&format!("#-{}\n", anchor.as_str())),
                    "{}: {}",
                    page.display(),
                    &found[0]
                );
            }
        }
    }
}

fn generate(what: &str) -> String {
    match what.split_once(' ') {
        Some(("support-matrix", targets)) => matrices(targets),
        Some(("dialect", dialect_and_file)) => manual(dialect_and_file),
        _ => panic!("nothing generates `{what}`"),
    }
}

#[test]
fn generated_parts_are_current() {
    let part = Regex::new(r"(?s)<!-- generated: ([^\n]*) -->\n.*?<!-- end -->").unwrap();
    let mut parts = 0;
    for page in pages() {
        keep_current(page, |stored| {
            let current = part.replace_all(stored, |found: &Captures| {
                parts += 1;
                let (what, text) = (&found[1], generate(&found[1]));
                format!("<!-- generated: {what} -->\n{text}\n<!-- end -->")
            });
            current.into()
        });
    }
    assert!(parts > 0);
}
