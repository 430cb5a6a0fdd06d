//! Runs Metal's LLVM IR on this machine, with `inputs/air_runtime.c` as the intrinsics.

use crate::support::{assert_contains, assert_llvm_15_reads, opt, run};
use mlir_atomics_build::LLVM_PREFIX;
use std::{fs, path::Path, process::Command};
use tempfile::TempDir;

const ANY_TYPE: &str = "load store cmpxchg xchg";
const INTEGER: &str =
    "add sub and nand or xor min max umin umax uinc_wrap udec_wrap usub_cond usub_sat";
const FLOAT: &str = "fadd fsub fmin fmax fminimum fmaximum";
const ORDERINGS: [&str; 5] = ["relaxed", "acquire", "release", "acq_rel", "seq_cst"];
const SCOPES: [&str; 3] = ["device", "workgroup", "system"];

/// The MSL and AIR versions, each without its dot.
type Versions = (u32, u32);

#[derive(Clone, Copy)]
struct Case {
    operation: &'static str,
    ty: &'static str,
    space: u32,
    ordering: &'static str,
    scope: &'static str,
}

impl Case {
    fn symbol(self) -> String {
        let Self {
            operation,
            ty,
            space,
            ordering,
            scope,
        } = self;
        format!("{operation}_{ty}_{space}_{ordering}_{scope}")
    }

    /// Its second argument is the driver's `Slots`.
    fn function(self) -> String {
        let Self {
            operation,
            ty,
            space,
            ordering,
            scope,
        } = self;
        let access = match operation {
            "load" => format!("%old = mem.load {ordering} {scope}"),
            "store" => format!("mem.store {ordering} {scope} %v,"),
            "cmpxchg" => format!("%old, %ok = mem.cmpxchg {ordering} relaxed {scope} %e, %v,"),
            kind => format!("%old = mem.rmw {kind} {ordering} {scope} %v,"),
        };
        let mut results = String::new();
        if operation != "store" && ty != "i64" {
            results += &format!("llvm.store %old, %slot2 : {ty}, !llvm.ptr\n");
        }
        if operation == "cmpxchg" {
            results += "llvm.store %ok, %slot3 : i1, !llvm.ptr";
        }
        format!(
            "func.func @{}(%p: !llvm.ptr<{space}>, %slots: !llvm.ptr) {{
               %slot1 = llvm.getelementptr %slots[1] : (!llvm.ptr) -> !llvm.ptr, i64
               %slot2 = llvm.getelementptr %slots[2] : (!llvm.ptr) -> !llvm.ptr, i64
               %slot3 = llvm.getelementptr %slots[3] : (!llvm.ptr) -> !llvm.ptr, i64
               %v = llvm.load %slots : !llvm.ptr -> {ty}
               %e = llvm.load %slot1 : !llvm.ptr -> {ty}
               {access} %p : !llvm.ptr<{space}> -> {ty}
               {results}
               return
             }}\n",
            self.symbol()
        )
    }
}

/// Every operation, type and space. The orderings and scopes that the version has take turns.
fn cases(msl: u32) -> Vec<Case> {
    let groups = [
        (ANY_TYPE, "i8 i16 i32 f16 bf16 f32", &[1, 3][..]),
        (INTEGER, "i8 i16 i32", &[1, 3]),
        (FLOAT, "f16 bf16 f32", &[1, 3]),
        ("umin umax", "i64", &[1]),
    ];
    let mut cases = Vec::new();
    for (operations, types, spaces) in groups {
        for operation in operations.split(' ') {
            for ty in types.split(' ') {
                for &space in spaces {
                    let turn = cases.len();
                    let ordering = match (operation, ORDERINGS[turn % 5]) {
                        _ if msl < 32 => "relaxed",
                        ("load", "release" | "acq_rel") | ("store", "acquire" | "acq_rel") => {
                            "relaxed"
                        }
                        (_, ordering) => ordering,
                    };
                    let scope = match operation {
                        "load" if msl < 32 => "workgroup",
                        _ => SCOPES[turn % 3],
                    };
                    cases.push(Case {
                        operation,
                        ty,
                        space,
                        ordering,
                        scope,
                    });
                }
            }
        }
    }
    cases
}

/// Links the module with the runtime and the driver, as `program` in the folder.
fn link(module: &str, (msl, air): Versions) -> TempDir {
    let folder = TempDir::new().unwrap();
    let for_host = module.lines().filter(|line| !line.starts_with("target "));
    fs::write(
        folder.path().join("module.ll"),
        for_host.collect::<Vec<_>>().join("\n"),
    )
    .unwrap();
    let inputs = crate::support::repository().join("tests/inputs");
    let mut clang = Command::new(Path::new(LLVM_PREFIX).join("bin/clang"));
    clang
        .current_dir(folder.path())
        .args([format!("-DMSL={msl}"), format!("-DAIR={air}")])
        .args(["air_runtime.c", "air_math.c", "air_driver.c"].map(|name| inputs.join(name)))
        .args([
            "module.ll",
            "-rdynamic",
            "-pthread",
            "-ldl",
            "-lm",
            "-o",
            "program",
        ]);
    run(&mut clang, b"").success();
    folder
}

