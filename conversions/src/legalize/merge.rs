//! Lets one lane update memory for the lanes that share its address.
//!
//! Only a whole subgroup merges. Under divergence, a mask or a partial subgroup, every lane updates
//! by itself.

use super::{
    BuildBody, as_update,
    back_off::{self, Attempt},
    lower, lower_instruction,
    peers::{Peers, by_order},
};
use crate::{
    analysis::{AccessReader, describe_at},
    plan::{Planner, parts},
    rewrite::{Lanes, Runs, from_bits, rmw, to_bits},
};
use mlir_atomics_dialects::{
    Merging, Operation, Ordering, Query, RmwKind, Space, views::MemAccess,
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
    if !plan.joins_lanes() {
        memory_obstacle(relaxed, planner)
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

/// For an update that would merge in global memory, in a memory where the target merges nothing.
fn memory_obstacle(query: Query, planner: &Planner) -> Option<String> {
    let merges = |query| planner.plan(query).is_ok_and(|plan| plan.joins_lanes());
    let any_body = Query {
        merging: Merging::On,
        space: query.space,
        ..Query::new(Operation::Update { conditional: false }, ValueType::int(32))
    };
    let in_global = Query {
        space: Space::Global,
        ..query
    };
    let is_ambiguous = matches!(query.space, Space::Generic | Space::Buffer);
    (is_ambiguous && merges(in_global) && !merges(any_body)).then(|| {
        let space = query.space;
        format!("lanes with one address in {space} memory may reach different data")
    })
}

/// For a kind whose operands can be combined first. Each lane gets what lane order would give it.
pub fn merge(b: &Builder, planner: &Planner, access: &MemAccess) -> Vec<Value> {
    let (lanes, ty, operand) = (Lanes::of(planner), access.query.ty, access.operands[0]);
    let kind = access.query.kind().unwrap_or(RmwKind::Add);
    let join = |b: &Builder, earlier, later| rmw::apply(b, kind, earlier, later);

    // Each way gives a lane's prefix, some later peers if it has any, all its peers, and whether any
    // lane may have merged. The last peer issues the update, which must come after what the others
    // did before it.
    let none = b.int(lanes.count, 0);
    let by_runs = |b: &Builder, runs: &Runs| {
        let scan = |b: &Builder| {
            lanes.synchronize(b);
            let prefix = runs.prefixes(b, &[operand], ty, join)[0];
            let peers = (!access.query.unused).then(|| runs.own_run(b));
            vec![prefix, runs.follower(b), peers.unwrap_or(none)]
        };
        let joined = b.if_else(runs.any_merged, scan, |_, _| vec![operand, none, none]);
        [joined, vec![runs.any_merged]].concat()
    };
    let by_matches = |b: &Builder, peers: Peers| {
        lanes.synchronize(b);
        let prefix = peers.prefix(b, operand, ty, join);
        vec![prefix, peers.later(b), peers.set, b.bool(true)]
    };
    let alone = [operand, none, none, b.bool(false)];
    let joined = by_order(b, planner, access, &alone, by_runs, by_matches);
    let [prefix, later, peers, may_have_merged] = [0, 1, 2, 3].map(|index| joined[index]);

    let for_all = access.with(parts::alone(access.query), &[prefix]);
    let old = b.if_else(
        b.compare_to(Eq, later, 0),
        |b| lower_instruction(b, planner, &for_all),
        |_, types| vec![prefix; types.len()],
    );
    let share = |b: &Builder| {
        lanes.synchronize(b);
        let own = |&old: &Value| {
            let peers = Peers::new(b, lanes, peers);
            let old = from_bits(b, peers.of_last(b, to_bits(b, old, ty)), ty);
            let previous = peers.previous(b);
            let earlier = lanes.shuffle(b, to_bits(b, prefix, ty), previous);
            let after_earlier = join(b, old, from_bits(b, earlier, ty));
            b.select(b.compare_to(Slt, previous, 0), old, after_earlier)
        };
        old.iter().map(own).collect()
    };
    b.if_else(may_have_merged, share, |_, _| old.clone())
}

/// For any body that cannot trap: the value passes from lane to lane, and the last one writes it.
pub fn serial(b: &Builder, planner: &Planner, access: &MemAccess, body: BuildBody) -> Vec<Value> {
    let lanes = Lanes::of(planner);
    let found = by_order(
        b,
        planner,
        access,
        &[b.bool(false), b.int(lanes.count, 0)],
        |b, runs| vec![runs.any_merged, runs.own_run(b)],
        |b, peers| vec![peers.any_merged(b), peers.set],
    );
    let (any_merged, peers) = (found[0], found[1]);
    let unmerged = access.with(parts::alone(access.query), &access.operands);
    b.if_else(
        any_merged,
        |b| shared_loop(b, planner, access, body, &Peers::new(b, lanes, peers)),
        |b, _| lower(b, planner, &unmerged, body),
    )
}

/// One compare-exchange loop for each set of peers. All lanes stay in it until every set has written.
fn shared_loop(
    b: &Builder,
    planner: &Planner,
    access: &MemAccess,
    body: BuildBody,
    peers: &Peers,
) -> Vec<Value> {
    let (lanes, ty) = (peers.lanes, access.query.ty);
    let retry = parts::serial_loop(planner, access.query);
    let back_off = planner.back_off(planner.rule(access.query));
    lanes.synchronize(b);
    let is_last = peers.is_last(b);
    let seen = peers.of_last(b, retry.first_load(b, planner, access));
    let state = [vec![seen, b.bool(true)], back_off::first_state(b, back_off)].concat();
    let results = b.repeat(&state, |b, state| {
        let (seen, is_pending, failures) = (state[0], state[1], &state[2..]);
        let [old, new, writes] = in_lane_order(b, peers, seen, |b, old| {
            let result = as_update::apply(b, access, body, from_bits(b, old, ty));
            let new = to_bits(b, result.new, ty);
            (
                result.write.map_or(new, |write| b.select(write, new, old)),
                result.write,
            )
        });
        // What the last peer gets from memory if `needed`, and else the same value again.
        let through_last = |b: &Builder, needed, same, get: &dyn Fn(&Builder) -> Value| {
            let got = b.if_else(b.and(is_last, needed), |b| vec![get(b)], |_, _| vec![same]);
            peers.of_last(b, got[0])
        };
        let attempt = Attempt::start(b, back_off, failures);
        let exchange = |b: &Builder| retry.exchange(b, planner, access, seen, new).0;
        let found = through_last(b, b.and(is_pending, writes), seen, &exchange);
        let is_pending = b.compare(Ne, found, seen);
        let again = lanes.any(b, is_pending);
        let next = attempt.map_or(found, |attempt| {
            let load = |b: &Builder| retry.first_load(b, planner, access);
            attempt.finish(b, again, found, |b| {
                through_last(b, is_pending, found, &load)
            })
        });
        let failures = back_off::next_state(b, failures);
        (
            again,
            [&[next, is_pending], &failures[..], &[old, new]].concat(),
        )
    });
    lanes.synchronize(b);
    let [old, new] = [0, 1].map(|index| from_bits(b, results[state.len() + index], ty));
    match access.query.unused {
        true => vec![],
        false => as_update::results(b, access, old, new),
    }
}

/// Gives each lane's old and new bits, and whether any of its peers writes.
///
/// Every lane computes in every round, and after `n` rounds the first `n` of any peers are right.
fn in_lane_order(
    b: &Builder,
    peers: &Peers,
    seen: Value,
    apply: impl FnOnce(&Builder, Value) -> (Value, Option<Value>),
) -> [Value; 3] {
    let (lanes, previous) = (peers.lanes, peers.previous(b));
    let is_first = b.compare_to(Slt, previous, 0);
    let results = b.repeat(&[seen, peers.earlier(b)], |b, state| {
        let (old, awaited) = (state[0], state[1]);
        let (new, write) = apply(b, old);
        let next = b.select(is_first, seen, lanes.shuffle(b, new, previous));
        let but_lowest = b.and(awaited, b.sub(awaited, b.constant(awaited.ty(), 1)));
        (
            lanes.any(b, b.compare_to(Ne, awaited, 0)),
            [next, but_lowest, old, new]
                .into_iter()
                .chain(write)
                .collect(),
        )
    });
    let writes = results.get(4).map_or_else(
        || b.bool(true),
        |&write| b.compare_to(Ne, b.and(lanes.ballot(b, write), peers.set), 0),
    );
    [results[2], results[3], writes]
}
