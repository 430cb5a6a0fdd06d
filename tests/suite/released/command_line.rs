//! The flags and exit statuses of the tools, and the Makefile's goals.

use super::{IMPORTED, OPTIONS, PASSES, TARGETS};
use crate::support::{Run, assert_contains, opt, opt_file, repository, run};
use std::{fs, process::Command};

const STORE_BUFFERING: &str = "checker/litmus/store-buffering.litmus";

fn words(line: &str) -> Vec<&str> {
    line.split_whitespace().collect()
}

fn opt_line(flags: &str, input: &str) -> Run {
    opt(&words(flags), input)
}

#[track_caller]
fn lower(flags: &str, input: &str) -> String {
    opt_line(flags, input).success()
}

fn in_repository(program: &str, arguments: &[&str]) -> Run {
    run(
        Command::new(program)
            .args(arguments)
            .current_dir(repository()),
        b"",
    )
}

fn check(arguments: &[&str]) -> Run {
    in_repository(env!("CARGO_BIN_EXE_dialect-check"), arguments)
}

fn check_line(arguments: &str) -> Run {
    check(&words(arguments))
}

/// A kernel of one relaxed `mem.rmw` on global memory.
fn kernel(kind: &str, ty: &str) -> String {
    format!(
        "gpu.module @m {{
  gpu.func @k(%p: !llvm.ptr<1>, %v: {ty}) kernel {{
    %old = mem.rmw {kind} relaxed device %v, %p : !llvm.ptr<1> -> {ty}
    gpu.return
  }}
}}"
    )
}

#[test]
fn each_pass_is_a_flag_and_a_name_in_a_pipeline() {
    let (steps, wholes) = PASSES.split_at(5);
    let mut module = lower("", IMPORTED);
    for step in steps {
        let next = lower(&format!("--{step} --target=sm_80"), &module);
        assert_ne!(next, module, "{step} changed nothing");
        let pipeline = format!("--pass-pipeline=builtin.module({step}{{target=sm_80}})");
        assert_eq!(lower(&pipeline, &module), next);
        module = next;
    }
    let defaults = [
        ("air.", "metal-4.1"),
        ("gcn.", "gfx942"),
        ("x64.", "x86-64-v3"),
        ("ptx.", "sm_90"),
    ];
    for (pass, (dialect, target)) in wholes.iter().zip(defaults) {
        let lowered = lower(&format!("--{pass}"), IMPORTED);
        assert_contains(&lowered, dialect);
        assert_contains(&lowered, &format!("\"{target}\""));
        assert_eq!(lower(&format!("--pass-pipeline={pass}"), IMPORTED), lowered);
        assert_eq!(
            lower(&format!("-{pass} -target={target}"), IMPORTED),
            lowered
        );
    }
}

#[test]
fn every_target_is_listed_and_taken() {
    let listed = lower("--list-targets", "");
    for target in words(TARGETS) {
        assert!(listed.lines().any(|line| line == target), "{target}");
        lower(&format!("--legalize-mem --target={target}"), "");
    }
    assert_contains(&lower("--support-matrix --target sm_90", ""), "| native |");
}

#[test]
fn every_pass_takes_every_option_in_braces() {
    let mut pipeline = Vec::new();
    for pass in PASSES {
        for (name, values) in OPTIONS {
            let own_target =
                pass.starts_with("convert-atomic-to-") && pass != "convert-atomic-to-mem";
            if name != "target" || !own_target {
                pipeline.extend(
                    words(values)
                        .iter()
                        .map(|value| format!("{pass}{{{name}={value}}}")),
                );
            }
        }
        pipeline.push(format!("{pass}{{explain exact-denormals audit}}"));
    }
    for (pass, target) in PASSES[5..]
        .iter()
        .zip(["metal-3.2", "gfx90a", "znver5", "sm_70"])
    {
        pipeline.push(format!("{pass}{{target={target}}}"));
    }
    opt(&["--pass-pipeline", &pipeline.join(",")], "").success();
}

