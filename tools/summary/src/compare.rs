//! Finds where a function's atomics promise less than they did.

use crate::operation::{Kind, Operation, Order};

/// A sentence for each weakening.
pub fn weakenings(old: &[Operation], new: &[Operation]) -> Vec<String> {
    let partners = pair_accesses(old, new);
    let mut found = Vec::new();
    for (index, operation) in old.iter().enumerate() {
        let losses = match (operation.kind, partners[index]) {
            (Kind::Fence, _) => {
                let start = partners[..index].iter().flatten().next_back();
                let end = partners[index..].iter().flatten().next();
                let gap = &new[start.map_or(0, |at| at + 1)..end.map_or(new.len(), |at| *at)];
                fence_losses(operation, gap)
            }
            (_, Some(partner)) => access_losses(operation, new, partner),
            (_, None) => vec!["is gone".into()],
        };
        let noun = operation.noun();
        let number = old[..=index].iter().filter(|it| it.noun() == noun).count();
        found.extend(losses.iter().map(|loss| format!("{noun} {number} {loss}")));
    }
    found
}

/// For each old access, the new one that it became: the pairing in order that is most alike.
fn pair_accesses(old: &[Operation], new: &[Operation]) -> Vec<Option<usize>> {
    let likeness = |old: &Operation, new: &Operation| match (old.kind, new.kind) {
        (Kind::Fence, _) | (_, Kind::Fence) => None,
        _ if old == new => Some(4),
        (from, to) if from == to => Some(3),
        (_, Kind::Load | Kind::Store) => None,
        _ => Some(2),
    };
    let mut best = vec![vec![0; new.len() + 1]; old.len() + 1];
    let paired = |best: &[Vec<usize>], i: usize, j: usize| {
        likeness(&old[i], &new[j]).map(|score| score + best[i + 1][j + 1])
    };
    for i in (0..old.len()).rev() {
        for j in (0..new.len()).rev() {
            let skipped = best[i + 1][j].max(best[i][j + 1]);
            best[i][j] = skipped.max(paired(&best, i, j).unwrap_or(0));
        }
    }
    let mut partners = vec![None; old.len()];
    let (mut i, mut j) = (0, 0);
    while i < old.len() && j < new.len() {
        if paired(&best, i, j) == Some(best[i][j]) {
            partners[i] = Some(j);
            (i, j) = (i + 1, j + 1);
        } else if best[i][j] == best[i + 1][j] {
            i += 1;
        } else {
            j += 1;
        }
    }
    partners
}

fn access_losses(old: &Operation, function: &[Operation], index: usize) -> Vec<String> {
    let new = &function[index];
    let is_fence = |it: &&Operation| it.kind == Kind::Fence;
    let reaches = |it: &&Operation| it.scope.rank >= old.scope.rank.min(new.scope.rank);
    let before = function[..index].iter().rev().take_while(is_fence);
    let before: Vec<_> = before.filter(reaches).collect();
    let after = function[index + 1..].iter().take_while(is_fence);
    let after: Vec<_> = after.filter(reaches).collect();
    let with_fences = |own: Order| Order {
        acquires: own.acquires || after.iter().any(|it| it.order.acquires),
        releases: own.releases || before.iter().any(|it| it.order.releases),
        is_sequential: own.is_sequential || before.iter().any(|it| it.order.is_sequential),
    };
    // A seq_cst load releases nothing, and a seq_cst store acquires nothing.
    let mut needed = old.order;
    needed.acquires &= old.kind != Kind::Store;
    needed.releases &= old.kind != Kind::Load;

    let mut losses = Vec::new();
    let was_native = !old.is_loop && old.kind != Kind::CompareExchange;
    if new.is_loop && !old.is_loop || was_native && new.kind == Kind::CompareExchange {
        losses.push("went from native to a loop".into());
    }
    let order = with_fences(new.order);
    if !order.includes(needed) {
        losses.push(went("ordering", old.order.name(), order.name()));
    }
    let failure = with_fences(new.failure);
    let needed = Order {
        releases: false,
        ..old.failure
    };
    if new.kind == Kind::CompareExchange && !failure.includes(needed) {
        losses.push(went("failure ordering", needed.name(), failure.name()));
    }
    if new.scope.rank < old.scope.rank {
        losses.push(went("scope", old.scope.name, new.scope.name));
    }
    // What encodes an ordering moves into the fences with it.
    let mut carriers = vec![new];
    if !new.order.includes(old.order) {
        carriers.extend(before.iter().chain(&after));
    }
    // Which kinds of access carry marks differs, as with Metal's volatile bit.
    if old.kind == new.kind {
        losses.extend(lost_marks(old, &carriers));
    }
    if let (Some(old), Some(new)) = (&old.seed, &new.seed) {
        let seed_losses = access_losses(old, std::slice::from_ref(new), 0);
        losses.extend(seed_losses.iter().map(|it| format!("{it} (first load)")));
    }
    losses
}

/// `gap` is what now lies between the accesses that were around the fence.
fn fence_losses(old: &Operation, gap: &[Operation]) -> Vec<String> {
    let mut fences: Vec<_> = gap.iter().filter(|it| it.kind == Kind::Fence).collect();
    let Some(widest) = fences.iter().map(|it| it.scope).max_by_key(|it| it.rank) else {
        return vec!["is gone".into()];
    };
    let mut losses = lost_marks(old, &fences);
    if widest.rank < old.scope.rank {
        losses.push(went("scope", old.scope.name, widest.name));
    }
    fences.retain(|it| it.scope.rank >= old.scope.rank.min(widest.rank));
    let order = Order {
        acquires: fences.iter().any(|it| it.order.acquires),
        releases: fences.iter().any(|it| it.order.releases),
        is_sequential: fences.iter().any(|it| it.order.is_sequential),
    };
    if !order.includes(old.order) {
        losses.push(went("ordering", old.order.name(), order.name()));
    }
    losses
}

fn lost_marks(old: &Operation, carriers: &[&Operation]) -> Vec<String> {
    let is_kept = |name: &str, level| carriers.iter().any(|it| it.has_mark(name, level));
    let lost = (old.marks.iter()).filter(|&(name, &level)| !is_kept(name, level));
    lost.map(|(name, _)| match is_kept(name, 1) {
        true => format!("has narrower {name}"),
        false => format!("lost {name}"),
    })
    .collect()
}

fn went(what: &str, from: &str, to: &str) -> String {
    format!("{what} went from {from} to {to}")
}
