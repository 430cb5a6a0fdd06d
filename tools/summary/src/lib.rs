//! Reads snapshots, and summarises their changes. Each target's part is in targets/*/reading.

mod compare;
mod git;
mod operation;
mod read;
mod reading;
mod report;
mod syntax;
mod words;

pub use reading::Reading;
pub use syntax::Syntax;

use std::io;

/// The changes to snapshots/ between the git revision `base` and the working tree, as Markdown.
pub fn summarise(base: &str) -> io::Result<String> {
    let snapshots = git::Snapshots::since(base)?;
    report::markdown(base, &snapshots)
}
