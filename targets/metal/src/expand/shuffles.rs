//! The ops that read another lane's value.

use super::simd::{LANES, Simd};
use mlir_atomics_ir::{Attr, Error, Op, Predicate, Value};

pub fn shuffle(simd: &Simd, op: Op) -> Result<Vec<Value>, Error> {
    let (b, [value, offset, width]) = (&simd.b, [0, 1, 2].map(|index| op.operand(index)));
    let modes = [
        ("xor", "arith.xori"),
        ("up", "arith.subi"),
        ("down", "arith.addi"),
    ];
    let relative = (modes.into_iter()).find(|(mode, _)| op.has_keyword("mode", &[mode]));
    let source = || relative.map_or(offset, |(_, step)| b.binary(step, simd.lane_id(), offset));
    let distance = offset.constant().and_then(Attr::as_bits);
    let result = match relative {
        // Metal's relative shuffles need the same distance in every lane.
        Some((mode, _)) if distance.is_some_and(|distance| distance < LANES.into()) => {
            simd.exchange(&format!("shuffle_{mode}"), value, Some(offset))?
        }
        _ => read_lane(simd, value, source())?,
    };
    if !op.result(1).is_used() {
        return Ok(vec![result]);
    }
    let takes_part = |lane| b.compare(Predicate::Ult, lane, width);
    let is_valid = b.and(takes_part(simd.lane_id()), takes_part(source()));
    Ok(vec![result, is_valid])
}

pub fn rotate(simd: &Simd, op: Op) -> Result<Vec<Value>, Error> {
    let [offset, width] = ["offset", "width"].map(|name| op.int_attr(name).unwrap_or(1) as u32);
    if width > LANES {
        return Err(op.error(format!("a simdgroup has {LANES} lanes: rotate fewer")));
    }
    let (b, lane) = (&simd.b, simd.lane_id());
    let within = b.and(b.add(lane, simd.word(offset)), simd.word(width - 1));
    let source = b.or(b.and(lane, simd.word(!(width - 1))), within);
    let is_valid = b.compare_to(Predicate::Ult, lane, width.into());
    Ok(vec![read_lane(simd, op.operand(0), source)?, is_valid])
}

pub fn broadcast(simd: &Simd, op: Op) -> Result<Value, Error> {
    match op.operands()[..] {
        [value, lane] => read_lane(simd, value, lane),
        _ => simd.exchange("broadcast_first", op.operand(0), None),
    }
}

/// A lane outside the simdgroup gives some other lane's value.
pub fn read_lane(simd: &Simd, value: Value, lane: Value) -> Result<Value, Error> {
    let lane = simd.b.and(lane, simd.word(LANES - 1));
    simd.exchange("shuffle", value, Some(lane))
}
