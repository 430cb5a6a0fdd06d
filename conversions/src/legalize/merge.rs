//! Lets one lane update memory for a run of neighbouring lanes that share an address.
//!
//! Only a whole subgroup merges. Under divergence, a mask or a partial subgroup, every lane is a
//! run of its own, and so it is when no neighbours share an address, which one vote finds out.

use super::{BuildBody, as_update, lower, lower_instruction};
use crate::{
    analysis::{AccessReader, describe_at, is_kernel_argument},
    plan::{Action, Planner, parts},
    rewrite::{Lanes, from_bits, rmw, to_bits},
};
use mlir_atomics_dialects::{
    Operation, Ordering, Query, RmwKind, Space,
    views::{Address, MemAccess},
};
use mlir_atomics_ir::{Builder, Op, Predicate::*, Value, ValueType};

/// What keeps lanes from merging, where the target would otherwise merge them.
pub fn obstacle(
    op: Op,
    query: Query,
    may_trap: Option<Op>,
    planner: &Planner,
    reader: &mut AccessReader,
) -> Option<String> {
    let relaxed = Query {
        ordering: Ordering::Relaxed,
        volatile: false,
        ..query
    };
    let plan = (query.operation != Operation::Fence).then(|| planner.plan(relaxed).ok())??;
    if !plan.has(Action::Merge) && !plan.has(Action::Serial) {
        None
    } else if query.volatile {
        Some("this atomic is volatile".into())
    } else if query.ordering != Ordering::Relaxed {
        Some(format!("this atomic is {}, not relaxed", query.ordering))
    } else if let Some(trap) = may_trap {
        let trap = describe_at(format!("'{}'", trap.name()), trap.location());
        Some(format!(
            "{trap} may trap or hang on a value that another lane computed"
        ))
    } else if query.is_reduction() {
        None
    } else {
        reader.merging_obstacle(op).map(String::from)
    }
}

/// The runs of a subgroup.
struct Runs {
    lanes: Lanes,
    lane: Value,
    /// A bit for the first lane of each run.
    firsts: Value,
    /// Whether any run has more than one lane. All lanes are active then, and agree.
    any_merged: Value,
}

impl Runs {
    fn find(b: &Builder, planner: &Planner, access: &MemAccess) -> Self {
        let lanes = Lanes::of(planner);
        let (lane, all) = (lanes.id(b), lanes.all(b));
        let vote = |b: &Builder| {
            let key = address_key(b, &access.address, access.query.space);
            let starts = b.compare(Ne, key, lanes.shuffle_up(b, key, 1));
            vec![b.or(lanes.ballot(b, starts), b.constant(all.ty(), 1))]
        };
        let firsts = b.if_else(b.compare(Eq, lanes.active(b), all), vote, |_, _| vec![all])[0];
        Self {
            lanes,
            lane,
            firsts,
            any_merged: b.compare(Ne, firsts, all),
        }
    }

    /// How many lanes of its run come before this one.
    fn before(&self, b: &Builder) -> Value {
        let to_top = b.xor(
            self.lane,
            b.constant(self.lane.ty(), (self.lanes.count - 1).into()),
        );
        count_zeros(b, "llvm.intr.ctlz", b.shl(self.firsts, to_top))
    }

    /// A bit for the last lane of each run from this lane on, with this lane's at the bottom.
    fn lasts(&self, b: &Builder) -> Value {
        let number = |bits| b.constant(self.firsts.ty(), bits);
        b.shr(
            b.or(
                b.shr(self.firsts, number(1)),
                number(1 << (self.lanes.count - 1)),
            ),
            self.lane,
        )
    }

    fn is_last(&self, b: &Builder) -> Value {
        b.trunc(self.lasts(b), b.context().int_type(1))
    }

    /// The bits that the last lane of its run has.
    fn of_last(&self, b: &Builder, bits: Value) -> Value {
        self.lanes.shuffle(
            b,
            bits,
            b.add(self.lane, count_zeros(b, "llvm.intr.cttz", self.lasts(b))),
        )
    }

    fn previous(&self, b: &Builder, value: Value, ty: ValueType, distance: u32) -> Value {
        from_bits(
            b,
            self.lanes.shuffle_up(b, to_bits(b, value, ty), distance),
            ty,
        )
    }
}

