//! Runs the bitcode in our metallibs through a consumer that shares no code with us: metal2vulkan
//! translates it to SPIR-V, and Mesa's lavapipe executes that on the CPU.

use super::{Case, all_cases};
use crate::support::{Missing, assert_contains, metallib, repository, run, skip};
use std::{
    env, fs,
    path::{Path, PathBuf},
    process::Command,
};
use tempfile::TempDir;

/// The cases that cannot run here: each one's name, a part of its error, and the reason.
const CANNOT_RUN: &[(&str, &str, &str)] = &[
    ("fixed_point_sum", "fptosi", "the translator lacks `fptosi`"),
    (
        "packed_argmax",
        "max.u.i64",
        "the translator lacks 64-bit `umax`",
    ),
    (
        "threadgroup_i32_sub",
        "local.sub",
        "the translator lacks `sub` in threadgroup memory",
    ),
    ("own_bf16_fmaximum", "fcmp", NO_BF16_COMPARISON),
    ("contended_bf16_fmaximum", "fcmp", NO_BF16_COMPARISON),
    ("threadgroup_bf16_fmaximum", "fcmp", NO_BF16_COMPARISON),
    (
        "bytes_of_unknown_alignment",
        "buffer 0",
        "the translator takes the bits of every address as 0",
    ),
    (
        "last_one_sums_with_orderings",
        "expects 5 operands",
        "the translator reads AIR up to 2.8",
    ),
    (
        "subgroup_shuffles_among_32",
        "buffer 0",
        "lavapipe's subgroups have fewer than 32 lanes",
    ),
    (
        "subgroup_reductions_of_32_values",
        "buffer 0",
        "the same, and the translator takes signed `min` and `max` as unsigned",
    ),
    (
        "math_ties",
        "buffer 0",
        "`round` takes a tie to even there, and `fmod` drops the sign of a zero",
    ),
    ("merged_float_sums", "buffer 0", LOST_ADDRESS),
    ("merged_tickets", "missing pointer storage", LOST_ADDRESS),
    (
        "merged_in_a_callee",
        "expects 2 operands",
        "the translator reads AIR up to 2.8",
    ),
];
const LOST_ADDRESS: &str = "the translator loses track of an address whose bits are read";
const NO_BF16_COMPARISON: &str = "the translator cannot compare `bfloat`";

/// Where scripts/setup.sh installs it. It is under the LGPL, so it is run and never linked.
fn translator() -> PathBuf {
    let home = || env::home_dir().unwrap_or_default().join(".cache");
    let named = env::var_os("XDG_CACHE_HOME").filter(|folder| !folder.is_empty());
    let cache = named.map_or_else(home, PathBuf::from);
    cache.join("mlir-atomics/metal2vulkan-0.1.0/bin/metal2vulkan")
}

pub struct Lavapipe {
    pub folder: TempDir,
    /// `launch_vulkan.c`, compiled.
    pub launcher: PathBuf,
}

impl Lavapipe {
    /// Reports a skip if a program is missing.
    pub fn find() -> Option<Self> {
        let programs = [translator(), "spirv-val".into()];
        let is_missing = |program: &&PathBuf| Command::new(program).arg("--help").output().is_err();
        if let Some(program) = programs.iter().find(is_missing) {
            let reason = format!("{} is not installed", program.display());
            skip(Missing::Program, &reason);
            return None;
        }
        let folder = TempDir::new().unwrap();
        let launcher = folder.path().join("launch_vulkan");
        let mut compiler = Command::new("cc");
        compiler.arg(repository().join("tests/metal/launch_vulkan.c"));
        run(compiler.args(["-lvulkan", "-o"]).arg(&launcher), b"").success();
        Some(Self { folder, launcher })
    }

