//! Flags, signed zeros, casts that round, and formats that lack a sign.

use super::{case, check, folded};

const NAN: u128 = 0x7fc0_0000;
const ONE: u128 = 0x3f80_0000;
const TWO: u128 = 0x4000_0000;
const MINUS: u128 = 0x8000_0000;

#[test]
fn nnan_holds_only_on_its_own_path() {
    let mut cases = Vec::new();
    for op in ["maxnumf", "minnumf", "maximumf", "minimumf"] {
        let extremum = format!("%m = arith.{op} %x, %a fastmath<nnan> : $T");
        let taken = if op.starts_with("max") { TWO } else { ONE };
        let rows = [
            ([NAN, ONE, 0, 0], NAN),
            ([NAN | MINUS, ONE, 0, 0], NAN),
            ([ONE, TWO, 0, 1], taken),
        ];
        let guarded = [
            format!("{extremum}; %y = arith.select %c, %m, %x : $T"),
            format!("{extremum}; atomic.yield %m if %c : $T"),
            format!(
                "%y = scf.if %c -> $T {{ {extremum}; scf.yield %m : $T }} else {{ scf.yield %x : $T }}"
            ),
        ];
        cases.extend(guarded.map(|body| case("f32", &body, &rows)));
    }
    let keeps_nan = "%nan = arith.cmpf uno, %x, %x : $T; \
        %less = arith.cmpf olt, %x, %a fastmath<nnan,nsz> : $T; \
        %m = arith.select %less, %a, %x : $T; %y = arith.select %nan, %x, %m : $T";
    let rows = [
        ([NAN, ONE, 0, 0], NAN),
        ([NAN | MINUS, ONE, 0, 0], NAN),
        ([ONE, TWO, 0, 0], TWO),
    ];
    cases.push(case("f32", keeps_nan, &rows));
    for case in cases.iter().filter(|case| !case.body.contains(" if %c")) {
        assert!(!folded(case).contains("no_nan"), "{}", case.body);
    }
    check(cases);
}

#[test]
fn a_comparison_without_nsz_keeps_the_zero_that_it_selects() {
    let mut cases = Vec::new();
    for predicate in ["ole", "oge", "ule", "uge", "olt", "ogt", "ult", "ugt"] {
        let chosen = |x, a| if predicate.ends_with('e') { a } else { x };
        let rows = [(0, MINUS), (MINUS, 0)].map(|(x, a)| ([x, a, 0, 0], chosen(x, a)));
        let flag = "{fastmathFlags = #llvm.fastmath<nnan>}";
        let bodies = [
            format!(
                "%p = arith.cmpf {predicate}, %x, %a fastmath<nnan> : $T; %y = arith.select %p, %a, %x : $T"
            ),
            format!(
                "%p = llvm.fcmp \"{predicate}\" %x, %a {flag} : $T; %y = llvm.select %p, %a, %x {flag} : i1, $T"
            ),
        ];
        cases.extend(bodies.map(|body| case("f32", &body, &rows)));
    }
    check(cases);
}

#[test]
fn a_cast_that_rounds_is_not_seen_through() {
    let rounded_max = |other: &str| {
        format!(
            "%w = arith.extf %x : $T to f32; %r = arith.truncf %w : f32 to {other}; \
             %s = arith.extf %r : {other} to f32; %v = arith.extf %a : $T to f32; \
             %less = arith.cmpf olt, %s, %v fastmath<nnan,nsz> : f32; \
             %y = arith.select %less, %a, %x : $T"
        )
    };
    check(vec![
        case(
            "f16",
            &rounded_max("bf16"),
            &[([0x3c03, 0x3c01, 0, 0], 0x3c01)],
        ),
        // 2^17 and 2^18 are both infinite as an f16.
        case(
            "bf16",
            &rounded_max("f16"),
            &[([0x4800, 0x4880, 0, 0], 0x4800)],
        ),
    ]);
    // 2^-100 is zero as an f16, so this is no identity.
    let round_trip = "%w = arith.extf %x : $T to f16; %y = arith.truncf %w : f16 to $T";
    assert!(folded(&case("f8E8M0FNU", round_trip, &[])).contains("mem.update"));
}

#[test]
fn a_float_without_a_sign_is_never_negated() {
    let difference = "%y = arith.subf %x, %a : $T";
    let either = "%p = arith.addf %x, %a : $T; %q = arith.subf %x, %a : $T; \
        %y = arith.select %c, %p, %q : $T";
    let regrouped = "%p = arith.subf %x, %a fastmath<reassoc> : $T; \
        %y = arith.subf %p, %b fastmath<reassoc> : $T";
    // 0x80 is 2, 0x81 is 4 and 0x82 is 8.
    let four_less_two = ([0x81, 0x80, 0, 0], 0x80);
    check(vec![
        case("f8E8M0FNU", difference, &[four_less_two]),
        case(
            "f8E8M0FNU",
            either,
            &[four_less_two, ([0x80, 0x80, 0, 1], 0x81)],
        ),
        case("f8E8M0FNU", regrouped, &[([0x82, 0x81, 0x80, 0], 0x80)]),
        // Here the bits of -0.0 are a NaN.
        case("f8E4M3FNUZ", difference, &[([0x40, 0, 0, 0], 0x40)]),
    ]);
}
