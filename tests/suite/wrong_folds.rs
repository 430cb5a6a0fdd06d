//! Bodies that look like an instruction, and that a careless fold gets wrong. Each one runs.

mod floats;
mod guards;
mod poison;

use crate::support::{
    differential::{Case, Inputs, check},
    opt,
};

/// `%x`, `%a`, `%b` and `%c`, and the value that must be written.
type Row = ([u128; 4], u128);

/// `statements` are parted by `; `, and define `%y` unless they yield.
fn case(ty: &str, statements: &str, rows: &[Row]) -> Case {
    let mut body = statements.replace("; ", "\n");
    if !body.contains("atomic.yield") {
        body += "\natomic.yield %y : $T";
    }
    let (inputs, rows) = (rows.iter().map(|row| row.0).collect(), rows.to_vec());
    let written = move |x, [a, b, c]: [u128; 3]| {
        let row = rows.iter().find(|row| row.0 == [x, a, b, c]);
        row.expect("only these rows run").1
    };
    Case::new(ty, &body)
        .with(|case| case.inputs = Inputs::Rows(inputs))
        .expecting(written)
}

/// Puts statements before the atomic, so that its body captures their values.
fn after(statements: &str, case: Case) -> Case {
    let (before, body) = (statements.replace("; ", "\n"), &case.body);
    let modify = format!(
        "{before}\n%old, %new = atomic.modify relaxed device $ADDRESS : $TYPES {{\n\
         ^bb0(%x: $T):\n{body}\n}}"
    );
    case.written_as(&modify)
}

/// The case after `--convert-atomic-to-mem`.
fn folded(case: &Case) -> String {
    opt(&["--convert-atomic-to-mem"], case.function("case")).success()
}

#[test]
fn a_callee_may_use_affine_ops() {
    let helpers = "func.func private @power(%n: index) -> i32 {
      %one = arith.constant 1 : i32
      %last = affine.min affine_map<()[n] -> (n, 20)>()[%n]
      %power = affine.for %j = 0 to %last iter_args(%p = %one) -> i32 {
        %next = affine.if affine_set<(j)[n] : (n - j - 1 >= 0)>(%j)[%n] -> i32 {
          %twice = arith.addi %p, %p : i32
          affine.yield %twice : i32
        } else {
          affine.yield %p : i32
        }
        affine.yield %next : i32
      }
      return %power : i32
    }";
    let call = "%p = func.call @power(%n) : (index) -> i32";
    let of_old =
        format!("%n = arith.index_cast %x : $T to index; {call}; %y = arith.xori %p, %a : $T");
    let of_operand = format!(
        "%q = arith.divui %a, %b : $T; %n = arith.index_cast %q : $T to index; {call}; \
         %y = arith.addi %x, %p : $T"
    );
    let cases = [
        case(
            "i32",
            &of_old,
            &[([5, 1, 0, 0], 33), ([99, 0, 0, 0], 1 << 20)],
        ),
        case("i32", &of_operand, &[([5, 6, 2, 1], 13), ([5, 6, 0, 0], 5)])
            .with(|case| case.is_masked = true),
    ];
    check(Vec::from(
        cases.map(|case| case.with(|case| case.helpers = helpers.into())),
    ));
}

#[test]
fn an_odd_integer_may_be_seen_as_a_vector() {
    let through = |ty: &str, vector: &str, op: &str, rows: &[Row]| {
        let body = format!(
            "%p = llvm.bitcast %x : $T to {vector}; %q = llvm.bitcast %a : $T to {vector}; \
             %r = {op} %p, %q : {vector}; %y = llvm.bitcast %r : {vector} to $T"
        );
        case(ty, &body, rows)
    };
    let (bytes, halves) = ([0x12_34ff, 0x0f_0f01, 0, 0], 0x3c00_3c00_3c00);
    let cases = vec![
        through("i24", "vector<3xi8>", "arith.xori", &[(bytes, 0x1d_3bfe)]),
        through("i24", "vector<3xi8>", "arith.addi", &[(bytes, 0x21_4300)]),
        through(
            "i48",
            "vector<3xf16>",
            "arith.addf",
            &[([halves, halves, 0, 0], 0x4000_4000_4000)],
        ),
    ];
    assert!(folded(&cases[0]).contains("mem.rmw xor"));
    check(cases);
}

#[test]
fn a_wide_division_rounds_down() {
    let row = |x: i128, a: i128, down: i128| ([x as u128, a as u128, 0, 0], down as u128);
    let rows = [
        row(-7, 2, -4),
        row(7, -2, -4),
        row(-7, -2, 3),
        row(-8, 2, -4),
        row(-(1 << 100) - 1, 1 << 20, -(1 << 80) - 1),
    ];
    let division = case("i128", "%y = arith.floordivsi %x, %a : $T", &rows);
    check(vec![division]);
}
