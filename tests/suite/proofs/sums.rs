//! Proves the arithmetic of `--combine-updates`: one update with a joined operand does what the
//! updates did one by one, and a sum of nothing changes no bit.

use super::{
    folds::{parse, prove_pair},
    legalizer::DEFINED_INPUTS,
    refinement::Verdict,
    solver::Solver,
};
use crate::support::assert_contains;
use mlir_atomics_conversions::combine::Sums;
use mlir_atomics_dialects::views::MemAccess;
use mlir_atomics_ir::{Builder, Op};

/// `@before` updates with each of `count` operands. `@after` joins them, and flushes the sum.
fn pair(kind: &str, ty: &str, count: usize) -> String {
    let update = |operand: &str, mask: &str| {
        format!(
            "mem.rmw {kind} relaxed device {operand}, %p if {mask} assume(reduction) : !llvm.ptr<1> -> {ty}\n"
        )
    };
    let function = |name: &str, updates: &str| {
        format!(
            "func.func @{name}(%p: !llvm.ptr<1>, %v0: {ty}, %v1: {ty}) {{
               %true = arith.constant true\n%false = arith.constant false\n{updates}return\n}}\n"
        )
    };
    let each = (0..2).map(|n| {
        update(
            &format!("%v{n}"),
            if n < count { "%true" } else { "%false" },
        )
    });
    let source =
        function("before", &String::from_iter(each)) + &function("after", &update("%v0", "%true"));

    let context = mlir_atomics::context();
    context.load_all_available_dialects();
    let module = parse(&context, &source);
    let root = Op::of_module(&module);
    let flush = root.collect(|op| op.name() == "mem.rmw").pop().unwrap();
    let (b, query) = (Builder::before(flush), MemAccess::of(flush).unwrap().query);
    let sums = Sums { query };
    let operands = flush.block().unwrap().arguments();
    let sum = operands[1..=count]
        .iter()
        .fold(sums.identity(&b), |sum, &operand| {
            sums.join(&b, sum, sums.of_operand(&b, operand)[0])
        });
    let (mask, operand) = (sums.is_something(&b, &[sum]), sums.to_operand(&b, &[sum]));
    flush.set_operands(&[operands[0], mask, operand]);
    root.to_string()
}

fn prove_all(kinds: &str, types: &str, most_operands: usize) {
    let Some(mut solver) = Solver::start() else {
        return;
    };
    for kind in kinds.split(' ') {
        for ty in types.split(' ') {
            for text in (0..=most_operands).map(|count| pair(kind, ty, count)) {
                let verdict = prove_pair(&mut solver, &text, DEFINED_INPUTS);
                assert_eq!(verdict, Verdict::Proved, "{text}");
            }
        }
    }
}

#[test]
fn integers_are_joined_in_whole_words() {
    prove_all("add and or xor min max umin umax", "i8 i64", 2);
}

#[test]
fn float_extrema_are_joined_as_integers_in_the_same_order() {
    prove_all("fmin fmax fminimum fmaximum", "f16 bf16 f32 f64", 2);
}

/// A second operand would regroup the sum, which only `reassoc` allows.
#[test]
fn a_float_sum_starts_from_minus_zero() {
    prove_all("fadd", "f16 bf16 f32 f64", 1);
}

#[test]
fn wrong_sums_are_refuted() {
    let Some(mut solver) = Solver::start() else {
        return;
    };
    for (text, right, wrong) in [
        (pair("max", "i8", 1), "arith.extsi", "arith.extui"),
        (pair("fmaximum", "f32", 2), "arith.shrsi", "arith.shrui"),
        (pair("fadd", "f16", 0), "constant -0.0", "constant 0.0"),
    ] {
        assert_contains(&text, right);
        let verdict = prove_pair(&mut solver, &text.replacen(right, wrong, 1), DEFINED_INPUTS);
        assert!(
            matches!(verdict, Verdict::Refuted(_)),
            "{wrong}: {verdict:?}"
        );
    }
}
