//! Lets `packing` see a thread's adjacent updates, by joining their helpers into one.

use super::{
    helpers::Helper,
    notes::{UpdateFacts, set_replaced_helpers},
};
use crate::{analysis::function_of, combine::packing, setup::Settings};
use indexmap::IndexMap;
use mlir_atomics_dialects::{Promise, views::MemAccess};
use mlir_atomics_ir::{Op, Reported};

/// No instruction updates more.
const MAX_BYTES: u32 = 16;

struct Member {
    helper: Helper,
    update: Op,
    facts: UpdateFacts,
    /// Its place among the module's updates.
    position: usize,
    may_reorder: bool,
}

/// A joined helper takes its members' place only if some of its updates were packed.
pub fn pack(root: Op, claims: Vec<Op>, settings: &Settings) -> Result<(), Reported> {
    let mut windows = IndexMap::<_, Vec<Member>>::new();
    for (position, update) in claims.into_iter().enumerate() {
        if let Some(member) = Member::read(update, position, settings) {
            let (kernel, own) = (member.facts.kernel.number, member.facts.neighbours);
            let window = (kernel, own.set, own.offset.div_euclid(member.window()));
            windows.entry(window).or_default().push(member);
        }
    }
    let joined = windows.values().filter_map(|it| Some((join(it)?, it)));
    let joined = Vec::from_iter(joined);
    if !joined.is_empty() {
        packing::pack(root, settings)?;
    }
    for (helper, members) in joined {
        let is_packed = |op| MemAccess::of(op).is_ok_and(|it| it.query.per_element);
        match helper
            .0
            .collect(|op| op.name() == "mem.rmw" && is_packed(op))[..]
        {
            [] => helper.0.erase(),
            _ => members.iter().for_each(|member| member.helper.0.erase()),
        }
    }
    Ok(())
}

impl Member {
    fn read(update: Op, position: usize, settings: &Settings) -> Option<Self> {
        let helper = function_of(update).filter(|_| update.name() == "mem.rmw")?;
        let query = MemAccess::of(update).ok()?.query;
        let is_plain = query.ty.lanes() == 1
            && update.parent() == Some(helper)
            && update.operand(0).defining_op().is_none();
        Some(Self {
            helper: Helper(helper),
            update,
            facts: UpdateFacts::of(helper).ok().filter(|_| is_plain)?,
            position,
            may_reorder: query
                .promises
                .union(settings.plan.promises)
                .has(Promise::Reassoc),
        })
    }

    fn offset(&self) -> i64 {
        self.facts.neighbours.offset
    }

    /// The size of the largest vector that is aligned wherever the anchor is.
    fn window(&self) -> i64 {
        self.facts.neighbours.multiple.clamp(1, MAX_BYTES).into()
    }
}

fn join(members: &[Member]) -> Option<Helper> {
    let (first, last) = (members.first()?, members[1..].last()?);
    let lowest = members.iter().min_by_key(|member| member.offset())?;
    // Another update between two float adds may have the same address, and then their order shows.
    let keeps_order = last.position - first.position < members.len();
    let is_aligned = lowest.offset() % lowest.window() == 0;
    if !is_aligned || !(keeps_order || members.iter().all(|member| member.may_reorder)) {
        return None;
    }

    let joined = first
        .helper
        .empty_twin(&format!("{}_packed", first.helper.name()));
    let names = Vec::from_iter(members.iter().map(|member| member.helper.name()));
    set_replaced_helpers(joined.0, &names);
    let reach = (members.iter()).try_fold(0, |most, it| Some(it.facts.reach?.max(most)));
    let facts = first.facts.clone();
    UpdateFacts::attach(&Ok(UpdateFacts { reach, ..facts }), joined.0);

    let (mut from, mut to) = (Vec::new(), Vec::new());
    for Member { helper, .. } in members {
        for (parameter, origins) in helper.body().arguments().into_iter().zip(helper.origins()) {
            from.push(parameter);
            to.push(joined.add_parameter(parameter.ty(), origins));
        }
    }
    let place_of = |member: &Member| from.iter().position(|&it| it == member.update.operand(0));
    let places = Vec::from_iter(members.iter().filter_map(place_of));
    let (b, base) = (joined.builder(), to[place_of(lowest)?]);
    for (member, place) in members.iter().zip(places) {
        let bytes = b.int(64, (member.offset() - lowest.offset()) as u128);
        to[place] = b.offset_pointer(base, b.context().int_type(8), bytes);
    }
    let ops = members.iter().flat_map(|member| member.helper.body().ops());
    for op in ops.filter(|op| op.name() != "llvm.return") {
        let copy = b.copy(op, &from, &to);
        from.extend(op.results());
        to.extend(copy.results());
    }
    Some(joined)
}
