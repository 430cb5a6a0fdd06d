//! The subgroup operations, as warp intrinsics. Those that need the whole warp name all of it.

use mlir_atomics_dialects::views::LaneOp;
use mlir_atomics_ir::{Builder, Op, Value};

pub fn lower(b: &Builder, kind: LaneOp, op: Op) -> Option<Vec<Value>> {
    let (word, operands) = (b.context().int_type(32), op.operands());
    let mut integers = op.results().into_iter().chain(operands.get(1).copied());
    if !integers.all(|value| value.ty() == word) {
        return None;
    }
    let number = |value| b.llvm_constant(word, value);
    let result = op.results().first().map(|_| word);
    let alone = |name| b.intrinsic(name, &[], result);
    let together = |name, clamp: Option<u128>| {
        let arguments = [number(u128::MAX)]
            .into_iter()
            .chain(operands.iter().copied())
            .chain(clamp.map(number));
        b.intrinsic(name, &Vec::from_iter(arguments), result)
    };
    Some(match kind {
        LaneOp::LaneId => alone("llvm.nvvm.read.ptx.sreg.laneid"),
        LaneOp::ActiveLanes => alone("llvm.nvvm.activemask"),
        LaneOp::Ballot => together("llvm.nvvm.vote.ballot.sync", None),
        LaneOp::Shuffle => together("llvm.nvvm.shfl.sync.idx.i32", Some(31)),
        LaneOp::ShuffleUp => together("llvm.nvvm.shfl.sync.up.i32", Some(0)),
        LaneOp::SyncLanes => together("llvm.nvvm.bar.warp.sync", None),
    })
}
