//! Proves the rewrites that take several accesses, whatever other threads write between them.

use super::{
    floats::Format,
    folds::PREFIX,
    machine::{Flags, Machine},
    solver::Solver,
    term::{Term, any, join, truth},
    trace::{Trace, holds, implies},
    value::{Lane, Lanes},
};
use crate::support::{assert_contains, opt};
use mlir_atomics_ir::Float;

/// What sm_90 makes of one update with an unused result. Its operand is argument 1.
fn legalized(kind: &str, ty: &str, promise: &str) -> String {
    on_place(kind, ty, "!llvm.ptr<1>", &format!("%p assume({promise})"))
}

fn on_place(kind: &str, ty: &str, base: &str, place: &str) -> String {
    let source = format!(
        "func.func @{PREFIX}(%p: {base}, %v: {ty}, %i: index) {{
           %old = mem.rmw {kind} relaxed device %v, {place} : {base} -> {ty}
           return
         }}"
    );
    let flags = ["--legalize-mem", "--merge-lanes=off", "--target=sm_90"];
    opt(&flags, source).success()
}

#[track_caller]
fn planted(text: &str, right: &str, wrong: &str) -> String {
    assert_contains(text, right);
    text.replacen(right, wrong, 1)
}

/// What a thread has added to each element, plus what it owes there, is its operand and nothing
/// else. It ends when it owes nothing, and each round settles the lowest element that is owed.
fn carries_are_repaired(trace: Trace, operand: &Lanes, start: u32) -> Vec<Term> {
    let (round, [step]) = (trace.round.unwrap(), &trace.steps[..]) else {
        panic!("a round has one access")
    };
    let width = operand[0].bits.width();
    let whole = join(operand.iter().map(|lane| lane.bits)).resize(32, false);
    let placed = whole.apply("bvshl", whole.like((8 * start).into()));
    let mut claims = vec![
        round.is_entered.equals(!placed.is(0)),
        round.is_entered.equals(step.runs),
        round.first_state.equals(placed),
        implies(step.runs, round.again.equals(!round.next.is(0))),
    ];
    for low in (0..32).step_by(width as usize) {
        let sum = |a: Term, b: Term| a.extract(low, width).apply("bvadd", b.extract(low, width));
        let keeps_total = sum(step.after, round.next).equals(sum(step.before, round.state));
        let is_lowest = match low {
            0 => truth(true),
            _ => round.state.extract(0, low).is(0),
        };
        let settles = implies(is_lowest, round.next.extract(0, low + width).is(0));
        claims.extend([keeps_total, settles].map(|claim| implies(step.runs, claim)));
    }
    claims
}

#[test]
fn each_round_of_carry_repair_keeps_the_totals_and_settles_an_element() {
    let Some(mut solver) = Solver::start() else {
        return;
    };
    let mut is_right = |text: &str, start| {
        holds(&mut solver, text, [start, 4], |_, trace, arguments| {
            carries_are_repaired(trace, &arguments[1], start)
        })
    };
    for (ty, starts) in [
        ("i8", &[0, 1, 2, 3][..]),
        ("i16", &[0, 2]),
        ("vector<2xi8>", &[2]),
        ("vector<4xi8>", &[0]),
        ("vector<2xi16>", &[0]),
    ] {
        let text = legalized("add", ty, "reduction");
        assert!(starts.iter().all(|&start| is_right(&text, start)), "{text}");
    }
    // The masks of 16-bit elements, 0x80008000 and its complement, in place of those of bytes.
    let bytes = legalized("add", "i8", "reduction");
    let tops = planted(&bytes, "constant -2139062144", "constant -2147450880");
    let halves = planted(&tops, "constant 2139062143", "constant 2147450879");
    assert!(!is_right(&halves, 0));
}

/// The meaning of one float minimum or maximum.
struct Extremum {
    kind: &'static str,
    format: Format,
    operand: Lane,
}

impl Extremum {
    fn nan_wins(&self) -> bool {
        self.kind.ends_with("imum")
    }