fn program(folder: &TempDir) -> Command {
    Command::new(folder.path().join("program"))
}

fn check_version(version: &str, versions: Versions) {
    let cases = cases(versions.0);
    let source: String = cases.iter().map(|case| case.function()).collect();
    let target = format!("--target=metal-{version}");
    let module = opt(&["--convert-atomic-to-air", "--emit=llvm", &target], source).success();
    assert_llvm_15_reads(&module);
    let line = |case: &Case| {
        format!(
            "{} {} {} {}\n",
            case.symbol(),
            case.operation,
            case.ty,
            case.space
        )
    };
    let list: String = cases.iter().map(line).collect();
    let report = run(&mut program(&link(&module, versions)), list.as_bytes()).success();
    assert_eq!(report, format!("{} checked\n", cases.len()));
}

#[test]
fn msl_3_0() {
    check_version("3.0", (30, 25));
}

#[test]
fn msl_3_1() {
    check_version("3.1", (31, 26));
}

#[test]
fn msl_3_2() {
    check_version("3.2", (32, 27));
}

#[test]
fn msl_3_2_on_air_2_9() {
    check_version("3.2,air=2.9", (32, 29));
}

#[test]
fn msl_4_0() {
    check_version("4.0", (40, 28));
}

#[test]
fn msl_4_1() {
    check_version("4.1", (41, 29));
}

/// Each call runs in a function of its own, where the driver expects an i32 add.
fn assert_each_fails(versions: Versions, status: i32, calls: &[(&str, &str)]) {
    let function = |(index, (call, _)): (usize, &(&str, &str))| {
        format!(
            "define void @call{index}(ptr %p, ptr %slots) {{
               %odd = getelementptr i8, ptr %p, i32 1
               call void @air.atomic.{call}
               ret void
             }}\n"
        )
    };
    let mut module: String = calls.iter().enumerate().map(function).collect();
    for name in [
        "fence",
        "global.add.s.i32",
        "local.add.s.i32",
        "local.add.f32",
    ] {
        module += &format!("declare void @air.atomic.{name}()\n");
    }
    let folder = link(&module, versions);
    for (index, (call, problem)) in calls.iter().enumerate() {
        let space = if call.contains("f32") { 3 } else { 1 };
        let line = format!("call{index} add i32 {space}");
        assert_contains(
            &run(&mut program(&folder), line.as_bytes()).failure(status),
            problem,
        );
    }
}

#[test]
fn the_runtime_rejects_illegal_operands() {
    let on_air_2_6 = [
        ("fence(i32 3, i32 5, i32 2)", "a fence before MSL 3.2"),
        (
            "global.add.s.i32(ptr %p, i32 1, i32 2, i32 2, i1 1)",
            "an order before",
        ),
        (
            "global.add.s.i32(ptr %p, i32 1, i32 0, i32 3, i1 1)",
            "unknown scope",
        ),
        (
            "global.add.s.i32(ptr %p, i32 1, i32 0, i32 2, i1 0)",
            "not volatile",
        ),
        (
            "global.add.s.i32(ptr %p, i32 1, i32 0, i32 2, i32 0, i1 1)",
            "not volatile",
        ),
        (
            "global.add.s.i32(ptr %odd, i32 1, i32 0, i32 2, i1 1)",
            "misaligned",
        ),
        (
            "local.add.s.i32(ptr %p, i32 1, i32 0, i32 1, i1 1)",
            "outside its address space",
        ),
        (
            "local.add.f32(ptr %p, float 1.0, i32 0, i32 1, i1 1)",
            "threadgroup float add",
        ),
    ];
    assert_each_fails((31, 26), 3, &on_air_2_6);
    let on_air_2_9 = [
        ("fence(i32 3, i32 2, i32 2)", "not seq_cst"),
        (
            "global.add.s.i32(ptr %p, i32 1, i32 0, i32 2, i32 3, i1 1)",
            "flags before",
        ),
        (
            "global.add.s.i32(ptr %p, i32 1, i32 0, i32 2, i1 1)",
            "flags",
        ),
    ];
    assert_each_fails((40, 29), 3, &on_air_2_9);
}

#[test]
fn the_driver_rejects_a_wrong_value() {
    let adds_seven = "global.add.s.i32(ptr %p, i32 7, i32 0, i32 2, i32 0, i1 1)";
    assert_each_fails((41, 29), 1, &[(adds_seven, "the new value is 0x7, not 0")]);
}
