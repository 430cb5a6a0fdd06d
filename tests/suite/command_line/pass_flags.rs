//! Upstream's passes are flags, as in `mlir-opt`, and every pass's flag takes options.

use crate::support::{MULTIPLY, Run, assert_contains, opt, run, update_with};
use mlir_atomics::Pass;
use mlir_atomics_build::LLVM_PREFIX;
use std::{collections::BTreeSet, process::Command};

const UPSTREAM: &str = "
func.func @sum(%m: memref<64xf32>, %x: f32) {
  %c1 = arith.constant 1 : index
  %c2 = arith.addi %c1, %c1 : index
  affine.for %i = 0 to 64 {
    %a = arith.mulf %x, %x : f32
    %b = arith.mulf %x, %x : f32
    %c = arith.addf %a, %b : f32
    affine.store %c, %m[%i] : memref<64xf32>
  }
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %c1, %gy = %c1, %gz = %c1)
             threads(%tx, %ty, %tz) in (%sx = %c2, %sy = %c1, %sz = %c1) {
    memref.store %x, %m[%tx] : memref<64xf32>
    gpu.terminator
  }
  return
}
func.func @scratch(%x: f32) -> f32 {
  %m = memref.alloc() : memref<f32>
  memref.store %x, %m[] : memref<f32>
  %y = memref.load %m[] : memref<f32>
  return %y : f32
}";

fn mlir_opt(flags: &[&str], input: &str) -> Run {
    let mut command = Command::new(format!("{LLVM_PREFIX}/bin/mlir-opt"));
    run(command.args(flags), input.as_bytes())
}

#[test]
fn upstream_s_flags_give_what_mlir_opt_gives() {
    let calls: [&[&str]; 11] = [
        &[],
        &["--canonicalize"],
        &["-cse"],
        &["--canonicalize=top-down=false max-iterations=2", "--cse"],
        &["--gpu-kernel-outlining"],
        // These run on each func.func, and the next on each gpu.module.
        &["--affine-loop-tile=tile-size=8"],
        &[
            "-affine-loop-tile=tile-size=4",
            "--affine-loop-tile=tile-size=2",
        ],
        &[
            "--gpu-kernel-outlining",
            "--convert-gpu-to-nvvm=index-bitwidth=32",
        ],
        &["--lower-affine", "--affine-loop-tile=tile-size=8"],
        // A pipeline, and a pass that starts as `-o` does.
        &["--buffer-deallocation-pipeline=private-function-dynamic-ownership"],
        &["-ownership-based-buffer-deallocation"],
    ];
    let mut outputs = BTreeSet::new();
    for flags in calls {
        let output = opt(flags, UPSTREAM).success();
        let expected = mlir_opt(flags, UPSTREAM).success();
        assert_eq!(output.trim_end(), expected.trim_end(), "{flags:?}");
        assert!(outputs.insert(output), "{flags:?} did nothing new");
    }
}

#[test]
fn they_mix_in_order_with_ours() {
    let flags = [
        "--cse",
        "--convert-atomic-to-mem",
        "--affine-scalrep",
        "--pass-pipeline=sccp",
        "--legalize-mem=target=sm_80",
        "--cse",
        "--mlir-print-ir-after-all",
    ];
    let ran = opt(&flags, update_with(MULTIPLY));
    ran.success();
    let dumps = ran.stderr.lines().filter(|it| it.contains("IR Dump After"));
    let passes = Vec::from_iter(dumps.map(|line| line.split(['(', ')']).nth(1).unwrap()));
    assert_eq!(
        passes.join(" "),
        "cse convert-atomic-to-mem affine-scalrep sccp legalize-mem cse"
    );
}

#[test]
fn our_passes_take_options_too() {
    let source = update_with(MULTIPLY);
    let ptx = |flags: &[&str]| opt(&[flags, &["--emit=asm"]].concat(), &source).success();
    let expected = ptx(&["--convert-atomic-to-nvptx", "--target=sm_75"]);
    assert_contains(&expected, ".target sm_75");
    assert_eq!(ptx(&["--convert-atomic-to-nvptx=target=sm_75"]), expected);
    let own_wins = ["--target=sm_80", "-convert-atomic-to-nvptx=target=sm_75"];
    assert_eq!(ptx(&own_wins), expected);
    assert_eq!(
        ptx(&["--convert-atomics=combine=off target=sm_75"]),
        expected
    );
}

#[test]
fn wrong_options_are_a_wrong_call() {
    for (flag, cause) in [
        ("--canonicalize=luck=1", "no such option luck"),
        ("--canonicalize=top-down=maybe", "maybe"),
        ("--buffer-deallocation-pipeline=luck", "luck"),
        ("--legalize-mem=assume=luck", "unknown promise 'luck'"),
        ("--convert-atomics=target=z80", "z80"),
        // The options cannot close their braces, and go on as a pipeline.
        ("--cse=},canonicalize{", "--cse"),
    ] {
        assert_contains(&opt(&[flag], "").failure(2), cause);
    }
}

#[test]
fn a_misspelt_flag_gets_a_hint() {
    for (flag, hint) in [
        ("--canonicalise", "'--canonicalize'"),
        ("-canonicalise", "'--canonicalize'"),
        ("--gpu-kernel-outline", "'--gpu-kernel-outlining'"),
        ("--explian", "a similar argument exists: '--explain'"),
        ("--convert-atomic-to-ptx", "'--convert-atomic-to-nvptx'"),
        // One of upstream's is closer, and must not hide ours.
        ("--convert-to-nvptx", "'--convert-atomic-to-nvptx'"),
    ] {
        assert_contains(&opt(&["--cse", flag], "").failure(2), hint);
    }
}

#[test]
fn the_list_has_ours_and_those_of_mlir_opt() {
    let names = |list: &str| -> BTreeSet<String> {
        let flags = list.lines().filter_map(|line| line.strip_prefix("  --"));
        (flags.map(|flag| flag.split(' ').next().unwrap().into())).collect()
    };
    let list = opt(&["--list-passes"], "").success();
    let mut expected = names(&mlir_opt(&["--list-passes"], "").success());
    assert!(expected.len() > 200, "{expected:?}");
    // Debian's mlir-opt also has the passes of MLIR's own tests.
    expected.retain(|name| name.split('-').all(|word| word != "test"));
    expected.extend(Pass::ALL.iter().map(|pass| pass.name().into()));
    expected.insert("gpu-lower-to-nvvm-pipeline".into());
    assert_eq!(&expected - &names(&list), BTreeSet::new());
    assert_contains(&list, "--top-down");
}
