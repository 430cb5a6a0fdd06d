//! Every op of upstream's dialects compiles in a kernel, or docs/kernels.md says why not.
//!
//! `ALL_OPS=1` tries each op on more types, and on more chips.

mod samples;
#[cfg(target_arch = "x86_64")]
mod subgroups;
#[cfg(target_arch = "x86_64")]
mod values;

use crate::support::{assert_contains, opt, opt_file, repository};
use mlir_atomics::melior::ir::Module;
use mlir_atomics_ir::{Context, NameSet, Op};
use mlir_atomics_llvm::lower::{exceptions, op_names_of};
use samples::Sample;
use std::{collections::BTreeSet, fs, sync::LazyLock};

const DIALECTS: [&str; 6] = ["affine", "arith", "complex", "gpu", "math", "vector"];
const GPUS: [(&str, &str); 3] = [("NVPTX", "nvptx"), ("AMDGPU", "amdgpu"), ("Metal", "air")];
const LAUNCH: &str = "func.func @host(%m: memref<?xindex>, %n: index) {
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %n, %gy = %n, %gz = %n)
             threads(%tx, %ty, %tz) in (%sx = %n, %sy = %n, %sz = %n) {
    memref.store %bx, %m[%tx] : memref<?xindex>
    gpu.terminator
  }
  return
}";

fn is_thorough() -> bool {
    std::env::var_os("ALL_OPS").is_some()
}

/// A row of the page's table of exceptions.
struct Exception {
    ops: NameSet,
    targets: String,
}

static EXCEPTIONS: LazyLock<Vec<Exception>> = LazyLock::new(|| {
    let page = fs::read_to_string(repository().join("docs/kernels.md")).unwrap();
    let section = page.split("\n## ").find(|it| it.starts_with("Exceptions"));
    let rows = section.unwrap().lines().filter(|it| it.starts_with("| `"));
    Vec::from_iter(rows.map(|row| {
        let cells = Vec::from_iter(row.split('|').map(str::trim));
        Exception {
            ops: NameSet::new(&cells[1].replace('`', "").replace(", ", " ")),
            targets: cells[2].replace("all", "NVPTX, AMDGPU, Metal"),
        }
    }))
});

fn is_excepted(op: &str, gpu: &str) -> bool {
    (EXCEPTIONS.iter()).any(|row| row.ops.contains(op) && row.targets.contains(gpu))
}

fn is_excepted_everywhere(op: &str) -> bool {
    GPUS.iter().all(|(gpu, _)| is_excepted(op, gpu))
}

/// Each sample is on a line of its own, from line 2.
fn gpu_module(samples: &[&Sample]) -> String {
    let kernel = |(number, sample): (_, &&Sample)| sample.function(number, true);
    let kernels = Vec::from_iter(samples.iter().enumerate().map(kernel));
    format!("gpu.module @kernels {{\n{}\n}}\n", kernels.join("\n"))
}

/// Each sample, with the ops that MLIR finds in it.
static SAMPLES: LazyLock<Vec<(Sample, BTreeSet<String>)>> = LazyLock::new(|| {
    let context = mlir_atomics::context();
    context.enable_multi_threading(false);
    let samples = DIALECTS
        .into_iter()
        .flat_map(|it| samples::read(it, is_thorough()));
    Vec::from_iter(samples.map(|sample| {
        let ops = ops_in(&context, &gpu_module(&[&sample]));
        (sample, ops)
    }))
});

fn ops_in(context: &mlir_atomics::melior::Context, source: &str) -> BTreeSet<String> {
    let module = Module::parse(context, source).unwrap_or_else(|| panic!("invalid: {source}"));
    let ops = Op::of_module(&module).collect(|_| true);
    ops.iter().map(|op| op.name().to_owned()).collect()
}

#[test]
fn every_registered_op_has_a_sample_or_a_reason() {
    let context = mlir_atomics::context();
    let mut sampled = ops_in(&context, LAUNCH);
    sampled.extend(SAMPLES.iter().flat_map(|(_, ops)| ops.iter().cloned()));
    for dialect in DIALECTS {
        let ops = op_names_of(Context::of(&context), dialect);
        assert!(ops.len() > 10, "{dialect} has only {ops:?}");
        for op in &ops {
            let is_refused = exceptions::reason_on_every_gpu(op).is_some();
            assert_eq!(
                is_refused,
                is_excepted_everywhere(op),
                "docs/kernels.md is wrong on {op}"
            );
            assert!(
                is_refused || sampled.contains(op),
                "tests/inputs/ops has no {op}"
            );
        }
    }
}

