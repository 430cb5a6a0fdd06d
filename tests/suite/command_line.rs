//! The flags of `dialect-opt`.

mod completions;
mod pass_flags;

use crate::support::{ADD, MULTIPLY, assert_contains, command, opt, run, update_with};

#[test]
fn help_and_version() {
    let help = opt(&["--help"], "").success();
    for part in [
        "Examples:",
        "--convert-atomic-to-air",
        "--legalize-mem",
        "Exit status",
    ] {
        assert_contains(&help, part);
    }
    assert_contains(
        &opt(&["--version"], "").success(),
        env!("CARGO_PKG_VERSION"),
    );
}

#[test]
fn listed_targets_are_accepted() {
    let listing = opt(&["--list-targets"], "").success();
    for target in crate::support::families().map(|family| family.default_target) {
        assert!(
            listing.lines().any(|line| line == target),
            "no {target} in:\n{listing}"
        );
    }
    for target in listing.lines() {
        opt(&["--target", target], "").success();
    }
}

#[test]
fn passes_run_in_the_order_given() {
    let flags = [
        "--convert-atomic-to-mem",
        "--pass-pipeline=builtin.module(cse)",
        "--convert-atomic-to-mem",
        "--pass-pipeline=canonicalize",
        "--import-atomics",
        "--mlir-print-ir-after-all",
    ];
    let run = opt(&flags, update_with(ADD));
    run.success();
    let dumps: Vec<_> = run
        .stderr
        .lines()
        .filter(|line| line.contains("IR Dump After"))
        .collect();
    let to_mem = "convert-atomic-to-mem";
    let expected = [to_mem, "cse", to_mem, "canonicalize", "import-atomics"];
    assert_eq!(dumps.len(), expected.len(), "{dumps:?}");
    for (dump, pass) in dumps.iter().zip(expected) {
        assert_contains(dump, pass);
    }
}

#[test]
fn every_spelling_of_a_conversion_gives_the_same() {
    let source = update_with(MULTIPLY);
    let expected = opt(&["--convert-atomic-to-x86", "--target=znver5"], &source).success();
    let steps = "--import-atomics --convert-atomic-to-mem --legalize-mem --convert-mem-to-target";
    for call in [
        "-convert-atomic-to-x86 -target=znver5 -",
        "--convert-atomic-to-x86 --target znver5 --mlir-disable-threading",
        "--pass-pipeline=convert-atomic-to-x86 --target=znver5",
        "--pass-pipeline=builtin.module(convert-atomic-to-x86{target=znver5})",
        &format!("{steps} --target=znver5"),
    ] {
        let flags: Vec<_> = call.split(' ').collect();
        assert_eq!(opt(&flags, &source).success(), expected, "{call}");
    }
}

#[test]
fn the_input_s_own_target_wins() {
    let source = format!(
        "module attributes {{mem.target = \"x86-64\"}} {{\n{}}}",
        update_with(ADD)
    );
    let lowered = opt(&["--convert-atomic-to-x86", "--target=sm_90"], source).success();
    assert_contains(&lowered, "x64.rmw");
}

#[test]
fn a_conversion_names_the_target_of_a_module_without_atomics() {
    let llvm = opt(
        &["--convert-atomic-to-x86", "--emit=llvm"],
        "func.func @f() { return }",
    );
    assert_contains(&llvm.success(), "target triple = \"x86_64");
}

#[test]
fn llvm_is_optimised_only_when_asked() {
    let source = "func.func @f(%p: !llvm.ptr) {\n%v = llvm.load %p : !llvm.ptr -> i32\nreturn\n}";
    let flags = ["--target=x86-64", "--emit=llvm", "-O2"];
    assert_contains(&opt(&flags[..2], source).success(), "load i32");
    assert!(!opt(&flags, source).success().contains("load i32"));
}

