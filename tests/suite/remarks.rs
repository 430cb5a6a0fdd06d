//! The shape of a remark, and the same as data.

use crate::support::{MULTIPLY, assert_contains, opt, opt_file, repository, update_with};
use mlir_atomics::{Driver, Options, Outcome, Pass, Promise, Query, RmwKind, plan};
use regex::Regex;
use serde_json::{Value, json};
use std::fs;

const HINTS: &str = "tests/inputs/remarks/hints.mlir";
const JSON: &str = "--diagnostics=json";

fn objects(stderr: &str) -> Vec<Value> {
    Vec::from_iter(
        stderr
            .lines()
            .map(|line| serde_json::from_str(line).unwrap()),
    )
}

fn kernel(ops: &str) -> String {
    format!(
        "gpu.module @m {{ gpu.func @k(%p: !llvm.ptr<1>, %v: i32, %f: f32) kernel {{
           {ops}
           gpu.return }} }}"
    )
}

#[test]
fn the_examples_remarks_are_short_and_say_why() {
    let files = fs::read_dir(repository().join("examples")).unwrap();
    let sources = files.filter_map(|file| {
        let path = file.unwrap().path();
        (path.extension()? == "mlir").then(|| fs::read_to_string(path).unwrap())
    });
    let source = Vec::from_iter(sources).join("\n// -----\n");
    for target in ["--target=sm_90", "--target=gfx942", "--target=metal-4.1"] {
        let flags = [
            "--convert-atomics",
            "--explain",
            "--split-input-file",
            JSON,
            target,
        ];
        let mut remarks = objects(&opt(&flags, &source).stderr);
        remarks.retain(|it| it["severity"] == "remark");
        assert!(remarks.len() >= 7);
        for remark in remarks {
            assert!(remark["message"].as_str().unwrap().len() <= 120, "{remark}");
            assert!(remark["outcome"].is_string(), "{remark}");
        }
    }
}

#[test]
fn text_and_json_and_the_library_agree() {
    let flags = ["--convert-atomic-to-amdgpu", "--explain"];
    let printed = opt_file(&flags, HINTS).stderr;
    let printed = Vec::from_iter(printed.lines().filter(|line| line.starts_with(HINTS)));

    let mut options = Options::default();
    options.set("explain", "true").unwrap();
    let driver = Driver::new(options).pass(Pass::ConvertAtomicToAmdgpu);
    let source = fs::read(repository().join(HINTS)).unwrap();
    let remarks = driver.compile(HINTS, &source).unwrap().diagnostics;
    let displayed = Vec::from_iter(remarks.iter().map(ToString::to_string));
    assert_eq!(displayed.join("\n"), printed.join("\n"));

    let add = &remarks[0];
    let why = "atomics are at least 32 bits wide";
    assert_eq!(
        add.message,
        format!("this fadd of bf16 becomes a compare-exchange loop: {why}")
    );
    assert_eq!(add.outcome(), Some(Outcome::Loop));
    assert_eq!(add.promises(), [Promise::FloatNeighbour]);
    let rule = &add.rules()[0];
    let table = fs::read_to_string(repository().join("targets").join(&rule.file)).unwrap();
    let row = table.lines().nth(rule.line - 1).unwrap();
    assert!(row.contains("=> widen") && row.contains(why), "{row}");
    assert!(!displayed.concat().contains("body"), "{displayed:?}");

    let found = objects(&opt_file(&[flags[0], flags[1], JSON], HINTS).stderr);
    assert_eq!(found.len(), remarks.len());
    assert_eq!(found[0]["message"], *add.message);
    assert_eq!(found[0]["outcome"], "loop");
    assert_eq!(found[0]["promises"], json!(["float_neighbour"]));
    let cited = json!({"file": rule.file, "line": rule.line, "action": "widen", "reason": why});
    assert_eq!(found[0]["rules"][0], cited);
    assert_eq!(found[0]["notes"][1]["message"], *add.notes()[1].message);

    let query = Query::rmw(RmwKind::Fadd, "bf16").unwrap().unused();
    let plan = plan(query, &"gfx942".parse().unwrap(), &Options::default()).unwrap();
    assert_eq!((plan.message(), plan.rules()), (&*add.message, add.rules()));
}

#[test]
fn the_page_shows_what_is_printed() {
    let read = |path| fs::read_to_string(repository().join(path)).unwrap();
    let flags = [
        "--convert-atomic-to-amdgpu",
        "--explain",
        "--stdin-name=add.mlir",
    ];
    let (said, page) = (opt(&flags, read(HINTS)).stderr, read("docs/diagnostics.md"));
    let rows = Regex::new(r"table:\d+").unwrap();
    let shown = page.split("```\n").nth(1).unwrap();
    assert_contains(&rows.replace_all(&said, ""), &rows.replace_all(shown, ""));
}

