//! Reductions over the active lanes of a subgroup.

use super::{Direction, Site, Source, WordReduction, WordReduction::*};
use mlir_atomics_ir::{Builder, Error, Float, Op, Predicate, Value};

/// The keyword of a reduction that has no body.
fn kind_of(op: Op) -> Option<String> {
    op.attr("op")?.keywords().pop()
}

/// Joins two values as `op` does: by its kind, or by its body.
pub fn combine(b: &Builder, op: Op, left: Value, right: Value) -> Value {
    if let Some(kind) = kind_of(op) {
        let suffix = match left.ty().element().float_width() {
            _ if kind.starts_with("min") || kind.starts_with("max") => "",
            Some(_) => "f",
            None => "i",
        };
        return b.binary(&format!("arith.{kind}{suffix}"), left, right);
    }
    let copy = b.op("scf.execute_region").results(&[left.ty()]);
    let copy = copy.regions(1).build();
    let body = copy.region(0);
    body.copy_body(op.region(0));
    let entry = body.entry().expect("a reduction has a kind or a body");
    entry.bind_arguments(&[left, right]);
    let mut ends = body.terminators();
    ends.retain(|end| end.name() == "gpu.yield");
    if let ([end], 1) = (&ends[..], body.blocks().count()) {
        let result = end.operand(0);
        end.erase();
        b.take_ops(entry);
        copy.erase();
        return result;
    }
    for end in ends {
        let new_end = Builder::before(end).op("scf.yield");
        new_end.operands(&end.operands()).build();
        end.erase();
    }
    copy.result(0)
}

pub fn subgroup_reduce(site: Site, op: Op) -> Result<Value, Error> {
    let lanes = i64::from(site.target.lanes());
    let size = op.int_attr("cluster_size").unwrap_or(lanes);
    let stride = op.int_attr("cluster_stride").unwrap_or(1);
    // Both are unsigned.
    match u64::from(size as u32) * u64::from(stride as u32) {
        span if span > lanes as u64 => Err(op.error(format!(
            "this cluster spans {span} lanes, but a subgroup has {lanes}: use a smaller one"
        ))),
        _ if size == lanes => reduce_subgroup(site, op),
        _ => reduce_clusters(site, op, size as u32, stride as u32),
    }
}

/// Uses the target's own reduction of words, where one serves.
pub fn reduce_subgroup(site: Site, op: Op) -> Result<Value, Error> {
    let (value, kind) = (op.operand(0), kind_of(op).unwrap_or_default());
    let element = value.ty().element();
    let (int_width, float_width) = (element.int_width(), element.float_width());
    let reduction = match (kind.as_str(), int_width, float_width) {
        ("add", Some(1..=64), _) => Some(Add),
        ("mul", Some(1..=32), _) => Some(Multiply),
        ("and", Some(1..=64), _) => Some(And),
        ("or", Some(1..=64), _) => Some(Or),
        ("xor", Some(1..=64), _) => Some(Xor),
        ("minui", Some(1..=64), _) => Some(UnsignedMin),
        ("maxui", Some(1..=64), _) => Some(UnsignedMax),
        ("minsi", Some(1..=64), _) | ("minnumf" | "minimumf", _, Some(..=32)) => Some(SignedMin),
        ("maxsi", Some(1..=64), _) | ("maxnumf" | "maximumf", _, Some(..=32)) => Some(SignedMax),
        ("add", _, Some(..=32)) => Some(FloatAdd),
        ("mul", _, Some(..=32)) => Some(FloatMultiply),
        _ => None,
    };
    let Some(reduction) = reduction.filter(|&it| site.target.has_reduction(it)) else {
        return reduce_clusters(site, op, site.target.lanes(), 1);
    };
    let site = &site.among_active_lanes()?;
    site.map_elements(value, |scalar| match int_width {
        Some(..=32) => narrow(site, reduction, scalar),
        Some(_) => wide(site, reduction, scalar),
        None => float(site, reduction, scalar, !kind.ends_with("numf")),
    })
}

/// Joins ever larger groups of lanes, in `log2(size)` rounds.
fn reduce_clusters(site: Site, op: Op, size: u32, stride: u32) -> Result<Value, Error> {
    let (b, value) = (&site.b, op.operand(0));
    if size == 1 {
        return Ok(value);
    }
    let distances = Vec::from_iter((0..size.trailing_zeros()).map(|round| stride << round));
    let active = site.target.active_lanes(&site)?;
    let is_whole = b.compare(Predicate::Eq, active, site.lane_set(u64::MAX));
    let branch = b.op("scf.if").operands(&[is_whole]).results(&[value.ty()]);
    let branch = branch.regions(2).build();

    let whole = site.at(&b.enter(branch.region(0), &[]).0);
    let total = distances.iter().try_fold(value, |value, &distance| {
        let other = whole.read(value, Source::Relative(Direction::Xor, distance))?;
        Ok::<_, Error>(combine(&whole.b, op, value, other))
    })?;
    whole.b.op("scf.yield").operands(&[total]).build();

    let partial = site.at(&b.enter(branch.region(1), &[]).0).among(active);
    let total = reduce_with_gaps(partial, op, &distances)?;
    partial.b.op("scf.yield").operands(&[total]).build();
    Ok(branch.result(0))
}

