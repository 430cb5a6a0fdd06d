//! Wrong values that other compilers have shipped, each with the right one.
#![cfg(target_arch = "x86_64")]

use crate::support::{
    assert_contains,
    differential::{Case, Format, Inputs, Memory, TARGETS, Type, check, compile, race},
};
use std::{
    sync::{
        Arc,
        atomic::{AtomicU32, Ordering::Acquire},
    },
    thread,
    time::{Duration, Instant},
};

const NAN: u128 = 0x7fc0_0000;
const NEGATIVE_NAN: u128 = 0xffc0_0000;
const COMPARE_EXCHANGE: &str =
    "%old, %ok = mem.cmpxchg relaxed relaxed device %a, %b, $ADDRESS : $TYPES
    %new = arith.select %ok, %b, %old : $T";

fn float(value: f32) -> u128 {
    value.to_bits().into()
}

/// The case must turn each `x`, with its `%a`, into `new`. `%b` is 9, and `%c` is false.
fn giving(case: Case, rows: &[[u128; 3]]) -> Case {
    let (inputs, rows) = (rows.iter().map(|&[x, a, _]| [x, a, 9, 0]), rows.to_vec());
    let case = case.with(|case| case.inputs = Inputs::Rows(inputs.collect()));
    case.expecting(move |x, [a, ..]| rows.iter().find(|row| row[..2] == [x, a]).unwrap()[2])
}

fn wait_until(what: &str, is_done: impl Fn() -> bool) {
    let start = Instant::now();
    while !is_done() {
        assert!(
            start.elapsed() < Duration::from_secs(30),
            "never happened: {what}"
        );
        thread::sleep(Duration::from_millis(1));
    }
}

#[test]
fn a_loop_on_nan_ends() {
    let affine = "%three = arith.constant 3.0 : $T
        %two = arith.constant 2.0 : $T
        %left = arith.mulf %three, %x : $T
        %right = arith.mulf %two, %a : $T
        %y = arith.addf %left, %right : $T
        atomic.yield %y : $T";
    let rows = [NAN, NEGATIVE_NAN, 0x7f80_0001].map(|x| [x, float(2.0), NAN]);
    check(vec![
        giving(Case::new("f32", affine), &rows),
        giving(Case::binary("f32", "arith.mulf"), &rows),
    ]);
}

#[test]
fn a_loop_on_a_bf16_that_conversion_would_change_ends() {
    let rows = [
        [0x0001, 0x3f80, 0x3f80],
        [0x0001, 0x0001, 0x0002],
        [0x7f81, 0x3f80, 0x7fc0],
    ];
    let case = giving(Case::binary("bf16", "arith.addf"), &rows);
    compile(vec![case], &[&TARGETS[..], &["znver5"]].concat())[0].check();
}

#[test]
fn zeros_keep_their_signs() {
    let row = |op, row: [f32; 3]| giving(Case::binary("f32", op), &[row.map(float)]);
    let cases = [
        row("arith.maximumf", [-f32::MAX, -0.0, -0.0]),
        row("arith.maximumf", [-0.0, 0.0, 0.0]),
        row("arith.minimumf", [0.0, -0.0, -0.0]),
        row("arith.addf", [-0.0, 0.0, 0.0]),
        row("arith.subf", [-0.0, 0.0, -0.0]),
    ];
    let promised = cases
        .clone()
        .map(|case| case.with(|case| case.promises = "no_nan"));
    check([cases, promised].concat());
}

#[test]
fn maximum_gives_nan_and_maxnum_the_number() {
    let mut cases = Vec::new();
    for (nan, number) in [
        (NAN, float(-2.0)),
        (NEGATIVE_NAN, float(2.0)),
        (NAN, float(2.0)),
        (NEGATIVE_NAN, float(-2.0)),
    ] {
        for (op, new) in [
            ("maximumf", NAN),
            ("minimumf", NAN),
            ("maxnumf", number),
            ("minnumf", number),
        ] {
            let case = Case::binary("f32", &format!("arith.{op}"));
            cases.push(giving(case, &[[nan, number, new], [number, nan, new]]));
        }
    }
    check(cases);
}

#[test]
fn a_strong_compare_exchange_gives_the_value_that_differs() {
    let case = |ty| {
        giving(
            Case::new(ty, "").written_as(COMPARE_EXCHANGE),
            &[[5, 6, 5], [5, 5, 9]],
        )
    };
    check(["i8", "i16", "i32", "i64"].map(case).into());
}