    /// `fmin` and `fmax` may give either zero.
    fn are_same(&self, x: Term, y: Term) -> Term {
        let are_zeros = truth(!self.nan_wins()) & self.format.is_zero(x) & self.format.is_zero(y);
        x.equals(y) | are_zeros | (self.format.is_nan(x) & self.format.is_nan(y))
    }

    fn turns(&self, machine: &mut Machine, old: Term, new: Term) -> Term {
        let operands = [Lane::defined(old), self.operand];
        let result = machine.float_op(self.kind, self.format, &Flags::default(), &operands);
        self.are_same(result.unwrap().bits, new)
    }

    /// Whether it is a NaN that the integer instructions would treat wrongly.
    fn is_bad_nan(&self, x: Term) -> Term {
        let loses = x.top_bit().equals(truth(self.kind.starts_with("fmax")));
        self.format.is_nan(x) & (loses | truth(!self.nan_wins()))
    }

    /// No access puts such a NaN over a number.
    fn writes_no_bad_nan(&self, _: &mut Machine, trace: &Trace) -> Vec<Term> {
        let steps = trace.steps.iter().map(|step| {
            let is_over_number = step.runs & !self.format.is_nan(step.before);
            implies(is_over_number, !self.is_bad_nan(step.after))
        });
        steps.collect()
    }

    /// Given that no other update writes such a NaN, one access does the update, unless the first
    /// load shows that it is needless.
    fn is_done_after_load(&self, machine: &mut Machine, trace: &Trace) -> Vec<Term> {
        let seen = trace.steps[0].before;
        let mut claims = self.writes_no_bad_nan(machine, trace);
        let mut is_done = trace.round.map_or(truth(false), |it| it.is_entered);
        let over_nan = is_done;
        // Where the loop runs, its first load is no update.
        for step in trace.steps[1..].iter().filter(|it| !it.is_in_loop) {
            let (runs, turns) = (
                step.runs & !over_nan,
                self.turns(machine, step.before, step.after),
            );
            let may_be_found = self.format.is_nan(seen) | !self.is_bad_nan(step.before);
            claims.push(implies(runs & may_be_found, turns & !is_done));
            is_done = is_done | runs;
        }
        claims.push(is_done | self.turns(machine, seen, seen));
        claims
    }

    /// A round either does the update and ends, or changes nothing. Its state is what it found.
    fn is_done_by_last_round(&self, machine: &mut Machine, trace: &Trace) -> Vec<Term> {
        let (round, (load, steps)) = (trace.round.unwrap(), trace.steps.split_first().unwrap());
        let mut claims = self.writes_no_bad_nan(machine, trace);
        claims.push(round.is_entered & round.first_state.equals(load.before));
        for step in steps {
            let turns = self.turns(machine, step.before, step.after);
            let effect = (round.again).choose(self.are_same(step.before, step.after), turns);
            claims.push(implies(step.runs, effect & round.next.equals(step.before)));
        }
        let is_needless = self.turns(machine, round.state, round.state);
        let leaves = is_needless & !round.again & round.next.equals(round.state);
        claims.push(any(steps.iter().map(|step| step.runs)) | leaves);
        claims
    }
}

