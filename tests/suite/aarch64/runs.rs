//! AArch64 code runs under qemu, and computes what its bodies do.
//!
//! `AARCH64_ALL_CASES=1` also runs every case of the `differential` tests there.

use crate::support::{
    differential::{Case, Inputs, check_emulated, compile},
    qemu::{ARMV8_0, LSE, LSE2, Machine},
};

const THREADS: &str = include_str!("../../inputs/aarch64/threads.mlir");

fn cases() -> Vec<Case> {
    let mut cases = Vec::new();
    let mut add = |types: &[&str], ops: &[&str]| {
        for ty in types {
            cases.extend(
                ops.iter()
                    .map(|op| Case::binary(ty, &format!("arith.{op}"))),
            );
        }
    };
    let integer_ops = [
        "addi", "subi", "andi", "ori", "xori", "maxsi", "minsi", "maxui", "minui", "muli",
    ];
    add(&["i8", "i16", "i32", "i64", "i128"], &integer_ops);
    add(&["i4", "i24", "index", "vector<2xi16>"], &["addi", "ori"]);
    add(
        &["f16", "bf16", "f32", "f64"],
        &["addf", "mulf", "maximumf", "minnumf"],
    );
    add(
        &["vector<2xf16>", "vector<2xbf16>", "vector<4xf32>"],
        &["addf"],
    );

    let store = "%old = mem.load acquire device $ADDRESS : $TYPES
        mem.store seq_cst device %a, $ADDRESS : $TYPES
        %new = mem.load seq_cst device $ADDRESS : $TYPES";
    let guarded = "%same = arith.cmpi eq, %x, %a : $T\natomic.yield %b if %same : $T";
    for ty in ["i8", "i32", "i128", "f64", "!llvm.ptr"] {
        cases.push(Case::new(ty, "atomic.yield %a : $T"));
        cases.push(
            Case::new(ty, "")
                .written_as(store)
                .expecting(|_, [a, ..]| a),
        );
    }
    cases.extend(["i4", "i8", "i32", "i128"].map(|ty| Case::new(ty, guarded)));
    cases.push(Case::binary("f32", "arith.maximumf").with(|it| it.promises = "skip_unchanged"));

    let orderings = ["relaxed device", "acquire system", "seq_cst system"];
    for (case, ordering) in cases.iter_mut().zip(orderings.iter().cycle()) {
        (case.inputs, case.ordering) = (Inputs::Quick, ordering);
    }
    cases.push(rounding_a_nan());
    cases
}

/// Without BF16, LLVM's own rounding turns these NaNs into zeros.
fn rounding_a_nan() -> Case {
    let body = "%wide = arith.extf %x : bf16 to f32
        %sum = arith.addf %wide, %a : f32
        %y = arith.truncf %sum : f32 to bf16
        atomic.yield %y : bf16";
    Case::new("bf16", body)
        .expecting(|_, _| 0x7fc0)
        .with(|case| {
            case.operands[0] = Case::new("f32", "").ty;
            case.inputs = Inputs::Rows(vec![
                [0x3f80, 0x7fff_ffff, 0, 0],
                [0x3f80, 0xffff_ffff, 0, 0],
            ]);
        })
}

#[test]
fn values_match_plain_code() {
    let compiled = compile(cases(), &[]);
    for machine in [ARMV8_0, LSE, LSE2] {
        check_emulated(&compiled, machine).unwrap_or_else(|fault| panic!("{fault}"));
    }
}

#[test]
fn a_wrong_value_is_caught() {
    let wrong = Case::binary("i32", "arith.maxsi").expecting(|x, [a, ..]| x.max(a));
    if crate::support::qemu::is_installed() {
        assert!(check_emulated(&compile(vec![wrong], &[]), LSE).is_err());
    }
}

/// What went wrong. The program has a racy control, which must lose updates.
fn race(machine: Machine, source: &str) -> Option<String> {
    let needs_lse2 = format!("NEEDS_LSE2={}", u8::from(machine.target == LSE2.target));
    let program = machine.build(source, "threads.c", &needs_lse2)?;
    Some(String::from_utf8(program.run(b"")).unwrap())
}

#[test]
fn threads_lose_no_update() {
    for machine in [ARMV8_0, LSE, LSE2] {
        let faults = race(machine, THREADS).unwrap_or_default();
        assert_eq!(faults, "", "{}", machine.target);
    }
}