#[test]
fn a_loop_gives_the_values_replaced_and_written() {
    check(
        ["i8", "i32", "i64"]
            .map(|ty| giving(Case::binary(ty, "arith.muli"), &[[5, 7, 35]]))
            .into(),
    );
}

#[test]
fn a_body_that_ignores_the_old_value_is_computed_first() {
    let case = |body, new| giving(Case::new("i32", body), &[[5, 7, new]]);
    check(vec![
        case("%y = arith.addi %a, %a : $T\natomic.yield %y : $T", 14),
        case("%y = arith.constant 42 : $T\natomic.yield %y : $T", 42),
        case("atomic.yield %a : $T", 7),
    ]);
}

#[test]
fn a_body_that_never_returns_writes_nothing() {
    static STOPPED: AtomicU32 = AtomicU32::new(0);
    let body = "%flag = llvm.inttoptr %b : i64 to !llvm.ptr
        llvm.call @stop(%flag) : (!llvm.ptr) -> ()
        atomic.yield %a : $T";
    let stop = r#"llvm.func @pause() -> i32
        llvm.func @stop(%flag: !llvm.ptr) attributes {passthrough = ["noreturn"]} {
          %one = llvm.mlir.constant(1 : i32) : i32
          llvm.store volatile %one, %flag : i32, !llvm.ptr
          llvm.br ^wait
        ^wait:
          %status = llvm.call @pause() : () -> i32
          llvm.br ^wait
        }"#;
    let case = |ty| {
        let case = Case::new(ty, body).expecting(|x, _| x);
        case.with(|case| (case.helpers, case.operands[1]) = (stop.into(), Type::named("i64")))
    };
    let mut cases = vec![case("i8"), case("i32")];
    cases.extend(["i8", "i32"].map(|ty| giving(Case::binary(ty, "arith.ori"), &[])));
    // The stopped threads stay in this code until the process ends.
    let compiled = &*compile(cases, &TARGETS).leak();
    for (stopping, reading) in compiled[..2].iter().zip(&compiled[2..]) {
        for expansion in &stopping.expansions {
            let memory = Arc::new(Memory::filled_with(|| 0));
            let (shared, flag) = (memory.clone(), STOPPED.as_ptr() as u128);
            thread::spawn(move || expansion.run(&shared, Memory::MIDDLE, [7, flag, 0]));
            wait_until("the body stops", || STOPPED.swap(0, Acquire) == 1);
            let (held, _) = reading.expansions[0].run(&memory, Memory::MIDDLE, [0; 3]);
            assert_eq!(held, 0, "{}", expansion.text);
        }
    }
}

#[test]
fn a_retry_on_an_aligned_sub_word_reads_the_value_again() {
    let case = |ty, op, kind| {
        let statement = format!(
            "%old = mem.rmw {kind} relaxed device %a, $ADDRESS {{alignment = 16}} : $TYPES
             %new = {op} %old, %a : $T"
        );
        let case = Case::binary(ty, op).written_as(&statement);
        case.with(|case| (case.memref_of, case.alignment) = (None, 16))
    };
    race(vec![
        case("i16", "arith.maxui", "umax"),
        case("i8", "arith.maxsi", "max"),
        case("bf16", "arith.addf", "fadd"),
    ]);
}

#[test]
fn the_bytes_of_a_word_are_updated_apart() {
    race(
        ["arith.subi", "arith.andi", "arith.ori", "arith.minui"]
            .map(|op| Case::binary("i8", op))
            .into(),
    );
}

#[test]
fn a_signed_byte_keeps_its_sign() {
    let rows = [[0xfd, 2, 2], [2, 0xfd, 2], [0xfd, 0xfe, 0xfe]];
    check(vec![giving(Case::binary("i8", "arith.maxsi"), &rows)]);
}

#[test]
fn a_byte_compare_exchange_fails_only_for_its_own_byte() {
    let case = |ty| {
        Case::new(ty, "")
            .written_as(COMPARE_EXCHANGE)
            .expecting(|x, [a, b, _]| if x == a { b } else { x })
    };
    race(["i8", "i16"].map(case).into());
}