/// Replacements that together make a rewrite wrong.
type Fault<'a> = &'a [[&'a str; 2]];

type Claims = fn(&Extremum, &mut Machine, &Trace) -> Vec<Term>;

/// Proves the claims for each kind and type, and refutes them for `fmaximum` with each fault.
fn check_extrema(promise: &str, claims: Claims, faults: &[Fault]) {
    let Some(mut solver) = Solver::start() else {
        return;
    };
    let mut is_right = |text: &str, kind, float: Float| {
        let place = [0, float.bits() / 8];
        holds(&mut solver, text, place, |machine, trace, arguments| {
            let extremum = Extremum {
                kind,
                format: Format(float),
                operand: arguments[1][0],
            };
            claims(&extremum, machine, &trace)
        })
    };
    let kinds = ["fmaximum", "fminimum", "fmax", "fmin"];
    for kind in &kinds[..if promise == "reassoc" { 2 } else { 4 }] {
        for (ty, float) in [("f32", Float::F32), ("f64", Float::F64)] {
            let text = legalized(kind, ty, promise);
            assert!(is_right(&text, *kind, float), "{kind}\n{text}");
        }
    }
    let text = legalized("fmaximum", "f32", promise);
    for fault in faults {
        let plant = |text: String, [right, wrong]: &[&str; 2]| planted(&text, right, wrong);
        let faulty = fault.iter().fold(text.clone(), plant);
        assert!(!is_right(&faulty, "fmaximum", Float::F32), "{fault:?}");
    }
}

/// Leaves out the test for a NaN in memory, which is the first thing to be negated.
const IGNORES_STORED_NAN: [&str; 2] = ["arith.xori", "arith.ori"];
/// Changes the first constant, which is the NaN that is written.
const NEGATIVE_NAN: [&str; 2] = ["constant 2147483647", "constant -1"];

#[test]
fn after_a_load_that_finds_no_nan_the_integer_instructions_are_right() {
    let faults: [Fault; 3] = [
        &[IGNORES_STORED_NAN],
        &[NEGATIVE_NAN],
        &[["rmw umin", "rmw min"]],
    ];
    check_extrema("reduction", Extremum::is_done_after_load, &faults);
}

#[test]
fn a_one_sided_extremum_is_right_whatever_others_write() {
    let faults: [Fault; 2] = [&[IGNORES_STORED_NAN], &[["rmw umax", "rmw max"]]];
    check_extrema("skip_unchanged", Extremum::is_done_by_last_round, &faults);
}

#[test]
fn a_loop_beside_the_integer_instructions_writes_only_nans_that_they_keep() {
    let fault = [NEGATIVE_NAN, ["cmpi sgt", "cmpi ugt"]];
    // This promise says nothing of a maximum.
    check_extrema("reassoc", Extremum::writes_no_bad_nan, &[&fault]);
}

#[test]
fn a_packed_add_keeps_every_bit_outside_its_memref() {
    let Some(mut solver) = Solver::start() else {
        return;
    };
    let mut is_right = |text: &str, float, start: u32| {
        holds(
            &mut solver,
            text,
            [start, 4],
            |machine, trace, arguments| {
                let (format, index) = (Format(float), arguments[2][0].bits);
                let is_inside = !index.is(if start == 0 { 4 } else { 0 });
                let are_same = |x: Term, y: Term, nans: Term| {
                    x.equals(y) | (nans & format.is_nan(x) & format.is_nan(y))
                };
                let runs = Vec::from_iter(trace.steps.iter().map(|step| step.runs));
                let mut claims = vec![runs[0].equals(!runs[1]), truth(runs.len() == 2)];
                for step in trace.steps {
                    let halves = |low| [step.before, step.after].map(|it| it.extract(low, 16));
                    let ([old, new], [kept, left]) = (halves(8 * start), halves(16 - 8 * start));
                    let operands = [Lane::defined(old), arguments[1][0]];
                    let sum = machine.float_op("fadd", format, &Flags::default(), &operands);
                    let adds = are_same(sum.unwrap().bits, new, truth(true));
                    claims.push(implies(step.runs, adds & are_same(kept, left, is_inside)));
                }
                claims
            },
        )
    };
    for (ty, float) in [("f16", Float::F16), ("bf16", Float::Bf16)] {
        let text = on_place(
            "fadd",
            ty,
            &format!("memref<5x{ty}, 1>"),
            "%p[%i] assume(reduction)",
        );
        assert!(
            is_right(&text, float, 0) && is_right(&text, float, 2),
            "{text}"
        );
        let too_long = planted(&text, "constant 5 : index", "constant 6 : index");
        assert!(!is_right(&too_long, float, 0));
        let plus_zeros = planted(&text, "constant -2147450880", "constant 0");
        assert!(!is_right(&plus_zeros, float, 2));
    }
}