/// Lowers for NVPTX with an option, which must do the same as a flag and in braces.
#[track_caller]
fn with_option(option: &str, input: &str) -> Run {
    let flag = opt_line(&format!("--convert-atomic-to-nvptx --{option}"), input);
    let braces = opt_line(
        &format!("--pass-pipeline=convert-atomic-to-nvptx{{{option}}}"),
        input,
    );
    assert_eq!(
        (flag.status, flag.text(), &flag.stderr),
        (braces.status, braces.text(), &braces.stderr)
    );
    flag
}

#[test]
fn the_lowering_options_have_their_effects_and_defaults() {
    let default = |input| lower("--convert-atomic-to-nvptx", input);
    let (add, float_add) = (&kernel("add", "i32"), &kernel("fadd", "f32"));
    assert_eq!(with_option("merge-lanes=auto", add).success(), default(add));
    assert_ne!(with_option("merge-lanes=off", add).success(), default(add));
    let older = |mode| {
        lower(
            &format!("--convert-atomic-to-nvptx --target=sm_80 {mode}"),
            add,
        )
    };
    assert_ne!(older("--merge-lanes=on"), older(""));

    assert!(!default(float_add).contains("cmpxchg"));
    assert_contains(
        &with_option("exact-denormals", float_add).success(),
        "cmpxchg",
    );
    assert_ne!(
        with_option("assume=reassoc", float_add).success(),
        default(float_add)
    );
    for promise in words(OPTIONS[1].1) {
        lower(
            &format!("--legalize-mem --assume={promise} --assume=no_nan"),
            "",
        );
    }

    assert_eq!(opt_line("--convert-atomic-to-nvptx", IMPORTED).stderr, "");
    assert_contains(&with_option("explain", IMPORTED).stderr, ":2:10: remark:");
    assert_contains(
        &with_option("deny=cas-loop", IMPORTED).failure(1),
        ":2:10: error:",
    );

    let indexed = "func.func @f(%i: index) {\n  mem.fence seq_cst system\n  return\n}";
    for (flag, ty) in [
        ("", "(i64"),
        ("--index-bitwidth=64", "(i64"),
        ("--index-bitwidth=32", "(i32"),
    ] {
        assert_contains(
            &lower(
                &format!("--convert-atomic-to-x86 --emit=llvm {flag}"),
                indexed,
            ),
            ty,
        );
    }
}

#[test]
fn imports_take_each_ordering_and_scope() {
    let import = |flags: &str| lower(&format!("--import-atomics {flags}"), IMPORTED);
    assert_contains(&import(""), "acq_rel system");
    for ordering in words("relaxed acquire release acq_rel seq_cst") {
        assert_contains(
            &import(&format!("--import-ordering={ordering}")),
            &format!("{ordering} system"),
        );
    }
    for scope in words("thread subgroup workgroup cluster device system") {
        assert_contains(
            &import(&format!("--import-scope={scope}")),
            &format!("acq_rel {scope}"),
        );
    }
    let pipeline = "--pass-pipeline=import-atomics{import-ordering=release import-scope=cluster}";
    assert_contains(&opt(&[pipeline], IMPORTED).success(), "release cluster");
}

#[test]
fn each_format_and_level_is_emitted() {
    let emit = |flags: &str| lower(&format!("--convert-atomic-to-x86 {flags}"), IMPORTED);
    assert_eq!(emit(""), emit("--emit=mlir"));
    assert!(emit("--emit=bytecode").starts_with("ML\u{fffd}R"));
    let [llvm, asm, obj] = ["--emit=llvm", "--emit=asm", "--emit=obj"].map(emit);
    assert_contains(&llvm, "define i32 @f");
    assert!(obj.starts_with("\x7fELF"));
    let levels = [0, 1, 2, 3].map(|level| emit(&format!("--emit=asm -O{level}")));
    levels
        .iter()
        .for_each(|code| assert_contains(code, "cmpxchgl"));
    assert_eq!(asm, levels[2]);
    assert_ne!(asm, levels[0]);
    assert_eq!(obj, emit("--emit=obj -O 2"));
    assert_ne!(llvm, emit("--emit=llvm -O2"));
    assert_contains(&emit("--emit=asm --audit"), "cmpxchgl");
    assert!(emit("--emit=obj --audit").starts_with("\x7fELF"));
}

