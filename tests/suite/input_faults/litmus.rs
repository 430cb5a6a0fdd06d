//! herd's syntax is ordinary, and one file that is too large does not hide the others' results.

use super::fault;
use crate::support::{Run, assert_contains, repository, run};
use std::{fs, process::Command};

fn check(arguments: &[&str]) -> Run {
    let mut command = Command::new(env!("CARGO_BIN_EXE_dialect-check"));
    run(command.args(arguments).current_dir(repository()), b"")
}

#[test]
fn the_rest_of_herds_syntax_is_read() {
    let plain = fault("refused/semicolon.litmus");
    let racing =
        "X86 two\n{}\nP0 | P1 ;\nMOV [x],$1 | MOV [x],$2 ;\nlocations [x; y;]\nexists (true)";
    let file = tempfile::NamedTempFile::new().unwrap();
    for (text, verdict) in [
        (plain.clone(), "holds states=1"),
        (fault("refused/locations.litmus"), "holds states=1"),
        (
            plain.replace("exists", "locations [0:EAX; [x]]\nfinal"),
            "holds states=1",
        ),
        (
            plain.replace("exists (0:EAX=1)", "final (0:EAX=0);\nwith tso: ~exists;"),
            "fails states=1",
        ),
        (
            plain + "<<\nshow 0\n>>\n<< essdump x.eps >>",
            "holds states=1",
        ),
        (racing.into(), "holds states=2"),
    ] {
        fs::write(&file, text).unwrap();
        let path = file.path().to_str().unwrap();
        let line = check(&["litmus", "--model=tso", "--states", path]).success();
        assert_eq!(line, format!("{path} {verdict}\n"));
    }
}

#[test]
fn a_bad_file_does_not_stop_the_mapping_check() {
    let large = "tests/inputs/faults/refused/too-large.litmus";
    let small = "checker/litmus/publish.litmus";
    let run = check(&[
        "mapping",
        "--target=x86-64-v3",
        large,
        "missing.litmus",
        small,
    ]);
    assert_eq!(run.status, Some(1));
    assert_contains(&run.text(), "no counterexample in 1 race-free");
    assert_contains(&run.stderr, large);
    assert_contains(&run.stderr, "missing.litmus");
}
