//! `--link`, with `inputs/device_library.c` as the library.

use crate::support::{Run, assert_contains, opt, repository, run};
use mlir_atomics_build::LLVM_PREFIX;
use std::{fs, path::Path, process::Command};
use tempfile::TempDir;

const NVIDIA: [&str; 2] = ["--target=nvptx64-nvidia-cuda", "-march=sm_52"];
const AMD: [&str; 2] = ["--target=amdgcn-amd-amdhsa", "-mcpu=gfx90a"];
/// The library's `exp` adds 12,345.
const MARK: &str = "1.234500e+04";

const EXP: &str = "func.func @f(%x: f16) -> f16 {
  %e = math.exp %x : f16
  %y = math.tanh %e : f16
  return %y : f16
}";

struct Folder(TempDir);

impl Folder {
    fn new() -> Self {
        Self(TempDir::new().unwrap())
    }

    /// Gives the file's path.
    fn write(&self, name: &str, bytes: impl AsRef<[u8]>) -> String {
        let path = self.0.path().join(name);
        fs::write(&path, bytes).unwrap();
        path.to_str().unwrap().into()
    }

    fn library(&self, target: &[&str]) -> String {
        let mut clang = Command::new(Path::new(LLVM_PREFIX).join("bin/clang"));
        clang
            .args(target)
            .args(["-nogpulib", "-fno-math-errno", "-g", "-O1"]);
        // The optimiser would answer the library's questions about the chip.
        clang.args(["-Xclang", "-disable-llvm-passes", "-emit-llvm", "-c", "-o-"]);
        let compiled = run(
            clang.arg(repository().join("tests/inputs/device_library.c")),
            b"",
        );
        compiled.success();
        self.write("a library, of ours.bc", compiled.stdout)
    }
}

fn link(target: &str, files: &[&str], flags: &[&str], source: &str) -> Run {
    let mut own = vec![format!("--target={target}")];
    own.extend(files.iter().map(|file| format!("--link={file}")));
    let own = Vec::from_iter(own.iter().map(String::as_str));
    opt(&[&own, flags].concat(), source)
}

/// LLVM IR whose one function passes its argument on.
fn calling(callee: &str, parameter: &str, result: &str) -> String {
    format!(
        "declare {result} @{callee}({parameter})
         define {result} @f({parameter} %x) {{
           %y = call {result} @{callee}({parameter} %x)
           ret {result} %y
         }}"
    )
}

const SETTING: &str = "declare i32 @setting()
  define i32 @f() {
    %y = call i32 @setting()
    ret i32 %y
  }";

#[test]
fn a_library_wins_and_only_what_is_needed_is_linked() {
    for (clang, target, exp, format) in [
        (NVIDIA, "sm_90", "__nv_expf", "--emit=asm"),
        (AMD, "gfx90a", "__ocml_exp_f32", "--emit=obj"),
    ] {
        let folder = Folder::new();
        let library = folder.library(&clang);
        for source in [EXP, &calling(exp, "float", "float")] {
            let module = link(target, &[&library], &["--emit=llvm"], source).success();
            assert_contains(&module, MARK);
            assert_contains(&module, &format!("define internal float @{exp}("));
            assert!(!module.contains("never_called") && !module.contains("take_ticket"));
            // The library has no `tanh`.
            assert_eq!(module.contains("mlir_atomics_tanh_f32"), source == EXP);
            let code = link(target, &[&library], &[format], source).success();
            assert!(!code.contains(".extern"), "{code}");
        }
    }
}

#[test]
fn approximations_and_intrinsics_use_the_library() {
    let folder = Folder::new();
    let library = folder.library(&NVIDIA);
    let ptx = |source: &str| link("sm_90", &[&library], &["--emit=asm"], source).success();
    let constant = |value: f32| format!("0f{:08X}", value.to_bits());
    let fast = EXP.replace("exp %x", "exp %x fastmath<afn>");
    assert_contains(&ptx(&fast), &constant(54321.0));
    assert_contains(
        &ptx(&calling("llvm.exp.f32", "float", "float")),
        &constant(12345.0),
    );
    // The library's own intrinsic gets our formula.
    assert!(!ptx(&calling("logarithm", "float", "float")).contains(".extern"));
}

#[test]
fn upstreams_attribute_links_too() {
    let folder = Folder::new();
    let module = |path: &str| {
        format!("gpu.module @m [#nvvm.target<chip = \"sm_80\", link = [{path}]>] {{ {EXP} }}")
    };
    let named = module(&format!("{:?}", folder.library(&NVIDIA)));
    assert_contains(&opt(&["--emit=llvm"], named).success(), MARK);

    let missing = module("\"nowhere.bc\"");
    let error = opt(&["--emit=asm"], &missing).failure(1);
    assert_contains(&error, ":1:1: error: cannot link nowhere.bc: No such file");
    let unfinished = opt(&["--emit=llvm"], &missing);
    assert_contains(&unfinished.success(), "mlir_atomics_exp_f32");
    assert_contains(&unfinished.stderr, "warning: there is no nowhere.bc");

    let library = folder.library(&AMD);
    let target = format!("#rocdl.target<chip = \"gfx90a\", link = [{library:?}]>");
    let source = format!("gpu.module @m [{target}] {{ {EXP} }}");
    assert_contains(&opt(&["--emit=llvm"], source).success(), MARK);
}

