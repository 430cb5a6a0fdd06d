//! Compiles MSL with clang against `tests/inputs/msl/`, and runs its kernels on this machine.

use super::signature::{Kernel, translate};
use crate::support::{Run, repository, run};
use mlir_atomics_build::LLVM_PREFIX;
use regex::Regex;
use std::{path::Path, process::Command, sync::LazyLock};
use tempfile::TempDir;

/// MSL defines shifts by any amount, and no conversion from a float traps.
const CHECKS: &str = "-fsanitize=undefined -fsanitize-trap=undefined \
    -fno-sanitize=shift,float-cast-overflow,function,vptr";
const ARITHMETIC: &str = "-ffp-contract=off -fexcess-precision=16 -fsigned-char";
/// Apple's compiler refuses what these warn of, or ignores it as clang would.
const WARNINGS: &str = "-Werror=unknown-attributes -Werror=return-type -Werror=vla \
    -Werror=implicit-float-conversion -Werror=infinite-recursion -Werror=c++17-extensions \
    -Werror=c++20-extensions -Werror=uninitialized -Wno-duplicate-decl-specifier";

/// The parameter through which the runner passes a thread's ids and buffers.
const IDS: &str = "const __msl_thread *__msl_ids";

/// One run of a kernel.
pub struct Launch {
    /// Its place among all kernels of the program.
    pub kernel: usize,
    pub groups: [u32; 3],
    pub threads: [u32; 3],
    pub threadgroup_bytes: u32,
    /// What each binding slot holds at the start.
    pub buffers: Vec<Vec<u8>>,
}

impl Launch {
    /// One threadgroup, with no dynamic threadgroup memory.
    pub fn of(kernel: usize, threads: u32, buffers: Vec<Vec<u8>>) -> Self {
        Self {
            kernel,
            groups: [1, 1, 1],
            threads: [threads, 1, 1],
            threadgroup_bytes: 0,
            buffers,
        }
    }

    /// As runner.c reads it.
    fn record(&self) -> Vec<u8> {
        let counts = [self.threadgroup_bytes, self.buffers.len() as u32];
        let fields = [
            &[self.kernel as u32][..],
            &self.groups,
            &self.threads,
            &counts,
        ]
        .concat();
        let mut record = Vec::from_iter(fields.into_iter().flat_map(u32::to_le_bytes));
        for buffer in &self.buffers {
            record.extend((buffer.len() as u32).to_le_bytes());
            record.extend(buffer);
        }
        record
    }
}

/// What each buffer holds after a launch, or why the launch failed.
pub type Outcome = Result<Vec<Vec<u8>>, String>;

pub struct Program {
    folder: TempDir,
    pub kernel_names: Vec<String>,
}

impl Program {
    /// Compiles the sources together, for a target such as `metal-3.2`.
    pub fn new(target: &str, sources: &[impl AsRef<str>]) -> Result<Self, String> {
        let (module, kernel_names) = check(target, sources)?;
        let folder = TempDir::new().unwrap();
        let mut link = clang();
        link.args(["runner.c", "-pthread", "-lm", "-w", "-x", "ir", "-", "-o"]);
        output(run(link.arg(folder.path().join("run")), module.as_bytes()))?;
        Ok(Self {
            folder,
            kernel_names,
        })
    }

    fn runner(&self) -> Command {
        Command::new(self.folder.path().join("run"))
    }

    pub fn run(&self, mut launches: &[Launch]) -> Vec<Outcome> {
        let mut outcomes = Vec::new();
        // The runner ends at a launch that fails, and starts again after it.
        while !launches.is_empty() {
            let records = Vec::from_iter(launches.iter().flat_map(Launch::record));
            let ran = run(&mut self.runner(), &records);
            let mut rest = &ran.stdout[..];
            while let Some(launch) = launches.split_off_first() {
                let take = |buffer: &Vec<u8>| rest.split_off(..buffer.len()).map(<[u8]>::to_vec);
                let buffers: Option<_> = launch.buffers.iter().map(take).collect();
                let has_failed = buffers.is_none();
                outcomes.push(buffers.ok_or_else(|| ran.stderr.clone()));
                if has_failed {
                    break;
                }
            }
        }
        outcomes
    }

    /// A line for each atomic, fence and barrier that the launch runs.
    pub fn trace(&self, launch: &Launch) -> String {
        let ran = run(self.runner().arg("--trace"), &launch.record());
        ran.success();
        ran.stderr
    }
}

