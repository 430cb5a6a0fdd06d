//! Proves what `--legalize-mem` makes of single ops, when one thread runs it.
//!
//! To prove another rewrite, add a row: a target whose table chooses it, and an op that it applies to.

use super::{
    folds::{PREFIX, functions, parse},
    refinement::{Inputs, prove},
    solver::Solver,
    tally::Tally,
};
use crate::support::{assert_contains, opt};

pub const DEFINED_INPUTS: Inputs = Inputs {
    may_be_poison: false,
    at_every_offset: true,
};

/// Every operation on every type, for each target.
struct Rewrite {
    targets: &'static [&'static str],
    /// Kinds of `mem.rmw`, `load`, `store`, `cmpxchg`, or an `arith` op as the body of an update.
    operations: &'static str,
    types: &'static str,
    /// What follows the address: a mask, which is `%c`, and promises.
    suffix: &'static str,
    /// Text that shows that the rewrite took place.
    shows: &'static str,
}

const EXTREMA: &str = "fmin fmax fminimum fmaximum";

fn function(name: &str, operation: &str, ty: &str, suffix: &str) -> String {
    let each = if ty.starts_with("vector") {
        "per_element"
    } else {
        ""
    };
    let (order, place) = (
        format!("relaxed device {each}"),
        format!("%p {suffix} : !llvm.ptr<1> -> {ty}"),
    );
    let (op, results, types) = match operation {
        "load" => (
            format!("%old = mem.load {order} {place}"),
            "%old",
            ty.into(),
        ),
        "store" => (format!("mem.store {order} %a, {place}"), "%a", ty.into()),
        "cmpxchg" => (
            format!("%old, %ok = mem.cmpxchg relaxed {order} %a, %b, {place}"),
            "%old, %ok",
            format!("{ty}, i1"),
        ),
        _ if operation.starts_with("arith.") => (
            format!(
                "%old, %new = mem.update {order} {place} {{
                 ^bb0(%x: {ty}):
                   %y = {operation} %x, %a : {ty}
                   mem.yield %y : {ty}
                 }}"
            ),
            "%old, %new",
            format!("{ty}, {ty}"),
        ),
        // The promise is ignored on an op whose result is used.
        kind if suffix.contains("reduction") => (
            format!("%old = mem.rmw {kind} {order} %a, {place}"),
            "%a",
            ty.into(),
        ),
        kind => (
            format!("%old = mem.rmw {kind} {order} %a, {place}"),
            "%old",
            ty.into(),
        ),
    };
    format!(
        "func.func @{name}(%p: !llvm.ptr<1>, %a: {ty}, %b: {ty}, %c: i1) -> ({types}) {{
           {op}
           return {results} : {types}
         }}\n"
    )
}

fn prove_all(what: &str, rewrites: &[Rewrite]) {
    let Some(mut solver) = Solver::start() else {
        return;
    };
    let (context, mut tally) = (mlir_atomics::context(), Tally::default());
    for rewrite in rewrites {
        let operations = rewrite.operations.split(' ');
        let cases = operations.flat_map(|it| rewrite.types.split(' ').map(move |ty| (it, ty)));
        let source = String::from_iter(cases.enumerate().map(|(number, (operation, ty))| {
            function(&format!("{PREFIX}{number}"), operation, ty, rewrite.suffix)
        }));
        let before = parse(&context, &source);
        for target in rewrite.targets {
            let flags = [
                "--legalize-mem",
                "--merge-lanes=off",
                &format!("--target={target}"),
            ];
            let after = parse(&context, &opt(&flags, &source).success());
            assert_eq!(functions(&before).len(), functions(&after).len());
            for ((_, before), (_, after)) in functions(&before).into_iter().zip(functions(&after)) {
                assert_contains(&after.to_string(), rewrite.shows);
                let verdict = prove(&mut solver, before, after, DEFINED_INPUTS);
                tally.add(verdict, || format!("for {target}:\n{before}\n{after}"));
            }
        }
    }
    tally.require(what, 100, 1);
}

