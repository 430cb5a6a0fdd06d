//! Float minima and maxima by integer instructions, where NaNs may occur.
//!
//! The comments speak of a maximum; for a minimum, swap the signs. The integer instructions of
//! `as_integer` rank a positive NaN above all numbers, and a negative one below them.

use super::{floats, lower, lower_instruction};
use crate::{
    analysis::AccessReader,
    plan::{Action, Planner, parts},
    rewrite::{BodyResult, from_bits},
};
use mlir_atomics_dialects::{Ordering, Query, RmwKind::*, views::MemAccess};
use mlir_atomics_ir::{Builder, Op, Predicate::*, Scalar, Value};

/// Marks the query as `unfenced` where that is so and the target gains by it. Where only the
/// second holds, it gives the obstacle.
pub fn with_fence_verdict(
    op: Op,
    query: Query,
    planner: &Planner,
    reader: &mut AccessReader,
) -> (Query, Option<String>) {
    let unfenced = Query {
        unfenced: true,
        ..query
    };
    let at_best = Query {
        ordering: Ordering::Relaxed,
        volatile: false,
        ..unfenced
    };
    let is_one_sided = |query| planner.plan(query).is_ok_and(|it| it.has(Action::OneSided));
    if query.kind().is_none() || !is_one_sided(at_best) || is_one_sided(query) {
        return (query, None);
    }
    let obstacle = match query.ordering {
        Ordering::Relaxed if query.volatile => Some("this atomic is volatile".into()),
        Ordering::Relaxed => reader.merging_obstacle(op).map(String::from),
        ordering => Some(format!("this atomic is {ordering}, not relaxed")),
    };
    match obstacle {
        Some(why) => (query, Some(why)),
        None => (unfenced, None),
    }
}

/// One update, on the bits of its floats. Unlike float instructions, these flush no subnormal.
struct Extremum {
    is_max: bool,
    /// A NaN beats a number, as in `fmaximum`. Otherwise it loses, as in `fmax`.
    nan_wins: bool,
    sign: u128,
    infinity: u128,
    /// A NaN that wins is made positive, so that no integer instruction overwrites it.
    operand: Value,
}

impl Extremum {
    fn of(b: &Builder, access: &MemAccess) -> Self {
        let Scalar::Float(float) = access.query.ty.element else {
            unreachable!("the kind is one of floats")
        };
        let (kind, sign) = (access.query.kind(), 1 << (float.bits() - 1));
        let operand = access.operands[0];
        let ints = (operand.ty()).with_element(b.context().int_type(float.bits()));
        let mut it = Self {
            is_max: matches!(kind, Some(Fmax | Fmaximum)),
            nan_wins: matches!(kind, Some(Fmaximum | Fminimum)),
            sign,
            infinity: sign - (1 << float.mantissa_bits()),
            operand: b.bitcast(operand, ints),
        };
        if it.nan_wins {
            let nan = b.constant(ints, if it.is_max { sign - 1 } else { u128::MAX });
            it.operand = b.select(it.is_nan(b, it.operand), nan, it.operand);
        }
        it
    }

    fn is_nan(&self, b: &Builder, bits: Value) -> Value {
        let magnitude = b.and(bits, b.constant(bits.ty(), self.sign - 1));
        b.compare_to(Ugt, magnitude, self.infinity)
    }

    /// Whether it is between +0.0 and +infinity.
    fn is_on_winning_side(&self, b: &Builder, bits: Value) -> Value {
        match self.is_max {
            true => b.compare_to(Ule, bits, self.infinity),
            false => b.compare_to(Sle, bits, self.sign | self.infinity),
        }
    }

    /// Whether the update replaces `old` with its operand.
    fn replaces(&self, b: &Builder, old: Value) -> Value {
        // Signed integers are in the order of the floats, unless both are negative.
        let are_negative = b.compare_to(Slt, b.and(old, self.operand), 0);
        let is_greater = |left, right| {
            let (greater, less) = (b.compare(Sgt, left, right), b.compare(Slt, left, right));
            b.select(are_negative, less, greater)
        };
        let wins = match self.is_max {
            true => is_greater(self.operand, old),
            false => is_greater(old, self.operand),
        };
        let over_nan = self.is_nan(b, old);
        match self.nan_wins {
            true => b.and(wins, b.not(over_nan)),
            false => b.and(b.or(wins, over_nan), b.not(self.is_nan(b, self.operand))),
        }
    }
}

/// Under `reduction`, no update of this memory puts a negative NaN over a number. So a load that
/// finds a number shows that the integer instructions are right from then on.
pub fn load_for_nan(b: &Builder, planner: &Planner, access: &MemAccess) -> Vec<Value> {
    let (extremum, query) = (Extremum::of(b, access), parts::after_load(access.query));
    let seen = lower_instruction(b, planner, &access.with(parts::any_load(query), &[]))[0];
    let access = &access.with(query, &access.operands);
    let over_number = |b: &Builder| _ = floats::by_sign(b, planner, access, extremum.operand);
    b.when(extremum.replaces(b, seen), |b| match extremum.nan_wins {
        true => over_number(b),
        false => b.either(
            extremum.is_nan(b, seen),
            |b| _ = in_loop(b, planner, access),
            over_number,
        ),
    });
    Vec::new()
}

/// Right whatever others write. An unsigned maximum with a positive operand does the update on any
/// positive number, and leaves a negative one or a NaN for the next turn to deal with.
pub fn one_sided(b: &Builder, planner: &Planner, access: &MemAccess) -> Vec<Value> {
    let (extremum, query) = (Extremum::of(b, access), access.query);
    let instruction = access.with(parts::on_winning_side(query), &[extremum.operand]);
    let retry = parts::one_sided_loop(planner, query);
    let old = retry.build(b, planner, access, |b, seen, exchange| {
        let by_instruction = |b: &Builder| {
            let found = lower_instruction(b, planner, &instruction)[0];
            vec![b.not(extremum.is_on_winning_side(b, found)), found]
        };
        let by_exchange = |b: &Builder, _: &_| {
            let (found, written) = exchange(b, seen, extremum.operand);
            vec![b.not(written), found]
        };
        let write = |b: &Builder| {
            let is_winning = extremum.is_on_winning_side(b, seen);
            b.if_else(is_winning, by_instruction, by_exchange)
        };
        let leave = |b: &Builder, _: &_| vec![b.bool(false), seen];
        let results = b.if_else(extremum.replaces(b, seen), write, leave);
        (results[0], vec![results[1]])
    });
    vec![from_bits(b, old[0], query.ty)]
}

/// A loop that may run beside `load_for_nan`, as it puts no negative NaN over a number.
pub fn in_loop(b: &Builder, planner: &Planner, access: &MemAccess) -> Vec<Value> {
    let extremum = Extremum::of(b, access);
    let update = access.with(parts::as_update(access.query), &[]);
    let mut results = lower(b, planner, &update, &|b, old, _| {
        let bits = b.bitcast(old, extremum.operand.ty());
        let new = b.select(extremum.replaces(b, bits), extremum.operand, bits);
        BodyResult::always(b.bitcast(new, old.ty()))
    });
    results.truncate(1);
    results
}
