//! The ops that read another lane's value.

use super::{Direction, Site, Source};
use mlir_atomics_ir::{Attr, Error, Op, Predicate, Value};

pub fn shuffle(site: Site, op: Op) -> Result<Vec<Value>, Error> {
    let [value, offset, width] = [0, 1, 2].map(|index| op.operand(index));
    let (site, b) = (among_first(site, width), &site.b);
    let modes = [
        ("xor", Direction::Xor),
        ("up", Direction::Up),
        ("down", Direction::Down),
    ];
    let mode = (modes.into_iter()).find(|(mode, _)| op.has_keyword("mode", &[mode]));
    let lane = || mode.map_or(offset, |(_, direction)| site.lane_at(direction, offset));
    let source = match (mode, known(offset)) {
        (Some((_, direction)), Some(distance)) if distance < site.target.lanes() => {
            Source::Relative(direction, distance)
        }
        _ => Source::Lane(lane()),
    };
    let result = site.read(value, source)?;
    if !op.result(1).is_used() {
        return Ok(vec![result]);
    }
    let end = b.binary("arith.minui", width, site.word(site.target.lanes()));
    let takes_part = |lane| b.compare(Predicate::Ult, lane, end);
    let is_valid = b.and(takes_part(site.lane_id()), takes_part(lane()));
    Ok(vec![result, is_valid])
}

pub fn rotate(site: Site, op: Op) -> Result<Vec<Value>, Error> {
    let [offset, width] = ["offset", "width"].map(|name| op.int_attr(name).unwrap_or(1) as u32);
    let lanes = site.target.lanes();
    if width > lanes {
        return Err(op.error(format!("a subgroup has {lanes} lanes: rotate fewer")));
    }
    let site = among_first(site, site.word(width));
    let (b, lane) = (&site.b, site.lane_id());
    let within = b.and(b.add(lane, site.word(offset)), site.word(width - 1));
    let source = Source::Lane(b.or(b.and(lane, site.word(!(width - 1))), within));
    let is_valid = b.compare_to(Predicate::Ult, lane, width.into());
    Ok(vec![site.read(op.operand(0), source)?, is_valid])
}

pub fn broadcast(site: Site, op: Op) -> Result<Value, Error> {
    let source = match op.operands()[..] {
        [_, lane] => Source::CommonLane(lane),
        _ => Source::FirstActive,
    };
    site.among_active_lanes()?.read(op.operand(0), source)
}

fn known(word: Value) -> Option<u32> {
    word.constant().and_then(Attr::as_bits).map(|it| it as u32)
}

/// Only the first `width` lanes are sure to come, so any other takes part alone.
fn among_first(site: Site, width: Value) -> Site {
    let (b, lanes) = (&site.b, site.target.lanes());
    if !site.target.names_members() || site.is_uniform || known(width) >= Some(lanes) {
        return site;
    }
    let (lane, all) = (site.lane_id(), site.lane_set(u64::MAX));
    let absent = b.sub(
        site.word(lanes),
        b.binary("arith.minui", width, site.word(lanes)),
    );
    let first = b.shr(all, b.zext(absent, all.ty()));
    let alone = b.shl(site.lane_set(1), b.zext(lane, all.ty()));
    site.among(b.select(b.compare(Predicate::Ult, lane, width), first, alone))
}
