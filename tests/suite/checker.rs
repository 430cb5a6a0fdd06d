//! `dialect-check`: its models agree with published verdicts, and it finds a table's faults.

mod aarch64;

use crate::support::{Missing, Run, assert_contains, repository, run, skip};
use std::{collections::HashMap, env, fs, path::Path, process::Command};
use tempfile::NamedTempFile;

fn check(arguments: &[&str]) -> Run {
    run(
        Command::new(env!("CARGO_BIN_EXE_dialect-check"))
            .args(arguments)
            .current_dir(repository()),
        b"",
    )
}

fn file(text: &str) -> NamedTempFile {
    let file = NamedTempFile::new().unwrap();
    fs::write(&file, text).unwrap();
    file
}

fn own(name: &str) -> String {
    format!("checker/litmus/{name}.litmus")
}

#[test]
fn our_own_tests_have_their_verdicts() {
    for (model, name, verdict) in [
        ("rc11", "store-buffering", "holds"),
        ("rc11", "load-buffering", "fails"),
        ("scoped", "load-buffering", "holds"),
        ("rc11", "six-tickets", "holds"),
        ("scoped", "publish", "holds"),
        ("scoped", "publish-too-narrow", "fails racy"),
        ("scoped", "two-devices-count", "holds"),
        ("tso", "x86-one-fence", "holds"),
        ("ptx", "ptx-fenced-flag", "fails"),
        ("aarch64", "arm-ticket", "holds"),
    ] {
        assert_eq!(
            check(&["litmus", "--model", model, &own(name)]).success(),
            format!("{} {verdict}\n", own(name))
        );
    }
}

#[test]
fn the_models_agree_with_the_published_corpus() {
    let Some(corpus) = env::var_os("LITMUS_CORPUS") else {
        return skip(
            Missing::LitmusCorpus,
            "LITMUS_CORPUS names no folder of published litmus tests",
        );
    };
    for (folder, model, count) in [
        ("c11", "rc11", 146),
        ("x86", "tso", 130),
        ("ptx", "ptx", 88),
        ("opencl", "scoped", 56),
        ("aarch64", "aarch64", 150),
    ] {
        let folder = Path::new(&corpus).join(folder);
        let table = fs::read_to_string(folder.join("expected.csv")).unwrap();
        let rows = table.lines().skip(1).filter(|row| !row.ends_with(",no"));
        let rows: Vec<Vec<&str>> = rows.map(|row| row.split(',').collect()).collect();
        let paths = Vec::from_iter(
            rows.iter()
                .map(|row| folder.join(row[0]).display().to_string()),
        );
        let text = check(
            &[
                vec!["litmus", "--states", "--model", model],
                paths.iter().map(String::as_str).collect(),
            ]
            .concat(),
        )
        .success();
        let verdicts = HashMap::<&str, &str>::from_iter(
            paths
                .iter()
                .zip(text.lines())
                .map(|(path, line)| (path.as_str(), &line[path.len() + 1..])),
        );
        assert_eq!(verdicts.len(), count);
        for (row, path) in rows.iter().zip(&paths) {
            let (found, [verdict, race, states]) =
                (verdicts[path.as_str()], [row[2], row[3], row[4]]);
            assert!(found.starts_with(verdict), "{path}: {found}");
            assert!(
                race.is_empty() || found.contains("racy") == (race == "racy"),
                "{path}: {found}"
            );
            assert!(
                states.is_empty() || found.ends_with(&format!("states={states}")),
                "{path}: {found}"
            );
        }
    }
}

#[test]
fn a_sample_finds_no_counterexample_on_any_modelled_target() {
    for target in [
        "x86-64-v3",
        "armv8.0",
        "neoverse-n1",
        "neoverse-v2",
        "sm_90",
        "sm_70",
        "gfx942",
        "metal-3.2",
        "metal-4.1",
    ] {
        let report = check(&["mapping", "--target", target, "--tests=600"]).success();
        assert_contains(&report, "no counterexample in 600 race-free tests");
    }
    let report = check(&[
        "mapping",
        "--target=gfx942",
        &own("publish"),
        &own("publish-too-narrow"),
    ])
    .success();
    assert_contains(
        &report,
        "in 1 race-free tests under our cache model of gfx942; 1 racy tests skipped",
    );
}

