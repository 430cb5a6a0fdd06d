//! Finds the snapshots that differ between a revision and the working tree.

use std::{
    collections::BTreeSet,
    fs, io,
    path::{Path, PathBuf},
    process::Command,
};

const FOLDER: &str = "snapshots/";

pub struct Change {
    /// The path inside the snapshots' folder, without `.snap`.
    pub name: String,
    pub old: Option<String>,
    pub new: Option<String>,
}

/// The changes in the current repository, sorted by path.
pub fn changed_snapshots(base: &str) -> io::Result<Vec<Change>> {
    let root = git(Path::new("."), "rev-parse --show-toplevel", &[])?;
    let root = PathBuf::from(root.trim_end_matches('\n'));
    let commit = resolve(&root, base)?;
    let stored = git(&root, "ls-tree -r -z --name-only", &[&commit, "--", FOLDER])?;
    let stored: BTreeSet<_> = stored.split('\0').collect();
    let diff = "diff -z --name-only --no-renames";
    let edited = git(&root, diff, &[&commit, "--", FOLDER])?;
    let untracked = git(&root, "ls-files -z --others --", &[FOLDER])?;

    let mut changes = Vec::new();
    for path in BTreeSet::from_iter(edited.split('\0').chain(untracked.split('\0'))) {
        let Some(name) = (path.strip_prefix(FOLDER)).and_then(|it| it.strip_suffix(".snap")) else {
            continue;
        };
        let read_old = || git(&root, "cat-file blob", &[&format!("{commit}:{path}")]);
        let old = stored.contains(path).then(read_old).transpose()?;
        let new = match fs::read(root.join(path)) {
            Ok(bytes) => Some(String::from_utf8_lossy(&bytes).into_owned()),
            Err(error) if error.kind() == io::ErrorKind::NotFound => None,
            Err(error) => return Err(io::Error::other(format!("cannot read {path}: {error}"))),
        };
        let [old, new] = [old, new].map(|text| text.as_deref().map(body));
        if old != new {
            let name = name.into();
            changes.push(Change { name, old, new });
        }
    }
    Ok(changes)
}

/// Only the hash that this gives reaches other commands, so `revision` is never an option.
fn resolve(root: &Path, revision: &str) -> io::Result<String> {
    let verify = |name: &str| git(root, "rev-parse --verify --quiet --end-of-options", &[name]);
    verify(revision)
        .and_then(|object| verify(&format!("{}^{{commit}}", object.trim())))
        .ok()
        .map(|hash| hash.trim().to_owned())
        .filter(|hash| hash.bytes().all(|byte| byte.is_ascii_hexdigit()))
        .ok_or_else(|| {
            io::Error::other(format!(
                "{revision:?} is not a commit of this repository; check the name, or fetch it"
            ))
        })
}

/// A snapshot without insta's header, and whatever line ends the checkout gave it.
fn body(text: &str) -> String {
    let text = text.replace("\r\n", "\n");
    let parts = (text.strip_prefix("---\n")).and_then(|rest| rest.split_once("\n---\n"));
    parts.map_or(&*text, |(_, body)| body).trim_end().into()
}

fn git(folder: &Path, words: &str, operands: &[&str]) -> io::Result<String> {
    let output = Command::new("git")
        .current_dir(folder)
        .args(words.split(' '))
        .args(operands)
        .output()
        .map_err(|error| io::Error::other(format!("cannot run git: {error}")))?;
    if !output.status.success() {
        let cause = String::from_utf8_lossy(&output.stderr);
        return Err(io::Error::other(format!("git {words}: {}", cause.trim())));
    }
    Ok(String::from_utf8_lossy(&output.stdout).into_owned())
}
