//! A copy of a small memory in workgroup memory. Where the update there is a loop, threads spread
//! over several copies, so that they seldom retry.

use super::{
    frame::{Frame, Share, word},
    shared_sums::SharedSums,
    sink::Pending,
};
use mlir_atomics_ir::{Builder, Value};

pub struct Copies {
    pub shared: SharedSums,
    /// A power of two. The copies of one slot are neighbours.
    pub copies: u32,
}

impl Copies {
    pub fn begin(&self, b: &Builder, frame: &Frame) {
        let clear = |b: &Builder, number| self.shared.clear(b, frame, number);
        frame.ids.share().each(b, self.shared.count, clear);
    }

    pub fn put(&self, b: &Builder, frame: &Frame, update: &Pending) {
        let number = self.number(b, update.key, frame.ids.thread);
        self.shared.add(b, frame, number, &update.sum);
    }

    pub fn end(&self, b: &Builder, frame: &Frame, share: Share, next: impl Fn(&Builder, &Pending)) {
        let sums = self.shared.sums;
        share.each(b, self.shared.count / self.copies, |b, slot| {
            // Each slot starts at another copy, so that lanes read different banks.
            let read = |copy| self.shared.read(b, frame, self.number(b, slot, copy));
            let sum = (1..self.copies).fold(read(slot), |sum, step| {
                let pairs = sum.into_iter().zip(read(b.add(slot, word(b, step))));
                pairs.map(|(sum, next)| sums.join(b, sum, next)).collect()
            });
            let is_updated = sums.is_something(b, &sum);
            b.when(is_updated, |b| next(b, &Pending::new(slot, sum)));
        });
    }

    /// `copy` may be any number.
    fn number(&self, b: &Builder, slot: Value, copy: Value) -> Value {
        match self.copies {
            1 => slot,
            copies => b.add(
                b.mul(slot, word(b, copies)),
                b.and(copy, word(b, copies - 1)),
            ),
        }
    }
}
