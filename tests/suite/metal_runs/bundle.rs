//! Writes the folder that `make test-metal` runs on a Mac, and tests the scripts that run it.

use super::{Case, all_cases, case::compile, lavapipe::Lavapipe};
use crate::support::{Run, assert_contains, repository, run};
use serde_json::{Value, json};
use std::{env, fs, os::unix::fs::PermissionsExt, path::Path, process::Command};
use tempfile::TempDir;

/// Orderings are fences on the first, and operands on the second.
const LITMUS_TARGETS: [&str; 2] = ["metal-3.2", "metal-4.1"];

fn python(script: &str) -> Command {
    let mut command = Command::new("python3");
    command.arg(repository().join(script));
    command
}

/// The first major version of macOS that loads a target's code.
fn macos(target: &str) -> u32 {
    match target {
        "metal-3.0" => 13,
        "metal-3.1" => 14,
        "metal-3.2" => 15,
        "metal-4.0" => 26,
        "metal-4.1" => 27,
        _ => panic!("which macOS has {target}?"),
    }
}

/// Writes a module as a metallib and as MSL, and gives the files' names.
fn write_libraries(
    folder: &Path,
    name: &str,
    source: &str,
    target: &str,
    option: &str,
) -> [String; 2] {
    let version = target.trim_start_matches("metal-");
    [("metallib", "metallib"), ("msl", "metal")].map(|(format, extension)| {
        let file = format!("{name}.{version}.{extension}");
        let compiled = compile(source, target, option, format);
        assert_eq!(compiled.status, Some(0), "{file}: {}", compiled.stderr);
        fs::write(folder.join(&file), compiled.stdout).unwrap();
        file
    })
}

fn write_case(folder: &Path, case: &Case) -> Value {
    let buffers = case.buffers.iter().enumerate().map(|(slot, buffer)| {
        let write = |extension, bytes| {
            let file = format!("{}.{slot}.{extension}", case.name);
            fs::write(folder.join(&file), bytes).unwrap();
            file
        };
        json!({
            "initial": write("initial", &buffer.initial),
            "expected": write("expected", &buffer.expected),
            "tolerance": buffer.tolerance,
        })
    });
    json!({
        "kind": "case",
        "name": case.name,
        "libraries": write_libraries(folder, &case.name, &case.source, case.target, case.option),
        "macos": macos(case.target),
        "groups": case.groups,
        "threads": case.threads,
        "threadgroup_bytes": case.threadgroup_bytes,
        "buffers": Vec::from_iter(buffers),
    })
}

fn write_litmus_tests(folder: &Path) -> Vec<Value> {
    let printed = run(&mut python("tests/gpu/metal_litmus.py"), b"").success();
    let litmus: Value = serde_json::from_str(&printed).unwrap();
    let mut entries = Vec::new();
    for target in LITMUS_TARGETS {
        let source = litmus["source"].as_str().unwrap();
        let libraries = write_libraries(folder, "litmus", source, target, "--combine=auto");
        for mut test in litmus["tests"].as_array().unwrap().clone() {
            test["libraries"] = json!(libraries);
            test["macos"] = json!(macos(target));
            entries.push(test);
        }
    }
    entries
}

fn write_bundle(folder: &Path, cases: &[Case]) {
    fs::create_dir_all(folder).unwrap();
    let mut manifest = Vec::from_iter(cases.iter().map(|case| write_case(folder, case)));
    manifest.extend(write_litmus_tests(folder));
    let text = serde_json::to_string_pretty(&manifest).unwrap();
    fs::write(folder.join("manifest.json"), text).unwrap();
}

#[test]
#[ignore = "it is `make metal-bundle`, which names the folder"]
fn write_for_a_mac() {
    let folder = env::var_os("METAL_BUNDLE").expect("METAL_BUNDLE names the folder");
    write_bundle(&repository().join(folder), &all_cases());
}

/// The scripts run a small bundle, with lavapipe in place of the Mac's launcher.
#[test]
fn the_scripts_run_a_bundle_and_report_its_faults() {
    let Some(lavapipe) = Lavapipe::find() else {
        return;
    };
    let mut cases = all_cases();
    cases.retain(|case| ["histogram", "math_f32"].contains(&case.name.as_str()));
    let bundle = TempDir::new().unwrap();
    let bundle = bundle.path();
    write_bundle(bundle, &cases);

    // Its first argument is a library, of which the kernel has been translated beforehand.
    let launcher = lavapipe.launcher.with_file_name("launch");
    let script = "#!/bin/sh\nshift\nexec \"${0%/*}/launch_vulkan\" \"${0%/*}/$1.spv\" \"$@\"\n";
    fs::write(&launcher, script).unwrap();
    fs::set_permissions(&launcher, fs::Permissions::from_mode(0o755)).unwrap();
    let run_on = |macos: &str, library: &str, kernel: &str| -> Run {
        let bytes = fs::read(bundle.join(library)).unwrap();
        lavapipe.translate(&bytes, kernel).unwrap();
        let mut script = python("tests/metal/run.py");
        script.arg(bundle).arg(&launcher).args(["--macos", macos]);
        script.args(["--pairs=1", "--launches=1", "--only"]);
        run(script.arg(format!("{kernel} in {library}")), b"")
    };

    let histogram = |macos| run_on(macos, "histogram.3.2.metallib", "histogram");
    let passed = "1 passed, 0 failed, 0 skipped";
    assert_contains(&histogram("15").success(), passed);
    let math = run_on("15", "math_f32.3.2.metallib", "math_f32");
    assert_contains(&math.success(), passed);
    let lock = run_on("15", "litmus.3.2.metallib", "spin_lock");
    assert_contains(&lock.text(), "entries");
    // Lavapipe need not run the two sides together, so only the count is certain.
    let litmus = run_on("15", "litmus.3.2.metallib", "mp_rmw_release_acquire");
    assert_contains(&litmus.text(), "0 weak of 256");

    let too_old = histogram("14");
    assert_contains(&too_old.text(), "needs macOS 15");
    assert_eq!(too_old.status, Some(1));

    fs::write(bundle.join("histogram.0.expected"), [1; 1024]).unwrap();
    let wrong = histogram("15");
    assert_contains(&wrong.text(), "buffer 0: word 0 is 0, not 16843009");
    assert_eq!(wrong.status, Some(1));
}

#[test]
fn the_scripts_judge_planted_outcomes() {
    run(&mut python("tests/metal/test_verdicts.py"), b"").success();
}