#[test]
fn files_default_to_the_standard_streams() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("module");
    let (name, printed) = (path.to_str().unwrap(), lower("", IMPORTED));
    assert_eq!(lower("- -o -", IMPORTED), printed);
    opt_file(&[], &path).failure(1);
    for format in ["--emit=mlir", "--emit=bytecode"] {
        assert_eq!(opt(&[format, "-o", name], IMPORTED).success(), "");
        opt(&["-o", name], "luck").failure(1);
        assert_eq!(opt_file(&[], &path).success(), printed);
    }
}

#[test]
fn the_flags_of_mlir_opt_are_off_until_given() {
    let twice = format!("{IMPORTED}\n// -----\n{IMPORTED}");
    for (flag, input) in [
        ("--split-input-file", twice.as_str()),
        (
            "--verify-diagnostics",
            "// expected-error @+1 {{luck}}\nluck",
        ),
        ("--allow-unregistered-dialect", "\"luck.op\"() : () -> ()"),
    ] {
        opt_line("", input).failure(1);
        lower(flag, input);
    }
    let printed = lower("", IMPORTED);
    for (flag, part) in [
        ("--mlir-print-op-generic", "\"func.func\""),
        ("--mlir-print-debuginfo", "loc("),
    ] {
        assert!(!printed.contains(part));
        assert_contains(&lower(flag, IMPORTED), part);
    }
    assert_eq!(lower("--mlir-disable-threading", IMPORTED), printed);
    let traced = opt_line("--import-atomics --mlir-print-ir-after-all", IMPORTED);
    assert_contains(&traced.stderr, "IR Dump After");
}

#[test]
fn both_tools_give_help_and_their_version() {
    for (flag, part) in [
        ("-h", "Usage:"),
        ("--help", "Usage:"),
        ("-V", env!("CARGO_PKG_VERSION")),
        ("--version", env!("CARGO_PKG_VERSION")),
    ] {
        assert_contains(&lower(flag, ""), part);
        assert_contains(&check(&[flag]).success(), part);
    }
    for name in ["litmus", "mapping", "mutate", "table"] {
        for call in [[name, "-h"], [name, "--help"], ["help", name]] {
            assert_contains(&check(&call).success(), &format!("dialect-check {name}"));
        }
    }
}

#[test]
fn a_wrong_call_exits_with_2() {
    for flags in [
        "--luck",
        "--emit=luck",
        "--emit=asm -O4",
        "-O2",
        "--audit",
        "--support-matrix",
        "--pass-pipeline=luck",
        "--target=luck",
        "--assume=luck",
        "--deny=luck",
        "--merge-lanes=luck",
        "--index-bitwidth=luck",
        "--import-ordering=luck",
        "--import-scope=luck",
    ] {
        opt_line(flags, "").failure(2);
    }
    for call in [
        "",
        "luck",
        "litmus --model=rc11",
        "litmus --model=luck file",
        "litmus file",
        "mapping",
        "mapping --target=luck",
        "mapping --target=sm_90 --tests=0",
        "mutate --tests=1 --only=luck",
    ] {
        check_line(call).failure(2);
    }
}

#[test]
fn litmus_takes_each_model() {
    for (flags, name, verdict) in [
        ("--model=rc11", "load-buffering", "fails"),
        ("--model=scoped", "load-buffering", "holds"),
        ("--model=scoped", "publish-too-narrow", "fails racy"),
        ("--model=tso", "x86-one-fence", "holds"),
        ("--model=ptx", "ptx-fenced-flag", "fails"),
        ("--model=rc11 --states", "store-buffering", "holds states=3"),
    ] {
        let path = format!("checker/litmus/{name}.litmus");
        let report = check_line(&format!("litmus {flags} {path} {path}")).success();
        assert_eq!(report, format!("{path} {verdict}\n").repeat(2));
    }
    check_line("litmus --model=rc11 missing.litmus").failure(1);
}

