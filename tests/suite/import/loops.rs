//! Hand-written compare-exchange loops, as real compilers leave them. `tests/inputs/loops` says what
//! becomes of each.

use crate::support::{assert_contains, opt, opt_file, repository, run};
use regex::Regex;
use std::{fs, path::Path, process::Command, sync::LazyLock};

const CAS_LOOP: &str = "tests/inputs/faults/hosts/cas-loop.ll";
const STAYS: &str = "this compare-exchange loop stays as it is written";

struct Source {
    /// Each function's name, and what becomes of it.
    expected: Vec<(String, String)>,
    ir: String,
    is_llvm: bool,
}

fn tool(name: &str) -> Command {
    Command::new(
        Path::new(mlir_atomics_build::LLVM_PREFIX)
            .join("bin")
            .join(name),
    )
}

fn clang(flags: &str) -> Option<Command> {
    let mut clang = tool("clang");
    clang.args(
        "-S -emit-llvm -w -fPIC -o -"
            .split(' ')
            .chain(flags.split(' ')),
    );
    Some(clang)
}

fn source(file: &str, compiler: Option<Command>) -> Source {
    let path = repository().join("tests/inputs/loops").join(file);
    let text = fs::read_to_string(&path).unwrap();
    let comments = Regex::new(r"(?m)^// (\w+): (.*)$").unwrap();
    Source {
        expected: Vec::from_iter(
            comments
                .captures_iter(&text)
                .map(|it| (it[1].into(), it[2].into())),
        ),
        is_llvm: compiler.is_some(),
        ir: compiler.map_or(text.clone(), |mut it| run(it.arg(&path), b"").success()),
    }
}

static SOURCES: LazyLock<[Source; 5]> = LazyLock::new(|| {
    let mut rustc = Command::new("rustc");
    let flags = "-O --edition=2024 --crate-type=lib -Cpanic=abort -Awarnings --emit=llvm-ir -o -";
    rustc.args(flags.split(' '));
    [
        source("loops.c", clang("-O2 -fopenmp")),
        source("loops.c", clang("-O1 -g -fopenmp")),
        source("loops.cpp", clang("-O2 -std=c++20")),
        source("loops.rs", Some(rustc)),
        source("loops.mlir", None),
    ]
});

/// The text of one function, and the numbers of its lines.
fn function<'a>(module: &'a str, name: &str) -> (&'a str, std::ops::Range<usize>) {
    let pattern =
        format!(r"(?ms)^( *)(define|func.func|llvm.func) [^\n]*@{name}\(.*?^ {{0,2}}\}}$");
    let found = Regex::new(&pattern).unwrap().find(module).expect(name);
    let first = module[..found.start()].lines().count() + 1;
    (
        found.as_str(),
        first..first + found.as_str().lines().count(),
    )
}

/// `{{.*}}` in `expected` stands for anything.
#[track_caller]
fn assert_matches(text: &str, expected: &str) {
    let pattern = Vec::from_iter(expected.split("{{.*}}").map(regex::escape)).join(".*");
    assert!(
        Regex::new(&pattern).unwrap().is_match(text),
        "no `{expected}` in:\n{text}"
    );
}

/// The diagnostics on a function's lines.
fn said_of(source: &Source, name: &str, stderr: &str) -> String {
    // An MLIR function ends at the next comment.
    let (text, mut lines) = function(&source.ir, name);
    if !source.is_llvm {
        let rest = &source.ir[source.ir.find(text).unwrap()..];
        lines.end = lines.start + rest.lines().take_while(|line| *line != "}").count();
    }
    let number = |line: &str| {
        line.strip_prefix("<stdin>:")?
            .split(':')
            .next()?
            .parse()
            .ok()
    };
    let is_own = |line: &&str| number(line).is_some_and(|it| lines.contains(&it));
    Vec::from_iter(stderr.lines().filter(is_own)).join("\n")
}

