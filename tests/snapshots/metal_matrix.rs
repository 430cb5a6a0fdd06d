//! What Metal's LLVM IR holds for each operation, type, memory, ordering, scope and version.

mod calls;
mod rows;

use crate::{case::snapshots_folder, matches_snapshot, run::opt};
use libtest_mimic::Trial;
use regex::Regex;
use std::{collections::HashMap, path::PathBuf};

const LEGEND: &str = "\
operation | type | memory | ordering | scope | version => calls; `*` is all of the above.
A call is NAME(order, [failure order,] scope, [flags,] volatile), or fence(flags, order, scope).
NAME lacks `air.atomic.`, and `global.` or `local.` where that is the case's own memory.
O is the case's own ordering: acquire 2, release 3, acq_rel 4, seq_cst 5. Relaxed is 0.
S is the case's own scope: thread 0, subgroup 4, workgroup 1, any wider 2.
";

/// The values of each axis, between spaces.
type Axes = [&'static str; 6];

const ORDERINGS: &str = "relaxed acquire release acq_rel seq_cst";
const SCOPES: &str = "thread subgroup workgroup cluster device system";
const VERSIONS: &str = "3.0 3.1 3.2 3.2,air=2.9 4.0 4.1";

/// The whole product is 50,000 functions. So `operations` has every operation, and `orderings`
/// takes one of each shape of code through every ordering and scope.
const MATRICES: [(&str, Axes); 5] = [
    (
        "metal-operations",
        [
            "load store cmpxchg xchg add sub and or xor min max umin umax nand uinc_wrap udec_wrap \
             usub_cond usub_sat fadd fsub fmin fmax fminimum fmaximum",
            "i8 i16 i32 i64 f16 bf16 f32 f64",
            "device threadgroup",
            "relaxed",
            "device",
            VERSIONS,
        ],
    ),
    (
        "metal-orderings",
        [
            "load store add cmpxchg nand",
            "i32",
            "device threadgroup",
            ORDERINGS,
            SCOPES,
            VERSIONS,
        ],
    ),
    (
        "metal-fences",
        ["fence", "-", "-", ORDERINGS, SCOPES, VERSIONS],
    ),
    (
        "metal-sub-word",
        [
            "load store or cmpxchg",
            "i8 i16",
            "device",
            ORDERINGS,
            "workgroup device",
            "3.0 3.1 3.2 4.0 4.1",
        ],
    ),
    (
        "metal-64-bits",
        [
            "umin umax min add",
            "i64 i64-unused",
            "device threadgroup constant",
            "relaxed seq_cst",
            "device",
            "3.0 3.1 3.2 3.2,air=2.9 4.0 4.1 4.1,gpu=apple7",
        ],
    ),
];

/// One value of each axis.
type Case = [&'static str; 6];

fn folder() -> PathBuf {
    snapshots_folder().join("matrices")
}

pub fn snapshot_paths() -> impl Iterator<Item = PathBuf> {
    (MATRICES.iter()).map(|(name, _)| folder().join(format!("{name}.snap")))
}

pub fn trials() -> impl Iterator<Item = Trial> {
    MATRICES.into_iter().map(|(name, axes)| {
        Trial::test(format!("matrices/{name}"), move || {
            match matches_snapshot(&folder(), name, &matrix(axes)) {
                true => Ok(()),
                false => Err("it changed; run `make review`".into()),
            }
        })
    })
}

fn matrix(axes: Axes) -> String {
    let values = axes.map(|axis| axis.split(' ').collect::<Vec<_>>());
    let mut cases = vec![[""; 6]];
    for (axis, values) in values.iter().enumerate() {
        let with_each_value = |mut case: Case| {
            values.iter().map(move |value| {
                case[axis] = value;
                case
            })
        };
        cases = cases.into_iter().flat_map(with_each_value).collect();
    }
    cases.retain(is_well_formed);
    let mut outcomes = HashMap::new();
    for version in &values[5] {
        let own = cases.iter().filter(|case| case[5] == *version);
        outcomes.extend(lower(version, own.copied().collect()));
    }
    let table = rows::table(
        cases.iter().map(|case| (*case, &outcomes[case][..])),
        &values,
    );
    format!("{}\n\n{LEGEND}\n{table}", axes.join("\n"))
}

fn is_well_formed(&[operation, ty, _, ordering, ..]: &Case) -> bool {
    match operation {
        "fence" => ordering != "relaxed",
        "load" => !matches!(ordering, "release" | "acq_rel"),
        "store" => !matches!(ordering, "acquire" | "acq_rel"),
        "cmpxchg" | "xchg" => true,
        _ => operation.starts_with('f') != ty.starts_with('i'),
    }
}

/// Each case's calls or refusal. One run reports every refusal, and a second lowers the rest.
fn lower(version: &str, cases: Vec<Case>) -> HashMap<Case, String> {
    let target = format!("--target=metal-{version}");
    let convert = |cases: &[Case]| {
        let source: String = cases.iter().enumerate().map(function).collect();
        opt(&["--convert-atomic-to-air", "--emit=llvm", &target], source)
    };
    let refusal = Regex::new(r"(?m)^<stdin>:(\d+):\d+: error: metal-.*? has no .*?: (.*)").unwrap();
    let mut run = convert(&cases);
    let mut outcomes = HashMap::new();
    for found in refusal.captures_iter(&run.stderr) {
        let line: usize = found[1].parse().unwrap();
        outcomes.insert(cases[line - 1], format!("refused: {}", &found[2]));
    }
    let mut accepted = cases;
    accepted.retain(|case| !outcomes.contains_key(case));
    if !outcomes.is_empty() {
        run = convert(&accepted);
    }
    let module = run.success();
    for definition in module.split("\ndefine ").skip(1) {
        let name = definition.split(['@', '(']).nth(1).unwrap();
        let case = accepted[name.trim_start_matches("case").parse::<usize>().unwrap()];
        outcomes.insert(case, calls::summary(definition, case));
    }
    outcomes
}

/// On one line, so that an error's line tells its case.
fn function((index, &[operation, ty, memory, ordering, scope, _]): (usize, &Case)) -> String {
    if operation == "fence" {
        return format!("func.func @case{index}() {{ mem.fence {ordering} {scope} return }}\n");
    }
    let pointer = match memory {
        "device" => "!llvm.ptr<1>",
        "constant" => "!llvm.ptr<2>",
        _ => "!llvm.ptr<3>",
    };
    let failure = match ordering {
        "release" => "relaxed",
        "acq_rel" => "acquire",
        _ => ordering,
    };
    let access = match operation {
        "load" => format!("%old = mem.load {ordering} {scope}"),
        "store" => format!("mem.store {ordering} {scope} %v,"),
        "cmpxchg" => format!("%old, %ok = mem.cmpxchg {ordering} {failure} {scope} %e, %v,"),
        kind => format!("%old = mem.rmw {kind} {ordering} {scope} %v,"),
    };
    let is_unused = operation == "store" || ty.ends_with("-unused");
    let result = if is_unused { "%v" } else { "%old" };
    let ty = ty.trim_end_matches("-unused");
    format!(
        "func.func @case{index}(%p: {pointer}, %e: {ty}, %v: {ty}) -> {ty} {{ \
         {access} %p : {pointer} -> {ty} return {result} : {ty} }}\n"
    )
}
