//! Finds each lane's peers: the lanes of a whole subgroup that will update memory as one.
//!
//! Peers are a run of neighbours with one address, or else all the lanes that match it. Matching is
//! slow where the addresses differ, and only scattered accesses hide that. So a vote chooses.

use crate::{
    analysis::is_kernel_argument,
    plan::Planner,
    rewrite::{Lanes, Runs, from_bits, to_bits},
};
use mlir_atomics_dialects::{
    Space,
    views::{Address, MemAccess},
};
use mlir_atomics_ir::{Builder, Predicate::*, Value, ValueType};

/// Builds `by_runs` or `by_matches`, whichever suits the addresses, and gives its values. Where the
/// first vote shows that no lane has a peer, it gives `alone` instead.
pub fn by_order(
    b: &Builder,
    planner: &Planner,
    access: &MemAccess,
    alone: &[Value],
    by_runs: impl FnOnce(&Builder, &Runs) -> Vec<Value>,
    by_matches: impl FnOnce(&Builder, Peers) -> Vec<Value>,
) -> Vec<Value> {
    let (lanes, address) = (Lanes::of(planner), &access.address);
    // Outside every branch, so that the update shares the arithmetic.
    let key = address_key(b, address, access.query.space);
    if !planner.merges_matches(planner.rule(access.query)) || is_uniform(address) {
        return by_runs(b, &Runs::find(b, lanes, |_| key));
    }
    let (lane, all) = (lanes.id(b), lanes.all(b));
    let is_whole = b.compare(Eq, lanes.active(b), all);
    // LLVM threads no jumps on a GPU, so the branches are nested here as they should run.
    let vote = |b: &Builder| {
        let low = low_half(b, key);
        let (previous, exists) = lanes.previous(b, low);
        // This always holds in lane 0, which compares with itself.
        let not_rising = lanes.ballot(b, b.compare(Uge, previous, low));
        let choose = |b: &Builder| {
            let high = high_half(b, key);
            let mut starts = b.or(b.compare(Ne, low, previous), b.not(exists));
            if let Some(high) = high {
                starts = b.or(starts, b.compare(Ne, high, lanes.previous(b, high).0));
            }
            let firsts = lanes.ballot(b, starts);
            let runs = |b: &Builder| Runs {
                lanes,
                lane,
                firsts,
                is_whole,
                any_merged: b.compare(Ne, firsts, all),
            };
            b.if_else(
                is_scattered(b, lanes, b.and(not_rising, firsts)),
                |b| by_matches(b, Peers::matching(b, lanes, lane, low, high)),
                |b, _| by_runs(b, &runs(b)),
            )
        };
        b.if_else(b.compare_to(Ne, not_rising, 1), choose, |_, _| alone.into())
    };
    b.if_else(is_whole, vote, |_, _| alone.into())
}

/// A random address is below the one before it in about half of the lanes. Sorted addresses and
/// the rows of a table fall far less often, and those in reverse order far more often.
fn is_scattered(b: &Builder, lanes: Lanes, falls_and_lane_0: Value) -> Value {
    let (fewest, most) = (lanes.count * 3 / 16, lanes.count * 3 / 4);
    let count = b.unary("llvm.intr.ctpop", falls_and_lane_0);
    let excess = b.sub(count, b.constant(count.ty(), (fewest + 1).into()));
    b.compare_to(Ule, excess, (most - fewest).into())
}

/// One lane's peers, which include itself. The last of them issues their update.
pub struct Peers {
    pub lanes: Lanes,
    lane: Value,
    pub set: Value,
}

impl Peers {
    pub fn new(b: &Builder, lanes: Lanes, set: Value) -> Self {
        let lane = lanes.id(b);
        Self { lanes, lane, set }
    }

    /// The lanes with this one's key.
    fn matching(b: &Builder, lanes: Lanes, lane: Value, low: Value, high: Option<Value>) -> Self {
        let set = lanes.matching(b, low);
        let mut peers = Self { lanes, lane, set };
        // Matching 64 bits takes twice as long, and the high halves almost never differ.
        if let Some(high) = high {
            let any_differs = lanes.any(b, b.compare(Ne, high, peers.of_last(b, high)));
            peers.set = b.select(any_differs, peers.own_bit(b), set);
        }
        peers
    }