#[test]
fn a_remark_names_the_operation_that_was_written() {
    let source = kernel(
        "%zero = arith.constant 0 : i32
         %o = mem.rmw nand relaxed device %zero, %p : !llvm.ptr<1> -> i32",
    );
    let said = opt(&["--convert-atomic-to-nvptx", "--explain"], source).stderr;
    assert_contains(&said, "this nand of i32 becomes a native instruction");
    assert_contains(&said, "note: its constant operand lets it use xchg");

    let source =
        kernel("%o = mem.rmw sub relaxed device %v, %p assume(reduction) : !llvm.ptr<1> -> i32");
    let said = opt(&["--convert-atomic-to-nvptx", "--explain"], source).stderr;
    assert_contains(&said, "this sub of i32 is combined in workgroup memory: ");
    assert_contains(
        &said,
        "the combined add of i32 becomes a native instruction",
    );

    let source = "func.func @f(%m: memref<complex<f32>, 1>, %v: complex<f32>) {
        %old, %new = atomic.modify relaxed device per_element %m[] : memref<complex<f32>, 1> -> complex<f32> {
        ^bb0(%x: complex<f32>):
          %sum = complex.add %x, %v : complex<f32>
          atomic.yield %sum : complex<f32>
        }
        return }";
    let said = opt(&["--convert-atomic-to-nvptx", "--explain"], source).stderr;
    assert_contains(
        &said,
        "this fadd of complex<f32> becomes a native instruction",
    );
}

#[test]
fn a_reason_with_a_long_path_goes_in_a_note() {
    let source = kernel(
        "%o = mem.rmw add relaxed device %v, %p assume(reduction) : !llvm.ptr<1> -> i32
         llvm.store %v, %p : i32, !llvm.ptr<1>",
    );
    let name = format!("--stdin-name={}.mlir", "long".repeat(30));
    let flags = [
        "--combine-updates",
        "--target=sm_90",
        "--explain",
        JSON,
        &name,
    ];
    let remark = &objects(&opt(&flags, source).stderr)[0];
    assert_eq!(remark["message"], "this add of i32 is not combined");
    assert_eq!(remark["outcome"], "unchanged");
    assert_contains(&remark["notes"][0].to_string(), "may also read or write");
}

#[test]
fn advice_that_needs_two_things_is_not_listed_as_one() {
    let source =
        kernel("%o = mem.rmw fadd relaxed device %f, %p assume(reduction) : !llvm.ptr<1> -> f32");
    let flags = ["--combine-updates", "--target=sm_80", "--explain", JSON];
    let remark = &objects(&opt(&flags, source).stderr)[0];
    let both = json!([{"promises": ["reassoc"], "flags": ["--combine=on"]}]);
    assert_eq!(remark["advice"], both);
    assert_eq!([&remark["promises"], &remark["flags"]], [&json!([]); 2]);
}

#[test]
fn explaining_does_not_change_the_output() {
    let source = kernel("%o = mem.rmw add relaxed device %v, %p : !llvm.ptr<1> -> i32");
    for pass in ["--combine-updates", "--convert-atomic-to-nvptx"] {
        let explained = opt(&[pass, "--target=sm_90", "--explain"], &source);
        assert_eq!(
            explained.success(),
            opt(&[pass, "--target=sm_90"], &source).success()
        );
    }
}

#[test]
fn upstreams_notes_keep_their_own_place() {
    let source = "func.func private @f()\nfunc.func private @f()";
    let error = &objects(&opt(&[JSON], source).failure(1))[0];
    assert_eq!(error["position"]["line"], 2);
    assert_eq!(error["notes"][0]["position"]["line"], 1);
    assert!(error["outcome"].is_null());
}

#[test]
fn a_test_of_diagnostics_lists_all_our_notes_or_none() {
    let flags = [
        "--convert-atomic-to-x86",
        "--explain",
        "--verify-diagnostics",
    ];
    let expecting = |comments: &str| {
        let source = update_with(MULTIPLY).replacen('\n', &format!("\n{comments}\n"), 1);
        opt(&flags, source)
    };
    let remark = "// expected-remark @below {{becomes a compare-exchange loop}}";
    expecting(remark).success();
    let partly = expecting(&format!(
        "{remark}\n// expected-note @below {{{{loop by rule}}}}"
    ));
    assert_contains(&partly.failure(1), "unexpected note: on x86-64-v3");
}

#[test]
fn a_wrong_call_is_json_too() {
    for (flags, cause) in [
        (&[JSON, "--canonicalise"][..], "'--canonicalize'"),
        (&["--emit=ptx", "--diagnostics", "json"], "possible values"),
        (&[JSON, "--split-input-file", "--emit=obj"], "as text"),
    ] {
        let errors = objects(&opt(flags, "").failure(2));
        assert_eq!(errors.len(), 1);
        assert_contains(errors[0]["message"].as_str().unwrap(), cause);
    }
}

#[test]
fn a_refusal_repeats_only_what_differs_in_the_part_that_is_refused() {
    let source = kernel(
        "%w = arith.constant dense<1.0> : vector<4xf64>
         %old = mem.rmw fadd acq_rel device per_element %w, %p : !llvm.ptr<1> -> vector<4xf64>",
    );
    let error = opt(&["--convert-atomic-to-air"], source).failure(1);
    assert_contains(&error, "global memory, which needs the fadd of f64: ");
}
