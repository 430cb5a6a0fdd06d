//! Which instruction each body folds to. `differential` checks that the values are right.

use crate::support::{assert_contains, opt, update_with};
use regex::Regex;
use std::fmt::Write;

const FOLD: &[&str] = &["--convert-atomic-to-mem", "--split-input-file"];

/// The kind, `cmpxchg` or `cas` of each atomic.
fn instructions(source: &str) -> Vec<String> {
    let text = opt(FOLD, source).success();
    let atomic = Regex::new(r"mem\.(?:rmw (\w+)|(cmpxchg) |update)").unwrap();
    let name = |found: regex::Captures| {
        found
            .get(1)
            .or(found.get(2))
            .map_or("cas", |m| m.as_str())
            .into()
    };
    atomic.captures_iter(&text).map(name).collect()
}

#[test]
fn the_sample_bodies_fold_as_they_say() {
    let source = include_str!("../inputs/bodies.mlir");
    let expected = source
        .lines()
        .filter_map(|line| line.strip_prefix("// EXPECT: ")?.split(' ').next());
    assert_eq!(instructions(source), Vec::from_iter(expected));
}

#[test]
fn other_spellings_fold_and_near_misses_do_not() {
    let lines = include_str!("../inputs/spellings.txt").lines();
    let lines: Vec<&str> = lines
        .filter(|line| !line.is_empty() && !line.starts_with('#'))
        .collect();
    let found =
        instructions(&Vec::from_iter(lines.iter().map(|line| function(line))).join("// -----\n"));
    assert_eq!(found.len(), lines.len());
    let wrong = lines
        .iter()
        .zip(found)
        .filter(|(line, found)| !line.starts_with(&format!("{found} ")));
    assert_eq!(Vec::from_iter(wrong), []);
}

pub fn function(line: &str) -> String {
    let (ty, statements) = line.split_once(' ').unwrap().1.split_once(": ").unwrap();
    let constants: &[_] = match ty.chars().next() {
        Some('i') => &[("zero", "0"), ("one", "1"), ("ones", "-1")],
        Some('f' | 'b') => &[("zero", "0.0"), ("one", "1.0")],
        _ => &[],
    };
    let mut text =
        "func.func @f(%address: !llvm.ptr, %a: T, %b: T, %c: i1) -> (T, T) {\n".to_owned();
    for (name, value) in constants {
        writeln!(text, "%{name} = arith.constant {value} : T").unwrap();
    }
    let end = if statements.contains("atomic.yield") {
        ""
    } else {
        "atomic.yield %n : T"
    };
    let body = statements.replace("; ", "\n");
    let atomic = format!(
        "%old, %new = atomic.modify relaxed device %address : !llvm.ptr -> T {{\n^bb0(%x: T):\n{body}\n{end}\n}}"
    );
    format!("{text}{atomic}\nreturn %old, %new : T, T\n}}\n").replace('T', ty)
}

#[test]
fn regrouping_drops_overflow_flags() {
    let body = "%t = arith.addi %x, %v overflow<nsw> : i32\n%n = arith.addi %t, %v overflow<nsw> : i32\natomic.yield %n : i32";
    let text = opt(FOLD, update_with(body)).success();
    assert_contains(&text, "arith.addi %arg1, %arg1 : i32");
    assert!(!text.contains("nsw"), "{text}");
}

#[test]
fn a_guarded_division_stays_guarded() {
    let line = "add i32: %n = scf.if %c -> T { %q = arith.divui %a, %b : T; %t = arith.addi %x, %q : T; scf.yield %t : T } else { scf.yield %x : T }";
    let text = opt(FOLD, function(line)).success();
    assert!(
        Regex::new(r"scf.if %arg3 .*\n.*arith.divui")
            .unwrap()
            .is_match(&text),
        "{text}"
    );
}

#[test]
fn a_path_that_traps_keeps_its_effects_before_the_instruction() {
    let line = "add i32: cf.cond_br %c, ^bad, ^good; ^bad: llvm.store %b, %address : T, !llvm.ptr; llvm.intr.trap; llvm.unreachable; ^good: %n = arith.addi %x, %a : T";
    let text = opt(FOLD, function(line)).success();
    let order = r"(?s)scf.if %arg3 \{\s*llvm.store.*scf.if %arg3 \{\s*llvm.intr.trap.*mem.rmw add";
    assert!(Regex::new(order).unwrap().is_match(&text), "{text}");
}

#[test]
fn a_passthrough_can_mark_a_function_as_pure() {
    let source = update_with("%n = func.call @g(%v) : (i32) -> i32\natomic.yield %n : i32");
    for mark in [r#""memory(none)""#, r#"["memory", "0"]"#] {
        let external =
            format!("func.func private @g(i32) -> i32 attributes {{passthrough = [{mark}]}}");
        assert_eq!(instructions(&format!("{source}{external}")), ["xchg"]);
    }
}