/// A target's own flag comes first.
fn compile_samples(gpu: &str, flags: &[&str]) {
    let fits = |(sample, ops): &&(Sample, BTreeSet<String>)| {
        let lacks_type = gpu == "Metal" && sample.mentions("f64");
        !lacks_type && !ops.iter().any(|op| is_excepted(op, gpu))
    };
    let samples = Vec::from_iter(SAMPLES.iter().filter(fits).map(|(sample, _)| sample));
    let code = opt(flags, gpu_module(&samples) + LAUNCH).success();
    assert_contains(&code, &format!("sample{}", samples.len() - 1));
    assert_contains(&code, "host_kernel");
}

fn compile_for_chips(gpu: &str, flags: [&str; 2], chips: &[&str]) {
    for chip in &chips[..if is_thorough() { chips.len() } else { 1 }] {
        compile_samples(gpu, &[flags[0], flags[1], &format!("--target={chip}")]);
    }
}

#[test]
fn the_samples_compile_for_nvptx() {
    let flags = ["--convert-atomic-to-nvptx", "--emit=asm"];
    compile_for_chips("NVPTX", flags, &["sm_90", "sm_70", "sm_80"]);
}

#[test]
fn the_samples_compile_with_an_index_of_32_bits() {
    let flags = [
        "--convert-atomic-to-nvptx",
        "--index-bitwidth=32",
        "--emit=llvm",
    ];
    compile_samples("NVPTX", &flags);
}

#[test]
fn the_samples_compile_for_amdgpu() {
    let flags = ["--convert-atomic-to-amdgpu", "--emit=obj"];
    compile_for_chips("AMDGPU", flags, &["gfx942", "gfx1030", "gfx1201"]);
}

#[test]
fn the_samples_compile_for_metal() {
    for format in ["--emit=metallib", "--emit=msl"] {
        compile_samples("Metal", &["--convert-atomic-to-air", format]);
    }
}

#[test]
fn the_samples_without_threads_compile_for_cpus() {
    let fits = |(sample, ops): &&(Sample, BTreeSet<String>)| {
        !sample.mentions("gpu.") && !ops.iter().any(|op| is_excepted_everywhere(op))
    };
    let samples = SAMPLES.iter().filter(fits).enumerate();
    let functions = Vec::from_iter(samples.map(|(number, (it, _))| it.function(number, false)));
    for flag in ["--convert-atomic-to-x86", "--convert-atomic-to-aarch64"] {
        let code = opt(&[flag, "--emit=obj"], functions.join("\n")).success();
        assert_contains(&code, &format!("sample{}", functions.len() - 1));
    }
}

#[test]
fn an_exception_is_refused_at_its_line_with_a_way_out() {
    for (gpu, family) in GPUS {
        let format = if gpu == "Metal" { "metallib" } else { "asm" };
        let flags = [
            format!("--convert-atomic-to-{family}"),
            format!("--emit={format}"),
        ];
        let mut seen = BTreeSet::new();
        for (sample, ops) in SAMPLES.iter() {
            let excepted = Vec::from_iter(ops.iter().filter(|op| is_excepted(op, gpu)));
            if excepted.is_empty() || !seen.insert(excepted.clone()) {
                continue;
            }
            let errors = opt(&[&flags[0], &flags[1]], gpu_module(&[sample])).failure(1);
            let errors = Vec::from_iter(errors.lines().filter(|it| it.starts_with("<stdin>:2:")));
            for op in excepted {
                let explains = |error: &&str| {
                    let message = error.split_once("error: ").map_or("", |(_, it)| it);
                    message.starts_with(&format!("`{op}` ")) && message.contains(": ")
                        || message.contains("--link")
                };
                assert!(errors.iter().any(explains), "{op} on {gpu}: {errors:#?}");
            }
        }
        assert!(!seen.is_empty());
    }
}

#[test]
fn a_grid_stride_loop_over_rows_compiles_on_every_gpu() {
    let rows = "tests/inputs/faults/kernels/rows.mlir";
    for (family, format, update) in [
        ("nvptx", "asm", "add.noftz.bf16"),
        ("amdgpu", "asm", "_atomic_"),
        ("air", "metallib", "MTLB"),
        ("air", "msl", "atomic_compare_exchange_weak_explicit"),
    ] {
        let flags = [
            format!("--convert-atomic-to-{family}"),
            format!("--emit={format}"),
        ];
        assert_contains(&opt_file(&[&flags[0], &flags[1]], rows).success(), update);
    }
}