#[test]
fn mapping_takes_its_targets_and_a_sample() {
    for target in words("x86-64-v3 sm_70 sm_90 gfx942 gfx950 metal-3.2 metal-4.0 metal-4.1") {
        let report = check(&["mapping", "--target", target, STORE_BUFFERING]).success();
        assert_contains(&report, "no counterexample in 1 race-free");
    }
    let sample = |seed| check_line(&format!("mapping --target=sm_90 --tests=40 {seed}")).success();
    assert_contains(&sample("--seed=7"), "no counterexample in 40 race-free");
    assert_eq!(sample(""), sample("--seed=0"));
    // A sample of the default size takes too long to run here.
    for name in ["mapping", "mutate"] {
        let help = words(&check(&[name, "--help"]).success()).join(" ");
        assert_contains(&help, "[default: 10000]");
        assert_contains(&help, "[default: 0]");
    }
}

#[test]
fn a_changed_table_gives_a_counterexample_and_its_drawing() {
    let folder = tempfile::tempdir().unwrap();
    let [table, drawing] = ["changed.table", "execution.dot"]
        .map(|name| folder.path().join(name).display().to_string());
    let mapping = |flags: &[&str]| {
        check(
            &[
                &["mapping", "--target=metal-4.1", "--table", &table],
                flags,
                &[STORE_BUFFERING],
            ]
            .concat(),
        )
    };
    fs::write(&table, check(&["table"]).success()).unwrap();
    mapping(&[]).success();

    // The table as this release printed it, so that a user's edited copy stays readable.
    let released = include_str!("../../inputs/stored/0.1/mapping.table");
    fs::write(
        &table,
        released.replace("=> after=seq_cst  \"", "=> after=none  \""),
    )
    .unwrap();
    let to_file = format!("--dot={drawing}");
    for (flags, is_printed) in [(&[][..], false), (&["--dot"], true), (&[&to_file], false)] {
        let report = mapping(flags);
        assert_eq!(report.status, Some(1), "{}", report.stderr);
        assert_eq!(report.text().contains("digraph"), is_printed);
    }
    assert_contains(&fs::read_to_string(drawing).unwrap(), "digraph");
}

#[test]
fn mutate_takes_its_flags() {
    let only = "--only=order=acquire: air `acquire` weakened";
    assert!(
        check(&["mutate", only, "--tests=20"])
            .success()
            .starts_with("caught")
    );
    let table = "--table=tests/inputs/stored/0.1/mapping.table";
    check(&[
        "mutate",
        only,
        table,
        "--target=sm_90",
        "--target=metal-4.1",
        "--tests=20",
        "--seed=0",
    ])
    .success();

    let too_few = check_line("mutate --target=x86-64-v3 --tests=1");
    assert_eq!(too_few.status, Some(1));
    assert_contains(&too_few.text(), "SURVIVED");
    let help = words(&check_line("mutate --help").success()).join(" ");
    let (_, defaults) = help.split_once("[default: ").unwrap();
    let defaults = words(defaults.split_once(']').unwrap().0);
    for target in words("x86-64-v3 sm_90 gfx942 metal-3.2 metal-4.1") {
        assert!(defaults.contains(&target), "{target}");
    }
}

#[test]
fn the_makefile_keeps_its_goals() {
    let dry_run = |goal: &str| in_repository("make", &words(&format!("-n {goal}"))).success();
    // A goal that is only listed as phony, or is only a folder, succeeds without a recipe.
    for (goal, part) in [
        ("run", "dialect-opt"),
        ("test", "cargo test"),
        ("test-gpu", "python3"),
        ("plugin", "build/libmlir_atomics.so"),
        ("plugin PROFILE=release", "release"),
        ("lint", "lint"),
        ("review", "insta review"),
        ("snapshot-summary", "BASE"),
        ("docs", "INSTA_UPDATE"),
        ("bench", "cargo bench"),
        ("bench-gpu", "python3"),
        ("bench-compile", "--release"),
        ("gpu-kernels", "python3"),
        ("ptx", "build/scatter-add.ptx"),
        ("install", "cargo install"),
        ("build", "cargo build"),
        ("setup", "setup.sh"),
    ] {
        assert_contains(&dry_run(goal), part);
    }
    assert_eq!(dry_run(""), dry_run("run"));
}
