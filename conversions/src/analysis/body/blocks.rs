use mlir_atomics_ir::{Block, Op, Region};
use rustc_hash::FxHashMap;

/// The reachable blocks, each after its predecessors. `None` if there is a cycle.
pub fn reverse_postorder(region: Region) -> Option<Vec<Block>> {
    let successors = |block: Block| block.last().map_or(Vec::new(), Op::successors);
    let entry = region.entry()?;
    let mut is_finished = FxHashMap::from_iter([(entry, false)]);
    let (mut stack, mut order) = (vec![(entry, successors(entry))], Vec::new());
    while let Some((block, pending)) = stack.last_mut() {
        match pending.pop().map(|next| (next, is_finished.get(&next))) {
            Some((_, Some(false))) => return None,
            Some((_, Some(true))) => {}
            Some((next, None)) => {
                is_finished.insert(next, false);
                stack.push((next, successors(next)));
            }
            None => {
                is_finished.insert(*block, true);
                order.push(*block);
                stack.pop();
            }
        }
    }
    order.reverse();
    Some(order)
}
