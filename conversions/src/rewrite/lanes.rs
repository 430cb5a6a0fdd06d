//! Builds the portable subgroup operations.

use crate::plan::Planner;
use mlir_atomics_ir::{Builder, Type, Value};

/// Builds subgroup ops. A lane's number and a set of lanes have one type, with a bit for each lane.
#[derive(Clone, Copy)]
pub struct Lanes {
    pub count: u32,
}

impl Lanes {
    pub fn of(planner: &Planner) -> Self {
        let count = planner
            .mapped("subgroup", "lanes", &planner.facts())
            .and_then(|count| count.parse().ok());
        Self {
            count: count.expect("a target that merges lanes has a [subgroup] row"),
        }
    }

    fn ty(self, b: &Builder) -> Type {
        b.context().int_type(self.count)
    }

    pub fn all(self, b: &Builder) -> Value {
        b.constant(self.ty(b), u128::MAX)
    }

    pub fn id(self, b: &Builder) -> Value {
        b.op("mem.lane_id").value(self.ty(b))
    }

    pub fn active(self, b: &Builder) -> Value {
        b.op("mem.active_lanes").value(self.ty(b))
    }

    pub fn ballot(self, b: &Builder, vote: Value) -> Value {
        b.op("mem.ballot").operands(&[vote]).value(self.ty(b))
    }

    pub fn synchronize(self, b: &Builder) {
        b.op("mem.sync_lanes").build();
    }

    pub fn shuffle(self, b: &Builder, bits: Value, lane: Value) -> Value {
        by_words(b, bits, |word| b.binary("mem.shuffle", word, lane))
    }

    pub fn shuffle_up(self, b: &Builder, bits: Value, distance: u32) -> Value {
        by_words(b, bits, |word| {
            b.binary(
                "mem.shuffle_up",
                word,
                b.constant(self.ty(b), distance.into()),
            )
        })
    }
}

/// Moves an integer of any width, 32 bits at a time.
fn by_words(b: &Builder, bits: Value, shuffle: impl Fn(Value) -> Value) -> Value {
    let (ty, word) = (bits.ty(), b.context().int_type(32));
    match ty.int_width().unwrap_or(32) / 32 {
        0 | 1 => b.trunc(shuffle(b.zext(bits, word)), ty),
        count => {
            let words = b.elements(b.cast("llvm.bitcast", bits, word.vector(count)));
            b.cast(
                "llvm.bitcast",
                b.vector(&Vec::from_iter(words.into_iter().map(shuffle))),
                ty,
            )
        }
    }
}