#[test]
fn loops_in_mlir_fold_or_say_why_they_stay() {
    for source in &*SOURCES {
        let folded = opt(
            &["--import-atomics", "--convert-atomic-to-mem", "--explain"],
            &source.ir,
        );
        let output = folded.success();
        assert!(source.expected.len() >= 3);
        for (name, expected) in &source.expected {
            let (text, said) = (
                function(&output, name).0,
                said_of(source, name, &folded.stderr),
            );
            if let Some(reason) = expected.strip_prefix("stays") {
                assert_matches(&said, &format!("warning: {STAYS}{reason}"));
                assert!(
                    !text.contains("mem.update") && !text.contains("mem.rmw"),
                    "{text}"
                );
            } else {
                assert_matches(text, expected);
                assert!(
                    !text.contains("mem.cmpxchg") && said.is_empty(),
                    "{text}\n{said}"
                );
            }
        }
    }
}

#[test]
fn loops_in_a_kept_llvm_module_meet_the_same_end() {
    for source in SOURCES.iter().filter(|source| source.is_llvm) {
        let lowered = opt(
            &["--convert-atomic-to-x86", "--emit=llvm", "--explain"],
            &source.ir,
        );
        let output = lowered.success();
        run(
            tool("opt").args(["-passes=verify", "-disable-output"]),
            output.as_bytes(),
        )
        .success();
        assert!(!output.contains("freeze"), "{output}");
        for (name, expected) in &source.expected {
            let (text, said) = (
                function(&output, name).0,
                said_of(source, name, &lowered.stderr),
            );
            match expected.split(' ').collect::<Vec<_>>()[..] {
                ["mem.rmw", kind @ ("add" | "sub"), ordering] => {
                    let ordering = ordering.replace("relaxed", "monotonic");
                    assert_matches(text, &format!("atomicrmw {kind} {{{{.*}}}} {ordering}"));
                    assert!(
                        !text.contains("cmpxchg") && !text.contains("br i1"),
                        "{text}"
                    );
                }
                _ => match expected.strip_prefix("stays") {
                    Some(reason) => assert_matches(&said, &format!("warning: {STAYS}{reason}")),
                    None => assert!(
                        !said.contains("warning") && said.contains("remark"),
                        "{said}"
                    ),
                },
            }
        }
    }
}

#[test]
fn a_loop_that_stays_is_only_mentioned_to_those_who_ask() {
    let source = &SOURCES[4].ir;
    let quiet = opt(&["--import-atomics"], source);
    assert_eq!((quiet.status, &*quiet.stderr), (Some(0), ""));
    let volatile = fs::read_to_string(repository().join(CAS_LOOP))
        .unwrap()
        .replace("cmpxchg", "cmpxchg volatile");
    for (source, pass) in [
        (source, "--convert-atomic-to-x86"),
        (&volatile, "--convert-atomic-to-nvptx"),
    ] {
        let lower = |flag| opt(&[pass, "--emit=llvm", flag], source).stderr;
        assert_contains(&lower("--deny=cas-loop"), STAYS);
        // The audit checks the loop's atomics like any other.
        let audited = opt(&[pass, "--emit=asm", "--audit"], source);
        assert_eq!((audited.status, &*audited.stderr), (Some(0), ""));
    }
    // An exchange that is tried once for each element is no retry loop.
    let once = "void f(int *p, int n, int *won) {
        for (int i = 0; i < n; i++) if (__sync_bool_compare_and_swap(p + i, 0, 1)) ++*won; }";
    let once = run(&mut clang("-O1 -x c -").unwrap(), once.as_bytes()).success();
    assert_eq!(opt(&["--import-atomics", "--explain"], once).stderr, "");
}