/// For a kind whose operands can be combined first. Each lane gets what lane order would give it.
pub fn merge(b: &Builder, planner: &Planner, access: &MemAccess) -> Vec<Value> {
    let (runs, ty, operand) = (
        Runs::find(b, planner, access),
        access.query.ty,
        access.operands[0],
    );
    let kind = access.query.kind().unwrap_or(RmwKind::Add);
    let prefixes = |b: &Builder| {
        // The lane that issues the update must come after what the others did before it.
        runs.lanes.synchronize(b);
        let before = runs.before(b);
        let distances = (0..runs.lanes.count.ilog2()).map(|step| 1 << step);
        vec![distances.fold(operand, |prefix, distance| {
            let joined = rmw::apply(b, kind, runs.previous(b, prefix, ty, distance), prefix);
            b.select(b.compare_to(Uge, before, distance.into()), joined, prefix)
        })]
    };
    let prefix = b.if_else(runs.any_merged, prefixes, |_, _| vec![operand])[0];
    let old = b.if_else(
        runs.is_last(b),
        |b| {
            lower_instruction(
                b,
                planner,
                &access.with(parts::alone(access.query), &[prefix]),
            )
        },
        |_, types| vec![prefix; types.len()],
    );
    let share = |b: &Builder| {
        runs.lanes.synchronize(b);
        let own = |&old: &Value| {
            let old = from_bits(b, runs.of_last(b, to_bits(b, old, ty)), ty);
            let after_earlier = rmw::apply(b, kind, old, runs.previous(b, prefix, ty, 1));
            b.select(b.compare_to(Eq, runs.before(b), 0), old, after_earlier)
        };
        old.iter().map(own).collect()
    };
    b.if_else(runs.any_merged, share, |_, _| old.clone())
}

/// For any body that cannot trap: the value passes from lane to lane, and the last one writes it.
pub fn serial(b: &Builder, planner: &Planner, access: &MemAccess, body: BuildBody) -> Vec<Value> {
    let (runs, ty) = (Runs::find(b, planner, access), access.query.ty);
    let merged = |b: &Builder| {
        runs.lanes.synchronize(b);
        let (before, is_last) = (runs.before(b), runs.is_last(b));
        let retry = parts::serial_loop(planner, access.query);
        let seen = runs.of_last(b, retry.first_load(b, planner, access));
        let results = b.repeat(&[seen, b.bool(true)], |b, state| {
            let (seen, is_pending) = (state[0], state[1]);
            let [old, new, writes] = in_lane_order(b, &runs, before, seen, |b, old| {
                let result = as_update::apply(b, access, body, from_bits(b, old, ty));
                let new = to_bits(b, result.new, ty);
                (
                    result.write.map_or(new, |write| b.select(write, new, old)),
                    result.write,
                )
            });
            let exchange = |b: &Builder| vec![retry.exchange(b, planner, access, seen, new).0];
            let found = b.if_else(
                b.and(b.and(is_last, is_pending), writes),
                exchange,
                |_, _| vec![seen],
            );
            let found = runs.of_last(b, found[0]);
            let is_pending = b.compare(Ne, found, seen);
            (
                b.compare_to(Ne, runs.lanes.ballot(b, is_pending), 0),
                vec![found, is_pending, old, new],
            )
        });
        runs.lanes.synchronize(b);
        match access.query.unused {
            true => vec![],
            false => as_update::results(
                b,
                access,
                from_bits(b, results[2], ty),
                from_bits(b, results[3], ty),
            ),
        }
    };
    let unmerged = access.with(parts::alone(access.query), &access.operands);
    b.if_else(runs.any_merged, merged, |b, _| {
        lower(b, planner, &unmerged, body)
    })
}

/// Gives each lane's old and new bits, and whether it or an earlier lane of its run writes.
///
/// Every lane computes in every round, and after `n` rounds the first `n` of each run are right.
fn in_lane_order(
    b: &Builder,
    runs: &Runs,
    before: Value,
    seen: Value,
    apply: impl FnOnce(&Builder, Value) -> (Value, Option<Value>),
) -> [Value; 3] {
    let (is_first, one) = (b.compare_to(Eq, before, 0), b.constant(runs.firsts.ty(), 1));
    let results = b.repeat(&[seen, b.not(runs.firsts)], |b, state| {
        let (old, waiting) = (state[0], state[1]);
        let (new, write) = apply(b, old);
        let next = b.select(is_first, seen, runs.lanes.shuffle_up(b, new, 1));
        let results = [next, b.and(waiting, b.shl(waiting, one)), old, new];
        (
            b.compare_to(Ne, waiting, 0),
            results.into_iter().chain(write).collect(),
        )
    });
    let writes = results.get(4).map_or_else(
        || b.bool(true),
        |&write| {
            let from_first = b.shr(runs.lanes.ballot(b, write), b.sub(runs.lane, before));
            b.compare(Ule, count_zeros(b, "llvm.intr.cttz", from_first), before)
        },
    );
    [results[2], results[3], writes]
}

/// Not `math.ctlz` and `math.cttz`, which a host's `convert-gpu-to-nvvm` would leave behind.
fn count_zeros(b: &Builder, intrinsic: &str, bits: Value) -> Value {
    let op = b.op(intrinsic).operands(&[bits]);
    op.int("is_zero_poison", 1, 0).value(bits.ty())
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