    fn own_bit(&self, b: &Builder) -> Value {
        b.shl(b.constant(self.set.ty(), 1), self.lane)
    }

    /// Whether any lane of the subgroup has a peer besides itself.
    pub fn any_merged(&self, b: &Builder) -> Value {
        self.lanes.any(b, b.compare(Ne, self.set, self.own_bit(b)))
    }

    /// The peers that come before this lane.
    pub fn earlier(&self, b: &Builder) -> Value {
        let below = b.sub(self.own_bit(b), b.constant(self.set.ty(), 1));
        b.and(self.set, below)
    }

    /// The number of the nearest earlier peer, or -1.
    pub fn previous(&self, b: &Builder) -> Value {
        self.lanes.highest(b, self.earlier(b))
    }

    /// The peers that come after this lane.
    pub fn later(&self, b: &Builder) -> Value {
        let above = b.shl(b.constant(self.set.ty(), u128::MAX << 1), self.lane);
        b.and(self.set, above)
    }

    pub fn is_last(&self, b: &Builder) -> Value {
        b.compare_to(Eq, self.later(b), 0)
    }

    /// The bits that the last peer has.
    pub fn of_last(&self, b: &Builder, bits: Value) -> Value {
        self.lanes.shuffle(b, bits, self.lanes.highest(b, self.set))
    }

    /// Joins the value with those of the earlier peers.
    ///
    /// Each lane links to the nearest peer whose value it lacks. It takes over that peer's prefix
    /// and link, so each round doubles what it covers.
    pub fn prefix(
        &self,
        b: &Builder,
        value: Value,
        ty: ValueType,
        join: impl Fn(&Builder, Value, Value) -> Value,
    ) -> Value {
        let is_lane = |b: &Builder, link| b.compare_to(Sge, link, 0);
        b.repeat(&[value, self.previous(b)], |b, state| {
            let (prefix, link) = (state[0], state[1]);
            let theirs = from_bits(b, self.lanes.shuffle(b, to_bits(b, prefix, ty), link), ty);
            let is_linked = is_lane(b, link);
            let prefix = b.select(is_linked, join(b, theirs, prefix), prefix);
            let link = b.select(is_linked, self.lanes.shuffle(b, link, link), link);
            (self.lanes.any(b, is_lane(b, link)), vec![prefix, link])
        })[0]
    }
}

fn low_half(b: &Builder, key: Value) -> Value {
    b.trunc(key, b.context().int_type(32))
}

fn high_half(b: &Builder, key: Value) -> Option<Value> {
    (key.ty().int_width() == Some(64)).then(|| low_half(b, b.shr(key, b.int(64, 32))))
}

/// Whether it is plain to see that every lane has this same address.
fn is_uniform(address: &Address) -> bool {
    let mut indices = address.operands().into_iter().skip(1);
    is_kernel_argument(address.base) && indices.all(|index| index.constant().is_some())
}

/// An integer that two lanes have in common just when they have the address in common.
fn address_key(b: &Builder, address: &Address, space: Space) -> Value {
    let bits = if space == Space::Workgroup || is_within_4_gib(address.base) {
        32
    } else {
        64
    };
    b.op("mem.address_bits")
        .operands(&address.operands())
        .value(b.context().int_type(bits))
}

/// Whether every lane has this same memref, and the low 32 bits tell its addresses apart.
fn is_within_4_gib(mut base: Value) -> bool {
    while let Some(op) = base.defining_op().filter(|op| op.dialect() == "mem") {
        base = op.operand(0);
    }
    let bytes = || {
        let (strides, _) = base.ty().strides_and_offset()?;
        let element = i64::from(
            base.ty()
                .element()
                .value_type()
                .ok()?
                .stored_bits()
                .next_power_of_two()
                / 8,
        );
        let mut extents = strides.into_iter().zip(base.ty().shape());
        extents
            .try_fold(0i64, |sum, (stride, size)| {
                sum.checked_add(stride?.checked_abs()?.checked_mul(size?)?)
            })?
            .checked_mul(element)
    };
    is_kernel_argument(base) && bytes().is_some_and(|bytes| bytes < 1 << 32)
}