/// Checks that the sources are MSL. Gives them as LLVM IR, and their kernels' names.
pub fn check(target: &str, sources: &[impl AsRef<str>]) -> Result<(String, Vec<String>), String> {
    let digits = target.bytes().filter(u8::is_ascii_digit).take(2);
    let version = digits.fold(0, |number, digit| number * 10 + u32::from(digit - b'0')) * 10;
    // One source stands alone, as on a Mac. Several get a namespace each, after the one include.
    let is_alone = sources.len() == 1;
    let (mut unit, mut calls, mut names) = (String::new(), String::new(), Vec::new());
    for (index, source) in sources.iter().enumerate() {
        check_text(source.as_ref(), version)?;
        let (mut text, kernels) = translate(source.as_ref())?;
        let namespace = match is_alone {
            true => String::new(),
            false => format!("__msl_source{index}"),
        };
        for Kernel { name, arguments } in kernels {
            let (number, arguments) = (names.len(), arguments.join(", "));
            let caller = format!("__msl_call{number}");
            text += &format!("\nvoid {caller}({IDS}) {{ {name}({arguments}); }}");
            calls += &format!("case {number}: return {namespace}::{caller}(__msl_ids);\n");
            names.push(name);
        }
        unit += &match is_alone {
            true => text,
            false => format!("#include <metal_stdlib>\nnamespace {namespace} {{\n{text}\n}}\n"),
        };
    }
    unit += &format!("\nvoid __msl_launch(uint number, {IDS}) {{ switch (number) {{ {calls} }} }}");
    let standard = if version < 400 { "c++14" } else { "c++17" };
    let mut compile = clang();
    compile
        .args("-x c++ - -S -emit-llvm -o - -nostdinc -isystem . -fno-exceptions".split(' '))
        .arg(format!("-std={standard}"))
        .arg(format!("-D__METAL_VERSION__={version}"))
        .args([CHECKS, ARITHMETIC, WARNINGS].join(" ").split(' '));
    let module = output(run(&mut compile, unit.as_bytes()))?;
    check_module(&module)?;
    Ok((module, names))
}

/// The rules of MSL that clang has no flag for.
fn check_text(source: &str, version: u32) -> Result<(), String> {
    static POINTER: LazyLock<Regex> = LazyLock::new(|| {
        let pointee = r"void|bool|u?(?:char|short|int|long)|half|b?float|(?:any|atomic)_[a-z]+";
        Regex::new(&format!(r"(?-u)\b((?:[a-z]+ )*)(?:{pointee}) ?[*&]")).unwrap()
    });
    for line in source.lines() {
        let code = line.split("//").next().unwrap_or_default();
        let has_space = |qualifiers: &str| {
            let is_space = |word| matches!(word, "device" | "constant" | "threadgroup" | "thread");
            qualifiers.split(' ').any(is_space)
        };
        let broken_rule = if !POINTER.captures_iter(code).all(|it| has_space(&it[1])) {
            "a pointer or reference needs an address space"
        } else if code.contains("long long") || code.contains("__int128") {
            "no integer is wider than long"
        } else if code.contains("math_mode") && version < 320 {
            "the math_mode pragma needs MSL 3.2"
        } else if !code.is_ascii() {
            "only comments may hold more than ASCII"
        } else {
            continue;
        };
        return Err(format!("{broken_rule}: {line}"));
    }
    Ok(())
}

/// The rules of MSL that show only after clang has resolved the types.
fn check_module(module: &str) -> Result<(), String> {
    for line in module.lines() {
        // The private ones are the stand-in's strings.
        let is_variable = line.starts_with('@') && !line.contains(" = private ");
        let is_bound = line.contains("addrspace(2)") || line.contains("\"msl_threadgroup\"");
        if line.contains("addrspacecast") {
            return Err(format!("a pointer changes its address space: {line}"));
        }
        if is_variable && !is_bound {
            return Err(format!("a global variable must be constant: {line}"));
        }
    }
    Ok(())
}

fn clang() -> Command {
    let mut clang = Command::new(Path::new(LLVM_PREFIX).join("bin/clang"));
    // The runner follows frame pointers to tell where a lane waits.
    clang.args(["-O0", "-fno-omit-frame-pointer"]);
    clang.current_dir(repository().join("tests/inputs/msl"));
    clang
}

fn output(run: Run) -> Result<String, String> {
    match run.status {
        Some(0) => Ok(run.text()),
        _ => Err(run.stderr),
    }
}
