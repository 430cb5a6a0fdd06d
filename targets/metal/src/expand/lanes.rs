//! The subgroup operations that merge lanes, as simdgroup functions.

use super::simd::{LANES, Simd};
use crate::{Metal, output::builtins::barrier_operands};
use mlir_atomics_conversions::analysis::Symbols;
use mlir_atomics_dialects::views::LaneOp;
use mlir_atomics_ir::{Builder, Error, Op, Predicate, Value};

const SIMDGROUP_SCOPE: u128 = 4;

pub fn lower(
    metal: &Metal,
    kind: LaneOp,
    op: Op,
    symbols: &Symbols,
) -> Result<Option<Vec<Value>>, Error> {
    let (simd, operands) = (Simd::before(op, symbols), op.operands());
    let b = &simd.b;
    if !kind.has_lane_type(op, b.context().int_type(LANES)) {
        return Ok(None);
    }
    // Only a kernel can be given its lane's number without a change to what its callers pass.
    let in_kernel = (op.ancestors()).any(|owner| matches!(owner.name(), "gpu.func" | "gpu.launch"));
    Ok(Some(match kind {
        LaneOp::LaneId if in_kernel => vec![simd.lane_id()],
        LaneOp::LaneId => vec![computed_lane_id(&simd)?],
        LaneOp::ActiveLanes => vec![simd.active_lanes()?],
        LaneOp::Ballot => vec![simd.ballot(operands[0])?],
        LaneOp::Shuffle => vec![simd.read_lane(operands[0], operands[1])?],
        LaneOp::ShuffleUp | LaneOp::ShuffleUpFrom => {
            let lane = match in_kernel {
                true => simd.lane_id(),
                false => rank(&simd)?,
            };
            let first = operands.get(2).copied().unwrap_or_else(|| simd.word(0));
            let source = b.sub(lane, operands[1]);
            let counts = b.compare(Predicate::Sge, source, first);
            let source = b.select(counts, source, lane);
            let mut results = vec![simd.exchange("shuffle", operands[0], source)?, counts];
            results.truncate(op.results().len());
            results
        }
        LaneOp::SyncLanes => {
            let operands = barrier_operands(b, metal.air, SIMDGROUP_SCOPE);
            simd.call_air("air.simdgroup.barrier", &operands, None)?
        }
        LaneOp::MatchLanes | LaneOp::Clock | LaneOp::Sleep => return Ok(None),
    }))
}

/// How many active lanes come before this one. Where all are active, that is its number.
fn rank(simd: &Simd) -> Result<Value, Error> {
    simd.call("prefix_exclusive_sum.u.i32", &[simd.word(1)])
}

fn computed_lane_id(simd: &Simd) -> Result<Value, Error> {
    let (b, rank, active) = (&simd.b, rank(simd)?, simd.active_lanes()?);
    let is_whole = b.compare_to(Predicate::Eq, active, u32::MAX.into());
    // Bit by bit, it finds the last lane that has at most `rank` active ones before it.
    let search = |b: &Builder, _: &[_]| {
        let one = b.int(32, 1);
        let bits = (0..LANES.ilog2()).rev();
        vec![bits.fold(b.int(32, 0), |lane, bit| {
            let next = b.or(lane, b.int(32, 1 << bit));
            let before = b.and(active, b.sub(b.shl(one, next), one));
            let count = b.unary("llvm.intr.ctpop", before);
            b.select(b.compare(Predicate::Ule, count, rank), next, lane)
        })]
    };
    Ok(b.if_else(is_whole, |_| vec![rank], search)[0])
}
