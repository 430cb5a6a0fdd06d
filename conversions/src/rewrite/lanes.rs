//! Builds the portable subgroup operations.

use crate::plan::Planner;
use mlir_atomics_ir::{Builder, Predicate::Ne, Type, Value};

/// Builds subgroup ops. A lane's number and a set of lanes have one type, with a bit for each lane.
#[derive(Clone, Copy)]
pub struct Lanes {
    pub count: u32,
}

impl Lanes {
    pub fn of(planner: &Planner) -> Self {
        let count = planner.subgroup_lanes();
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

    pub fn any(self, b: &Builder, vote: Value) -> Value {
        b.compare_to(Ne, self.ballot(b, vote), 0)
    }

    /// The lanes that have the same 32-bit key.
    pub fn matching(self, b: &Builder, key: Value) -> Value {
        let op = b.op("atomic_internal.match_lanes").operands(&[key]);
        op.value(self.ty(b))
    }

    /// The number of a set's highest lane, or -1 if it is empty.
    pub fn highest(self, b: &Builder, set: Value) -> Value {
        // Not `math.ctlz`, which a host's `convert-gpu-to-nvvm` would leave behind.
        let zeros = b.op("llvm.intr.ctlz").operands(&[set]);
        let zeros = zeros.int("is_zero_poison", 1, 0).value(set.ty());
        b.sub(b.constant(set.ty(), (self.count - 1).into()), zeros)
    }

    pub fn synchronize(self, b: &Builder) {
        b.op("mem.sync_lanes").build();
    }

    /// The result means nothing if there is no such lane.
    pub fn shuffle(self, b: &Builder, bits: Value, lane: Value) -> Value {
        by_words(b, bits, |word| b.binary("mem.shuffle", word, lane))
    }

    /// The previous lane's bits, and whether there is one. Lane 0 gets its own.
    pub fn previous(self, b: &Builder, bits: Value) -> (Value, Value) {
        self.shuffle_up_from(b, bits, 1, b.constant(self.ty(b), 0))
    }

    /// The bits `distance` lanes down, if that lane is `first` or a later one, and else its own. The
    /// flag tells the first case.
    pub fn shuffle_up_from(
        self,
        b: &Builder,
        bits: Value,
        distance: u32,
        first: Value,
    ) -> (Value, Value) {
        let (distance, mut counts) = (b.constant(self.ty(b), distance.into()), None);
        let theirs = by_words(b, bits, |word| {
            let op = b.op("atomic_internal.shuffle_up_from");
            let op = op.operands(&[word, distance, first]);
            let op = op.results(&[word.ty(), b.context().int_type(1)]).build();
            counts = Some(op.result(1));
            op.result(0)
        });
        (theirs, counts.expect("a value has a word"))
    }
}

/// Moves an integer of any width, 32 bits at a time.
fn by_words(b: &Builder, bits: Value, mut shuffle: impl FnMut(Value) -> Value) -> Value {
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
