//! Reductions over the active lanes of a simdgroup, and over a threadgroup.

use super::{
    math::is_nan,
    shuffles::read_lane,
    simd::{LANES, Simd},
    threadgroup::Scratch,
};
use mlir_atomics_ir::{Builder, Error, Float, Op, Predicate, Value};

#[derive(Clone, Copy, PartialEq)]
enum Kind {
    Add,
    Multiply,
    /// With its name in AIR.
    Bitwise(&'static str),
    Integer {
        keeps: Keep,
        is_signed: bool,
    },
    Float {
        keeps: Keep,
        nan_wins: bool,
    },
}

#[derive(Clone, Copy, PartialEq)]
enum Keep {
    Least,
    Greatest,
}

/// An op's kind of reduction, and its keyword.
fn kind_of(op: Op) -> Option<(Kind, String)> {
    let word = op.attr("op")?.keywords().pop()?;
    let keeps = match word.starts_with("min") {
        true => Keep::Least,
        false => Keep::Greatest,
    };
    let kind = match word.as_str() {
        "add" => Kind::Add,
        "mul" => Kind::Multiply,
        "and" => Kind::Bitwise("and"),
        "or" => Kind::Bitwise("or"),
        "xor" => Kind::Bitwise("xor"),
        "minsi" | "maxsi" | "minui" | "maxui" => Kind::Integer {
            keeps,
            is_signed: word.ends_with("si"),
        },
        "minnumf" | "maxnumf" | "minimumf" | "maximumf" => Kind::Float {
            keeps,
            nan_wins: !word.ends_with("numf"),
        },
        _ => return None,
    };
    Some((kind, word))
}

/// Joins two values as `op` does: by its kind, or by its body.
fn combine(b: &Builder, op: Op, left: Value, right: Value) -> Value {
    if let Some((kind, word)) = kind_of(op) {
        let suffix = match kind {
            Kind::Integer { .. } | Kind::Float { .. } => "",
            _ if left.ty().element().float_width().is_some() => "f",
            _ => "i",
        };
        return b.binary(&format!("arith.{word}{suffix}"), left, right);
    }
    let copy = b.op("scf.execute_region").regions(1).build();
    copy.region(0).copy_body(op.region(0));
    let body = copy.region(0).entry().expect("the body was checked");
    body.bind_arguments(&[left, right]);
    let end = body.last().expect("the body was checked");
    let result = end.operand(0);
    end.erase();
    b.take_ops(body);
    copy.erase();
    result
}

pub fn subgroup_reduce(simd: &Simd, op: Op) -> Result<Value, Error> {
    let size = op.int_attr("cluster_size").unwrap_or(LANES.into());
    let stride = op.int_attr("cluster_stride").unwrap_or(1);
    match size.saturating_mul(stride) {
        span if span > LANES.into() => Err(op.error(format!(
            "this cluster spans {span} lanes, but a simdgroup has {LANES}: use a smaller one"
        ))),
        _ if size == LANES.into() => reduce_simdgroup(simd, op),
        _ => reduce_clusters(simd, op, op.operand(0), size as u32, stride as u32),
    }
}

/// Each simdgroup leaves its part in threadgroup memory, and every thread joins the parts.
pub fn all_reduce(simd: &Simd, op: Op, scratch: &mut Scratch) -> Result<Value, Error> {
    if !op.has("uniform") {
        return Err(op.error(
            "this needs barriers, so every thread of the threadgroup must run it: mark it `uniform`",
        ));
    }
    let blocks = Vec::from_iter(op.region(0).blocks());
    let yields = |end: Op| end.name() == "gpu.yield";
    if kind_of(op).is_none() && !matches!(blocks[..], [body] if body.last().is_some_and(yields)) {
        return Err(op.error("on Metal this body must be one block: branch with scf.if"));
    }
    let (b, part) = (&simd.b, reduce_simdgroup(simd, op)?);
    let (ty, index) = (part.ty(), b.context().index_type());
    let parts = scratch.one_for_each_simdgroup(b, ty);
    let store = |b: &Builder| {
        let own = b.op("gpu.subgroup_id").value(index);
        b.op("memref.store").operands(&[part, parts, own]).build();
        Vec::new()
    };
    let is_first = b.compare_to(Predicate::Eq, simd.lane_id(), 0);
    b.if_else(is_first, store, |_, _| Vec::new());
    b.op("gpu.barrier").build();

    let load = |b: &Builder, at| b.op("memref.load").operands(&[parts, at]).value(ty);
    let (one, count) = (b.constant(index, 1), b.op("gpu.num_subgroups").value(index));
    let operands = [one, count, one, load(b, b.constant(index, 0))];
    let each = b.op("scf.for").operands(&operands).results(&[ty]);
    let each = each.regions(1).build();
    let (inner, state) = b.enter(each.region(0), &[index, ty]);
    let total = combine(&inner, op, state[1], load(&inner, state[0]));
    inner.op("scf.yield").operands(&[total]).build();
    // The next reduction uses the same memory.
    b.op("gpu.barrier").build();
    Ok(each.result(0))
}

fn reduce_simdgroup(simd: &Simd, op: Op) -> Result<Value, Error> {
    let (value, kind) = (op.operand(0), kind_of(op).map(|(kind, _)| kind));
    let element = value.ty().element();
    match (kind, element.int_width(), element.float_width()) {
        (Some(kind), Some(1..=32), _) => simd.map_elements(value, |it| narrow(simd, kind, it)),
        (Some(kind), Some(33..=64), _) if kind != Kind::Multiply => {
            simd.map_elements(value, |it| wide(simd, kind, it))
        }
        (Some(kind), _, Some(..=32)) => simd.map_elements(value, |it| float(simd, kind, it)),
        _ => reduce_clusters(simd, op, value, LANES, 1),
    }
}

/// Joins ever larger groups of lanes. All active lanes of a group hold its total, so each lane reads
/// the first active one of the other group.
fn reduce_clusters(
    simd: &Simd,
    op: Op,
    mut value: Value,
    size: u32,
    stride: u32,
) -> Result<Value, Error> {
    let (b, lane, active) = (&simd.b, simd.lane_id(), simd.active_lanes()?);
    // The lanes of the group that starts at lane 0.
    let mut first_group = 1u32;
    for distance in (0..size.trailing_zeros()).map(|step| stride << step) {
        let partner = b.xor(lane, simd.word(distance));
        let start = b.and(partner, simd.word(!(distance - stride)));
        let others = b.and(active, b.shl(simd.word(first_group), start));
        let source = match distance == stride {
            true => partner,
            false => b.unary("math.cttz", others),
        };
        let joined = combine(b, op, value, read_lane(simd, value, source)?);
        value = b.select(b.compare_to(Predicate::Ne, others, 0), joined, value);
        first_group |= first_group << distance;
    }
    Ok(value)
}

fn extend(b: &Builder, kind: Kind, value: Value, bits: u32) -> Value {
    let name = match kind {
        Kind::Integer { is_signed, .. } if is_signed => "arith.extsi",
        _ => "arith.extui",
    };
    b.cast(name, value, b.context().int_type(bits))
}

/// An integer of up to 32 bits.
fn narrow(simd: &Simd, kind: Kind, value: Value) -> Result<Value, Error> {
    let name = match kind {
        Kind::Add => "sum",
        Kind::Multiply => "product",
        Kind::Bitwise(name) => name,
        Kind::Integer { keeps, .. } | Kind::Float { keeps, .. } => match keeps {
            Keep::Least => "min",
            Keep::Greatest => "max",
        },
    };
    let sign = match kind {
        Kind::Integer { is_signed, .. } if is_signed => "s",
        _ => "u",
    };
    let word = extend(&simd.b, kind, value, 32);
    let result = simd.call(&format!("{name}.{sign}.i32"), &[word])?;
    Ok(simd.b.trunc(result, value.ty()))
}

/// An integer of 33 to 64 bits, for any kind but a product.
fn wide(simd: &Simd, kind: Kind, value: Value) -> Result<Value, Error> {
    let b = &simd.b;
    let long = extend(b, kind, value, 64);
    let result = match kind {
        Kind::Add => {
            // A word holds the sum of every lane's 22 bits.
            const PIECE: u128 = 22;
            let mut total = b.int(64, 0);
            for shift in [0, PIECE, 2 * PIECE].map(|shift| b.int(64, shift)) {
                let piece = b.and(b.shr(long, shift), b.int(64, (1 << PIECE) - 1));
                let sum = narrow(simd, kind, b.trunc(piece, b.context().int_type(32)))?;
                total = b.add(total, b.shl(b.zext(sum, long.ty()), shift));
            }
            total
        }
        Kind::Integer { keeps, .. } => {
            let [high, low] = simd.halves(long);
            let best_high = narrow(simd, kind, high)?;
            let loser = simd.word(if keeps == Keep::Least { u32::MAX } else { 0 });
            let low = b.select(b.compare(Predicate::Eq, high, best_high), low, loser);
            let is_signed = false;
            simd.join(
                best_high,
                narrow(simd, Kind::Integer { keeps, is_signed }, low)?,
            )
        }
        _ => simd.map_words(long, |word| narrow(simd, kind, word))?,
    };
    Ok(b.trunc(result, value.ty()))
}

/// A float of up to 32 bits. A narrower one is rounded once, at the end.
fn float(simd: &Simd, kind: Kind, value: Value) -> Result<Value, Error> {
    let b = &simd.b;
    let single = b.cast("arith.extf", value, b.context().float_type(Float::F32));
    let result = match kind {
        // Metal does not say what its float minimum does with NaNs and zeros, so integers decide.
        Kind::Float { keeps, nan_wins } => {
            // Makes signed integers that are ordered as the floats are, and undoes that.
            let flip_negatives = |bits: Value| {
                let signs = b.binary("arith.shrsi", bits, simd.word(31));
                b.xor(bits, b.shr(signs, simd.word(1)))
            };
            // Both ends of that order are NaNs.
            let nan = match nan_wins == (keeps == Keep::Least) {
                true => i32::MIN,
                false => i32::MAX,
            };
            let key = flip_negatives(b.bitcast(single, b.context().int_type(32)));
            let key = b.select(is_nan(b, single), simd.word(nan as u32), key);
            let is_signed = true;
            let best = narrow(simd, Kind::Integer { keeps, is_signed }, key)?;
            b.bitcast(flip_negatives(best), single.ty())
        }
        Kind::Multiply => simd.call("product.f32", &[single])?,
        _ => simd.call("sum.f32", &[single])?,
    };
    Ok(b.cast("arith.truncf", result, value.ty()))
}
