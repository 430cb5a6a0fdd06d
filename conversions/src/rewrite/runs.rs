//! Finds the runs of neighbouring lanes that share a key.
//!
//! Only a whole subgroup has runs. Under divergence, a mask or a partial subgroup, every lane is a
//! run of its own, and so it is when no neighbours share a key, which one vote finds out.

use super::{Lanes, from_bits, to_bits};
use mlir_atomics_ir::{Builder, Predicate::*, Value, ValueType};

/// The runs of a subgroup.
pub struct Runs {
    pub lanes: Lanes,
    pub lane: Value,
    /// A bit for the first lane of each run.
    pub firsts: Value,
    /// Whether all lanes are active.
    pub is_whole: Value,
    /// Whether any run has more than one lane. All lanes are active then, and agree.
    pub any_merged: Value,
}

impl Runs {
    /// `key` builds an integer, where all lanes are active.
    pub fn find(b: &Builder, lanes: Lanes, key: impl FnOnce(&Builder) -> Value) -> Self {
        let (lane, all) = (lanes.id(b), lanes.all(b));
        let vote = |b: &Builder| {
            let key = key(b);
            let (previous, exists) = lanes.previous(b, key);
            vec![lanes.ballot(b, b.or(b.compare(Ne, key, previous), b.not(exists)))]
        };
        let is_whole = b.compare(Eq, lanes.active(b), all);
        let firsts = b.if_else(is_whole, vote, |_, _| vec![all])[0];
        Self {
            lanes,
            lane,
            firsts,
            is_whole,
            any_merged: b.compare(Ne, firsts, all),
        }
    }

    /// The next lane's bit, or none for the top lane. It is the same at every site.
    fn next_bit(&self, b: &Builder) -> Value {
        b.shl(b.constant(self.lane.ty(), 2), self.lane)
    }

    /// This lane and all below it.
    fn so_far(&self, b: &Builder) -> Value {
        b.sub(self.next_bit(b), b.constant(self.lane.ty(), 1))
    }

    /// The number of the first lane of its run.
    fn first(&self, b: &Builder) -> Value {
        self.lanes.highest(b, b.and(self.firsts, self.so_far(b)))
    }

    pub fn is_last(&self, b: &Builder) -> Value {
        b.compare_to(Eq, self.follower(b), 0)
    }

    /// The next lane's bit, if that is in its run.
    pub fn follower(&self, b: &Builder) -> Value {
        b.and(b.not(self.firsts), self.next_bit(b))
    }

    /// The lanes of its run.
    pub fn own_run(&self, b: &Builder) -> Value {
        let number = |value| b.constant(self.lane.ty(), value);
        let later = b.and(self.firsts, b.not(self.so_far(b)));
        // After the last run this is zero, and the difference wraps.
        let end = b.and(later, b.sub(number(0), later));
        b.sub(end, b.shl(number(1), self.first(b)))
    }

    /// Joins each value with those of the earlier lanes of its run. All lanes must be active.
    pub fn prefixes(
        &self,
        b: &Builder,
        values: &[Value],
        ty: ValueType,
        join: impl Fn(&Builder, Value, Value) -> Value,
    ) -> Vec<Value> {
        let (lanes, first) = (self.lanes, self.first(b));
        let prefix = |&value: &Value| {
            let distances = (0..lanes.count.ilog2()).map(|step| 1 << step);
            distances.fold(value, |prefix, distance| {
                let (bits, is_in_run) =
                    lanes.shuffle_up_from(b, to_bits(b, prefix, ty), distance, first);
                b.select(is_in_run, join(b, from_bits(b, bits, ty), prefix), prefix)
            })
        };
        values.iter().map(prefix).collect()
    }
}
