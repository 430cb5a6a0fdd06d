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

/// The snapshots of the current repository, at a commit and in the working tree.
pub struct Snapshots {
    root: PathBuf,
    commit: String,
    /// The paths that the commit has.
    stored: BTreeSet<String>,
}

impl Snapshots {
    pub fn since(base: &str) -> io::Result<Self> {
        let root = git(Path::new("."), "rev-parse --show-toplevel", &[])?;
        let root = PathBuf::from(root.trim_end_matches('\n'));
        let commit = resolve(&root, base)?;
        let stored = git(&root, "ls-tree -r -z --name-only", &[&commit, "--", FOLDER])?;
        let stored = stored.split('\0').map(String::from).collect();
        Ok(Self {
            root,
            commit,
            stored,
        })
    }

    /// Sorted by path.
    pub fn changes(&self) -> io::Result<Vec<Change>> {
        let diff = "diff -z --name-only --no-renames";
        let edited = git(&self.root, diff, &[&self.commit, "--", FOLDER])?;
        let untracked = git(&self.root, "ls-files -z --others --", &[FOLDER])?;
        let paths = BTreeSet::from_iter(edited.split('\0').chain(untracked.split('\0')));
        let names = (paths.iter()).filter_map(|it| it.strip_prefix(FOLDER)?.strip_suffix(".snap"));
        let mut changes = Vec::new();
        for name in names {
            let [old, new] = self.versions(name)?;
            if old != new {
                let name = name.into();
                changes.push(Change { name, old, new });
            }
        }
        Ok(changes)
    }

    /// A snapshot's old and new text, changed or not.
    pub fn versions(&self, name: &str) -> io::Result<[Option<String>; 2]> {
        let path = format!("{FOLDER}{name}.snap");
        let object = format!("{}:{path}", self.commit);
        let read_old = || git(&self.root, "cat-file blob", &[&object]);
        let old = self.stored.contains(&path).then(read_old).transpose()?;
        let new = match fs::read(self.root.join(&path)) {
            Ok(bytes) => Some(String::from_utf8_lossy(&bytes).into_owned()),
            Err(error) if error.kind() == io::ErrorKind::NotFound => None,
            Err(error) => return Err(io::Error::other(format!("cannot read {path}: {error}"))),
        };
        Ok([old, new].map(|text| text.as_deref().map(body)))
    }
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
