//! A host compiler made of LLVM's stock tools.

use crate::support::{repository, run};
use mlir_atomics_build::LLVM_PREFIX;
use std::{fs, path::Path, process::Command};

const TO_BRANCHES: &str = "convert-linalg-to-loops,expand-strided-metadata,lower-affine,\
    convert-scf-to-cf{allow-pattern-rollback=false}";

#[derive(Clone, Copy, Debug)]
pub struct Host {
    pub index_bits: u32,
    pub bare_pointers: bool,
}

pub struct Gpu {
    pub family: &'static str,
    pub chip: &'static str,
    /// The pass, up to the options that all have.
    conversion: &'static str,
    llc_flags: &'static [&'static str],
}

pub const SM_90: Gpu = Gpu {
    family: "nvptx",
    chip: "sm_90",
    conversion: "convert-gpu-to-nvvm{",
    llc_flags: &["-mtriple=nvptx64-nvidia-cuda", "-mattr=+ptx87"],
};

pub const GFX942: Gpu = Gpu {
    family: "amdgpu",
    chip: "gfx942",
    conversion: "convert-gpu-to-rocdl{chipset=gfx942",
    llc_flags: &["-mtriple=amdgcn-amd-amdhsa"],
};

pub fn input(name: &str) -> String {
    fs::read_to_string(repository().join("tests/inputs/pipelines").join(name)).unwrap()
}

/// The values in the comments of a program's calls of `@report`.
#[cfg(target_arch = "x86_64")]
pub fn expected_values(source: &str) -> Vec<i32> {
    let calls = source.lines().filter(|line| line.contains("call @report"));
    calls
        .map(|line| line.split_once("// ").unwrap().1.parse().unwrap())
        .collect()
}

#[track_caller]
fn tool(name: &str, flags: &[&str], input: &str) -> String {
    let mut command = Command::new(Path::new(LLVM_PREFIX).join("bin").join(name));
    run(command.args(flags), input.as_bytes()).success()
}

#[track_caller]
fn convert(passes: &str, source: &str) -> String {
    let pipeline = format!(
        "--pass-pipeline=builtin.module({TO_BRANCHES},{passes},reconcile-unrealized-casts)"
    );
    tool("mlir-opt", &[&pipeline], source)
}

#[track_caller]
fn compile(converted: &str, llc_flags: &[&str]) -> String {
    assert!(
        !converted.contains("unrealized_conversion_cast"),
        "{converted}"
    );
    let llvm = tool("mlir-translate", &["--mlir-to-llvmir"], converted);
    tool("llc", llc_flags, &llvm)
}

impl Host {
    pub const DEFAULT: Self = Self {
        index_bits: 64,
        bare_pointers: false,
    };

    pub fn convert_to_llvm(self, lowered: &str) -> String {
        let layout = format!("#dlti.dl_spec<index = {} : i32>", self.index_bits);
        let module = format!("module attributes {{dlti.dl_spec = {layout}}} {{");
        let functions = match self.bare_pointers {
            true => "convert-func-to-llvm{use-bare-ptr-memref-call-conv},",
            false => "",
        };
        convert(
            &format!("{functions}convert-to-llvm{{dynamic=true}}"),
            &lowered.replacen("module {", &module, 1),
        )
    }

    /// Runs a program, and gives the values that it reports.
    #[cfg(target_arch = "x86_64")]
    pub fn run(self, lowered: &str) -> Vec<i32> {
        const REPORT: &str = "#include <stdio.h>\nvoid report(int v) { printf(\"%d\\n\", v); }\n";
        let folder = tempfile::TempDir::new().unwrap();
        let [assembly, program] = ["program.s", "program"].map(|name| folder.path().join(name));
        let code = compile(&self.convert_to_llvm(lowered), &["-relocation-model=pic"]);
        fs::write(&assembly, code).unwrap();
        let mut link = Command::new("cc");
        link.arg(assembly).args(["-xc", "-", "-o"]).arg(&program);
        run(&mut link, REPORT.as_bytes()).success();
        let printed = run(&mut Command::new(program), b"").success();
        printed.lines().map(|line| line.parse().unwrap()).collect()
    }

    pub fn assembly(self, gpu: &Gpu, lowered: &str) -> String {
        let passes = format!(
            "gpu.module({} index-bitwidth={} use-bare-ptr-memref-call-conv={}}})",
            gpu.conversion, self.index_bits, self.bare_pointers
        );
        let converted = convert(&passes, lowered);
        // mlir-translate reads a builtin module, so the gpu.module becomes the outermost one.
        let (_, kernels) = converted.split_once("gpu.module").unwrap();
        let kernels = kernels.trim_end().strip_suffix('}').unwrap();
        let chip = format!("-mcpu={}", gpu.chip);
        compile(
            &format!("module{kernels}"),
            &[gpu.llc_flags, &[&chip]].concat(),
        )
    }
}
