//! Legalizes cases for each target, and compiles the expansions for this machine.

use super::{Case, Memory, memory::Entry};
use crate::support::{Library, opt};
use std::{collections::BTreeSet, sync::Arc};

pub const TARGETS: [&str; 9] = [
    "x86-64-v3",
    "x86-64",
    "metal-3.2",
    "metal-4.1",
    "gfx90a",
    "gfx942",
    "gfx1100",
    "sm_70",
    "sm_90",
];

/// What one or more targets made of a case.
pub struct Expansion {
    pub targets: Vec<&'static str>,
    pub text: String,
    entry: Entry,
    mask: u128,
}

impl Expansion {
    /// Gives the old value and the new one.
    pub fn run(&self, memory: &Memory, offset: usize, [a, b, c]: [u128; 3]) -> (u128, u128) {
        let mut slots = [a, b, c, 0, 0];
        self.entry.call(memory, offset, &mut slots);
        (slots[3] & self.mask, slots[4] & self.mask)
    }
}

pub struct Compiled {
    pub case: Case,
    pub expansions: Vec<Expansion>,
    twin: Option<(Entry, Memory)>,
    mask: u128,
}

impl Compiled {
    /// The value that the case must write over `x`.
    pub fn reference(&self, x: u128, [a, b, c]: [u128; 3]) -> u128 {
        let mut slots = [a, b, c, x, 0];
        match (&self.case.oracle, &self.twin) {
            (Some(oracle), _) => slots[4] = oracle(x, [a, b, c]),
            (_, Some((twin, unused))) => twin.call(unused, 0, &mut slots),
            _ => unreachable!("a case without an oracle has a twin"),
        }
        slots[4] & self.mask
    }
}

/// Whether the target has no compare-exchange of the case's size.
fn must_refuse(target: &str, case: &Case) -> bool {
    let widest = match target {
        "x86-64-v3" | "sm_90" => 16,
        _ if target.starts_with("metal") => 4,
        _ => 8,
    };
    case.indivisible_size() > widest || !case.indivisible_size().is_power_of_two()
}

pub(super) fn helpers(cases: &[&Case]) -> String {
    let texts = cases
        .iter()
        .map(|case| case.helpers.replace("$T", &case.ty.name) + "\n");
    texts.collect::<BTreeSet<_>>().into_iter().collect()
}

/// Writes out each affine map and set where it is used, so that a function stands alone.
fn without_aliases(module: &str) -> String {
    let aliases = module.lines().take_while(|line| line.starts_with('#'));
    let mut aliases = Vec::from_iter(aliases.filter_map(|line| line.split_once(" = ")));
    // `#map` is the start of `#map1`.
    aliases.sort_by_key(|(name, _)| std::cmp::Reverse(name.len()));
    let expand = |text: String, (name, value): (&str, &str)| text.replace(name, value);
    aliases.into_iter().fold(module.into(), expand)
}

/// The functions of the cases' legalized module. Case `n` is `@case_n`.
fn legalize(target: &str, cases: &[Case]) -> Vec<String> {
    let flags = [
        &format!("--target={target}"),
        "--convert-atomic-to-mem",
        "--legalize-mem",
    ];
    let shared = helpers(&cases.iter().collect::<Vec<_>>());
    let (mut accepted, mut refused, mut refused_lines) = (shared.clone(), shared, Vec::new());
    for (number, case) in cases.iter().enumerate() {
        let function = case.function(&format!("case_{number}"));
        if must_refuse(target, case) {
            let first = refused.lines().count() + 1;
            refused_lines.push((first..first + function.lines().count(), case));
            refused += &function;
        } else {
            accepted += &function;
        }
    }
    if !refused_lines.is_empty() {
        let errors = opt(&flags, refused).failure(1);
        let places = errors.lines().filter(|line| line.contains(": error: "));
        let lines: Vec<usize> = places
            .filter_map(|line| line.split(':').nth(1)?.parse().ok())
            .collect();
        for (range, case) in refused_lines {
            let is_refused = lines.iter().any(|line| range.contains(line));
            assert!(is_refused, "{target} accepts\n{}", case.function("case"));
        }
    }
    let mut functions = Vec::<String>::new();
    for line in without_aliases(&opt(&flags, accepted).success()).lines() {
        let Some(line) = line.strip_prefix("  ") else {
            continue;
        };
        if !line.starts_with([' ', '}', '^']) {
            functions.push(String::new());
        }
        *functions.last_mut().unwrap() += &format!("{line}\n");
    }
    functions
}

