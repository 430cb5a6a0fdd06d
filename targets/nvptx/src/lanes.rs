//! The subgroup operations, as warp intrinsics. Those that need the whole warp name all of it.

use mlir_atomics_dialects::views::LaneOp;
use mlir_atomics_ir::{Builder, Op, Value};

pub fn lower(b: &Builder, kind: LaneOp, op: Op) -> Option<Vec<Value>> {
    let (word, operands) = (b.context().int_type(32), op.operands());
    if !kind.has_lane_type(op, word) {
        return None;
    }
    let number = |value| b.llvm_constant(word, value);
    let result = op.results().first().map(|_| word);
    let alone = |name| b.intrinsic(name, &[], result);
    let together_giving = |name, clamp: Option<u128>, result| {
        let arguments = [number(u128::MAX)]
            .into_iter()
            .chain(operands.iter().copied())
            .chain(clamp.map(number));
        b.intrinsic(name, &Vec::from_iter(arguments), result)
    };
    let together = |name, clamp| together_giving(name, clamp, result);
    Some(match kind {
        LaneOp::LaneId => alone("llvm.nvvm.read.ptx.sreg.laneid"),
        LaneOp::ActiveLanes => alone("llvm.nvvm.activemask"),
        LaneOp::Ballot => together("llvm.nvvm.vote.ballot.sync", None),
        LaneOp::Shuffle => together("llvm.nvvm.shfl.sync.idx.i32", Some(31)),
        LaneOp::ShuffleUp => together("llvm.nvvm.shfl.sync.up.i32", Some(0)),
        LaneOp::SyncLanes => together("llvm.nvvm.bar.warp.sync", None),
        LaneOp::MatchLanes => together("llvm.nvvm.match.any.sync.i32", None),
        // Each lane has its own clamp, and the predicate tells whether it read at or above that.
        LaneOp::ShuffleUpFrom => {
            let flag = b.context().int_type(1);
            let pair = b.context().struct_type(&[word, flag]);
            let pair = together_giving("llvm.nvvm.shfl.sync.up.i32p", None, Some(pair))[0];
            vec![b.field(pair, &[0], word), b.field(pair, &[1], flag)]
        }
        LaneOp::Clock => alone("llvm.nvvm.read.ptx.sreg.clock"),
        LaneOp::Sleep => b.intrinsic("llvm.nvvm.nanosleep", &operands, None),
    })
}
