//! An 8- or 16-bit add by the 32-bit one. A carry leaves a neighbour wrong until it is taken back,
//! so this needs `reduction`.

use super::{lower_instruction, subword::WordPart};
use crate::{
    plan::{Planner, parts},
    rewrite::to_bits,
};
use mlir_atomics_dialects::views::MemAccess;
use mlir_atomics_ir::{Builder, Predicate::Ne, Value};

/// The thread keeps what it still owes to each element of the word. Each round adds all of that at
/// once, and the old word shows what the carries made of it. No carry reaches the lowest element
/// that is owed something, so each round settles one, whatever other threads add meanwhile.
pub fn add(b: &Builder, planner: &Planner, access: &MemAccess) -> Vec<Value> {
    let (ty, operand) = (access.query.ty, access.operands[0]);
    let (word, owed) = match ty.stored_bits() {
        32 => (access.clone(), to_bits(b, operand, ty)),
        _ => {
            let (word, part) = WordPart::of(b, access);
            (word, part.place(b, operand))
        }
    };
    let elements = Elements::of_width(b, ty.element.bits());
    let round = |b: &Builder, owed: &[Value]| {
        let addend = elements.signed_sum(b, owed[0]);
        let update = word.with(parts::word_add(access.query), &[addend]);
        let old = lower_instruction(b, planner, &update)[0];
        let (wanted, written) = (elements.add(b, old, owed[0]), b.add(old, addend));
        let still_owed = elements.subtract(b, wanted, written);
        (b.compare(Ne, wanted, written), vec![still_owed])
    };
    b.when(b.compare_to(Ne, owed, 0), |b| _ = b.repeat(&[owed], round));
    Vec::new()
}

/// Arithmetic on each element of a word, with no carry between them.
struct Elements {
    /// The top bit of each.
    tops: Value,
    lower_bits: Value,
}

impl Elements {
    fn of_width(b: &Builder, bits: u32) -> Self {
        let tops: u32 = (1..=32 / bits).map(|end| 1 << (end * bits - 1)).sum();
        Self {
            tops: b.int(32, tops.into()),
            lower_bits: b.int(32, (!tops).into()),
        }
    }

    /// The elements as signed numbers, each in its place. Adding 255 to a byte would nearly always
    /// carry, where adding -1 seldom does.
    fn signed_sum(&self, b: &Builder, word: Value) -> Value {
        b.sub(b.xor(word, self.tops), self.tops)
    }

    fn add(&self, b: &Builder, left: Value, right: Value) -> Value {
        let lower = b.add(b.and(left, self.lower_bits), b.and(right, self.lower_bits));
        b.xor(lower, b.and(b.xor(left, right), self.tops))
    }

    fn subtract(&self, b: &Builder, left: Value, right: Value) -> Value {
        let lower = b.sub(b.or(left, self.tops), b.and(right, self.lower_bits));
        b.xor(lower, b.and(b.not(b.xor(left, right)), self.tops))
    }
}