#[test]
fn the_types_that_upstream_lacks() {
    let f8 = |value| Format::named("f8E4M3FN").unwrap().encode(value);
    let complex = |real, imaginary| float(real) | float(imaginary) << 32;
    let row = |ty, op, row| giving(Case::binary(ty, op), &[row]);
    check(vec![
        row("f32", "arith.mulf", [1.5, 3.0, 4.5].map(float)),
        row(
            "vector<2xf16>",
            "arith.addf",
            [0x3c00_4000, 0x3c00_3c00, 0x4000_4200],
        ),
        row(
            "complex<f32>",
            "complex.mul",
            [complex(1.0, 2.0), complex(3.0, 4.0), complex(-5.0, 10.0)],
        ),
        row("index", "arith.muli", [1 << 40, 3, 3 << 40]),
        row("i1", "arith.addi", [1, 1, 0]),
        row("i4", "arith.muli", [7, 3, 5]),
        row("f8E4M3FN", "arith.addf", [1.5, 2.0, 3.5].map(f8)),
        giving(
            Case::new("!llvm.ptr", "atomic.yield %a : $T"),
            &[[1 << 40, 1 << 44, 1 << 44]],
        ),
    ]);
}

#[test]
fn a_complex_double_is_one_atomic_or_refused() {
    let compiled = &compile(vec![Case::binary("complex<f64>", "complex.add")], &TARGETS)[0];
    let targets: Vec<_> = compiled
        .expansions
        .iter()
        .flat_map(|expansion| expansion.targets.clone())
        .collect();
    assert_eq!(targets, ["x86-64-v3", "sm_90"]);
    for expansion in &compiled.expansions {
        let writes: Vec<_> = expansion
            .text
            .lines()
            .filter(|line| line.contains("mem.cmpxchg"))
            .collect();
        assert_eq!(writes.len(), 1, "{}", expansion.text);
        assert_contains(writes[0], "-> i128");
    }
}

#[test]
fn a_stack_slot_counts_to_two() {
    let add = |results| {
        format!(
            "{results} = atomic.modify relaxed device %stack[] : memref<i32> -> i32 {{
            ^bb0(%x: i32):
              %y = arith.addi %x, %a : i32
              atomic.yield %y : i32
            }}"
        )
    };
    let statement = format!(
        "%stack = memref.alloca() : memref<i32>
        %zero = arith.constant 0 : i32
        memref.store %zero, %stack[] : memref<i32>
        {}
        {}
        memref.store %new, %memory[%index] : memref<?xi32, 1>",
        add("%old, %once"),
        add("%again, %new"),
    );
    let compiled = &compile(
        vec![giving(
            Case::new("i32", "").written_as(&statement),
            &[[0, 1, 2]],
        )],
        &TARGETS,
    )[0];
    compiled.check();
    let on_metal = compiled
        .expansions
        .iter()
        .find(|expansion| expansion.targets.contains(&"metal-4.1"));
    assert!(!on_metal.unwrap().text.contains("mem.rmw"));
}

#[test]
fn a_false_mask_divides_nothing() {
    let bodies = [
        "%y = arith.divui %x, %a : $T\natomic.yield %y : $T",
        "%part = arith.divui %b, %a : $T\n%y = arith.addi %x, %part : $T\natomic.yield %y : $T",
    ];
    let case =
        |ty, body| giving(Case::new(ty, body), &[[5, 0, 5]]).with(|case| case.is_masked = true);
    check(
        ["i8", "i32"]
            .iter()
            .flat_map(|ty| bodies.map(|body| case(ty, body)))
            .collect(),
    );
}

#[test]
fn a_spinning_load_sees_the_store() {
    let spin = "%old = scf.while : () -> $T {
          %seen = mem.load relaxed device $ADDRESS : $TYPES
          %waits = arith.cmpi eq, %seen, %a : $T
          scf.condition(%waits) %seen : $T
        } do {
        ^bb0(%unused: $T):
          scf.yield
        }
        %new = arith.addi %old, %a : $T";
    let cases = ["i8", "i32"].iter().flat_map(|ty| {
        [
            Case::new(ty, "").written_as(spin),
            Case::new(ty, "atomic.yield %a : $T"),
        ]
        .map(|case| giving(case, &[]))
    });
    // A thread that never sees it must not outlive its code.
    for pair in compile(cases.collect(), &TARGETS).leak().chunks(2) {
        for expansion in &pair[0].expansions {
            let memory = Arc::new(Memory::filled_with(|| 0));
            let shared = memory.clone();
            let spinner = thread::spawn(move || expansion.run(&shared, Memory::MIDDLE, [0; 3]).0);
            thread::sleep(Duration::from_millis(20));
            pair[1].expansions[0].run(&memory, Memory::MIDDLE, [7, 0, 0]);
            wait_until("the load sees the store", || spinner.is_finished());
            assert_eq!(spinner.join().unwrap(), 7);
        }
    }
}
