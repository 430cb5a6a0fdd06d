//! A register holds a thread's updates while their key stays the same. If the key is invariant in a
//! loop, the test folds away, and the update has been hoisted.

use super::{
    frame::{Array, ArrayId, Frame, word},
    keys::EMPTY,
    sink::Pending,
    sums::Sums,
};
use mlir_atomics_dialects::Space;
use mlir_atomics_ir::{Builder, Predicate::*, Value, ValueType};

/// It is in private memory, at constant positions, which LLVM turns into registers.
pub struct Register {
    sums: Sums,
    key: ArrayId,
    sum: ArrayId,
}

impl Register {
    pub fn new(arrays: &mut Vec<Array>, sums: Sums) -> Self {
        Self {
            sums,
            key: ArrayId::declare(arrays, Space::Private, ValueType::int(32), 1),
            sum: ArrayId::declare(arrays, Space::Private, sums.scalar(), sums.width()),
        }
    }

    pub fn begin(&self, b: &Builder, frame: &Frame) {
        let nothing = vec![self.sums.identity(b); self.sums.width() as usize];
        self.hold(b, frame, word(b, EMPTY), &nothing);
    }

    /// Gives `next` what the register held, if that has another key.
    pub fn put(
        &self,
        b: &Builder,
        frame: &Frame,
        update: &Pending,
        next: impl FnOnce(&Builder, &Pending),
    ) {
        let held = self.held(b, frame);
        let is_same = b.compare(Eq, held.key, update.key);
        let is_full = b.compare_to(Ne, held.key, EMPTY.into());
        b.when(b.and(is_full, b.not(is_same)), |b| next(b, &held));
        let joined = (held.sum.iter().zip(&update.sum))
            .map(|(&held, &new)| b.select(is_same, self.sums.join(b, held, new), new));
        self.hold(b, frame, update.key, &Vec::from_iter(joined));
    }

    pub fn end(&self, b: &Builder, frame: &Frame, next: impl FnOnce(&Builder, &Pending)) {
        let held = self.held(b, frame);
        b.when(b.compare_to(Ne, held.key, EMPTY.into()), |b| next(b, &held));
    }

    fn held(&self, b: &Builder, frame: &Frame) -> Pending {
        let sum = (0..self.sums.width()).map(|lane| self.sum.load(b, frame, word(b, lane)));
        Pending::new(self.key.load(b, frame, word(b, 0)), sum.collect())
    }

    fn hold(&self, b: &Builder, frame: &Frame, key: Value, sum: &[Value]) {
        self.key.store(b, frame, word(b, 0), key);
        for (lane, &scalar) in (0..).zip(sum) {
            self.sum.store(b, frame, word(b, lane), scalar);
        }
    }
}
