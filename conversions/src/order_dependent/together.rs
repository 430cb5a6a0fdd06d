//! Finds updates that each commute with their own kind, but meet another kind in one memory.

use super::{
    alone::{Commuting, Group},
    denial,
};
use crate::analysis::{KernelAnalysis, MlirProgram, Whereabouts, describe_at, function_of};
use mlir_atomics_ir::{Error, Op};
use rustc_hash::FxHashMap;
use std::ops::Range;

type Site<'a> = (&'a Commuting, Whereabouts);

/// The error for each such update.
pub fn clashes(
    updates: &[Commuting],
    analysis: &KernelAnalysis<MlirProgram>,
) -> FxHashMap<Op, Error> {
    if updates.iter().all(|it| it.group == updates[0].group) {
        return FxHashMap::default();
    }
    let in_functions = updates
        .iter()
        .filter_map(|it| Some((it, function_of(it.op)?)));
    let (updates, addresses): (Vec<_>, Vec<_>) = in_functions
        .map(|(it, function)| (it, (function, it.access.address.base)))
        .unzip();
    let traced = addresses.iter().zip(analysis.whereabouts(&addresses));
    let mut memories = FxHashMap::<usize, Vec<Site>>::default();
    for (update, (&(function, _), traced)) in updates.into_iter().zip(traced) {
        let place = Whereabouts::attached_to(function).unwrap_or(traced);
        memories
            .entry(place.memory)
            .or_default()
            .push((update, place));
    }

    let mut errors = FxHashMap::default();
    for sites in memories.values() {
        let first = sites[0].0;
        let unlike = sites.iter().find(|(it, _)| it.group != first.group);
        let Some(&(unlike, _)) = unlike.filter(|_| !are_apart(sites)) else {
            continue;
        };
        for &(update, _) in sites {
            let other = if update.group == first.group {
                unlike
            } else {
                first
            };
            errors.insert(update.op, clash(update.op, other.op));
        }
    }
    errors
}

fn clash(op: Op, other: Op) -> Error {
    let other = describe_at("another kind of update".into(), other.location());
    let reason = format!(
        "{other} may reach the same memory, and the two do not commute; give each its own \
         buffer, or its own kernel"
    );
    denial(op.location(), &reason)
}

/// Whether constant offsets, or the constant indices of one dimension, keep the groups apart.
fn are_apart(sites: &[Site]) -> bool {
    let start = |(_, place): &Site| place.fixed.map(|(start, _)| start);
    let base_type =
        |(update, _): &Site| Some(update.access.address.base.ty()).filter(|ty| ty.is_memref());
    let is_comparable =
        |site| start(site) == start(&sites[0]) && base_type(site) == base_type(&sites[0]);
    let separates = |dimension| {
        let mut owners = FxHashMap::<i64, Group>::default();
        sites.iter().all(|site| {
            let mut is_own = |unit| *owners.entry(unit).or_insert(site.0.group) == site.0.group;
            extent(site, dimension).is_some_and(|mut units| units.all(&mut is_own))
        })
    };
    let rank = sites[0].0.access.address.indices.len();
    sites.iter().all(is_comparable) && (0..rank.max(1)).any(separates)
}

/// The indices that the site covers in one dimension of a memref, or its bytes behind a pointer.
fn extent(&(update, place): &Site, dimension: usize) -> Option<Range<i64>> {
    let (address, bits) = (&update.access.address, update.access.query.ty.stored_bits());
    let (_, bytes) = place.fixed?;
    let (first, length) = match address.indices.get(dimension) {
        None => (bytes, bits / 8),
        Some(index) if dimension + 1 < address.indices.len() => (index.constant()?.as_int()?, 1),
        Some(index) => {
            let element = address.base.ty().element().value_type().ok()?;
            let length = bits.div_ceil(element.stored_bits());
            (index.constant()?.as_int()?, length)
        }
    };
    Some(first..first.checked_add(length.into())?)
}
