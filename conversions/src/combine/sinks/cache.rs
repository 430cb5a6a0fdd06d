//! Tagged sums in workgroup memory, for a memory of any size. The first key to reach an entry keeps
//! it, and hot keys tend to be first. Other keys go straight to memory.

use super::{
    atomics::build_atomic,
    frame::{Array, ArrayId, Frame, Share, word},
    keys::EMPTY,
    shared_sums::SharedSums,
    sink::Pending,
};
use crate::plan::in_workgroup;
use mlir_atomics_dialects::{Operation, Ordering, Space};
use mlir_atomics_ir::{Builder, Predicate::*, Value, ValueType};

/// 2^32 over the golden ratio, which spreads any run of numbers evenly.
const SPREAD: u32 = 0x9e37_79b1;

pub struct Cache {
    shared: SharedSums,
    tags: ArrayId,
}

impl Cache {
    /// The number of sums must be a power of two.
    pub fn new(arrays: &mut Vec<Array>, shared: SharedSums) -> Self {
        let tags = ArrayId::declare(arrays, Space::Workgroup, ValueType::int(32), shared.count);
        Self { shared, tags }
    }

    pub fn begin(&self, b: &Builder, frame: &Frame) {
        frame.ids.share().each(b, self.shared.count, |b, entry| {
            self.tags.store(b, frame, entry, word(b, EMPTY));
            self.shared.clear(b, frame, entry);
        });
    }

    pub fn put(
        &self,
        b: &Builder,
        frame: &Frame,
        update: &Pending,
        next: impl FnOnce(&Builder, &Pending),
    ) {
        let (entry, empty) = (self.entry(b, frame, update.key), word(b, EMPTY));
        let on_tag = |b: &Builder, operation, operands: &[Value]| {
            let query = in_workgroup(operation, ValueType::int(32));
            build_atomic(b, query, self.tags.address(b, frame, entry), operands).result(0)
        };
        let claim = |b: &Builder| {
            let exchange = Operation::Cmpxchg {
                failure: Ordering::Relaxed,
                weak: false,
            };
            let found = on_tag(b, exchange, &[empty, update.key]);
            vec![b.select(b.compare(Eq, found, empty), update.key, found)]
        };
        let seen = on_tag(b, Operation::Load, &[]);
        let tag = b.if_else(b.compare(Eq, seen, empty), claim, |_, _| vec![seen])[0];
        b.either(
            b.compare(Eq, tag, update.key),
            |b| self.shared.add(b, frame, entry, &update.sum),
            |b| next(b, update),
        );
    }

    pub fn end(&self, b: &Builder, frame: &Frame, share: Share, next: impl Fn(&Builder, &Pending)) {
        share.each(b, self.shared.count, |b, entry| {
            let tag = self.tags.load(b, frame, entry);
            b.when(b.compare_to(Ne, tag, EMPTY.into()), |b| {
                next(b, &Pending::new(tag, self.shared.read(b, frame, entry)))
            });
        });
    }

    /// Neighbouring keys get neighbouring entries, so that the flush coalesces. The key's high bits
    /// permute them, in a way that differs between blocks: otherwise two hot keys that collide
    /// would do so in every block.
    fn entry(&self, b: &Builder, frame: &Frame, key: Value) -> Value {
        let (count, bits) = (self.shared.count, self.shared.count.ilog2());
        let seed = b.mul(b.add(frame.ids.block, word(b, 1)), word(b, SPREAD));
        let hash = b.mul(b.shr(key, word(b, bits)), b.or(seed, word(b, 1)));
        let low_bits = b.and(key, word(b, count - 1));
        b.xor(low_bits, b.shr(hash, word(b, 32 - bits)))
    }
}