/// Compiles each distinct expansion once, and asserts that targets refuse what they must.
pub fn compile(cases: Vec<Case>, targets: &[&'static str]) -> Vec<Compiled> {
    let mut distinct = vec![Vec::<(String, Vec<&str>)>::new(); cases.len()];
    let mut others = BTreeSet::new();
    for &target in targets {
        for function in legalize(target, &cases) {
            let Some(rest) = function.strip_prefix("func.func @case_") else {
                others.insert(function);
                continue;
            };
            let found = &mut distinct[rest.split_once('(').unwrap().0.parse::<usize>().unwrap()];
            match found.iter_mut().find(|(text, _)| *text == function) {
                Some((_, targets)) => targets.push(target),
                None => found.push((function, vec![target])),
            }
        }
    }
    let mut source: String = others.into_iter().collect();
    for found in &distinct {
        for (variant, (text, _)) in found.iter().enumerate() {
            source += &text.replacen('(', &format!("_{variant}("), 1);
        }
    }
    let library = Arc::new(Library::compile(&source, &["--target=x86-64-v3"]));
    let twins = compile_twins(&cases);
    let numbered = cases.into_iter().zip(distinct).enumerate();
    let compiled = numbered.map(|(number, (case, found))| {
        let (stride, mask) = (case.stride(), case.ty.mask());
        let has_target = targets.iter().any(|target| !must_refuse(target, &case));
        assert_eq!(found.is_empty(), !has_target);
        let expansions = found
            .into_iter()
            .enumerate()
            .map(|(variant, (text, targets))| {
                let entry = Entry::new(&library, &format!("case_{number}_{variant}"), stride);
                Expansion {
                    targets,
                    text,
                    entry,
                    mask,
                }
            });
        let twin = || {
            (
                Entry::new(&twins, &format!("twin_{number}"), stride),
                Memory::filled_with(|| 0),
            )
        };
        Compiled {
            expansions: expansions.collect(),
            twin: case.oracle.is_none().then(twin),
            mask,
            case,
        }
    });
    compiled.collect()
}

/// Plain bf16 code calls this, and older C runtimes lack it. The expansions must do without.
pub const ROUND_TO_BF16: &str = "func.func @__truncsfbf2(%value: f32) -> bf16 {
  %c1 = arith.constant 1 : i32
  %c16 = arith.constant 16 : i32
  %half = arith.constant 0x7fff : i32
  %nan = arith.constant 0x7fc0 : i16
  %bits = arith.bitcast %value : f32 to i32
  %high = arith.shrui %bits, %c16 : i32
  %odd = arith.andi %high, %c1 : i32
  %bias = arith.addi %half, %odd : i32
  %sum = arith.addi %bits, %bias : i32
  %shifted = arith.shrui %sum, %c16 : i32
  %rounded = arith.trunci %shifted : i32 to i16
  %is_nan = arith.cmpf uno, %value, %value : f32
  %result = arith.select %is_nan, %nan, %rounded : i16
  %float = arith.bitcast %result : i16 to bf16
  return %float : bf16
}
";

fn compile_twins(cases: &[Case]) -> Arc<Library> {
    let plain = || {
        cases
            .iter()
            .enumerate()
            .filter(|(_, case)| case.oracle.is_none())
    };
    let mut source = helpers(&plain().map(|(_, case)| case).collect::<Vec<_>>()) + ROUND_TO_BF16;
    source.extend(plain().map(|(number, case)| case.twin(&format!("twin_{number}"))));
    Arc::new(Library::compile(&source, &["--target=x86-64-v3", "-O1"]))
}