#[test]
fn the_four_known_faults_come_back_when_their_fix_is_removed() {
    for (target, entry, symptom) in [
        (
            "metal-4.1",
            "air store order=seq_cst: after",
            "can end with",
        ),
        ("metal-4.1", "!seed msl>=4.1: order", "can spin for ever"),
        (
            "metal-4.1",
            "air load|rmw: is_volatile",
            "can spin for ever",
        ),
        ("gfx942", "rmw|cmpxchg scope=system: aux", "can end with"),
    ] {
        let report = check(&[
            "mutate",
            "--target",
            target,
            "--only",
            entry,
            "--tests=3000",
        ])
        .success();
        assert!(
            report.starts_with("caught") && report.contains(symptom),
            "{report}"
        );
    }
}

#[test]
fn a_mutant_that_is_neither_caught_nor_explained_fails_the_run() {
    let too_few = check(&["mutate", "--target=sm_90", "--only=: ptx", "--tests=2"]);
    assert_eq!(too_few.status, Some(1));
    assert_contains(&too_few.text(), "SURVIVED");
}

fn table_with(from: &str, to: &str) -> NamedTempFile {
    let table = check(&["table"]).success();
    assert_contains(&table, from);
    file(&table.replacen(from, to, 1))
}

#[test]
fn a_counterexample_shows_the_test_the_lowering_the_rows_and_the_execution() {
    let table = table_with(
        "=> after=seq_cst  \"Metal's seq_cst store",
        "=> after=none  \"Metal's seq_cst store",
    );
    let table = table.path().to_str().unwrap();
    let run = check(&[
        "mapping",
        "--target=metal-4.1",
        "--table",
        table,
        "--dot",
        &own("store-buffering"),
    ]);
    assert_eq!(run.status, Some(1), "{}", run.stderr);
    for part in [
        "0:seen=0 1:seen=0",
        "store mine, 1: seq_cst",
        "air.store global seq_cst",
        "air store order=seq_cst => after=none",
        "load theirs = 0 in workgroup",
        "digraph",
    ] {
        assert_contains(&run.text(), part);
    }

    let table = table_with(
        "scope=system     => aux=16  bits=\"sc1\"",
        "scope=system => aux=0",
    );
    let run = check(&[
        "mapping",
        "--target=gfx942",
        "--table",
        table.path().to_str().unwrap(),
        &own("two-devices-count"),
    ]);
    assert_contains(&run.text(), "can end with count=11");
}

#[test]
fn bad_input_gets_a_located_error() {
    let source = fs::read_to_string(repository().join(own("store-buffering"))).unwrap();
    let many = |statement: &dyn Fn(usize) -> String, count| {
        source.replacen(
            "atomic_store(mine, 1);",
            &String::from_iter((0..count).map(statement)),
            1,
        )
    };
    for (text, place, cause) in [
        (
            source.replace("atomic_store(mine, 1);", "while (1) { }"),
            ":6:",
            "without loops",
        ),
        (
            source.replace("atomic_load(theirs)", "atomic_frob(theirs)"),
            ":7:14",
            "atomic_frob",
        ),
        (source.replace("1:seen", "1:sen"), ":15:", "has no 1:sen"),
        (
            many(&|_| "atomic_store(mine, 1);".into(), 70),
            ":6:",
            "may have 64",
        ),
        (
            many(&|n| format!("atomic_fetch_add(theirs, {});", 1 << n), 25),
            ":1:1",
            "too many executions",
        ),
        (
            source.replace("(0:seen=0", &"(".repeat(9000)),
            ":15:",
            "nested too deeply",
        ),
    ] {
        let file = file(&text);
        let error = check(&["litmus", "--model=rc11", file.path().to_str().unwrap()]).failure(1);
        assert!(error.contains(place) && error.contains(cause), "{error}");
    }
    let table = table_with("air store order=seq_cst", "air stor order=seq_cst");
    assert_contains(
        &check(&[
            "mapping",
            "--target=sm_90",
            "--table",
            table.path().to_str().unwrap(),
        ])
        .failure(1),
        "`stor`",
    );
    assert_contains(
        &check(&["mapping", "--target=gfx1100"]).failure(2),
        "no memory model",
    );
    assert_contains(
        &check(&["litmus", "--model=tso", &own("publish")]).failure(1),
        "not for this language",
    );
}

#[test]
fn a_file_as_people_save_it_gives_the_same_verdict() {
    for (model, name) in [("scoped", "publish"), ("tso", "x86-one-fence")] {
        let source = fs::read_to_string(repository().join(own(name))).unwrap();
        let saved = file(&format!(
            "\u{feff}{}",
            source
                .trim_end()
                .replace('\n', "\r\n")
                .replace(" A ", " À ")
        ));
        assert!(
            check(&["litmus", "--model", model, saved.path().to_str().unwrap()])
                .success()
                .ends_with(" holds\n")
        );
    }
}