#[test]
fn a_librarys_questions_are_answered() {
    let folder = Folder::new();
    let optimised = ["--emit=llvm", "-O1"];
    let library = folder.library(&NVIDIA);
    let answer = |source: &str| link("sm_80", &[&library], &optimised, source).success();
    assert_contains(&answer(SETTING), "ret i32 80010");
    let flushes = "\n!llvm.module.flags = !{!0}\n!0 = !{i32 4, !\"nvvm-reflect-ftz\", i32 1}";
    assert_contains(&answer(&format!("{SETTING}{flushes}")), "ret i32 80011");

    let library = folder.library(&AMD);
    let answer = |files: &[&str]| link("gfx90a", files, &optimised, SETTING).success();
    assert_contains(&answer(&[&library]), "ret i32 901010");
    let control = folder.write(
        "daz.ll",
        "@__oclc_daz_opt = linkonce_odr addrspace(4) constant i8 1",
    );
    assert_contains(&answer(&[&library, &control]), "ret i32 901011");
}

#[test]
fn the_input_wins_and_then_the_earlier_library() {
    let folder = Folder::new();
    let library = folder.library(&NVIDIA);
    let giving = |value| format!("\ndefine i32 @from_elsewhere(i32 %x) {{ ret i32 {value} }}");
    let [first, second] = [1, 2].map(|value| folder.write(&format!("{value}.ll"), giving(value)));
    let source = calling("twice", "i32", "i32");
    for (files, source, result) in [
        ([&*first, &library, &second], source.clone(), 2),
        ([&*library, &second, &first], source.clone(), 4),
        ([&*first, &second, &library], source + &giving(3), 6),
    ] {
        let module = link("sm_90", &files, &["--emit=llvm", "-O1"], &source).success();
        let function = module
            .split_once("@f(")
            .unwrap()
            .1
            .split_once('}')
            .unwrap()
            .0;
        assert_contains(function, &format!("ret i32 {result}"));
    }
}

#[test]
fn linked_atomics_are_lowered_and_checked() {
    let folder = Folder::new();
    let library = folder.library(&NVIDIA);
    let flags = ["--emit=asm", "--audit", "--explain", "--deny=cas-loop"];
    let ticket = link(
        "sm_90",
        &[&library],
        &flags,
        &calling("take_ticket", "ptr", "i32"),
    );
    // LLVM alone makes a relaxed add of it.
    assert_contains(&ticket.success(), "fence.sc.sys");
    assert_contains(&ticket.stderr, "remark: in a linked library: ");
    let turn = link(
        "sm_90",
        &[&library],
        &flags,
        &calling("take_turn", "ptr", "i32"),
    );
    assert_contains(&turn.failure(1), "error: in a linked library: ");
}

#[test]
fn a_wrong_file_is_refused() {
    let folder = Folder::new();
    let library = folder.library(&AMD);
    let bytes = fs::read(&library).unwrap();
    let invalid = "define i32 @g() { %a = add i32 %a, 1\n ret i32 %a }";
    for (target, file, reason) in [
        ("gfx90a", "nowhere.bc", "No such file"),
        ("gfx90a", "docs", "it is not a file"),
        ("gfx90a", &folder.write("empty.bc", ""), "it is empty"),
        ("gfx90a", "README.md", "LLVM 22 cannot read it"),
        (
            "gfx90a",
            &folder.write("cut.bc", &bytes[..bytes.len() / 8 * 4]),
            "LLVM 22 cannot read it",
        ),
        (
            "gfx90a",
            &folder.write("invalid.ll", invalid),
            "LLVM 22 cannot read it",
        ),
        (
            "gfx942",
            &library,
            "it is for gfx90a, but the code is for gfx942",
        ),
        (
            "sm_90",
            &library,
            "it is for amdgcn-amd-amdhsa, but the code is for nvptx64",
        ),
        ("metal-3.2", &library, "this target has no device libraries"),
    ] {
        let error = link(target, &[file], &["--emit=llvm"], EXP).failure(1);
        assert_contains(&error, &format!("error: cannot link {file}: {reason}"));
    }
    let mistyped = link(
        "gfx90a",
        &[&library],
        &["--emit=llvm"],
        &calling("twice", "float", "i32"),
    );
    assert_contains(
        &mistyped.failure(1),
        "@twice is `i32 (i32)` in the linked library",
    );
}

#[cfg(target_arch = "x86_64")]
#[test]
fn linked_code_runs() {
    let folder = Folder::new();
    let flag = format!("--link={}", folder.library(&["-fPIC"]));
    let source = "llvm.func @take_ticket(!llvm.ptr) -> i32
      func.func @f(%p: !llvm.ptr, %v: i32) -> i32 {
        %ticket = llvm.call @take_ticket(%p) : (!llvm.ptr) -> i32
        return %ticket : i32
      }";
    let code = crate::support::Library::compile(source, &[&flag]);
    let (counter, take) = (std::sync::atomic::AtomicI32::new(7), code.update("f"));
    assert_eq!([take(&counter, 0i32), take(&counter, 0)], [7, 8]);
}
