//! Lets one block of an MLIR kernel do the work of several, so that one flush serves them all.
//!
//! The kernel's body becomes that of a loop over block ids, and its returns go to the next turn.

mod turns;

pub use turns::Turns;

use super::{batches, habits::Loops, kernels::exits};
use crate::{
    analysis::{BlockUse, BlockUses, KernelAnalysis, MlirProgram, Program},
    plan::Folding,
};
use mlir_atomics_ir::{Block, Builder, NameSet, Op, Value};
use std::sync::LazyLock;
use turns::read_axis;

/// A `gpu.launch` has the ids and sizes of blocks and threads first, and then those of clusters.
const LAUNCH_ARGUMENTS: usize = 12;

/// The `affine` ops that take any index. The others need one from the top level of their function.
static FREE_AFFINE: LazyLock<NameSet> = LazyLock::new(|| {
    NameSet::new("affine.{apply,min,max,linearize_index,delinearize_index,yield}")
});

/// A kernel whose blocks may be folded.
pub struct Foldable {
    kernel: Op,
    /// The values that depend on the block's id.
    ids: Vec<(Value, BlockUse)>,
    /// They must leave the loop, or the stack would grow with each turn.
    stack_slots: Vec<Op>,
}

impl Foldable {
    /// Changes nothing. `own_bytes` is the kernel's workgroup memory.
    pub fn check(
        kernel: Op,
        own_bytes: Option<u64>,
        analysis: &KernelAnalysis<MlirProgram>,
        loops: &Loops,
    ) -> Result<Self, String> {
        let program = &analysis.program;
        (analysis.folding_obstacle(kernel, own_bytes)).map_or(Ok(()), Err)?;
        let (mut ids, mut stack_slots) = (Vec::new(), Vec::new());
        if kernel.name() == "gpu.launch" {
            let arguments = program.parameters(kernel);
            let of_cluster = |it: &Value| it.ty().is_index() && it.is_used();
            if arguments.iter().skip(LAUNCH_ARGUMENTS).any(of_cluster) {
                return Err("the kernel involves the block's cluster".into());
            }
            let used = (0..3).filter(|&axis| arguments[axis].is_used());
            ids.extend(used.map(|axis| (arguments[axis], BlockUse::Id(axis))));
        }
        for op in kernel.collect(|op| op != kernel) {
            let refuse = |problem| Err(format!("{} {problem}", program.describe(op)));
            if matches!(op.name(), "memref.alloca" | "llvm.alloca") {
                let is_static = op.operands().iter().all(|it| it.constant().is_some());
                let mut around = op.ancestors().skip(1).take_while(|&it| it != kernel);
                let is_own = around.all(Op::keeps_regions_in_thread);
                if !is_static || !is_own || loops.depth(op.block()) > 0 {
                    return refuse("would take more of the stack for each block");
                }
                stack_slots.push(op);
            } else if op.name() == "scf.forall" && op.has("mapping") {
                return refuse("may depend on the block's id");
            } else if op.dialect() == "affine" && !FREE_AFFINE.contains(op.name()) {
                return refuse("may not be put in a loop; run --lower-affine first");
            } else if let Some(id @ (BlockUse::Id(_) | BlockUse::GlobalId(_))) =
                program.block_use(op)
            {
                match op.results()[..] {
                    [value] if is_number(value) => ids.push((value, id)),
                    _ => return refuse("may depend on the block's id"),
                }
            }
        }
        match exits(kernel).iter().all(|it| it.operands().is_empty()) {
            true => Ok(Self {
                kernel,
                ids,
                stack_slots,
            }),
            false => Err("the kernel returns a value".into()),
        }
    }

    /// Gives the places before and after the loop. Only the blocks that work reach them.
    pub fn fold(self, folding: Folding) -> (Builder, Builder) {
        let entry = (self.kernel.region(0).entry()).expect("a kernel has a body");
        let index = self.kernel.context().index_type();
        let work = wrap_body(self.kernel, entry);
        let mut b = Builder::before(work);
        for &slot in &self.stack_slots {
            let copy = |size: &Value| Some(b.copy(size.defining_op()?, &[], &[]).result(0));
            slot.set_operands(&Vec::from_iter(slot.operands().iter().filter_map(copy)));
            b.take(slot);
        }

        let is_read = |axis| (self.ids.iter()).any(|&(_, id)| axis_of(id) == axis);
        let turns = Turns::of(&b, folding, [0, 1, 2].map(is_read));
        let guard = b.op("scf.if").operands(&[turns.works]).regions(2).build();
        b = b.enter(guard.region(0), &[]).0;
        let widen = |word| b.cast("arith.index_castui", word, index);
        let (first, step) = (turns.first.map(widen), turns.step.map(widen));
        let (zero, one) = (b.constant(index, 0), b.constant(index, 1));
        let bounds = [zero, widen(turns.count), one];
        let each_turn = b.op("scf.for").operands(&bounds).regions(1).build();
        let end = b.op("scf.yield").build();

        let (b, turn) = b.enter(each_turn.region(0), &[index]);
        let ids = [0, 1, 2].map(|axis| b.add(first[axis], b.mul(turn[0], step[axis])));
        for &(value, id) in &self.ids {
            value.replace_with(in_turn(&b, value, id, ids[axis_of(id)]));
            value.defining_op().into_iter().for_each(Op::erase);
        }
        b.take(work);
        b.op("scf.yield").build();
        inline_if_straight(work);

        let begin = Builder::before(zero.defining_op().expect("it is a constant"));
        batches::unroll(each_turn, folding.batch);
        (begin, Builder::before(end))
    }
}

fn is_number(value: Value) -> bool {
    let ty = value.ty();
    ty.is_index() || matches!(ty.int_width(), Some(32 | 64))
}

fn axis_of(id: BlockUse) -> usize {
    match id {
        BlockUse::Id(axis) | BlockUse::GlobalId(axis) => axis,
        _ => unreachable!("only ids are rewritten"),
    }
}

/// What `value` would be in the block with the id `block`.
fn in_turn(b: &Builder, value: Value, id: BlockUse, block: Value) -> Value {
    let BlockUse::GlobalId(axis) = id else {
        return b.cast("arith.index_castui", block, value.ty());
    };
    let read = |name| read_axis(b, name, axis);
    let distance = b.mul(b.sub(block, read("gpu.block_id")), read("gpu.block_dim"));
    b.add(read("gpu.global_id"), distance)
}

/// Moves the kernel's whole body into an `scf.execute_region`, which is followed by one return.
fn wrap_body(kernel: Op, entry: Block) -> Op {
    let (exits, location) = (exits(kernel), kernel.location());
    let exit_name = exits[0].name().to_owned();
    for exit in exits {
        Builder::before(exit).op("scf.yield").build();
        exit.erase();
    }
    let ops = Vec::from_iter(entry.ops());
    let start = Builder::at_start(entry, location);
    let work = start.op("scf.execute_region").regions(1).build();
    let inside = start.enter(work.region(0), &[]).0;
    ops.into_iter().for_each(|op| inside.take(op));
    for block in Vec::from_iter(kernel.region(0).blocks().skip(1)) {
        work.region(0).take_block(block);
    }
    Builder::at_end(entry, location).op(&exit_name).build();
    work
}

fn inline_if_straight(work: Op) {
    if let [only] = Vec::from_iter(work.region(0).blocks())[..] {
        only.last().into_iter().for_each(Op::erase);
        Builder::before(work).take_ops(only);
        work.erase();
    }
}