fn chain(length: usize, operation: &str) -> String {
    let steps = (0..length).map(|i| format!("%t{} = arith.{operation} %t{i}, %v : i32\n", i + 1));
    update_with(&format!(
        "%t0 = arith.addi %x, %v : i32\n{}atomic.yield %t{length} : i32",
        String::from_iter(steps)
    ))
}

#[test]
fn a_long_body_folds_or_loops() {
    assert_eq!(instructions(&chain(10_000, "addi")), ["add"]);
    assert_eq!(instructions(&chain(10_000, "muli")), ["cas"]);
}

/// `@f0` to `@f{depth}`, each calling the next `calls` times.
fn call_tree(depth: usize, calls: usize) -> String {
    let mut text = update_with("%n = func.call @f0(%x) : (i32) -> i32\natomic.yield %n : i32");
    for level in 0..=depth {
        let calls = if level == depth { 0 } else { calls };
        let call = |i| {
            format!(
                "%t{} = func.call @f{}(%t{i}) : (i32) -> i32\n",
                i + 1,
                level + 1
            )
        };
        let body = String::from_iter((0..calls).map(call));
        writeln!(
            text,
            "func.func @f{level}(%t0: i32) -> i32 {{\n{body}return %t{calls} : i32\n}}"
        )
        .unwrap();
    }
    text
}

#[test]
fn bodies_past_a_limit_are_refused_at_a_location() {
    let recursive = call_tree(1, 1).replace("@f1(%t0) :", "@f0(%t0) :");
    let external = update_with("%n = func.call @g(%x) : (i32) -> i32\natomic.yield %n : i32")
        + "func.func private @g(i32) -> i32";
    let located = Regex::new(r"^<stdin>:\d+:\d+: error").unwrap();
    for (source, cause) in [
        (call_tree(40, 2), "100000 operations"),
        (call_tree(70, 1), "64 deep"),
        (recursive, "@f0 is recursive"),
        (external, "mark it memory(none)"),
    ] {
        let error = opt(&["--convert-atomic-to-x86"], source).failure(1);
        assert!(located.is_match(&error), "{error}");
        assert_contains(&error, cause);
    }
    assert_eq!(instructions(&call_tree(60, 1)), ["or"]);
}

#[test]
fn a_loop_holds_no_call_but_to_a_pure_external_function() {
    let pure = "llvm.func @g(i32) -> i32 attributes {memory_effects = #llvm.memory_effects<other = none, \
        argMem = none, inaccessibleMem = none, errnoMem = none, targetMem0 = none, targetMem1 = none>}";
    let helper = "func.func private @h(%x: i32) -> i32 {\n%y = llvm.call @g(%x) : (i32) -> i32\nreturn %y : i32\n}";
    let source = update_with("%n = func.call @h(%x) : (i32) -> i32\natomic.yield %n : i32");
    let text = opt(
        &["--convert-atomic-to-x86"],
        format!("{source}{helper}\n{pure}"),
    )
    .success();
    let (update, _) = text.split_once("func.func private").unwrap();
    assert_contains(update, "llvm.call @g");
    assert!(!update.contains("@h"), "{update}");
}

#[test]
fn the_last_half_of_an_allocation_has_a_whole_word() {
    for target in ["air", "amdgpu", "nvptx"] {
        let flags = [&format!("--convert-atomic-to-{target}"), "--emit=llvm"];
        let text = opt(&flags, include_str!("../../snapshots/padding.mlir")).success();
        // Metal declares an array as the words that its atomics use.
        let globals = match target {
            "air" => [r"\[8 x i32\]", r"\[2 x i32\]", r"\[2 x i32\]"],
            _ => [
                r"\[16 x half\]",
                r"\[8 x i8\]",
                r"\{ \[3 x i16\], \[2 x i8\] \}",
            ],
        };
        for global in globals {
            let pattern = Regex::new(&format!("global {global} undef, align (4|16)")).unwrap();
            assert!(pattern.is_match(&text), "{target} lacks {global}:\n{text}");
        }
        assert_contains(&text, "[5 x i8]");
    }
}

#[test]
fn a_path_into_a_helper_that_traps_may_have_side_effects() {
    let body = "%bad = arith.cmpi eq, %x, %v : i32\nscf.if %bad {\nllvm.store %x, %p : i32, !llvm.ptr\nfunc.call @fail() : () -> ()\n}\natomic.yield %v : i32";
    let with_helper = |statement| {
        format!(
            "{}func.func @fail() {{\n{statement}\nreturn\n}}",
            update_with(body)
        )
    };
    assert_eq!(instructions(&with_helper("llvm.intr.trap")), ["cas"]);
    assert_contains(&opt(FOLD, with_helper("")).failure(1), "side effects");
}
