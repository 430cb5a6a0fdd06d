//! Finds the cases, and reads their headers.

use crate::run::repository;
use std::{
    fs,
    path::{Path, PathBuf},
};

#[derive(Clone)]
pub struct Case {
    pub source: String,
    pub targets: Vec<String>,
    pub flags: Vec<String>,
    /// Where its snapshots are.
    pub folder: PathBuf,
}

impl Case {
    pub fn read(name: &str, path: &Path) -> Result<Self, String> {
        let source = fs::read_to_string(path).map_err(|error| error.to_string())?;
        let targets = header_words(&source, "TARGETS:");
        if targets.is_empty() {
            return Err(format!(
                "{} needs a `// TARGETS:` line in its header",
                path.display()
            ));
        }
        Ok(Self {
            targets,
            flags: header_words(&source, "FLAGS:"),
            folder: snapshots_folder().join(name),
            source,
        })
    }

    pub fn snapshot_path(&self, level: &str) -> PathBuf {
        self.folder.join(format!("{level}.snap"))
    }
}

pub fn snapshots_folder() -> PathBuf {
    repository().join("snapshots")
}

/// The name and the file of each case.
pub fn find_all() -> Vec<(String, PathBuf)> {
    let (snapshots, examples) = (snapshots_folder(), repository().join("examples"));
    let mut files = files_under(&snapshots, "mlir");
    let example_files = files_under(&examples, "mlir").into_iter();
    files.extend(example_files.filter(|file| file.parent() == Some(&examples)));
    let named = files.into_iter().map(|file| {
        let name = file
            .strip_prefix(&snapshots)
            .or(file.strip_prefix(repository()))
            .unwrap();
        (name.with_extension("").display().to_string(), file)
    });
    named.collect()
}

/// The files at any depth that have the extension, sorted.
pub fn files_under(folder: &Path, extension: &str) -> Vec<PathBuf> {
    let mut files = Vec::new();
    for entry in fs::read_dir(folder).unwrap() {
        let path = entry.unwrap().path();
        if path.is_dir() {
            files.extend(files_under(&path, extension));
        } else if path.extension().is_some_and(|own| own == extension) {
            files.push(path);
        }
    }
    files.sort();
    files
}

fn header_words(source: &str, key: &str) -> Vec<String> {
    (source.lines())
        .map_while(|line| line.strip_prefix("//"))
        .filter_map(|comment| comment.trim_start().strip_prefix(key))
        .flat_map(str::split_whitespace)
        .map(String::from)
        .collect()
}