#[test]
fn a_raised_add_is_one_instruction_and_merges() {
    let lower = |flag| {
        let flags = ["--convert-atomic-to-nvptx", "--target=sm_90", "--emit=asm"];
        let lowered = opt_file(
            &[&flags[..], &["--deny=cas-loop", "--audit", flag]].concat(),
            CAS_LOOP,
        );
        assert!(!lowered.stderr.contains("warning"), "{}", lowered.stderr);
        lowered.success()
    };
    let alone = lower("--merge-lanes=off");
    assert_matches(&alone, ".relaxed.gpu.global.add.");
    assert!(
        !alone.contains(".cas.") && !alone.contains("bra") && !alone.contains("ld.relaxed"),
        "{alone}"
    );
    assert_contains(&lower("--merge-lanes=on"), "shfl");
}

#[test]
fn a_raised_float_add_flushes_only_where_the_loop_did() {
    let source = fs::read_to_string(repository().join(CAS_LOOP)).unwrap().replace(
        "%new = add i32 %old, %v",
        "%x = bitcast i32 %old to float\n%y = fadd float %x, 1.0\n%new = bitcast float %y to i32",
    );
    let flushing = source.replace("%v) {", "%v) \"denormal-fp-math-f32\"=\"preserve-sign\" {");
    let native = Regex::new(r"(atom|red)\S*global\S*\.add\S*\.f32").unwrap();
    for promises in ["--assume=no_nan", "--assume=reassoc,reduction"] {
        let flags = [
            "--convert-atomic-to-nvptx",
            "--target=sm_90",
            "--emit=asm",
            promises,
        ];
        let kept = opt(&flags, &source).success();
        assert!(!native.is_match(&kept) && kept.contains(".cas."), "{kept}");
        assert!(native.is_match(&opt(&flags, &flushing).success()));
    }
    for target in ["--target=gfx908", "--target=gfx90a"] {
        let lower = |source: &str| {
            let (_, portable) = source.split_once('\n').unwrap();
            let flags = ["--convert-atomics", "--emit=asm", "--assume=coarse_grained"];
            let flags = [&flags[..], &[target]].concat();
            opt(&flags, portable.replace("ptx_kernel", "")).success()
        };
        assert_contains(&lower(&source), "cmpswap");
        assert_contains(&lower(&flushing), "global_atomic_add_f32");
    }
}

#[test]
fn a_raised_body_may_have_types_that_llvm_lacks() {
    let bodies = [
        "%x = arith.bitcast %old : i32 to f32
         %is_low = arith.cmpf olt, %x, %limit : f32
         %i = scf.if %is_low -> index { scf.yield %low : index } else { scf.yield %high : index }
         %new = arith.index_cast %i : index to i32",
        "%bytes = llvm.bitcast %old : i32 to vector<4xi8>
         %x = arith.bitcast %bytes : vector<4xi8> to vector<4xf8E5M2>
         %y = arith.mulf %x, %x : vector<4xf8E5M2>
         %bits = arith.bitcast %y : vector<4xf8E5M2> to vector<4xi8>
         %new = llvm.bitcast %bits : vector<4xi8> to i32",
        "%square = vector.broadcast %old : i32 to vector<2x2xi32>
         %x = arith.bitcast %square : vector<2x2xi32> to vector<2x2xf32>
         %y = arith.fptosi %x : vector<2x2xf32> to vector<2x2xi32>
         %new = vector.extract %y[1, 1] : i32 from vector<2x2xi32>",
    ];
    let with_loop = |(index, body)| {
        format!(
            "func.func @f{index}(%p: !llvm.ptr, %guess: i32, %limit: f32, %low: index, %high: index) {{
               cf.br ^try(%guess : i32)
             ^try(%old: i32):
               {body}
               %pair = llvm.cmpxchg %p, %old, %new monotonic monotonic : !llvm.ptr, i32
               %found = llvm.extractvalue %pair[0] : !llvm.struct<(i32, i1)>
               %ok = llvm.extractvalue %pair[1] : !llvm.struct<(i32, i1)>
               cf.cond_br %ok, ^done, ^try(%found : i32)
             ^done:
               return
             }}\n"
        )
    };
    let source = String::from_iter(bodies.iter().enumerate().map(with_loop));
    let raised = opt(&["--import-atomics"], source).success();
    assert_eq!(raised.matches("atomic.modify").count(), bodies.len());
    opt(&["--convert-atomic-to-x86", "--emit=llvm"], raised).success();
}