/// All members of a group hold its total, so each lane reads the first member of the other group.
fn reduce_with_gaps(site: Site, op: Op, distances: &[u32]) -> Result<Value, Error> {
    let (b, lane, members) = (&site.b, site.lane_id(), site.members());
    let (mut value, stride) = (op.operand(0), distances[0]);
    // The lanes of the group that starts at lane 0.
    let mut first_group = 1u64;
    for &distance in distances {
        let partner = b.xor(lane, site.word(distance));
        let start = b.and(partner, site.word(!(distance - stride)));
        let group = b.shl(site.lane_set(first_group), b.zext(start, members.ty()));
        let others = b.and(members, group);
        let has_others = b.compare_to(Predicate::Ne, others, 0);
        let source = Source::Lane(b.select(has_others, site.first_of(others), lane));
        let other = site.read(value, source)?;
        // A body may trap on a pair that the input never has.
        let join = |b: &Builder| vec![combine(b, op, value, other)];
        value = match kind_of(op) {
            Some(_) => b.select(has_others, join(b)[0], value),
            None => b.if_else(has_others, join, |_, _| vec![value])[0],
        };
        first_group |= first_group << distance;
    }
    Ok(value)
}

fn extend(site: &Site, reduction: WordReduction, value: Value, bits: u32) -> Value {
    let name = match reduction {
        SignedMin | SignedMax => "arith.extsi",
        _ => "arith.extui",
    };
    site.b.cast(name, value, site.int(bits))
}

/// An integer of up to 32 bits.
fn narrow(site: &Site, reduction: WordReduction, value: Value) -> Result<Value, Error> {
    let word = extend(site, reduction, value, 32);
    let result = site.target.reduce(site, reduction, word)?;
    Ok(site.b.trunc(result, value.ty()))
}

/// An integer of 33 to 64 bits, for any kind but a product.
fn wide(site: &Site, reduction: WordReduction, value: Value) -> Result<Value, Error> {
    let (b, long) = (&site.b, extend(site, reduction, value, 64));
    let low_word = |bits: Value| b.trunc(bits, site.int(32));
    let result = match reduction {
        Add => {
            // A word holds the sum of every lane's 22 bits.
            const PIECE: u128 = 22;
            let mut total = b.int(64, 0);
            for shift in [0, PIECE, 2 * PIECE].map(|shift| b.int(64, shift)) {
                let piece = b.and(b.shr(long, shift), b.int(64, (1 << PIECE) - 1));
                let sum = narrow(site, Add, low_word(piece))?;
                total = b.add(total, b.shl(b.zext(sum, long.ty()), shift));
            }
            total
        }
        SignedMin | SignedMax | UnsignedMin | UnsignedMax => {
            let (of_low_words, loser) = match reduction {
                SignedMin | UnsignedMin => (UnsignedMin, u32::MAX),
                _ => (UnsignedMax, 0),
            };
            let high = low_word(b.shr(long, b.int(64, 32)));
            let best_high = narrow(site, reduction, high)?;
            let has_best_high = b.compare(Predicate::Eq, high, best_high);
            let low = b.select(has_best_high, low_word(long), site.word(loser));
            let best_low = b.zext(narrow(site, of_low_words, low)?, long.ty());
            b.or(b.shl(b.zext(best_high, long.ty()), b.int(64, 32)), best_low)
        }
        _ => site.map_words(long, |word| narrow(site, reduction, word))?,
    };
    Ok(b.trunc(result, value.ty()))
}

/// A float of up to 32 bits. A narrower one is rounded once, at the end.
fn float(
    site: &Site,
    reduction: WordReduction,
    value: Value,
    nan_wins: bool,
) -> Result<Value, Error> {
    const UNORDERED_OR_DIFFERENT: i64 = 13;
    let b = &site.b;
    let single = b.cast("arith.extf", value, b.context().float_type(Float::F32));
    let result = match reduction {
        // Integers decide a minimum, as no target says what its own does with NaNs and zeros.
        SignedMin | SignedMax => {
            // Makes signed integers that are ordered as the floats are, and undoes that.
            let flip_negatives = |bits: Value| {
                let signs = b.binary("arith.shrsi", bits, site.word(31));
                b.xor(bits, b.shr(signs, site.word(1)))
            };
            // Both ends of that order are NaNs.
            let nan = match nan_wins == (reduction == SignedMin) {
                true => i32::MIN,
                false => i32::MAX,
            };
            let is_nan = b.comparison("arith.cmpf", UNORDERED_OR_DIFFERENT, single, single);
            let key = flip_negatives(b.bitcast(single, site.int(32)));
            let key = b.select(is_nan, site.word(nan as u32), key);
            b.bitcast(flip_negatives(narrow(site, reduction, key)?), single.ty())
        }
        _ => site.target.reduce(site, reduction, single)?,
    };
    Ok(b.cast("arith.truncf", result, value.ty()))
}
