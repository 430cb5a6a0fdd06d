//! Imported code is never worse than what llc makes of it, except where llc is wrong.
//!
//! Clang compiles the corpus as CUDA and as HIP. Each function's assembly is then compared by
//! [`Cost`], and may exceed llc's only by the slack and by what [`excuses`] allows.

mod cost;
mod excuses;
mod listing;

use crate::support::{opt, repository, run};
use cost::Cost;
use std::{
    fs,
    path::{Path, PathBuf},
    process::Command,
};

/// We run LLVM's optimizer once more, which moves register copies and waits about.
const INSTRUCTION_SLACK: usize = 2;

fn tool(name: &str) -> Command {
    let folder = Path::new(mlir_atomics_build::LLVM_PREFIX).join("bin");
    Command::new(folder.join(name))
}

fn corpus() -> Vec<PathBuf> {
    let entries = fs::read_dir(repository().join("tests/inputs/corpus")).unwrap();
    let mut sources: Vec<_> = entries.map(|entry| entry.unwrap().path()).collect();
    sources.retain(|path| path.extension().is_some_and(|it| it == "cu"));
    sources.sort();
    assert!(!sources.is_empty());
    sources
}

/// The flags that differ between the vendors.
struct Vendor {
    clang: &'static [&'static str],
    llc: &'static [&'static str],
    conversion: &'static str,
}

const NVIDIA: Vendor = Vendor {
    clang: &["-xcuda", "--cuda-feature=+ptx87"],
    llc: &["-mattr=+ptx87"],
    conversion: "--convert-atomic-to-nvptx",
};
const AMD: Vendor = Vendor {
    clang: &["-xhip"],
    llc: &[],
    conversion: "--convert-atomic-to-amdgpu",
};

impl Vendor {
    fn llvm_ir(&self, chip: &str, source: &Path) -> String {
        let mut clang = tool("clang");
        clang.args(self.clang).arg(format!("--offload-arch={chip}"));
        clang.args(["--offload-device-only", "-nogpuinc", "-nogpulib"]);
        clang.args(["-O2", "-S", "-emit-llvm", "-o", "-"]);
        run(clang.arg(source), b"").success()
    }

    fn llc_assembly(&self, chip: &str, ir: &str) -> String {
        let mut llc = tool("llc");
        llc.args(self.llc).arg(format!("-mcpu={chip}")).arg("-O2");
        run(&mut llc, ir.as_bytes()).success()
    }

    /// Merging lanes spends instructions to save time, so it is off.
    fn our_assembly(&self, chip: &str, ir: &str) -> String {
        let target = format!("--target={chip}");
        let flags = [self.conversion, &target, "--merge-lanes=off", "--emit=asm"];
        opt(&flags, ir).success()
    }
}

/// A line for each function and cost in which `ours` is worse.
fn regressions(ir: &str, llc: &str, ours: &str) -> Vec<String> {
    let (llc, ours) = (listing::functions(llc), listing::functions(ours));
    assert_eq!(llc.len(), ir.matches("\ndefine ").count());
    let mut found = Vec::new();
    for (name, llc) in &llc {
        let ours = ours.get(name).unwrap_or_else(|| panic!("we lost {name}"));
        let excuses = excuses::of(definition(ir, name), llc);
        for cost in Cost::ALL {
            let excused = excuses.iter().filter(|&&it| it == cost).count();
            let slack = match cost {
                Cost::Instructions => INSTRUCTION_SLACK,
                _ => 0,
            };
            let (count, llc_count) = (cost.of(ours), cost.of(llc));
            if count > llc_count + excused + slack {
                found.push(format!("{name}: {cost:?} {count}, llc {llc_count}"));
            }
        }
    }
    found
}

fn definition<'a>(ir: &'a str, name: &str) -> &'a str {
    let start = format!("@{name}(");
    let mut definitions = ir.split("\ndefine ").skip(1);
    let rest = definitions.find(|it| it.lines().next().unwrap().contains(&start));
    rest.unwrap().split("\n}").next().unwrap()
}