#[test]
fn a_launch_in_clusters_is_refused_where_there_are_none() {
    let launch = LAUNCH
        .replace(
            "gpu.launch",
            "gpu.launch clusters(%cx, %cy, %cz) in (%a = %n, %b = %n, %c = %n)",
        )
        .replace(
            "memref.store %bx",
            "%id = gpu.cluster_id x  memref.store %id",
        );
    let emit = |chip| opt(&["--convert-atomic-to-nvptx", chip, "--emit=asm"], &launch);
    assert_contains(&emit("--target=sm_90").success(), "%clusterid.x");
    assert_contains(&emit("--target=sm_80").failure(1), "has no clusters");
}

/// Upstream's passes run on code that holds our atomics, and would erase a plain load that is unused.
#[test]
fn atomics_beside_the_samples_stay_as_they_are() {
    const ATOMICS: &str = "
        %unused = mem.load acquire device %cell[] : memref<i32> -> i32
        %again = mem.load acquire device %cell[] : memref<i32> -> i32
        mem.fence seq_cst system
        mem.store release device %again, %cell[] : memref<i32> -> i32";
    let triggers = [
        "vector.transfer_read",
        "vector.mask",
        "affine.if",
        "complex.div",
    ];
    let kernel = |(number, op): (usize, &&str)| {
        let (sample, _) = SAMPLES.iter().find(|(_, ops)| ops.contains(*op)).unwrap();
        let kernel = sample
            .function(number, true)
            .replacen('(', "(%cell: memref<i32>, ", 1);
        kernel.replace("gpu.return", &format!("{ATOMICS}\ngpu.return"))
    };
    let kernels = String::from_iter(triggers.iter().enumerate().map(kernel));
    let atomics_of = |kernels: &str| {
        let flags = ["--convert-atomic-to-amdgpu", "--emit=llvm"];
        let code = opt(&flags, format!("gpu.module @kernels {{ {kernels} }}")).success();
        let code = regex::Regex::new(r"%\d+").unwrap().replace_all(&code, "%");
        let is_atomic = |line: &&str| {
            [" atomic ", " fence ", " asm "]
                .iter()
                .any(|it| line.contains(it))
        };
        Vec::from_iter(code.lines().filter(is_atomic).map(String::from))
    };
    let alone = atomics_of(&format!(
        "gpu.func @k(%cell: memref<i32>) kernel {{ {ATOMICS}\ngpu.return }}"
    ));
    assert_eq!(
        alone.iter().filter(|it| it.contains("load atomic")).count(),
        2
    );
    assert_eq!(atomics_of(&kernels), vec![alone; triggers.len()].concat());
}

/// Only an `.extern` array lies past the static ones, such as that of a reduction.
#[test]
fn dynamic_workgroup_memory_is_external_in_ptx() {
    let is_dynamic = |(_, ops): &&(_, BTreeSet<String>)| ops.contains("gpu.dynamic_shared_memory");
    let (sample, _) = SAMPLES.iter().find(is_dynamic).unwrap();
    let flags = ["--convert-atomic-to-nvptx", "--emit=asm"];
    let ptx = opt(&flags, gpu_module(&[sample, sample])).success();
    let arrays = Vec::from_iter(ptx.lines().filter(|line| line.contains(".shared .align")));
    assert!(
        !arrays.is_empty() && arrays.iter().all(|it| it.starts_with(".extern")),
        "{ptx}"
    );
}

#[test]
fn without_clusters_each_workgroup_is_one() {
    for (op, read) in [
        ("cluster_id", "%ctaid.y;"),
        ("cluster_dim", "%nctaid.y;"),
        ("cluster_block_id", "], 0;"),
        ("cluster_dim_blocks", "], 1;"),
    ] {
        let is_wanted = |(sample, _): &&(Sample, _)| sample.mentions(&format!("gpu.{op} y"));
        let (sample, _) = SAMPLES.iter().find(is_wanted).unwrap();
        let flags = ["--convert-atomic-to-nvptx", "--target=sm_80", "--emit=asm"];
        assert_contains(&opt(&flags, gpu_module(&[sample])).success(), read);
    }
}
