//! Reads back the snapshot cases, the examples, every operation, and random bodies.
//!
//! `METALLIB_BODIES=1000` tries that many bodies, and every case on every version at two levels.

use super::read_back::{assert_reads_back, has_llvm_14};
use crate::support::{
    bodies::{Body, Mode},
    opt, repository,
};
use regex::Regex;
use std::{collections::HashSet, fs};

const TARGETS: [&str; 5] = [
    "--target=metal-3.0",
    "--target=metal-3.1",
    "--target=metal-3.2",
    "--target=metal-4.0",
    "--target=metal-4.1",
];
const LEVELS: [&str; 2] = ["-O2", "-O0"];

fn long_run() -> Option<usize> {
    Some(std::env::var("METALLIB_BODIES").ok()?.parse().unwrap())
}

/// The name and the text of each case in `folder` that names a Metal target.
fn metal_cases(folder: &str) -> Vec<(String, String)> {
    let entries = fs::read_dir(repository().join(folder)).unwrap();
    let mut files = Vec::from_iter(entries.map(|entry| entry.unwrap().path()));
    files.retain(|file| file.extension().is_some_and(|it| it == "mlir"));
    files.sort();
    let read = |file| (format!("{file:?}"), fs::read_to_string(file).unwrap());
    let names_metal = Regex::new("// TARGETS:.*metal").unwrap();
    Vec::from_iter(
        files
            .iter()
            .map(read)
            .filter(|it| names_metal.is_match(&it.1)),
    )
}

/// A module as LLVM IR with one more kernel, which calls each function that it defines.
fn with_calling_kernel(text: &str) -> String {
    let header = Regex::new(r"(?m)^define (?:internal )?(.*?@[\w.]+)\((.*)\)[^()]*\{$").unwrap();
    let mut body = String::new();
    for (number, found) in header.captures_iter(text).enumerate() {
        let mut arguments = Vec::new();
        for (position, (ty, _)) in found[2]
            .split(", ")
            .filter_map(|it| it.split_once(" %"))
            .enumerate()
        {
            let value = format!("%argument{number}.{position}");
            body += &format!("{value} = load volatile {ty}, ptr addrspace(1) %buffer\n");
            arguments.push(format!("{ty} {value}"));
        }
        body += &format!("call {}({}) noinline\n", &found[1], arguments.join(", "));
    }
    assert!(!body.is_empty());
    format!(
        "{text}define void @calls_all(ptr addrspace(1) %buffer) {{\n{body}ret void\n}}\n\
         !air.kernel = !{{!9000}}\n!9000 = !{{ptr @calls_all, !{{}}, !{{!{{i32 0}}}}}}\n"
    )
}

/// Gives whether the target takes the case at all.
fn check_case(source: &str, target: &str, level: &str) -> bool {
    let own_flags = source
        .lines()
        .find_map(|line| line.strip_prefix("// FLAGS:"));
    let mut flags = Vec::from_iter(own_flags.unwrap_or_default().split_whitespace());
    flags.push(target);
    let lowered = opt(
        &[&flags[..], &["--convert-atomic-to-air", "--emit=llvm"]].concat(),
        source,
    );
    if lowered.status != Some(0) {
        return false;
    }
    match lowered.text() {
        text if text.contains("!air.kernel") => {
            flags.push(level);
            assert_reads_back(&flags, source)
        }
        text => assert_reads_back(&[target, level], &with_calling_kernel(&text)),
    };
    true
}

/// In a quick run the cases take turns with the versions and levels.
fn check_folder(folder: &str) {
    let cases = metal_cases(folder);
    assert!(cases.len() >= 5);
    for (turn, (name, source)) in cases.iter().enumerate().filter(|_| has_llvm_14()) {
        println!("{name}");
        let mut targets = TARGETS.into_iter().cycle().skip(turn).take(TARGETS.len());
        let is_taken = match long_run() {
            None => targets.any(|target| check_case(source, target, LEVELS[turn % 2])),
            Some(_) => {
                let pairs = targets.flat_map(|target| LEVELS.map(|level| (target, level)));
                pairs
                    .filter(|(target, level)| check_case(source, target, level))
                    .count()
                    > 0
            }
        };
        assert!(is_taken, "no version takes {name}");
    }
}

#[test]
fn snapshot_cases_read_back() {
    check_folder("snapshots");
}

#[test]
fn examples_read_back() {
    check_folder("examples");
}

