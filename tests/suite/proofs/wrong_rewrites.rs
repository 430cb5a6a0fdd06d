//! The prover must refute wrong rewrites, and prove the nearest right ones.

use super::{
    folds::{ANY_INPUTS, prove_pair},
    legalizer::DEFINED_INPUTS,
    refinement::{Inputs, Verdict},
    solver::Solver,
};

/// `body` sees `%x`, `%v` and `%c`, and `after` defines `%old`. In both, `T` is the type, and `AT`
/// ends an access to the address.
struct Pair {
    ty: &'static str,
    body: &'static str,
    after: &'static str,
    /// A replacement, in either, that makes the rewrite right.
    repair: [&'static str; 2],
}

fn check(pair: Pair, inputs: Inputs) {
    let Some(mut solver) = Solver::start() else {
        return;
    };
    let Pair { body, after, .. } = pair;
    let text = format!(
        "func.func @before(%p: !llvm.ptr, %v: T, %c: i1) -> T {{
           %old, %new = atomic.modify relaxed device AT {{
           ^bb0(%x: T):
             {body}
           }}
           return %old : T
         }}
         func.func @after(%p: !llvm.ptr, %v: T, %c: i1) -> T {{
           {after}
           return %old : T
         }}"
    );
    let mut verdict = |text: &str| {
        let text = text
            .replace("AT", "%p : !llvm.ptr -> T")
            .replace('T', pair.ty);
        prove_pair(&mut solver, &text, inputs)
    };
    let wrong = verdict(&text);
    assert!(matches!(wrong, Verdict::Refuted(_)), "{wrong:?}");
    assert_eq!(
        verdict(&text.replace(pair.repair[0], pair.repair[1])),
        Verdict::Proved
    );
}

#[test]
fn a_flag_holds_only_on_its_own_path() {
    let pair = Pair {
        ty: "f32",
        body: "%n = scf.if %c -> T {
                 %m = arith.maxnumf %x, %v fastmath<nnan> : T
                 scf.yield %m : T
               } else {
                 scf.yield %x : T
               }
               atomic.yield %n : T",
        after: "%lowest = arith.constant 0xFF800000 : T
                %w = arith.select %c, %v, %lowest : T
                %old = mem.rmw fmax relaxed device %w, AT",
        repair: ["0xFF800000", "0x7FC00000"],
    };
    check(pair, ANY_INPUTS);
}

#[test]
fn a_rounded_comparison_is_no_maximum() {
    let pair = Pair {
        ty: "f16",
        body: "%wide = arith.extf %x : T to f32
               %short = arith.truncf %wide : f32 to bf16
               %rounded = arith.extf %short : bf16 to f32
               %w = arith.extf %v : T to f32
               %less = arith.cmpf olt, %rounded, %w fastmath<nnan,nsz> : f32
               %n = arith.select %less, %v, %x : T
               atomic.yield %n : T",
        after: "%old = mem.rmw fmax relaxed device %v, AT",
        repair: ["olt, %rounded", "olt, %wide"],
    };
    check(pair, ANY_INPUTS);
}

#[test]
fn poison_may_not_leave_an_arm_that_is_not_taken() {
    let pair = Pair {
        ty: "i32",
        body: "%zero = arith.constant 0 : T
               %count = arith.constant 32 : T
               %empty = arith.cmpi eq, %x, %zero : T
               %n = scf.if %empty -> T {
                 scf.yield %zero : T
               } else {
                 %cap = arith.shli %v, %count : T
                 %m = arith.minui %x, %cap : T
                 scf.yield %m : T
               }
               atomic.yield %n : T",
        after: "%count = arith.constant 32 : T
                %cap = arith.shli %v, %count : T
                %frozen = llvm.freeze %cap : T
                %old = mem.rmw umin relaxed device %cap, AT",
        repair: ["device %cap", "device %frozen"],
    };
    check(pair, ANY_INPUTS);
}

#[test]
fn a_division_may_not_leave_its_guard() {
    let pair = Pair {
        ty: "i8",
        body: "%n = scf.if %c -> T {
                 %q = arith.divui %v, %v : T
                 scf.yield %q : T
               } else {
                 scf.yield %v : T
               }
               atomic.yield %n : T",
        after: "%one = arith.constant 1 : T
                %safe = arith.select %c, %v, %one : T
                %quotient = arith.divui %v, %v : T
                %w = arith.select %c, %quotient, %v : T
                %old = mem.rmw xchg relaxed device %w, AT",
        repair: [
            "%quotient = arith.divui %v, %v",
            "%quotient = arith.divui %v, %safe",
        ],
    };
    check(pair, ANY_INPUTS);
}

#[test]
fn a_conditional_write_may_not_become_a_write() {
    let pair = Pair {
        ty: "i32",
        body: "%n = arith.maxsi %x, %v : T
               %less = arith.cmpi slt, %x, %v : T
               atomic.yield %n if %less : T",
        after: "%old = mem.rmw max relaxed device %v, AT",
        repair: [" if %less", ""],
    };
    check(pair, ANY_INPUTS);
}

#[test]
fn the_sign_of_a_zero_counts_without_nsz() {
    let pair = Pair {
        ty: "f32",
        body: "%less = arith.cmpf ole, %x, %v fastmath<nnan> : T
               %n = arith.select %less, %v, %x : T
               atomic.yield %n : T",
        after: "%old = mem.rmw fmax relaxed device %v, AT",
        repair: ["<nnan>", "<nnan,nsz>"],
    };
    check(pair, ANY_INPUTS);
}

#[test]
fn a_carry_may_not_reach_a_neighbouring_byte() {
    let pair = Pair {
        ty: "i8",
        body: "%n = arith.addi %x, %v : T
               atomic.yield %n : T",
        after: "%word, %offset = mem.word %p : !llvm.ptr -> !llvm.ptr
                %eight = arith.constant 8 : i32
                %shift = arith.muli %offset, %eight : i32
                %wide = arith.extui %v : T to i32
                %placed = arith.shli %wide, %shift : i32
                %all = mem.rmw add relaxed device %placed, %word : !llvm.ptr -> i32
                %low = arith.shrui %all, %shift : i32
                %old = arith.trunci %low : i32 to T",
        repair: ["add", "xor"],
    };
    check(pair, DEFINED_INPUTS);
}

#[test]
fn a_low_half_that_stays_the_same_has_no_carry() {
    let pair = Pair {
        ty: "i64",
        body: "%n = arith.addi %x, %v : T
               atomic.yield %n : T",
        after: "%old = mem.load relaxed device AT
                %width = arith.constant 32 : T
                %shifted = arith.shrui %v, %width : T
                %low = arith.trunci %v : T to i32
                %high = arith.trunci %shifted : T to i32
                %first = mem.piece 0, %p : !llvm.ptr -> !llvm.ptr
                %second = mem.piece 4, %p : !llvm.ptr -> !llvm.ptr
                %found = mem.rmw add relaxed device %low, %first : !llvm.ptr -> i32
                %sum = arith.addi %found, %low : i32
                %wraps = arith.cmpi ule, %sum, %found : i32
                %carry = arith.extui %wraps : i1 to i32
                %rest = arith.addi %high, %carry : i32
                %other = mem.rmw add relaxed device %rest, %second : !llvm.ptr -> i32",
        repair: ["ule", "ult"],
    };
    check(pair, DEFINED_INPUTS);
}
