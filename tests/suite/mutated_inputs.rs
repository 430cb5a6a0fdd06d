//! Whatever is done to a snapshot case, the tool gives output or an error with its place.
//!
//! `MUTATION_SEEDS=20` runs more seeds than the default of one.

use crate::support::{ADD, Run, assert_contains, opt, repository, update_with};
use regex::{Captures, Regex};
use std::{collections::BTreeSet, env, fs, sync::LazyLock};

const MUTANTS_PER_CASE: usize = 12;

/// These come with status 1 and a place, but the input should have been refused before.
const CRASHES: [&str; 4] = [
    "panicked",
    "internal error",
    "LLVM cannot compile",
    "the LLVM IR is invalid",
];

/// A word swapped for another of its line mostly still parses, and so reaches the passes.
const RELATED_WORDS: [&str; 10] = [
    "relaxed acquire release acq_rel seq_cst",
    "thread subgroup workgroup cluster device system",
    "i1 i7 i8 i16 i32 i64 i128 i256 si32 index f8E4M3FN f16 bf16 f32 f64 f80 f128 !llvm.ptr \
     vector<2xf16> vector<3xi8> vector<[4]xi32> complex<f32>",
    "arith.addi arith.subi arith.muli arith.andi arith.ori arith.xori arith.maxsi arith.minui \
     arith.divui arith.shli",
    "arith.addf arith.subf arith.mulf arith.maximumf arith.minnumf arith.remf",
    "add sub and or xor nand xchg umin smax fadd",
    "global workgroup private fat_raw_buffer",
    "0 1 2 3 4 5 7 8 270 -1 4294967296",
    "%p %v %x %y %old %new",
    "func.func gpu.func llvm.func",
];

static TOKEN: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"[%@#!^]?[A-Za-z_][\w.]*|%?\d+|->|\S").unwrap());
static LOCATED_ERROR: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"^<stdin>:([1-9]\d*):[1-9]\d*: error: \S").unwrap());

/// The cases without their comments, in a fixed order.
fn cases() -> Vec<String> {
    let entries = fs::read_dir(repository().join("snapshots")).unwrap();
    let paths: BTreeSet<_> = entries.map(|entry| entry.unwrap().path()).collect();
    let comment = Regex::new(r"//.*").unwrap();
    (paths.iter())
        .filter(|path| path.extension().is_some_and(|it| it == "mlir"))
        .map(|path| fs::read_to_string(path).unwrap())
        .map(|source| comment.replace_all(&source, "").trim().to_owned())
        .collect()
}

fn mutate(source: &str, random: &mut fastrand::Rng) -> String {
    let tokens: Vec<_> = TOKEN.find_iter(source).collect();
    let [first, second] = [(); 2].map(|()| *random.choice(&tokens).unwrap());
    let mut lines: Vec<_> = source.lines().collect();
    let line = random.usize(..lines.len());
    let rewrite = |edit: &dyn Fn(regex::Match) -> Option<String>| {
        let each = |found: &Captures| edit(found.get(0).unwrap()).unwrap_or(found[0].into());
        TOKEN.replace_all(source, each).into_owned()
    };
    match random.u8(..12) {
        0 => rewrite(&|token| (token == first).then(String::new)),
        1 => rewrite(&|token| {
            let mut pairs = [(first, second), (second, first)].into_iter();
            pairs.find_map(|(from, to)| (token == from).then(|| to.as_str().into()))
        }),
        2 => {
            lines.insert(line, lines[line]);
            lines.join("\n")
        }
        3 => {
            lines.remove(line);
            lines.join("\n")
        }
        choice => {
            let words = RELATED_WORDS.map(|words| words.split(' ').collect::<Vec<_>>());
            let with_relatives = tokens.iter().filter_map(|token| {
                let related = words.iter().find(|it| it.contains(&token.as_str()))?;
                Some((*token, related))
            });
            let Some((chosen, related)) = random.choice(with_relatives.collect::<Vec<_>>()) else {
                return source.into();
            };
            let word = *random.choice(related).unwrap();
            // A type has to change everywhere for the function to stay valid.
            let everywhere = choice >= 7;
            rewrite(&|token| {
                let is_hit = token == chosen || everywhere && token.as_str() == chosen.as_str();
                is_hit.then(|| word.into())
            })
        }
    }
}

/// The lines that a run's errors point at, or None if it ended in any other way than it should.
fn error_lines(run: &Run) -> Option<Vec<usize>> {
    let errors = run.stderr.lines().filter(|line| line.contains("error:"));
    let lines: Vec<_> = errors
        .map(|line| LOCATED_ERROR.captures(line)?[1].parse().ok())
        .collect::<Option<_>>()?;
    let is_clean = run.status == Some(i32::from(!lines.is_empty()))
        && !run.stderr.contains("<stdin>:1:1:")
        && !CRASHES.iter().any(|sign| run.stderr.contains(sign));
    is_clean.then_some(lines)
}

