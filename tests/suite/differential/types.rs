//! Bodies on every kind of type.

use crate::support::differential::{Case, Format, Inputs, check};

fn product(types: &[&str], ops: &[&str]) -> Vec<Case> {
    types
        .iter()
        .flat_map(|ty| ops.iter().map(|op| Case::binary(ty, op)))
        .collect()
}

#[test]
fn integers() {
    let types = [
        "i1", "i4", "i8", "i16", "i24", "i32", "i64", "i128", "index",
    ];
    let mut cases = product(&types, &["arith.addi", "arith.muli", "arith.minsi"]);
    let through_pointer = |case: Case| case.with(|case| (case.memref_of, case.space) = (None, 3));
    cases.extend(
        product(&["i16", "i32", "i64"], &["arith.subi", "arith.ori"])
            .into_iter()
            .map(through_pointer),
    );
    check(cases);
}

#[test]
fn pointers_and_complex_numbers() {
    let mut cases = product(
        &["complex<f16>", "complex<f32>", "complex<f64>"],
        &["complex.add", "complex.mul"],
    );
    let bodies = [
        "atomic.yield %a : $T",
        "%y = llvm.getelementptr %x[3] : ($T) -> $T, i32\natomic.yield %y : $T",
        "%same = llvm.icmp \"eq\" %x, %a : $T\natomic.yield %b if %same : $T",
    ];
    cases.extend(bodies.map(|body| Case::new("!llvm.ptr", body)));
    check(cases);
}

#[test]
fn floats() {
    let ops = [
        "arith.addf",
        "arith.subf",
        "arith.mulf",
        "arith.maximumf",
        "arith.minnumf",
    ];
    let mut cases = product(&["f16", "f32", "f64"], &ops);
    let in_workgroup = |case: Case| case.with(|case| case.space = 3);
    cases.extend(
        product(&["f16", "f32"], &ops[..2])
            .into_iter()
            .map(in_workgroup),
    );
    check(cases);
}

fn against_oracle(ty: &str, op: &str) -> Case {
    let exact: fn(f64, f64) -> f64 = match op {
        "arith.addf" => |x, a| x + a,
        "arith.subf" => |x, a| x - a,
        "arith.mulf" => |x, a| x * a,
        _ => |x, a| x / a,
    };
    let format = Format::named(ty).unwrap();
    Case::binary(ty, op)
        .expecting(move |x, [a, ..]| format.encode(exact(format.decode(x), format.decode(a))))
}

#[test]
fn bf16_rounds_to_nearest_even() {
    let ops = ["arith.addf", "arith.subf", "arith.mulf", "arith.divf"];
    check(ops.map(|op| against_oracle("bf16", op)).into());
}

#[test]
fn choosing_a_bf16_needs_no_runtime_library() {
    let choices = [
        "arith.select %above, %x, %a : $T",
        "scf.if %above -> $T {\nscf.yield %x : $T\n} else {\nscf.yield %a : $T\n}",
        "scf.if %above -> $T {\n%product = arith.mulf %x, %a : $T\nscf.yield %product : $T\n} else {\nscf.yield %b : $T\n}",
    ];
    let case = |choice| {
        let body =
            format!("%above = arith.cmpf ogt, %x, %a : $T\n%y = {choice}\natomic.yield %y : $T");
        Case::new("bf16", &body)
    };
    check(choices.map(case).into());
}

fn check_f8(types: &[&str]) {
    let cases = types.iter().flat_map(|ty| {
        let quick = |op| against_oracle(ty, op).with(|case| case.inputs = Inputs::Quick);
        [
            against_oracle(ty, "arith.addf"),
            against_oracle(ty, "arith.mulf"),
            quick("arith.divf"),
        ]
    });
    check(cases.collect());
}

#[test]
fn f8_with_infinities_rounds_to_nearest_even() {
    check_f8(&["f8E5M2", "f8E4M3", "f8E3M4"]);
}

#[test]
fn f8_without_infinities_rounds_to_nearest_even() {
    check_f8(&["f8E4M3FN", "f8E5M2FNUZ", "f8E4M3FNUZ", "f8E4M3B11FNUZ"]);
}

#[test]
fn f8_scales_round_to_nearest() {
    check_f8(&["f8E8M0FNU"]);
}

fn vector_cases() -> Vec<Case> {
    let integers = [
        "vector<2xi8>",
        "vector<3xi8>",
        "vector<4xi16>",
        "vector<3xi32>",
        "vector<2xi64>",
    ];
    let floats = [
        "vector<1xf32>",
        "vector<2xf16>",
        "vector<2xbf16>",
        "vector<5xf16>",
        "vector<8xf16>",
        "vector<4xf32>",
    ];
    let mut cases = product(&integers, &["arith.addi", "arith.muli"]);
    cases.extend(product(&floats, &["arith.addf"]));
    cases.extend(product(&floats[3..], &["arith.mulf"]));
    cases
}

#[test]
fn whole_vectors() {
    let mut cases = vector_cases();
    let swap = "%y = vector.shuffle %x, %a [1, 2] : $T, $T\natomic.yield %y : $T";
    cases.push(Case::new("vector<2xi16>", swap));
    check(cases);
}

#[test]
fn vectors_per_element() {
    let mut cases = vector_cases();
    let call = "%y = func.call @scale(%x, %a) : ($T, $T) -> $T\natomic.yield %y : $T";
    cases.push(Case::new("vector<3xi32>", call).with(|case| {
        case.helpers = "func.func private @scale(%x: $T, %a: $T) -> $T {
            %product = arith.muli %x, %a : $T
            %sum = arith.addi %product, %x : $T
            return %sum : $T
        }"
        .into();
    }));
    for (number, case) in cases.iter_mut().enumerate() {
        case.per_element = true;
        if number % 3 != 0 {
            case.memref_of = Some(case.ty.element.clone());
        }
    }
    check(cases);
}