#[test]
fn cuda_loops_become_adds_and_combine() {
    let flags = "-O2 -x cuda --cuda-device-only -nocudainc -nocudalib --cuda-gpu-arch=sm_90 --cuda-feature=+ptx80";
    let source = source("loops.cu", clang(flags)).ir;
    let flags = [
        "--convert-atomic-to-nvptx",
        "--target=sm_90",
        "--emit=asm",
        "--explain",
    ];
    let lowered = opt(
        &[&flags[..], &["--assume=reduction", "--combine=on"]].concat(),
        source,
    );
    let output = lowered.success();
    assert_matches(&output, "global.add.f64");
    assert_contains(&output, ".shared");
    assert!(!lowered.stderr.contains("result is used"));
    assert!(!output.contains("global.cas"), "{output}");
    assert!(!lowered.stderr.contains("warning"), "{}", lowered.stderr);
}

/// Every function applies one operation with one operand, so the final value and the sorted results
/// are the same in any order of the threads.
#[cfg(target_arch = "x86_64")]
#[test]
#[allow(unsafe_code)]
fn raised_loops_race_to_the_same_results_as_the_written_ones() {
    use std::{sync::atomic::AtomicU32, thread};
    const STUBS: &[u8] = b"volatile unsigned step; unsigned opaque(unsigned x) { return x; }";

    let folder = tempfile::tempdir().unwrap();
    let load = |name: String, ir: &str| {
        let [input, shared] =
            ["ll", "so"].map(|extension| folder.path().join(&name).with_extension(extension));
        fs::write(&input, ir).unwrap();
        let mut clang = tool("clang");
        run(
            clang
                .arg(input)
                .args("-w -shared -fPIC -x c - -o".split(' '))
                .arg(&shared),
            STUBS,
        )
        .success();
        // SAFETY: the object has no initialisers.
        unsafe { libloading::Library::new(shared) }.unwrap()
    };
    let race = |library: &libloading::Library, name: &str| {
        // SAFETY: every function of the inputs has this signature.
        let update =
            *unsafe { library.get::<extern "C" fn(&AtomicU32, u32) -> u32>(name.as_bytes()) }
                .unwrap();
        let location = AtomicU32::new(1);
        let work = || Vec::from_iter((0..20_000).map(|_| update(&location, 3)));
        let threads = thread::scope(|scope| {
            [(); 3]
                .map(|()| scope.spawn(work))
                .map(|it| it.join().unwrap())
        });
        let mut results = threads.concat();
        results.sort_unstable();
        (location.into_inner(), results)
    };
    let flags = ["--convert-atomic-to-x86", "--target=x86-64", "--emit=llvm"];
    for (index, source) in SOURCES.iter().enumerate() {
        // A volatile exchange keeps MLIR's loops as they are written.
        let written = match source.is_llvm {
            true => source.ir.clone(),
            false => {
                let volatile = source
                    .ir
                    .replace("system %guess,", "system volatile %guess,")
                    .replace("system %expected,", "system volatile %expected,")
                    .replace("llvm.cmpxchg", "llvm.cmpxchg volatile");
                opt(&flags, volatile).success()
            }
        };
        let mut libraries = vec![load(
            format!("raised{index}"),
            &opt(&flags, &source.ir).success(),
        )];
        if source.is_llvm {
            let imported = opt(&["--import-atomics"], &source.ir).success();
            libraries.push(load(
                format!("imported{index}"),
                &opt(&flags, imported).success(),
            ));
        }
        let written = load(format!("written{index}"), &written);
        for (name, _) in source
            .expected
            .iter()
            .filter(|(_, it)| !it.starts_with("stays"))
        {
            let expected = race(&written, name);
            assert!(
                libraries.iter().all(|it| race(it, name) == expected),
                "{name} of input {index}"
            );
        }
    }
}
