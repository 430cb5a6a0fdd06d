//! Snapshots of every case at every level.
//!
//! A case is a file `snapshots/**/NAME.mlir` or `examples/NAME.mlir`. Its header comment has a line
//! `// TARGETS: metal-4.1 gfx942`, and may have one like `// FLAGS: --assume=no_nan`. Its snapshots
//! are `NAME/mem.snap` and `NAME/TARGET.LEVEL.snap`; an example's are under `snapshots/examples`.

mod case;
mod level;
mod metal_matrix;
#[path = "../suite/support/run.rs"]
#[allow(dead_code, reason = "the suite uses the rest")]
mod run;

use case::Case;
use level::{Level, Lowered};
use libtest_mimic::{Arguments, Failed, Trial};
use std::{
    collections::HashSet,
    env, fs, panic,
    path::{Path, PathBuf},
    process::ExitCode,
};

fn main() -> ExitCode {
    let mut trials: Vec<_> = metal_matrix::trials().collect();
    let mut claimed: HashSet<_> = metal_matrix::snapshot_paths().collect();
    for (name, path) in case::find_all() {
        let case = match Case::read(&name, &path) {
            Ok(case) => case,
            Err(problem) => {
                trials.push(Trial::test(name, move || Err(problem.into())));
                continue;
            }
        };
        let for_targets = case
            .targets
            .iter()
            .map(|target| (target.clone(), Level::of(target)));
        for (label, levels) in for_targets.chain([("mem".into(), Ok(vec![Level::mem()]))]) {
            claimed.extend((levels.iter().flatten()).map(|level| case.snapshot_path(&level.name)));
            let case = case.clone();
            trials.push(Trial::test(format!("{name}::{label}"), move || {
                check(&case, &levels?)
            }));
        }
    }
    trials.push(Trial::test("no_stale_snapshots", move || {
        let stored = case::files_under(&case::snapshots_folder(), "snap");
        refuse_stale(stored.into_iter().filter(|path| !claimed.contains(path)))
    }));
    libtest_mimic::run(&Arguments::from_args(), trials).exit_code()
}

/// Compares each level, down to the first that refuses the case.
fn check(case: &Case, levels: &[Level]) -> Result<(), Failed> {
    let mut changed = Vec::new();
    let mut levels = levels.iter();
    for level in levels.by_ref() {
        let Lowered { text, is_refusal } = level.lower(case)?;
        if !matches_snapshot(&case.folder, &level.name, &text) {
            changed.push(level.name.as_str());
        }
        if is_refusal {
            break;
        }
    }
    let unreached = levels.map(|level| case.snapshot_path(&level.name));
    refuse_stale(unreached.filter(|path| path.exists()))?;
    match changed.is_empty() {
        true => Ok(()),
        false => Err(format!("{} changed; run `make review`", changed.join(", ")).into()),
    }
}

/// Catches insta's panic, so that one run leaves every level's change to review.
fn matches_snapshot(folder: &Path, name: &str, text: &str) -> bool {
    let compare = || {
        let mut settings = insta::Settings::new();
        settings.set_snapshot_path(folder);
        settings.set_prepend_module_to_snapshot(false);
        settings.set_omit_expression(true);
        settings.bind(|| insta::assert_snapshot!(name, text));
    };
    panic::catch_unwind(compare).is_ok()
}

fn refuse_stale(stale: impl Iterator<Item = PathBuf>) -> Result<(), Failed> {
    let mut stale = stale.peekable();
    if stale.peek().is_none() || env::var("INSTA_UPDATE").is_ok_and(|mode| mode == "always") {
        return Ok(stale.try_for_each(fs::remove_file)?);
    }
    let paths: Vec<_> = stale.map(|path| path.display().to_string()).collect();
    Err(format!(
        "no case makes these snapshots; delete them:\n{}",
        paths.join("\n")
    )
    .into())
}
