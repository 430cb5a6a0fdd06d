//! Upstream's optimisations leave our ops correct at every level.

use super::stock::input;
use crate::support::opt;
use regex::Regex;

const STEPS: [&str; 4] = [
    "convert-atomic-to-mem",
    "legalize-mem",
    "convert-mem-to-target",
    "convert-target-to-llvm",
];

const OPTIMISATIONS: &str = "inline,sccp,canonicalize,cse,loop-invariant-code-motion,\
    func.func(affine-loop-invariant-code-motion,affine-scalrep),mem2reg,remove-dead-values,canonicalize";

fn run_passes(source: &str, target: &str, passes: &[&str]) -> String {
    let pipeline = format!("--pass-pipeline=builtin.module({})", passes.join(","));
    opt(&[&format!("--target={target}"), &pipeline], source).success()
}

/// Each loop and each op that touches or orders shared memory, in order and with its nesting depth.
fn accesses(module: &str) -> Vec<(usize, &str)> {
    let dialects = Vec::from_iter(mlir_atomics::internal::target_dialects()).join("|");
    let patterns = [
        r"scf\.(for|while)|memref\.store|atomic\.modify|llvm\.(fence|cmpxchg|atomicrmw)",
        &format!(r"\b(mem|{dialects})\.(load|store|rmw|cmpxchg|update|fence)"),
        r"call @air\.atomic[\w.]*",
        r#"llvm\.(load|store) .*? atomic|inline_asm.*?"(ld|st|atom|fence|lock|s_wait)"#,
    ];
    let access = Regex::new(&patterns.join("|")).unwrap();
    let found = module.lines().filter_map(|line| {
        let name = access.find(line)?.as_str().split(" %").next()?;
        Some((line.len() - line.trim_start().len(), name))
    });
    found.collect()
}

#[test]
fn no_access_is_dropped_merged_or_moved() {
    let in_callee = input("unmovable.mlir");
    // The reference is inlined before any step, so it does not rely on the later levels' inlining.
    let inlined = run_passes(&in_callee, "x86-64", &["inline{default-pipeline=}"]);
    assert_eq!(accesses(&inlined).len(), 15, "{inlined}");
    let defaults = crate::support::families().map(|family| family.default_target);
    for target in defaults.chain(["metal-3.2", "x86-64"]) {
        for level in 0..=STEPS.len() {
            let steps = &STEPS[..level];
            let reference = run_passes(&inlined, target, steps);
            let optimised = run_passes(&in_callee, target, &[steps, &[OPTIMISATIONS]].concat());
            assert!(
                !optimised.contains("@accesses"),
                "not inlined:\n{optimised}"
            );
            assert!(accesses(&reference).len() >= 13, "{reference}");
            assert_eq!(
                accesses(&optimised),
                accesses(&reference),
                "{target} after {steps:?}"
            );
        }
    }
}

#[test]
#[cfg(target_arch = "x86_64")]
fn programs_keep_their_values() {
    use super::stock::{Host, expected_values};
    let strided = format!(
        "!view = memref<{}>\n{}",
        super::DYNAMIC_VIEW,
        input("host.mlir")
    );
    for source in [input("optimised.mlir"), strided] {
        for level in 0..=STEPS.len() {
            let (before, after) = STEPS.split_at(level);
            let passes = [before, &[OPTIMISATIONS], after].concat();
            let values = Host::DEFAULT.run(&run_passes(&source, "x86-64", &passes));
            assert_eq!(values, expected_values(&source), "after {before:?}");
        }
    }
}
