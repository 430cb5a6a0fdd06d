//! The `mem` ops that a front end may write itself.

use crate::support::differential::{Case, Format, Inputs, Type, check};

const INTEGER_KINDS: [&str; 15] = [
    "xchg",
    "add",
    "sub",
    "and",
    "nand",
    "or",
    "xor",
    "max",
    "min",
    "umax",
    "umin",
    "uinc_wrap",
    "udec_wrap",
    "usub_cond",
    "usub_sat",
];

/// What LLVM's manual says that `kind` writes.
fn integer_result(kind: &str, bits: u32) -> Box<dyn Fn(u128, u128) -> u128 + Send + Sync> {
    let signed = move |value: u128| (value << (128 - bits)) as i128;
    match kind {
        "xchg" => Box::new(|_, a| a),
        "add" => Box::new(u128::wrapping_add),
        "sub" => Box::new(u128::wrapping_sub),
        "and" => Box::new(|x, a| x & a),
        "nand" => Box::new(|x, a| !(x & a)),
        "or" => Box::new(|x, a| x | a),
        "xor" => Box::new(|x, a| x ^ a),
        "max" => Box::new(move |x, a| if signed(x) > signed(a) { x } else { a }),
        "min" => Box::new(move |x, a| if signed(x) < signed(a) { x } else { a }),
        "umax" => Box::new(u128::max),
        "umin" => Box::new(u128::min),
        "uinc_wrap" => Box::new(|x, a| if x >= a { 0 } else { x + 1 }),
        "udec_wrap" => Box::new(|x, a| if x == 0 || x > a { a } else { x - 1 }),
        "usub_cond" => Box::new(|x, a| x.checked_sub(a).unwrap_or(x)),
        "usub_sat" => Box::new(u128::saturating_sub),
        _ => unreachable!("{kind}"),
    }
}

fn rmw(kind: &str) -> String {
    format!(
        "%old = mem.rmw {kind} relaxed device %a, $ADDRESS : $TYPES
         %new = mem.load relaxed device $ADDRESS : $TYPES"
    )
}

fn check_integer_kinds(types: &[&str]) {
    let case = |ty, kind| {
        let result = integer_result(kind, Type::named(ty).element_bits);
        Case::new(ty, "")
            .written_as(&rmw(kind))
            .expecting(move |x, [a, ..]| result(x, a))
    };
    check(
        types
            .iter()
            .flat_map(|ty| INTEGER_KINDS.map(|kind| case(ty, kind)))
            .collect(),
    );
}

#[test]
fn every_integer_kind_on_every_pair_of_bytes() {
    check_integer_kinds(&["i8"]);
}

#[test]
fn every_integer_kind_on_whole_widths() {
    check_integer_kinds(&["i16", "i32", "i64", "i128"]);
}

#[test]
fn every_integer_kind_on_padded_widths() {
    check_integer_kinds(&["i1", "i4", "i24"]);
}

#[test]
fn every_float_kind() {
    let kinds = [
        ("fadd", "addf"),
        ("fsub", "subf"),
        ("fmax", "maxnumf"),
        ("fmin", "minnumf"),
        ("fmaximum", "maximumf"),
        ("fminimum", "minimumf"),
    ];
    let case = |ty, (kind, op)| Case::binary(ty, &format!("arith.{op}")).written_as(&rmw(kind));
    let types = ["f16", "bf16", "f32", "f64"];
    check(
        types
            .iter()
            .flat_map(|ty| kinds.map(|kind| case(ty, kind)))
            .collect(),
    );
}

#[test]
fn loads_stores_and_compare_exchanges_keep_every_bit() {
    let store = "%old = mem.load acquire device $ADDRESS : $TYPES
        mem.store release device %a, $ADDRESS : $TYPES
        %new = mem.load seq_cst device $ADDRESS : $TYPES";
    let compare_exchange =
        "%old, %ok = mem.cmpxchg acq_rel acquire device %a, %b, $ADDRESS : $TYPES
        %new = arith.select %ok, %b, %old : $T";
    let types = [
        "i1",
        "i4",
        "i8",
        "i16",
        "i24",
        "i32",
        "i64",
        "i128",
        "index",
        "!llvm.ptr",
        "f8E5M2",
        "f16",
        "bf16",
        "f32",
        "f64",
        "complex<f32>",
        "vector<2xf16>",
        "vector<4xi32>",
    ];
    let cases = types.iter().flat_map(|ty| {
        let is_small_float = Format::named(ty).is_some_and(|format| format.bits() == 8);
        let case = Case::new(ty, "").with(|case| {
            if is_small_float {
                case.inputs = Inputs::Quick;
            }
        });
        [
            case.clone().written_as(store).expecting(|_, [a, ..]| a),
            case.written_as(compare_exchange)
                .expecting(|x, [a, b, _]| if x == a { b } else { x }),
        ]
    });
    check(cases.collect());
}
