//! A fold adds no poison. The poison here is a constant, so that LLVM makes use of it.

use super::{after, case, check, folded};

const POISON: &str = "%far = arith.constant 32 : i32; %bad = arith.shli %far, %far : i32";

#[test]
fn poison_in_an_arm_that_is_not_taken_stays_there() {
    let unless_at = |limit: &str, op: &str| {
        format!(
            "%limit = arith.constant {limit} : $T; %at = arith.cmpi eq, %x, %limit : $T; \
             %m = arith.{op} %x, %bad : $T; %y = arith.select %at, %limit, %m : $T"
        )
    };
    let mut cases = Vec::new();
    for (limit, op, x) in [
        ("0", "minui", 0),
        ("0", "andi", 0),
        ("-1", "ori", 0xffff_ffff),
        ("2147483647", "maxsi", 0x7fff_ffff),
    ] {
        let (body, rows) = (unless_at(limit, op), [([x, 1, 1, 0], x)]);
        cases.push(case("i32", &format!("{POISON}; {body}"), &rows));
        cases.push(after(POISON, case("i32", &body, &rows)));
    }
    // Whatever stands for the poison, its low six bits cannot reach 200.
    let bounded = "%low = arith.constant 63 : $T; %big = arith.cmpi ugt, %x, %low : $T; \
        %small = arith.andi %bad, %low : $T; %m = arith.maxui %x, %small : $T; \
        %y = arith.select %big, %x, %m : $T";
    cases.push(after(
        POISON,
        case("i32", bounded, &[([200, 1, 1, 0], 200)]),
    ));
    let keeps_nan = "%v = arith.bitcast %bad : i32 to $T; %nan = arith.cmpf uno, %x, %x : $T; \
        %less = arith.cmpf olt, %x, %v fastmath<nnan,nsz> : $T; \
        %m = arith.select %less, %v, %x : $T; %y = arith.select %nan, %x, %m : $T";
    let nan = 0x7fc0_0000;
    cases.push(after(
        POISON,
        case("f32", keeps_nan, &[([nan, 0, 0, 0], nan)]),
    ));
    for case in &cases {
        let text = folded(case);
        assert!(
            text.contains("mem.rmw") && text.contains("llvm.freeze"),
            "{text}"
        );
    }
    check(cases);
}

#[test]
fn a_cast_does_not_gain_the_flag_of_a_captured_twin() {
    let twins = [
        "%flagged = arith.trunci %wide overflow<nuw> : i64 to $T",
        "%flagged = llvm.trunc %wide overflow<nuw> : i64 to $T",
    ];
    let body = "%plain = arith.trunci %wide : i64 to $T; \
        %v = arith.select %c, %flagged, %plain : $T; %y = arith.addi %x, %v : $T";
    let cases = twins.map(|twin| {
        let before = format!(
            "%high = arith.constant 0x100000000 : i64; %low = arith.extui %a : $T to i64; \
             %wide = arith.ori %low, %high : i64; {twin}"
        );
        after(&before, case("i32", body, &[([1, 2, 0, 0], 3)]))
    });
    for case in &cases {
        let text = folded(case);
        let flagged = text.lines().find(|line| line.contains("overflow<nuw>"));
        let name = flagged.unwrap().split_whitespace().next().unwrap();
        assert_eq!(text.matches(&format!("{name} ")).count(), 1, "{text}");
    }
    check(cases.into());
}

#[test]
fn an_operand_that_always_matters_is_not_frozen() {
    let max = "%less = arith.cmpi slt, %x, %a : $T; %m = arith.select %less, %a, %x : $T";
    let float_max = "%less = arith.cmpf olt, %x, %a fastmath<nnan,nsz> : $T; \
        %y = arith.select %less, %a, %x : $T";
    for (ty, body) in [
        ("i32", max.replace("%m", "%y")),
        ("i32", format!("{max}; %y = arith.select %c, %m, %x : $T")),
        (
            "i32",
            "%same = arith.cmpi eq, %x, %a : $T; atomic.yield %b if %same : $T".into(),
        ),
        ("f32", float_max.into()),
    ] {
        let text = folded(&case(ty, &body, &[]));
        assert!(
            !text.contains("mem.update") && !text.contains("freeze"),
            "{text}"
        );
    }
}
