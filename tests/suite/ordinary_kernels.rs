//! Kernels as compilers and newcomers write them compile for every GPU, and give the right results.
//! `tests/gpu/ordinary` has their inputs and references. See docs/verification.md.

#[cfg(target_arch = "x86_64")]
mod first_tries;
#[cfg(target_arch = "x86_64")]
mod metal_arguments;
#[cfg(target_arch = "x86_64")]
mod placing;
#[cfg(target_arch = "x86_64")]
mod runs;

use crate::support::{Run, assert_contains, opt, repository};
use std::{fs, path::PathBuf};

const FOLDERS: [&str; 2] = ["tests/inputs/kernels", "tests/inputs/faults/kernels"];

/// What Metal lacks: a file, a part of its refusal, and the replacement that follows that advice.
const METAL_LACKS: [(&str, &str, [&str; 2]); 3] = [
    (
        "bincount.mlir",
        "`reduction`",
        ["%out[%t] :", "%out[%t] assume(reduction) :"],
    ),
    ("complex-add.mlir", "32 bits", ["f64", "f32"]),
    ("sparse-transpose.mlir", "32 bits", ["f64", "f32"]),
];

fn files() -> Vec<PathBuf> {
    let entries = FOLDERS.map(|folder| fs::read_dir(repository().join(folder)).unwrap());
    let mut files = Vec::from_iter(entries.into_iter().flatten().map(|it| it.unwrap().path()));
    files.sort();
    files
}

fn has_kernel(source: &str) -> bool {
    source.contains("gpu.func") || source.contains("gpu.launch")
}

fn compile(family: &str, flags: &[&str], source: &str) -> Run {
    let pass = format!("--convert-atomic-to-{family}");
    opt(&[&[pass.as_str()], flags].concat(), source)
}

/// Each file is compiled alone, since what else a module holds decides which steps run.
#[track_caller]
fn assert_all_compile(family: &str, flags: &[&str]) {
    let mut faults = String::new();
    for file in files() {
        let mut source = fs::read_to_string(&file).unwrap();
        let lack = METAL_LACKS.iter().find(|(name, ..)| file.ends_with(name));
        if let Some((_, advice, [old, new])) = lack.filter(|_| family == "air") {
            assert_contains(&compile(family, flags, &source).failure(1), advice);
            source = source.replace(old, new);
        }
        if has_kernel(&source) || flags != ["--emit=metallib"] {
            let ran = compile(family, flags, &source);
            if ran.status != Some(0) || ran.stdout.is_empty() {
                faults += &format!("{}: {}\n", file.display(), ran.stderr);
            }
        }
    }
    assert!(faults.is_empty(), "{faults}");
}

#[test]
fn all_compile_for_nvptx() {
    assert_all_compile("nvptx", &["--emit=asm", "--audit"]);
}

#[test]
fn all_compile_for_amdgpu() {
    assert_all_compile("amdgpu", &["--emit=obj", "--audit"]);
}

#[test]
fn all_compile_for_metal_or_do_once_its_advice_is_followed() {
    assert_all_compile("air", &["--emit=metallib"]);
    assert_all_compile("air", &["--emit=msl"]);
}

#[test]
fn any_function_that_says_it_is_a_kernel_becomes_one() {
    let source = "gpu.module @m {
      func.func @by_func(%bins: memref<8xi32>, %v: i32) attributes {gpu.kernel} {
        %t = gpu.thread_id x
        %old = memref.atomic_rmw addi %v, %bins[%t] : (i32, memref<8xi32>) -> i32
        return
      }
      llvm.func @by_llvm(%p: !llvm.ptr<1> {llvm.noalias}, %v: i32) attributes {gpu.kernel} {
        %old = llvm.atomicrmw add %p, %v monotonic : !llvm.ptr<1>, i32
        llvm.return
      }
    }";
    for (family, format, mark) in [
        ("nvptx", "--emit=asm", ".entry"),
        ("amdgpu", "--emit=asm", ".amdhsa_kernel"),
        ("air", "--emit=msl", "kernel void"),
    ] {
        let code = compile(family, &[format], source).success();
        assert_contains(&code, &format!("{mark} by_func"));
        assert_contains(&code, &format!("{mark} by_llvm"));
    }
}
