//! The commands in the manual work. `INSTA_UPDATE=always` rewrites the tutorial's output.

use crate::support::{
    page::{Shell, keep_current, pages, with_listings},
    repository, run,
};
use regex::Regex;
use std::{fs, process::Command};

/// A scratch folder that holds a copy of `examples/`.
fn folder_with_examples() -> tempfile::TempDir {
    let folder = tempfile::tempdir().unwrap();
    let mut copy = Command::new("cp");
    copy.arg("-r").arg(repository().join("examples"));
    run(copy.arg(folder.path()), b"").success();
    folder
}

/// `make docs` runs the tests of this name.
#[test]
#[cfg(target_arch = "x86_64")]
fn manual_is_current() {
    let scratch = folder_with_examples();
    let shell = Shell {
        folder: &scratch.path().join("examples/tutorial"),
        prelude: "",
    };
    keep_current("docs/tutorial.md", |text| {
        let current = shell.with_transcripts(&with_listings(text));
        // The launches need a GPU, but their files must have been made.
        let launch = Regex::new(r"(?m)^python3 (.*)$").unwrap();
        let launches = Vec::from_iter(launch.captures_iter(text));
        assert!(!launches.is_empty());
        for file in launches.iter().flat_map(|found| found[1].split(' ')) {
            assert!(shell.folder.join(file).exists(), "no step makes {file}");
        }
        current
    });
}

#[test]
fn commands_that_compile_an_example_succeed() {
    let scratch = folder_with_examples();
    let shell = Shell {
        folder: scratch.path(),
        prelude: "",
    };
    let command = Regex::new(r"(?m)^dialect-opt .* examples/[^|\\\n]*$").unwrap();
    let mut commands = 0;
    for page in pages() {
        for line in command.find_iter(&fs::read_to_string(&page).unwrap()) {
            let (ran, page) = (shell.run(line.as_str()), page.display());
            assert_eq!(ran.status, Some(0), "{page}: {}", ran.text());
            commands += 1;
        }
    }
    assert!(commands > 0);
}