/// A row for sm_90, with no mask or promise.
fn row(operations: &'static str, types: &'static str, shows: &'static str) -> Rewrite {
    Rewrite {
        targets: &["sm_90"],
        operations,
        types,
        suffix: "",
        shows,
    }
}

#[test]
fn a_subtraction_is_an_addition_of_the_negation() {
    let rewrites = [
        row("sub", "i32 i64", "mem.rmw add"),
        row("fsub", "f16 bf16 f32 f64 vector<2xf16>", "mem.rmw fadd"),
    ];
    prove_all("negate", &rewrites);
}

#[test]
fn a_float_extremum_without_nans_is_an_integer_one() {
    let rewrites = [
        Rewrite {
            suffix: "assume(no_nan)",
            ..row(EXTREMA, "f32 f64", "mem.rmw um")
        },
        Rewrite {
            targets: &["metal-3.2"],
            suffix: "if %c assume(no_nan)",
            ..row(EXTREMA, "f32", "mem.rmw um")
        },
    ];
    prove_all("as_integer", &rewrites);
}

#[test]
fn a_float_extremum_by_integers_treats_nans_as_its_kind_does() {
    let rewrites = [
        Rewrite {
            suffix: "if %c assume(reduction)",
            ..row(EXTREMA, "f32 f64", "mem.rmw um")
        },
        Rewrite {
            suffix: "assume(skip_unchanged)",
            ..row(EXTREMA, "f32 f64", "max relaxed")
        },
        // This chip's integer instructions need a promise about the memory.
        Rewrite {
            targets: &["gfx90a"],
            suffix: "assume(reduction)",
            ..row("fminimum fmaximum", "f32 f64", "arith.cmpi slt")
        },
    ];
    prove_all("load_for_nan, one_sided and sign_nan", &rewrites);
}

#[test]
fn a_narrow_addition_takes_its_carries_back() {
    let rewrite = Rewrite {
        targets: &["sm_90", "metal-3.2"],
        suffix: "if %c assume(reduction)",
        ..row("add sub", "i8 i16", "mem.rmw add")
    };
    prove_all("carry", &[rewrite]);
}

#[test]
fn a_padded_addition_keeps_its_neighbour() {
    let rewrite = Rewrite {
        targets: &["sm_90", "gfx942"],
        suffix: "assume(float_neighbour, coarse_grained)",
        ..row("fadd fsub", "f16 bf16", "vector<2x")
    };
    prove_all("pad", &[rewrite]);
}

#[test]
fn a_widened_access_keeps_the_other_bytes_of_its_word() {
    let on_metal = |operations, types| Rewrite {
        targets: &["metal-3.2"],
        ..row(operations, types, "mem.word")
    };
    let rewrites = [
        on_metal(
            "load store cmpxchg xchg add sub and nand or xor max min umax umin",
            "i8 i16",
        ),
        on_metal("uinc_wrap udec_wrap usub_cond usub_sat arith.muli", "i8"),
        on_metal("cmpxchg xchg add and max", "i1 i4 i12"),
        on_metal("fadd fmax fminimum", "f16 bf16"),
        Rewrite {
            suffix: "if %c",
            ..row("cmpxchg sub and", "i8", "mem.word")
        },
    ];
    prove_all("widen", &rewrites);
}

#[test]
fn the_halves_of_a_wide_update_make_the_whole() {
    let rewrites = ["assume(reduction)", "if %c assume(reduction)"].map(|suffix| Rewrite {
        targets: &["metal-3.2"],
        suffix,
        ..row("add sub and or xor", "i64 index vector<2xi64>", "-> i32")
    });
    prove_all("halves", &rewrites);
}

#[test]
fn a_split_access_treats_each_element_as_the_whole_did() {
    let rewrites = [
        row(
            "load store xchg add umax arith.muli",
            "vector<4xi32> vector<3xi8>",
            "mem.piece",
        ),
        row("fadd fsub fmax", "vector<2xf64> vector<3xf16>", "mem.piece"),
        Rewrite {
            targets: &["gfx942", "metal-3.2"],
            suffix: "if %c",
            ..row("fadd fmaximum", "vector<2xf32> vector<4xf16>", "mem.piece")
        },
    ];
    prove_all("split", &rewrites);
}