/// Runs the mutants together, then again those without an error: one's error would hide another's
/// silent failure.
fn all_end_well(flags: &[&str], mutants: &[String]) -> bool {
    let flags = [flags, &["--split-input-file"]].concat();
    let Some(lines) = error_lines(&opt(&flags, mutants.join("\n// -----\n"))) else {
        return false;
    };
    let mut next_line = 1;
    let mut accepted = mutants.to_vec();
    accepted.retain(|mutant| {
        let first_line = next_line;
        next_line += mutant.split('\n').count() + 1;
        !(lines.iter()).any(|line| (first_line..next_line).contains(line))
    });
    lines.is_empty() || opt(&flags, accepted.join("\n// -----\n")).status == Some(0)
}

fn check(conversion: &str, emit: &str, first_seed: u64) {
    let flags = [conversion, emit];
    let seeds = env::var("MUTATION_SEEDS").map_or(1, |count| count.parse().unwrap());
    let mut faults = Vec::new();
    for seed in first_seed..first_seed + seeds {
        let random = &mut fastrand::Rng::with_seed(seed);
        for case in cases() {
            let mut mutants = vec![case; MUTANTS_PER_CASE];
            for mutant in &mut mutants {
                for _ in 0..random.u8(1..=2) {
                    *mutant = mutate(mutant, random);
                }
                // With a blank first line, an error at 1:1 can only be one that lost its place.
                mutant.insert(0, '\n');
            }
            if all_end_well(&flags, &mutants) {
                continue;
            }
            let mut alone = mutants.iter().map(|mutant| (mutant, opt(&flags, mutant)));
            faults.push(match alone.find(|(_, run)| error_lines(run).is_none()) {
                Some((mutant, run)) => format!("status {:?}\n{}{mutant}", run.status, run.stderr),
                None => format!("only together:\n{}", mutants.join("\n// -----\n")),
            });
        }
    }
    assert!(faults.is_empty(), "{flags:?}\n{}", faults.join("\n\n"));
}

#[test]
fn metal() {
    check("--convert-atomic-to-air", "--emit=llvm", 1000);
}

#[test]
fn metal_source() {
    check("--convert-atomic-to-air", "--emit=msl", 5000);
}

#[test]
fn amdgpu() {
    check("--convert-atomic-to-amdgpu", "--emit=asm", 2000);
}

#[test]
fn x86() {
    check("--convert-atomic-to-x86", "--emit=asm", 3000);
}

#[test]
fn aarch64() {
    check("--convert-atomic-to-aarch64", "--emit=asm", 6000);
}

#[test]
fn nvptx() {
    check("--convert-atomic-to-nvptx", "--emit=asm", 4000);
}

#[test]
fn a_generic_update_needs_an_index_for_each_dimension() {
    let source = "func.func @f(%m: memref<4xi32>) {
        %old = memref.generic_atomic_rmw %m[] : memref<4xi32> {
        ^bb0(%x: i32):
          memref.atomic_yield %x : i32
        }
        return
      }";
    let error = opt(&["--convert-atomic-to-x86"], source).failure(1);
    assert_contains(&error, "<stdin>:2:16: error: a memref of rank 1 needs");
}

#[test]
fn a_ragged_vector_works_in_private_memory() {
    let source = "func.func @f(%p: !llvm.ptr<5>) -> vector<3xi8> {
        %old = mem.load relaxed device %p : !llvm.ptr<5> -> vector<3xi8>
        return %old : vector<3xi8>
      }";
    let code = opt(&["--convert-atomic-to-amdgpu", "--emit=llvm"], source).success();
    assert_contains(&code, "load i24");
}

#[test]
fn x86_extends_a_32_bit_pointer() {
    // The caller has zero-extended the unsigned one.
    for (pointer, extension) in [("ptr<270>", "movslq"), ("ptr<271>", "(%rdi)")] {
        let source = update_with(ADD).replace("ptr", pointer);
        let code = opt(&["--convert-atomic-to-x86", "--emit=asm"], source).success();
        assert_contains(&code, extension);
        assert_contains(&code, "xadd");
    }
}

#[test]
fn an_element_type_that_llvm_lacks_is_refused() {
    for ty in ["f8E4M3FN", "index", "complex<f32>"] {
        let source = format!(
            "llvm.func @f(%p: !llvm.ptr) -> !llvm.ptr {{
               %next = llvm.getelementptr %p[1] : (!llvm.ptr) -> !llvm.ptr, {ty}
               llvm.return %next : !llvm.ptr
             }}"
        );
        let error = opt(&["--convert-atomic-to-x86", "--emit=llvm"], source).failure(1);
        assert_contains(&error, "<stdin>:2:24: error: LLVM has no type");
    }
}