    /// Writes one kernel of a metallib to `<kernel>.spv` in the folder.
    pub fn translate(&self, library: &[u8], kernel: &str) -> Result<PathBuf, String> {
        let mut kernels = metallib::kernels(library).into_iter();
        let (_, bitcode) = kernels.find(|(name, _)| name == kernel).unwrap();
        let air = self.folder.path().join(format!("{kernel}.air"));
        let spirv = air.with_extension("spv");
        fs::write(&air, bitcode).unwrap();
        let mut translator = Command::new(translator());
        translator.args([&air, &spirv]).args(["--stage", "kernel"]);
        // It reads only opaque pointers, which a recent LLVM makes of the typed ones.
        let disassembler = Path::new(mlir_atomics_build::LLVM_PREFIX).join("bin/llvm-dis");
        translator.env("METAL2VULKAN_LLVM_DIS", disassembler);
        succeed(translator.env("TMPDIR", self.folder.path()))?;
        Ok(spirv)
    }

    fn launch(&self, spirv: &Path, case: &Case) -> Result<Vec<Vec<u8>>, String> {
        let mut files = Vec::new();
        for (slot, buffer) in case.buffers.iter().enumerate() {
            files.push(spirv.with_extension(slot.to_string()));
            fs::write(&files[slot], &buffer.initial).unwrap();
        }
        let sizes = [&case.groups[..], &case.threads, &[case.threadgroup_bytes]].concat();
        let mut launcher = Command::new(&self.launcher);
        launcher.arg(spirv).arg(&case.name);
        launcher.args(sizes.iter().map(u32::to_string)).args(&files);
        succeed(launcher.env("MESA_SHADER_CACHE_DISABLE", "true"))?;
        Ok(Vec::from_iter(files.iter().map(|it| fs::read(it).unwrap())))
    }

    fn check(&self, case: &Case) -> Result<(), String> {
        let library = case.compile("metallib");
        assert_eq!(library.status, Some(0), "{}: {}", case.name, library.stderr);
        let spirv = self.translate(&library.stdout, &case.name)?;
        case.check(&self.launch(&spirv, case)?)
    }
}

fn succeed(command: &mut Command) -> Result<(), String> {
    let ran = run(command, b"");
    match ran.status {
        Some(0) => Ok(()),
        status => Err(format!("status {status:?}: {}", ran.stderr)),
    }
}

#[test]
fn each_case_matches_its_reference_or_fails_as_listed() {
    let Some(lavapipe) = Lavapipe::find() else {
        return;
    };
    let (mut matched, mut excused, mut faults) = (0, 0, Vec::new());
    for case in all_cases() {
        let listed = CANNOT_RUN.iter().find(|(name, ..)| *name == case.name);
        match (lavapipe.check(&case), listed) {
            (Ok(()), None) => matched += 1,
            (Err(error), Some((_, symptom, _))) if error.contains(symptom) => excused += 1,
            (Ok(()), Some(_)) => faults.push(format!("{} runs now: unlist it", case.name)),
            (Err(error), _) => faults.push(format!("{}: {error}", case.name)),
        }
    }
    assert!(faults.is_empty(), "{}", faults.join("\n"));
    assert_eq!(excused, CANNOT_RUN.len(), "a listed case does not exist");
    assert!(matched >= 20, "only {matched} cases ran");
}

#[test]
fn the_docs_list_what_cannot_run() {
    let page = fs::read_to_string(repository().join("docs/metal-testing.md")).unwrap();
    let rows = CANNOT_RUN.iter();
    let table = String::from_iter(rows.map(|(name, _, why)| format!("| `{name}` | {why} |\n")));
    let all = all_cases().len();
    let count = format!("{} of the {all} cases", all - CANNOT_RUN.len());
    assert_contains(&page, &format!("|---|---|\n{table}\n"));
    assert_contains(&page, &count);
}

#[test]
fn a_wrong_kernel_is_caught() {
    let Some(lavapipe) = Lavapipe::find() else {
        return;
    };
    let faults = [
        ("histogram", "constant 1 : i32", "constant 2 : i32"),
        ("bytes_in_a_view", "rmw add", "rmw sub"),
        ("math_f32", "math.tanh", "math.sin"),
    ];
    let mut cases = all_cases();
    for (name, right, wrong) in faults {
        let case = cases.iter_mut().find(|case| case.name == name).unwrap();
        case.source = case.source.replace(right, wrong);
        assert_contains(&lavapipe.check(case).unwrap_err(), "buffer 0: word");
    }
}
