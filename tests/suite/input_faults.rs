//! Input that was once miscompiled, refused or blamed on the wrong line.

mod atomics;
mod julia;
mod layouts;
mod litmus;
mod places;
mod sizes;

use crate::support::{Run, assert_contains, opt, repository};
use std::fs;

const X86: [&str; 2] = ["--convert-atomic-to-x86", "--emit=asm"];
const AMDGPU: [&str; 2] = ["--convert-atomic-to-amdgpu", "--emit=asm"];
const NVPTX: [&str; 2] = ["--convert-atomic-to-nvptx", "--emit=asm"];
const METAL: [&str; 2] = ["--convert-atomic-to-air", "--emit=llvm"];

fn fault(name: &str) -> String {
    fs::read_to_string(repository().join("tests/inputs/faults").join(name)).unwrap()
}

fn opt_with(target: [&str; 2], flags: &[&str], source: &str) -> Run {
    opt(&[&target, flags].concat(), source)
}

/// Asserts that the first error is on `line` and names `cause`, and that none is at the file's start.
#[track_caller]
fn assert_error(run: Run, line: usize, cause: &str) {
    let errors = run.failure(1);
    assert!(errors.starts_with(&format!("<stdin>:{line}:")), "{errors}");
    assert!(!errors.contains("<stdin>:1:1:"), "{errors}");
    assert_contains(errors.lines().next().unwrap(), cause);
}
