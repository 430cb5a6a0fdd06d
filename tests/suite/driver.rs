//! The library's driver, as a host that has only bytes would use it.

use crate::support::{ADD, MULTIPLY, assert_contains, opt, run, update_with};
use mlir_atomics::{Driver, Format, Options, OutputKind, Pass};
use mlir_atomics_build::LLVM_PREFIX;
use std::{process::Command, thread};

const ASM: OutputKind = OutputKind::Code(Format::Asm);
const FENCE: &str = "define void @f() {\n  fence seq_cst\n  ret void\n}";

fn x86(output: OutputKind) -> Driver {
    Driver::default()
        .pass(Pass::ConvertAtomicToX86)
        .output(output)
}

#[test]
fn every_kind_of_input_and_output_is_as_in_dialect_opt() {
    let text = update_with(MULTIPLY);
    let bytecode = opt(&["--emit=bytecode"], &text).stdout;
    let mut assembler = Command::new(format!("{LLVM_PREFIX}/bin/llvm-as"));
    let bitcode = run(&mut assembler, FENCE.as_bytes()).stdout;
    assert!(bitcode.starts_with(b"BC"));
    let marked = format!("\u{FEFF}{FENCE}");
    for input in [text.as_bytes(), &bytecode, marked.as_bytes(), &bitcode] {
        for (output, flag) in [
            (OutputKind::Mlir, "--emit=mlir"),
            (OutputKind::Bytecode, "--emit=bytecode"),
            (OutputKind::Code(Format::Llvm), "--emit=llvm"),
            (ASM, "--emit=asm"),
            (OutputKind::Code(Format::Obj), "--emit=obj"),
        ] {
            let expected = opt(&["--convert-atomic-to-x86", flag], input);
            expected.success();
            let compiled = x86(output).compile("<stdin>", input).unwrap();
            assert!(compiled.bytes == expected.stdout, "{flag}");
        }
    }
}

#[test]
fn threads_share_a_driver_and_each_gets_its_own_remarks() {
    let mut options = Options::default();
    options.set("explain", "true").unwrap();
    let driver = &Driver::new(options)
        .pipeline("cse,convert-atomic-to-x86")
        .output(ASM);
    thread::scope(|scope| {
        let cases = [(ADD, "xadd"), (MULTIPLY, "cmpxchg")].repeat(3);
        for (index, (body, instruction)) in cases.into_iter().enumerate() {
            scope.spawn(move || {
                let name = format!("{index}.mlir");
                let compiled = driver.compile(&name, update_with(body).as_bytes()).unwrap();
                assert_contains(&String::from_utf8(compiled.bytes).unwrap(), instruction);
                let positions = compiled.diagnostics.into_iter().map(|it| it.position);
                assert_eq!(Vec::from_iter(positions), [Some((name, 2, 16))]);
            });
        }
    });
}

#[test]
fn input_at_a_limit_needs_little_of_the_caller_s_stack() {
    let regions = |depth| {
        let open = "scf.execute_region {\n".repeat(depth);
        let close = "scf.yield\n}\n".repeat(depth);
        format!("func.func @f() {{\n{open}mem.fence seq_cst system\n{close}return\n}}")
    };
    let array = format!(
        "@g = external global {}i8{}",
        "[1 x ".repeat(1000),
        "]".repeat(1000)
    );
    let compile = move || {
        let lowered = x86(OutputKind::Mlir).compile("deep", regions(999).as_bytes());
        assert_contains(
            &String::from_utf8(lowered.unwrap().bytes).unwrap(),
            "x64.fence",
        );
        x86(ASM).compile("deep", array.as_bytes()).unwrap();
        let error = x86(ASM)
            .compile("deep", regions(1000).as_bytes())
            .unwrap_err();
        assert_contains(&error.to_string(), "deep:1001:20: error: brackets nest");
    };
    let small = thread::Builder::new().stack_size(64 << 10);
    small.spawn(compile).unwrap().join().unwrap();
}

#[test]
fn bad_input_is_an_error_with_a_position() {
    let invalid = update_with(ADD).replace("return %old : i32", "return");
    let cases: [(&[u8], &str); 6] = [
        (invalid.as_bytes(), "in:7:3: error: 'func.return' op has 0"),
        (b"define void @f() {\n  nonsense\n}", "in:2:3: error"),
        (b"\xFF\xFEm\0", "in:1:1: error: the input is UTF-16"),
        (b"BC\xC0\xDE", "in:1:1: error: the bitcode is invalid"),
        (b"\"func.\xFF\"() : () -> ()", "func.\u{FFFD}"),
        (b"mem.fence relaxed system loc(\"\\FF\":3:4)", ":3:4: error"),
    ];
    for (input, cause) in cases {
        assert_contains(
            &x86(ASM).compile("in", input).unwrap_err().to_string(),
            cause,
        );
    }
}

#[test]
fn wrong_settings_are_an_error_without_a_position() {
    for (driver, cause) in [
        (Driver::default().pipeline("no-such-pass"), "no-such-pass"),
        (Driver::default().opt_level(2), "-O is LLVM's level"),
        (x86(ASM).opt_level(4), "0 to 3"),
        (
            Driver::default().pass(Pass::ConvertAtomicToAir).output(ASM),
            "Apple's compiler",
        ),
    ] {
        let error = driver.compile("in", b"").unwrap_err();
        assert_contains(&error.to_string(), cause);
        assert_eq!(error.diagnostics[0].position, None);
    }
}
