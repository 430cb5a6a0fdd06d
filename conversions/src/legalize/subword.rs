//! The one sub-word builder: reaches 8 and 16 bits through their aligned little-endian word.

use super::{BuildBody, as_update, lower, lower_instruction};
use crate::{
    plan::{Planner, parts},
    rewrite::{BodyResult, from_bits, rmw, to_bits},
};
use mlir_atomics_dialects::{Operation, Query, RmwKind, views::MemAccess};
use mlir_atomics_ir::{Builder, Predicate, Value, ValueType};

/// Where a value lies in its word.
pub struct WordPart {
    ty: ValueType,
    shift: Value,
    mask: Value,
}

impl WordPart {
    /// The access to the word that holds `access`, and its part there.
    pub fn of(b: &Builder, access: &MemAccess) -> (MemAccess, Self) {
        let ((word, offset), ty) = (access.address.word(b), access.query.ty);
        let shift = b.shl(offset, b.int(32, 3));
        let mask = b.shl(b.int(32, (1 << ty.stored_bits()) - 1), shift);
        (access.moved(word), Self { ty, shift, mask })
    }

    pub fn extract(&self, b: &Builder, word: Value) -> Value {
        let bits = b.context().int_type(self.ty.stored_bits());
        from_bits(b, b.trunc(b.shr(word, self.shift), bits), self.ty)
    }

    /// The value in its part, among zeros.
    pub fn place(&self, b: &Builder, value: Value) -> Value {
        b.shl(
            b.zext(to_bits(b, value, self.ty), self.shift.ty()),
            self.shift,
        )
    }

    /// Replaces the part's bits in `word`, and keeps its neighbours.
    pub fn insert(&self, b: &Builder, word: Value, value: Value) -> Value {
        b.or(b.and(word, b.not(self.mask)), self.place(b, value))
    }
}

pub fn widen(b: &Builder, planner: &Planner, access: &MemAccess, body: BuildBody) -> Vec<Value> {
    let ((word, part), query) = (WordPart::of(b, access), parts::on_word(access.query));
    let placed = || part.place(b, access.operands[0]);
    let words = match query.operation {
        Operation::Cmpxchg { .. } => return exchange(b, planner, &word, &part),
        Operation::Rmw(RmwKind::And) => lower_instruction(
            b,
            planner,
            &word.with(query, &[b.or(placed(), b.not(part.mask))]),
        ),
        Operation::Rmw(_) => lower_instruction(b, planner, &word.with(query, &[placed()])),
        _ if works_in_place(access.query) => {
            let (kind, operand) = (access.query.kind().unwrap_or(RmwKind::Add), placed());
            lower(b, planner, &word.with(query, &[]), &|b, old, _| {
                let changed = b.and(rmw::apply(b, kind, old, operand), part.mask);
                BodyResult::always(b.or(b.and(old, b.not(part.mask)), changed))
            })
        }
        _ => lower(b, planner, &word.with(query, &[]), &|b, old, _| {
            let result = as_update::apply(b, access, body, part.extract(b, old));
            BodyResult {
                new: part.insert(b, old, result.new),
                ..result
            }
        }),
    };
    match words[..] {
        [old, .., new] | [old @ new] => {
            as_update::results(b, access, part.extract(b, old), part.extract(b, new))
        }
        [] => vec![],
    }
}

/// Whether the kind can be applied to the whole word: it changes no bit below its operand's, and
/// a mask drops what it carries above them.
fn works_in_place(query: Query) -> bool {
    matches!(
        query.kind(),
        Some(RmwKind::Add | RmwKind::Sub | RmwKind::Nand)
    ) && query.ty == query.ty.as_int()
}

/// Tries again when a neighbour changed, and fails only when the part itself differs.
fn exchange(b: &Builder, planner: &Planner, word: &MemAccess, part: &WordPart) -> Vec<Value> {
    let (expected, new) = (word.operands[0], word.operands[1]);
    let results =
        parts::exchange_loop(planner, word.query).build(b, planner, word, |b, seen, exchange| {
            let (found, written) =
                exchange(b, part.insert(b, seen, expected), part.insert(b, seen, new));
            let matches = as_update::same_bits(b, word, part.extract(b, found), expected);
            (
                b.compare(Predicate::Ne, matches, written),
                vec![found, written],
            )
        });
    vec![part.extract(b, results[0]), results[1]]
}