#[test]
fn explain_remarks_on_each_atomic() {
    for (body, outcome) in [(ADD, "native"), (MULTIPLY, "loop")] {
        let run = opt(&["--convert-atomic-to-x86", "--explain"], update_with(body));
        assert_eq!(
            run.success(),
            opt(&["--convert-atomic-to-x86"], update_with(body)).success()
        );
        assert_eq!(
            run.stderr.matches("<stdin>:2:16: remark").count(),
            1,
            "{}",
            run.stderr
        );
        assert_contains(&run.stderr, outcome);
    }
}

#[test]
fn split_pieces_keep_their_line_numbers() {
    let source = "func.func private @a()\n// -----\n\nnonsense\n// -----\r\nfunc.func private @a()";
    let run = opt(&["--split-input-file"], source);
    assert_eq!(run.status, Some(1));
    assert_contains(&run.stderr, "<stdin>:4:1: error");
    let piece = opt(&[], "func.func private @a()").success();
    assert_eq!(run.text(), format!("{piece}// -----\n// -----\n{piece}"));
}

#[test]
fn diagnostics_are_verified() {
    let flags = ["--verify-diagnostics", "--split-input-file"];
    opt(
        &flags,
        "module {}\n// -----\n// expected-error @+1 {{is unknown}}\nnonsense\n",
    )
    .success();
    assert_contains(&opt(&flags, "nonsense").failure(1), "unexpected error");
    let unmet = opt(&flags, "// expected-error @+1 {{trouble}}\nmodule {}");
    assert_contains(&unmet.failure(1), "was not produced");
}

#[test]
fn unregistered_ops_need_their_flag() {
    let source = "\"other.op\"() : () -> ()";
    assert_contains(&opt(&[], source).failure(1), "unregistered");
    let flags = ["--allow-unregistered-dialect", "--convert-atomic-to-x86"];
    assert_contains(&opt(&flags, source).success(), source);
}

#[test]
fn bytecode_generic_syntax_and_locations_read_back() {
    let source = update_with(ADD);
    let expected = opt(&[], &source).success();
    for (flag, sign) in [
        ("--emit=bytecode", "MLIR22"),
        ("--mlir-print-op-generic", "\"atomic.modify\"("),
        ("--mlir-print-debuginfo", "loc(\"<stdin>\":2:16)"),
    ] {
        let written = opt(&[flag], &source);
        assert_contains(&written.success(), sign);
        assert_eq!(opt(&[], written.stdout).success(), expected);
    }
}

#[test]
fn json_diagnostics_are_one_object_a_line() {
    let objects = |stderr: &str| -> Vec<serde_json::Value> {
        Vec::from_iter((stderr.lines()).map(|line| serde_json::from_str(line).unwrap()))
    };
    let flags = [
        "--diagnostics=json",
        "--stdin-name=in\n\".mlir",
        "--split-input-file",
        "--convert-atomics",
        "--explain",
        "--target=sm_90",
    ];
    let input = format!("nonsense\n// -----\n{}", update_with(ADD));
    let run = opt(&flags, input);
    assert_eq!(run.status, Some(1));
    let found = objects(&run.stderr);
    let severities = Vec::from_iter(found.iter().map(|object| &object["severity"]));
    assert_eq!(severities, ["error", "remark"]);
    let position = serde_json::json!({"file": "in\n\".mlir", "line": 1, "column": 1});
    assert_eq!(found[0]["position"], position);

    let found = objects(&opt(&flags[..4], "").failure(2));
    assert_eq!(found[0]["message"], "--convert-atomics needs a --target");
    assert!(found[0]["position"].is_null());
}

#[test]
fn the_environment_can_name_the_linker() {
    let mut command = command(&["--convert-atomic-to-amdgpu", "--emit=obj"]);
    command.env("MLIR_ATOMICS_LLD", "/absent/ld.lld");
    let run = run(&mut command, update_with(ADD).as_bytes());
    assert_contains(&run.failure(1), "/absent/ld.lld");
}
