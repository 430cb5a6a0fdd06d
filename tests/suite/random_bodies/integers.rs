//! What the integer and affine ops compute, by upstream's definitions.

use super::interpreter::{Trap, Value};
use crate::support::bodies::{Element, Kind};

pub fn compute(kind: &Kind, [from, to]: [Element; 2], values: &[Value]) -> Result<Value, Trap> {
    let bits = |value: &Value| match value {
        Value::Bits(bits) => Some(*bits),
        _ => None,
    };
    let operands = values
        .first()
        .and_then(bits)
        .zip(values.last().and_then(bits));
    let result = match *kind {
        Kind::Affine(op) => Some(affine(op, operands.ok_or(Trap)?)?),
        Kind::Arithmetic(op, _) if op.contains("div") || op.contains("rem") => {
            Some(divide(op, from, operands.ok_or(Trap)?)?)
        }
        Kind::Arithmetic(op, flags) => operands.and_then(|pair| arithmetic(op, flags, from, pair)),
        Kind::Compare(predicate, _) => operands.map(|pair| holds(predicate, from, pair).into()),
        Kind::Cast("arith.extsi" | "arith.index_cast") => {
            operands.map(|(x, _)| from.signed(x) as u128)
        }
        Kind::Cast("arith.extui" | "arith.index_castui" | "arith.trunci") => {
            operands.map(|(x, _)| x)
        }
        _ => panic!("no meaning for {kind:?}"),
    };
    Ok(result.map_or(Value::Poison, |bits| Value::Bits(bits & to.ones())))
}

/// None is poison.
fn arithmetic(op: &str, flags: &str, ty: Element, (x, y): (u128, u128)) -> Option<u128> {
    let (signed_x, signed_y) = (ty.signed(x), ty.signed(y));
    let count = (y < ty.bits().into()).then_some(y as u32);
    // A flag promises that the exact result, signed or unsigned, is the wrapped one.
    let flagged = |wrapped: u128, signed: Option<i128>, unsigned: Option<u128>| {
        let breaks_nsw = flags.contains("nsw") && signed != Some(ty.signed(wrapped));
        let breaks_nuw = flags.contains("nuw") && unsigned != Some(wrapped & ty.ones());
        (!breaks_nsw && !breaks_nuw).then_some(wrapped)
    };
    Some(match op {
        "arith.addi" => flagged(
            x.wrapping_add(y),
            signed_x.checked_add(signed_y),
            x.checked_add(y),
        )?,
        "arith.subi" => flagged(
            x.wrapping_sub(y),
            signed_x.checked_sub(signed_y),
            x.checked_sub(y),
        )?,
        "arith.muli" => flagged(
            x.wrapping_mul(y),
            signed_x.checked_mul(signed_y),
            x.checked_mul(y),
        )?,
        "arith.shli" => {
            let count = count?;
            let signed = Some(signed_x << count).filter(|shifted| shifted >> count == signed_x);
            let unsigned = Some(x << count).filter(|shifted| shifted >> count == x);
            flagged(x << count, signed, unsigned)?
        }
        "arith.shrui" => x >> count?,
        "arith.shrsi" => (signed_x >> count?) as u128,
        "arith.andi" => x & y,
        "arith.ori" => x | y,
        "arith.xori" => x ^ y,
        "arith.maxui" => x.max(y),
        "arith.minui" => x.min(y),
        "arith.maxsi" => signed_x.max(signed_y) as u128,
        "arith.minsi" => signed_x.min(signed_y) as u128,
        "math.absi" => signed_x.unsigned_abs(),
        "math.ctpop" => x.count_ones().into(),
        _ => panic!("no meaning for {op}"),
    })
}

fn divide(op: &str, ty: Element, (x, y): (u128, u128)) -> Result<u128, Trap> {
    if y == 0 || op.ends_with("si") && x == ty.sign_bit() && y == ty.ones() {
        return Err(Trap);
    }
    let (signed_x, signed_y) = (ty.signed(x), ty.signed(y));
    Ok(match op {
        "arith.divui" => x / y,
        "arith.remui" => x % y,
        "arith.ceildivui" => x.div_ceil(y),
        "arith.divsi" => (signed_x / signed_y) as u128,
        "arith.remsi" => (signed_x % signed_y) as u128,
        "arith.floordivsi" => {
            let was_rounded_up = signed_x % signed_y != 0 && (signed_x < 0) != (signed_y < 0);
            (signed_x / signed_y - i128::from(was_rounded_up)) as u128
        }
        _ => panic!("no meaning for {op}"),
    })
}

/// A divisor must be positive, and no step may overflow, as negating the least index would.
fn affine(op: &str, (x, y): (u128, u128)) -> Result<u128, Trap> {
    let (x, y) = (x as i64, y as i64);
    let result = match op {
        "min" => x.min(y),
        "max" => x.max(y),
        _ if y <= 0 || x == i64::MIN => return Err(Trap),
        "mod" => x.rem_euclid(y),
        "floordiv" => x.div_euclid(y),
        "ceildiv" => -(-x).div_euclid(y),
        _ => panic!("no meaning for {op}"),
    };
    Ok(result as u128)
}

fn holds(predicate: &str, ty: Element, (x, y): (u128, u128)) -> bool {
    match predicate.split_at(1) {
        ("s", relation) => is_related(relation, ty.signed(x), ty.signed(y)),
        ("u", relation) => is_related(relation, x, y),
        _ => is_related(predicate, x, y),
    }
}

pub fn is_related<T: PartialOrd>(relation: &str, x: T, y: T) -> bool {
    match relation {
        "eq" => x == y,
        "ne" => x != y,
        "lt" => x < y,
        "le" => x <= y,
        "gt" => x > y,
        "ge" => x >= y,
        _ => panic!("no meaning for {relation}"),
    }
}
