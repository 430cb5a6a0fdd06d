//! Shares out the blocks of a grid of any size among those that keep working.
//!
//! Blocks are put in groups along one axis, and one block of each group does all its work. The last
//! block of the axis is in no group, as Metal and OpenCL let it have fewer threads than the others.

use crate::plan::Folding;
use mlir_atomics_ir::{Builder, Predicate::*, Value};

/// The blocks whose work this one does. Turn `t` has the id `first + t * step` on each axis. All
/// these are the same in the whole block, and all but `works` are `i32`.
pub struct Turns {
    /// If not, another block does this one's work.
    pub works: Value,
    pub count: Value,
    pub first: [Value; 3],
    pub step: [Value; 3],
}

impl Turns {
    /// `axes` are those on which the kernel reads its block's id. It folds along the longest.
    pub fn of(b: &Builder, folding: Folding, axes: [bool; 3]) -> Self {
        let word = |number: u32| b.int(32, number.into());
        let read = |name| {
            let as_word = |id| b.cast("arith.index_castui", id, b.context().int_type(32));
            [0, 1, 2].map(|axis| as_word(read_axis(b, name, axis)))
        };
        let (ids, sizes) = (read("gpu.block_id"), read("gpu.grid_dim"));

        let usual = axes.iter().position(|&is_read| is_read).unwrap_or(0);
        let (mut axis, mut id, mut size) = (word(usual as u32), ids[usual], sizes[usual]);
        for other in (usual + 1..3).filter(|&other| axes[other]) {
            let is_longer = b.compare(Ugt, sizes[other], size);
            axis = b.select(is_longer, word(other as u32), axis);
            id = b.select(is_longer, ids[other], id);
            size = b.select(is_longer, sizes[other], size);
        }

        // Most blocks of a large grid are idle, so they leave by a test that needs only constants.
        let is_large = b.compare_to(Uge, size, folding.keep.saturating_mul(folding.most).into());
        let largest = Group::of(b, id, size, word(folding.most.ilog2()));
        let is_idle = b.and(b.and(is_large, largest.is_whole), b.not(largest.is_worker));
        let idle = |b: &Builder| vec![b.bool(false), b.int(32, 0)];
        let found = b.if_else(is_idle, idle, |b, _| {
            let own = Group::of(b, id, size, group_shift(b, folding, size, sizes));
            let works = b.or(own.is_worker, b.not(own.is_whole));
            vec![works, b.select(own.is_whole, own.mask, b.int(32, 0))]
        });

        let (works, mask) = (found[0], found[1]);
        let place = b.and(id, mask);
        let step = [0, 1, 2].map(|own| b.zext(b.compare_to(Eq, axis, own), id.ty()));
        Self {
            works,
            count: b.add(mask, word(1)),
            first: [0, 1, 2].map(|own| b.sub(ids[own], b.mul(place, step[own]))),
            step,
        }
    }
}

/// A block's place among `1 << shift` neighbours.
struct Group {
    /// The bits of an id that differ within the group.
    mask: Value,
    /// It ends before the last block. If not, each of its blocks works alone.
    is_whole: Value,
    is_worker: Value,
}

impl Group {
    fn of(b: &Builder, id: Value, size: Value, shift: Value) -> Self {
        let one = b.int(32, 1);
        let mask = b.sub(b.shl(one, shift), one);
        Self {
            mask,
            is_whole: b.compare(Ult, b.or(id, mask), b.sub(size, one)),
            // A GPU may deal blocks to its dies in turn, so each group's worker has another place.
            is_worker: b.compare_to(Eq, b.and(b.xor(id, b.shr(id, shift)), mask), 0),
        }
    }
}

/// For the largest groups that fit an axis of `size` blocks, and leave enough of the grid working.
fn group_shift(b: &Builder, folding: Folding, size: Value, sizes: [Value; 3]) -> Value {
    // The product may overflow, and a long axis must get the largest groups all the same.
    let blocks = b.binary(
        "arith.maxui",
        size,
        b.mul(sizes[0], b.mul(sizes[1], sizes[2])),
    );
    (1..=folding.most.ilog2()).fold(b.int(32, 0), |smaller, shift| {
        let needed = folding.keep.saturating_mul(1 << shift);
        let has_enough = b.compare_to(Uge, blocks, needed.into());
        let fits_axis = b.compare_to(Ugt, size, 1 << shift);
        b.select(
            b.and(has_enough, fits_axis),
            b.int(32, shift.into()),
            smaller,
        )
    })
}

/// An op such as `gpu.block_id`.
pub fn read_axis(b: &Builder, name: &str, axis: usize) -> Value {
    let (context, axis) = (b.context(), ["x", "y", "z"][axis]);
    let dimension = context.parse_attr(&format!("#gpu<dim {axis}>"));
    (b.op(name).attr("dimension", dimension)).value(context.index_type())
}
