//! Keeps a page of the manual true: its listings equal their files, and its commands' output is real.

use super::{Run, repository, run};
use regex::{Captures, Regex};
use std::{
    env, fs, iter,
    path::{Path, PathBuf},
    process::Command,
};

/// Every page of the manual.
pub fn pages() -> impl Iterator<Item = PathBuf> {
    let docs = fs::read_dir(repository().join("docs")).unwrap();
    docs.map(|entry| entry.unwrap().path())
        .filter(|path| path.extension().is_some_and(|extension| extension == "md"))
        .chain(["README.md", "CONTRIBUTING.md"].map(|name| repository().join(name)))
}

/// Fails if `refresh` would change the page. With `INSTA_UPDATE=always` it rewrites the page instead.
/// Tests run at once, so only one may refresh each page.
#[track_caller]
pub fn keep_current(page: impl AsRef<Path>, refresh: impl FnOnce(&str) -> String) {
    let path = repository().join(page);
    let stored = fs::read_to_string(&path).unwrap();
    let current = refresh(&stored);
    if current == stored {
        return;
    }
    let (mut old, mut new) = (stored.lines(), current.lines());
    let (old, new) = iter::repeat_with(|| (old.next(), new.next()))
        .find(|(old, new)| old != new || old.is_none())
        .unwrap();
    assert!(
        env::var("INSTA_UPDATE").is_ok_and(|mode| mode == "always"),
        "{} is out of date; run `make docs`\n-{}\n+{}",
        path.display(),
        old.unwrap_or_default(),
        new.unwrap_or_default()
    );
    fs::write(path, current).unwrap();
}

/// Fills each code block that follows a line `<!-- file: PATH -->` with that file of the repository.
pub fn with_listings(text: &str) -> String {
    let listing = Regex::new(r"(?ms)^(<!-- file: (\S+) -->\n```\w*\n).*?^```$").unwrap();
    let filled = listing.replace_all(text, |found: &Captures| {
        let file = fs::read_to_string(repository().join(&found[2]));
        let file = file.unwrap_or_else(|error| panic!("{}: {error}", &found[2]));
        format!("{}{file}```", &found[1])
    });
    filled.into()
}

/// Runs commands as a reader would, with `dialect-opt` on the path.
pub struct Shell<'a> {
    pub folder: &'a Path,
    /// Shell code that runs before each command, as each has a shell of its own.
    pub prelude: &'a str,
}

impl Shell<'_> {
    /// Standard error is a part of the output.
    pub fn run(&self, command: &str) -> Run {
        let tools = Path::new(env!("CARGO_BIN_EXE_dialect-opt")).with_file_name("");
        let path = env::var_os("PATH").unwrap_or_default();
        let path = env::join_paths(iter::once(tools).chain(env::split_paths(&path))).unwrap();
        let script = format!("exec 2>&1\n{}\n{command}", self.prelude);
        let mut bash = Command::new("bash");
        bash.args(["-o", "pipefail", "-c", &script]);
        run(bash.env("PATH", path).current_dir(self.folder), b"")
    }

    /// Runs the `$` commands of each `console` block in order, and puts each one's output under it.
    /// Each must succeed. A command goes on after a line that ends in a backslash.
    pub fn with_transcripts(&self, text: &str) -> String {
        let block = Regex::new(r"(?ms)^```console\n(.*?)^```$").unwrap();
        let command = Regex::new(r"(?m)^\$ ((?:.*\\\n)*.*)$").unwrap();
        let filled = block.replace_all(text, |block: &Captures| {
            let runs = command.captures_iter(&block[1]).map(|found| {
                let ran = self.run(&found[1]);
                assert_eq!(ran.status, Some(0), "{}\n{}", &found[0], ran.text());
                format!("{}\n{}", &found[0], ran.text())
            });
            format!("```console\n{}```", String::from_iter(runs))
        });
        filled.into()
    }
}