#[test]
fn executed_cases_read_back() {
    let cases = crate::metal_runs::all_cases();
    let step = long_run().map_or(12, |_| 1);
    for case in cases.iter().step_by(step).filter(|_| has_llvm_14()) {
        let names = assert_reads_back(&[&format!("--target={}", case.target), "-O2"], &case.source);
        assert_eq!(names, [case.name.as_str()]);
    }
}

#[test]
fn llvm_ir_with_calls_of_its_own_reads_back() {
    if has_llvm_14() {
        let source = include_str!("../../inputs/air-calls.ll");
        assert_reads_back(&["--target=metal-3.2", "-O2"], source);
    }
}

/// Reads back one kernel of those functions that the target takes, and says how many they are.
/// Each is on one line, so that an error's line tells which to leave out.
fn check_functions(mut functions: Vec<String>, target: &str, level: &str) -> usize {
    let error = Regex::new(r"(?m)^<stdin>:(\d+):\d+: error").unwrap();
    loop {
        let run = opt(
            &["--convert-atomic-to-air", "--emit=llvm", target],
            functions.join("\n"),
        );
        if run.status == Some(0) {
            assert_reads_back(&[target, level], &with_calling_kernel(&run.text()));
            return functions.len();
        }
        let lines = error.captures_iter(&run.stderr);
        let refused = HashSet::<usize>::from_iter(lines.map(|found| found[1].parse().unwrap()));
        assert!(
            !refused.is_empty() && !refused.contains(&0),
            "{}",
            run.stderr
        );
        let numbered = (1..).zip(functions);
        functions = Vec::from_iter(
            numbered
                .filter(|it| !refused.contains(&it.0))
                .map(|it| it.1),
        );
    }
}

/// The operations of the tables in snapshots/matrices.
fn every_operation() -> Vec<String> {
    let integer_kinds =
        "xchg add sub and or xor min max umin umax nand uinc_wrap udec_wrap usub_cond usub_sat";
    let float_kinds = "xchg fadd fsub fmin fmax fminimum fmaximum";
    let mut functions = Vec::new();
    for ty in ["i8", "i16", "i32", "i64", "f16", "bf16", "f32"] {
        let kinds = if ty.starts_with('i') {
            integer_kinds
        } else {
            float_kinds
        };
        let updates = kinds
            .split(' ')
            .map(|kind| format!("%old = mem.rmw {kind} ORDER %v,"));
        let others = [
            "%old = mem.load ORDER",
            "mem.store ORDER %v,",
            "%old, %ok = mem.cmpxchg relaxed ORDER %v, %v,",
        ];
        for access in updates.chain(others.map(String::from)) {
            for (space, order) in [
                (1, "relaxed device"),
                (3, "relaxed workgroup"),
                (1, "seq_cst device"),
            ] {
                let (access, number) = (access.replace("ORDER", order), functions.len());
                let result = if ty == "i64" || access.starts_with("mem") {
                    "%v"
                } else {
                    "%old"
                };
                functions.push(format!(
                    "func.func @f{number}(%p: !llvm.ptr<{space}>, %v: {ty}) -> {ty} {{ \
                     {access} %p : !llvm.ptr<{space}> -> {ty} return {result} : {ty} }}"
                ));
            }
        }
    }
    functions
}

#[test]
fn every_operation_reads_back_on_every_version() {
    let step = long_run().map_or(TARGETS.len(), |_| 1);
    for (turn, target) in TARGETS.into_iter().enumerate().filter(|_| has_llvm_14()) {
        let share = Vec::from_iter(
            every_operation()
                .into_iter()
                .skip(turn % step)
                .step_by(step),
        );
        assert!(check_functions(share, target, "-O0") >= 20);
    }
}

#[test]
fn random_bodies_read_back() {
    const BATCH: usize = 25;
    let (wanted, mut checked) = (long_run().unwrap_or(50), 0);
    let random = |seed: u64| {
        (
            seed,
            Body::random(seed, [Mode::Wide, Mode::Folding][seed as usize % 2]),
        )
    };
    let mut bodies = (0..).map(random).filter(|(_, body)| body.ty.size() <= 4);
    let mut turn = 0;
    while checked < wanted && has_llvm_14() {
        let line =
            |(seed, body): (u64, Body)| body.function(&format!("seed{seed}")).replace('\n', " ");
        let batch = Vec::from_iter(bodies.by_ref().take(BATCH).map(line));
        let target = TARGETS[TARGETS.len() - 1 - turn % TARGETS.len()];
        checked += check_functions(batch, target, LEVELS[turn % 2]);
        turn += 1;
    }
    println!(
        "{checked} of {} bodies suit Metal, and read back",
        turn * BATCH
    );
}
