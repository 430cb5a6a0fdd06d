//! Calls of `julia.atomicmodify.*`.

use crate::support::{Library, assert_contains, opt, run};
use std::{cell::Cell, process::Command};

const SOURCE: &str = include_str!("../../inputs/julia.ll");

fn definition<'a>(module: &'a str, name: &str) -> &'a str {
    let start = module.find(&format!(" @{name}(")).unwrap();
    module[start..].split("\n}").next().unwrap()
}

#[test]
fn ops_fold_or_are_inlined_in_the_loop() {
    let output = opt(&["--convert-atomic-to-nvptx", "--emit=llvm"], SOURCE).success();
    let expected = [
        ("add", "add"),
        ("float_add", "add"),
        ("computed_exchange", "exch"),
    ];
    for (name, kind) in expected {
        let code = definition(&output, name);
        assert!(code.contains(kind) && !code.contains("br "), "{code}");
    }
    assert!(!output.contains("@julia.atomicmodify") && !output.contains("__atomics"));
    assert_contains(&output, "define private i64 @0(");

    let output = opt(&["--convert-atomic-to-x86", "--emit=llvm"], SOURCE).success();
    assert_contains(definition(&output, "add"), "atomicrmw add");
    let code = definition(&output, "reversed_subtract");
    assert!(code.contains("cmpxchg") && !code.contains("call"), "{code}");
}

#[test]
fn the_whole_module_imports_with_its_unnamed_functions() {
    let output = opt(&["--import-atomics", "--convert-atomic-to-mem"], SOURCE).success();
    assert_contains(&output, "mem.rmw add relaxed system");
    assert_contains(&output, "mem.rmw fadd relaxed system");
}

#[test]
fn ops_give_the_right_values() {
    let library = Library::compile(SOURCE, &[]);
    let bits = |value: f64| value.to_bits() as i64;
    let cases = [
        ("add", 10, 3, 13, 13),
        ("computed_exchange", 10, 3, 6, 6),
        ("changes_shape", 10, 3, 20, 20),
        ("reversed_subtract", 10, 3, -7, -7),
        ("float_add", bits(1.5), bits(2.0), bits(1.5), bits(3.5)),
        ("float_identity", bits(1.5), 0, bits(1.5), bits(1.5)),
    ];
    for (name, start, operand, result, end) in cases {
        let cell = Cell::new(start);
        assert_eq!(
            (library.update(name)(&cell, operand), cell.get()),
            (result, end),
            "{name}"
        );
    }
}

#[test]
fn an_op_that_throws_writes_nothing() {
    let folder = tempfile::tempdir().unwrap();
    let [object, program] = ["a.o", "a"].map(|name| folder.path().join(name));
    let flags = [
        "--convert-atomic-to-x86",
        "--target=x86-64",
        "--emit=obj",
        "-o",
        object.to_str().unwrap(),
    ];
    opt(&flags, SOURCE).success();
    run(Command::new("cc").arg(&object).arg("-o").arg(&program), b"").success();
    run(&mut Command::new(program), b"").failure(42);
}

#[test]
fn a_bad_ordering_or_scope_is_an_error_at_its_line() {
    for (operands, cause) in [
        ("i8 0, i8 1", "ordering"),
        ("i8 3, i8 1", "ordering"),
        ("i8 2, i8 5", "scope"),
    ] {
        let source = SOURCE.replace("@0, i8 2, i8 1", &format!("@0, {operands}"));
        let error = opt(&["--convert-atomic-to-x86", "--emit=llvm"], source).failure(1);
        let first = error.lines().next().unwrap();
        assert!(
            first.starts_with("<stdin>:17:") && first.contains(cause),
            "{error}"
        );
    }
}