#[track_caller]
fn assert_no_worse(vendor: &Vendor, chip: &str) {
    let mut found = Vec::new();
    for source in corpus() {
        let ir = vendor.llvm_ir(chip, &source);
        let llc = vendor.llc_assembly(chip, &ir);
        found.extend(regressions(&ir, &llc, &vendor.our_assembly(chip, &ir)));
    }
    assert!(found.is_empty(), "on {chip}:\n{}", found.join("\n"));
}

#[test]
fn sm_80() {
    assert_no_worse(&NVIDIA, "sm_80");
}

#[test]
fn sm_90() {
    assert_no_worse(&NVIDIA, "sm_90");
}

#[test]
fn gfx90a() {
    assert_no_worse(&AMD, "gfx90a");
}

#[test]
fn gfx942() {
    assert_no_worse(&AMD, "gfx942");
}

#[test]
fn gfx1100() {
    assert_no_worse(&AMD, "gfx1100");
}

#[test]
fn gfx1200() {
    assert_no_worse(&AMD, "gfx1200");
}

/// Compares two hand-made bodies of a function whose one atomic is `atomicrmw {update}`.
fn compare(update: &str, llc: &str, ours: &str) -> Vec<String> {
    let ir = format!("\ndefine void @f(ptr %p) {{\n%old = atomicrmw {update}, align 4\n}}");
    let listing = |body: &str| match body.contains('%') {
        true => format!(".visible .entry f(\n)\n{{\n{body}\n}}"),
        false => format!(".type f,@function\nf:\n{body}\n.Lfunc_end0:"),
    };
    regressions(&ir, &listing(llc), &listing(ours))
}

const RELAXED_ADD: &str = "add ptr %p, i32 1 monotonic";
const BARE_ATOM: &str = "atom.global.add.u32 %r1, [%rd1+4], 1;";

#[test]
fn worse_ptx_is_found() {
    let ours = "cvta.global.u64 %rd2, %rd1;
        $L__BB0_1:
        atom.acq_rel.sys.cas.b32 %r1, [%rd2], %r2, %r3;
        setp.ne.b32 %p1, %r1, %r2;
        @%p1 bra $L__BB0_1;";
    let expected = [
        "f: CompareExchanges 1, llc 0",
        "f: Loops 1, llc 0",
        "f: Releases 1, llc 0",
        "f: Acquires 1, llc 0",
        "f: GenericAccesses 1, llc 0",
        "f: CastsToGeneric 1, llc 0",
        "f: Instructions 4, llc 1",
    ];
    assert_eq!(compare(RELAXED_ADD, BARE_ATOM, ours), expected);
}

#[test]
fn worse_amd_code_is_found() {
    let llc = "v_mbcnt_lo_u32_b32 v0, s0, 0\nglobal_atomic_add v0, v1, s[0:1]";
    let ours = ".LBB0_1:
        buffer_wbl2 sc1
        flat_atomic_cmpswap v2, v[0:1], v[2:3] sc0
        buffer_inv sc1
        v_cmp_eq_u32_e32 vcc, v2, v3
        s_cbranch_vccz .LBB0_1";
    let expected = [
        "f: CompareExchanges 1, llc 0",
        "f: Loops 1, llc 0",
        "f: Releases 1, llc 0",
        "f: Acquires 1, llc 0",
        "f: GenericAccesses 1, llc 0",
        "f: AtomicsPerLane 1, llc 0",
        "f: Instructions 5, llc 2",
    ];
    assert_eq!(compare(RELAXED_ADD, llc, ours), expected);
}

#[test]
fn only_a_dropped_ordering_excuses_a_fence() {
    let ours = "fence.sc.sys;\natom.acquire.sys.global.add.u32 %r1, [%rd1], %r2;";
    let ordered = "add ptr %p, i32 1 seq_cst";
    let kept = "atom.acquire.sys.global.add.u32 %r1, [%rd1], 1;";
    assert!(compare(ordered, BARE_ATOM, ours).is_empty());
    assert!(!compare(RELAXED_ADD, BARE_ATOM, ours).is_empty());
    assert!(!compare(ordered, kept, ours).is_empty());
}
