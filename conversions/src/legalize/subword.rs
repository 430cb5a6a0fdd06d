//! The one sub-word builder: reaches 8 and 16 bits through their aligned little-endian word.

use super::{Body, as_update, loops::Loop, lower, lower_instruction};
use crate::{
    Operation, Planner, Query,
    access::Access,
    bits::{from_bits, to_bits},
    body::Step,
};
use mlir_atomics_dialects::{
    RmwKind, ValueType,
    ir::{Builder, Predicate, Value},
};

/// Where a value lies in its word.
pub struct Lane {
    ty: ValueType,
    shift: Value,
    mask: Value,
}

impl Lane {
    /// The access to the word that holds `access`, and its lane there.
    pub fn of(b: &Builder, access: &Access) -> (Access, Self) {
        let ((word, offset), ty) = (access.address.word(b), access.query.ty);
        let shift = b.shl(offset, b.int(32, 3));
        let mask = b.shl(b.int(32, (1 << ty.stored_bits()) - 1), shift);
        (access.moved(word), Self { ty, shift, mask })
    }

    pub fn extract(&self, b: &Builder, word: Value) -> Value {
        let bits = b.context().int_type(self.ty.stored_bits());
        from_bits(b, b.trunc(b.shr(word, self.shift), bits), self.ty)
    }

    /// The value in its lane, among zeros.
    fn place(&self, b: &Builder, value: Value) -> Value {
        b.shl(
            b.zext(to_bits(b, value, self.ty), self.shift.ty()),
            self.shift,
        )
    }

    /// Replaces the lane's bits in `word`, and keeps its neighbours.
    pub fn insert(&self, b: &Builder, word: Value, value: Value) -> Value {
        b.or(b.and(word, b.not(self.mask)), self.place(b, value))
    }
}

fn on_word(query: Query) -> Query {
    let operation = match query.operation {
        Operation::Rmw(RmwKind::And | RmwKind::Or | RmwKind::Xor) => query.operation,
        Operation::Store | Operation::Rmw(_) => Operation::Update { conditional: false },
        other => other,
    };
    query.settled().becomes(operation, ValueType::int(32))
}

fn exchange_loop(planner: &Planner, query: Query) -> Loop {
    Loop::new(planner, on_word(query), false, false)
}

pub fn parts(planner: &Planner, query: Query) -> Vec<Query> {
    match query.operation {
        Operation::Cmpxchg { .. } => exchange_loop(planner, query).parts(),
        _ => vec![on_word(query)],
    }
}

pub fn widen(b: &Builder, planner: &Planner, access: &Access, body: Body) -> Vec<Value> {
    let ((word, lane), query) = (Lane::of(b, access), on_word(access.query));
    let placed = || lane.place(b, access.operands[0]);
    let words = match query.operation {
        Operation::Cmpxchg { .. } => return exchange(b, planner, &word, &lane),
        Operation::Rmw(RmwKind::And) => lower_instruction(
            b,
            planner,
            &word.with(query, &[b.or(placed(), b.not(lane.mask))]),
        ),
        Operation::Rmw(_) => lower_instruction(b, planner, &word.with(query, &[placed()])),
        _ => lower(b, planner, &word.with(query, &[]), &|b, old, _| {
            let step = as_update::step(b, access, body, lane.extract(b, old));
            Step {
                new: lane.insert(b, old, step.new),
                ..step
            }
        }),
    };
    match words[..] {
        [old, .., new] | [old @ new] => {
            as_update::results(b, access, lane.extract(b, old), lane.extract(b, new))
        }
        [] => vec![],
    }
}

/// Tries again when a neighbour changed, and fails only when the lane itself differs.
fn exchange(b: &Builder, planner: &Planner, word: &Access, lane: &Lane) -> Vec<Value> {
    let (expected, new) = (word.operands[0], word.operands[1]);
    let results =
        exchange_loop(planner, word.query).build(b, planner, word, |b, seen, exchange| {
            let (found, written) =
                exchange(b, lane.insert(b, seen, expected), lane.insert(b, seen, new));
            let matches = as_update::same_bits(b, word, lane.extract(b, found), expected);
            (
                b.compare(Predicate::Ne, matches, written),
                vec![found, written],
            )
        });
    vec![lane.extract(b, results[0]), results[1]]
}
