//! Runs `--emit=msl` and `--emit=msl-body` on this machine. See "MSL on the host" in
//! docs/verification.md.

mod branches;
mod mlx;
mod names;
mod orderings;
mod page;
mod program;
mod signature;
mod stand_in;

use crate::{
    metal_runs::{Case, all_cases},
    support::{opt, repository},
};
use indexmap::IndexMap;
pub use program::{Launch, Program};
use std::fs;

#[track_caller]
fn emit(source: &str, target: &str, format: &str) -> String {
    let (target, format) = (format!("--target={target}"), format!("--emit={format}"));
    opt(&["--convert-atomic-to-air", &target, &format], source).success()
}

fn words(bytes: &[u8]) -> Vec<u32> {
    Vec::from_iter(bytes.as_chunks().0.iter().copied().map(u32::from_le_bytes))
}

fn bytes(words: &[u32]) -> Vec<u8> {
    Vec::from_iter(words.iter().copied().flat_map(u32::to_le_bytes))
}

/// MSL with one kernel, and the case that it must pass.
struct Printed<'a> {
    case: &'a Case,
    source: String,
    bindings: Vec<Binding>,
}

/// What the host puts in one of the kernel's slots.
enum Binding {
    /// The case's buffer with this number.
    Buffer(usize),
    Bytes(Vec<u8>),
}

impl<'a> Printed<'a> {
    fn whole(case: &'a Case) -> Self {
        Self {
            case,
            source: case.compile("msl").success(),
            bindings: (0..case.buffers.len()).map(Binding::Buffer).collect(),
        }
    }

    fn launch(&self, kernel: usize) -> Launch {
        let contents = |binding: &Binding| match binding {
            Binding::Buffer(number) => self.case.buffers[*number].initial.clone(),
            Binding::Bytes(bytes) => bytes.clone(),
        };
        Launch {
            kernel,
            groups: self.case.groups,
            threads: self.case.threads,
            threadgroup_bytes: self.case.threadgroup_bytes,
            buffers: self.bindings.iter().map(contents).collect(),
        }
    }

    fn check(&self, slots: Vec<Vec<u8>>) -> Result<(), String> {
        let mut results = Vec::from_iter(self.case.buffers.iter().map(|it| it.initial.clone()));
        for (binding, contents) in self.bindings.iter().zip(slots) {
            if let Binding::Buffer(number) = binding {
                results[*number] = contents;
            }
        }
        self.case.check(&results)
    }
}

/// Runs the kernels, with one call of clang for each version, and says which went wrong.
fn faults(kernels: &[Printed]) -> Vec<String> {
    let mut by_target = IndexMap::<&str, Vec<&Printed>>::new();
    for kernel in kernels {
        let batch = by_target.entry(kernel.case.target).or_default();
        batch.push(kernel);
    }
    let mut faults = Vec::new();
    for (target, batch) in by_target {
        let sources = Vec::from_iter(batch.iter().map(|kernel| &kernel.source));
        let program = Program::new(target, &sources).unwrap_or_else(|errors| panic!("{errors}"));
        assert_eq!(program.kernel_names.len(), batch.len());
        let launches = (0..).zip(&batch).map(|(number, it)| it.launch(number));
        for (kernel, outcome) in batch.iter().zip(program.run(&Vec::from_iter(launches))) {
            let outcome = outcome.map_err(|reason| format!("{}: {reason}", kernel.case.name));
            faults.extend(outcome.and_then(|slots| kernel.check(slots)).err());
        }
    }
    faults
}

#[track_caller]
fn assert_all_pass(kernels: &[Printed]) {
    let faults = faults(kernels);
    assert!(faults.is_empty(), "{}", faults.join("\n"));
}

#[test]
fn every_case_matches_its_reference() {
    assert_all_pass(&Vec::from_iter(all_cases().iter().map(Printed::whole)));
}

#[test]
fn a_fault_in_the_source_fails_its_case() {
    let cases = all_cases();
    let planted = [
        ("histogram", "atomic_fetch_add", "atomic_fetch_or"),
        ("scatter_max", "atomic_int*", "atomic_uint*"),
        ("tree_sum", "threadgroup_barrier", "(void)"),
    ];
    let kernels = planted.map(|(name, right, wrong)| {
        let mut kernel = Printed::whole(cases.iter().find(|it| it.name == name).unwrap());
        kernel.source = kernel.source.replace(right, wrong);
        kernel
    });
    let faults = faults(&kernels);
    assert_eq!(faults.len(), planted.len(), "{faults:?}");
}

#[test]
fn every_snapshot_compiles() {
    let (mut folders, mut by_target) = (vec![repository().join("snapshots")], IndexMap::new());
    while let Some(folder) = folders.pop() {
        for path in fs::read_dir(folder).unwrap().map(|it| it.unwrap().path()) {
            let name = path.file_name().unwrap().to_str().unwrap();
            if let Some(target) = name.strip_suffix(".msl.snap") {
                let text = fs::read_to_string(&path).unwrap();
                // A refused case holds its error instead.
                let source = text.find("#include").map(|start| text[start..].to_owned());
                let sources: &mut Vec<_> = by_target.entry(target.to_owned()).or_default();
                sources.extend(source);
            } else if path.is_dir() {
                folders.push(path);
            }
        }
    }
    assert!(by_target.values().flatten().count() > 5);
    for (target, sources) in by_target.iter().filter(|it| !it.1.is_empty()) {
        program::check(target, sources).unwrap_or_else(|errors| panic!("{errors}"));
    }
}
