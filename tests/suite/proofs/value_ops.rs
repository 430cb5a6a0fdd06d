//! The ops that only compute values, taken apart into their lanes.

use super::{
    affine::apply_map,
    float_ops::breaks_flags,
    integer_ops::{PREDICATES, compare, exact, overflows, resize},
    machine::{Flags, Machine},
    term::{literal, truth},
    value::{Encoded, Lane, Lanes, format_of, regroup, scalars, zeros},
};
use mlir_atomics_ir::{Attr, Op, Scalar};

fn constant(op: Op) -> Encoded<Lanes> {
    let value = op.attr("value").ok_or("a constant without a value")?;
    let parts = [value.items(), value.elements()].concat();
    let whole = op.result(0).constant().filter(|it| it.as_bits().is_some());
    let lane = |(index, scalar): (usize, Scalar)| {
        let bits = whole.or(parts.get(index).copied()).and_then(Attr::as_bits);
        let bits = bits.ok_or_else(|| format!("the constant {value}"))?;
        Ok(Lane::defined(literal(bits, scalar.bits())))
    };
    let scalars = scalars(op.result(0).ty())?;
    scalars.into_iter().enumerate().map(lane).collect()
}

/// The one constant position that an op names.
fn position(op: Op) -> Encoded<usize> {
    let positions = op.attr("static_position").or(op.attr("position"));
    match positions.map_or(Vec::new(), Attr::ints)[..] {
        [position] if position >= 0 => Ok(position as usize),
        _ => Err(format!("the position of {}", op.name())),
    }
}

/// Ops that move lanes and compute nothing.
fn rearrange(op: Op, operands: &[Lanes]) -> Encoded<Option<Lanes>> {
    let (ty, all) = (op.result(0).ty(), operands.concat());
    let scalars = scalars(ty)?;
    let is_flat = |index: usize| op.operand(index).ty().shape().len() <= 1;
    Ok(Some(match op.name() {
        "arith.constant" | "index.constant" | "llvm.mlir.constant" | "complex.constant" => {
            constant(op)?
        }
        "llvm.mlir.zero" => zeros(ty)?,
        "ub.poison" | "llvm.mlir.poison" => {
            Vec::from_iter(zeros(ty)?.iter().map(|it| it.poison_if(truth(true))))
        }
        "arith.bitcast" | "llvm.bitcast" | "vector.bitcast" | "complex.bitcast" => {
            regroup(&all, scalars[0].bits())
        }
        "llvm.intr.expect" => operands[0].clone(),
        "vector.from_elements" | "vector.shape_cast" | "complex.create" => all,
        "vector.broadcast" if all.len() == 1 => all.repeat(scalars.len()),
        "complex.re" => vec![all[0]],
        "complex.im" => vec![all[1]],
        "vector.extract" if is_flat(0) => vec![all[position(op)?]],
        "llvm.extractvalue" => {
            let mut first = 0;
            for &field in &op.operand(0).ty().fields()[..position(op)?] {
                first += zeros(field)?.len();
            }
            all[first..][..scalars.len()].to_vec()
        }
        "vector.insert" if is_flat(1) => {
            let mut lanes = operands[1].clone();
            lanes[position(op)?] = all[0];
            lanes
        }
        "vector.shuffle" if is_flat(0) => {
            let mask = op.attr("mask").map_or(Vec::new(), Attr::ints);
            let poison = all[0].poison_if(truth(true));
            Vec::from_iter(
                mask.iter()
                    .map(|&i| *all.get(i as usize).unwrap_or(&poison)),
            )
        }
        _ => return Ok(None),
    }))
}

/// Ops with a second result for a carry or a high half.
fn extended(name: &str, operands: &[Lane]) -> Option<[Lane; 2]> {
    let (function, is_signed) = match name {
        "addui_extended" | "uadd.with.overflow" => ("bvadd", false),
        "sadd.with.overflow" => ("bvadd", true),
        "usub.with.overflow" => ("bvsub", false),
        "ssub.with.overflow" => ("bvsub", true),
        "mului_extended" | "umul.with.overflow" => ("bvmul", false),
        "mulsi_extended" | "smul.with.overflow" => ("bvmul", true),
        _ => return None,
    };
    let (x, y) = (operands[0].bits, operands[1].bits);
    let second = match name.starts_with("mul") {
        true => exact(function, x, y, is_signed).extract(x.width(), x.width()),
        false => overflows(function, x, y, is_signed).to_bit(),
    };
    Some([x.apply(function, y), second].map(|bits| Lane::from(bits, operands)))
}

impl Machine {
    fn flags(&self, op: Op) -> Flags {
        let mut words = self.promised.clone();
        for (name, value) in op.attrs() {
            match name.as_str() {
                "isExact" => words.push("exact".into()),
                "is_int_min_poison" if value.as_int() == Some(1) => words.push(name),
                _ => words.extend(value.keywords()),
            }
        }
        // Some flags of the llvm dialect are no attributes, and show only in print.
        if op.dialect() == "llvm" {
            let text = op.to_string();
            words.extend(text.split([' ', '<', '>', ',']).map(String::from));
        }
        Flags(words)
    }

    pub fn value_op(&mut self, op: Op, operands: &[Lanes]) -> Encoded<Vec<Lanes>> {
        if op.results().is_empty() || op.regions().next().is_some() {
            return Err(op.name().into());
        }
        if op.name() == "vector.to_elements" {
            return Ok(operands[0].iter().map(|&lane| vec![lane]).collect());
        }
        if let Some(lanes) = rearrange(op, operands)? {
            return Ok(vec![lanes]);
        }
        if let Some(results) = self.lane_by_lane(op, operands)? {
            return Ok(results);
        }
        match (op.dialect(), op.name()) {
            (_, "llvm.mlir.undef") => Err(op.name().into()),
            (_, "affine.apply" | "affine.min" | "affine.max") => {
                let result = apply_map(self, op, &operands.concat());
                Ok(vec![vec![result.ok_or("an affine map")?]])
            }
            // Every op of these that can trap has its meaning in `integer_ops`.
            ("arith" | "math" | "complex", name) if name != "math.ipowi" => {
                self.unknown_op(op, operands, false)
            }
            _ if !op.has_own_effects() => self.unknown_op(op, operands, !op.is_pure()),
            _ => Err(op.name().into()),
        }
    }

    fn lane_by_lane(&mut self, op: Op, operands: &[Lanes]) -> Encoded<Option<Vec<Lanes>>> {
        let name = match (op.dialect(), op.name()) {
            (_, "complex.add") => "addf",
            (_, "complex.sub") => "subf",
            (_, "complex.neg") => "negf",
            ("arith" | "math" | "index" | "llvm", name) if !operands.is_empty() => {
                name.split_once('.').unwrap().1.trim_start_matches("intr.")
            }
            _ => return Ok(None),
        };
        let (from, to) = (
            scalars(op.operand(0).ty())?[0],
            scalars(op.result(0).ty())?[0],
        );
        let (flags, mut first, mut second) = (self.flags(op), Vec::new(), Vec::new());
        for index in 0..operands.iter().map(Vec::len).max().unwrap() {
            // A select may have one condition for all its lanes.
            let lanes = Vec::from_iter(operands.iter().map(|it| it[index % it.len()]));
            self.choices.lane = index;
            if let Some([low, high]) = extended(name, &lanes) {
                first.push(low);
                second.push(high);
            } else if let Some(lane) = self.scalar_op(op, name, &flags, [from, to], &lanes) {
                first.push(lane);
            } else {
                return Ok(None);
            }
        }
        Ok(Some(match op.results().len() {
            1 => vec![[first, second].concat()],
            _ => vec![first, second],
        }))
    }

    fn scalar_op(
        &mut self,
        op: Op,
        name: &str,
        flags: &Flags,
        [from, to]: [Scalar; 2],
        lanes: &[Lane],
    ) -> Option<Lane> {
        let x = lanes[0];
        match (name, format_of(from), format_of(to)) {
            ("freeze", ..) => Some(self.choices.freeze(x)),
            ("select", _, format) => {
                let mut lane =
                    Lane::choose(x.bits.is_set(), lanes[1], lanes[2]).poison_if(x.poison);
                if let Some(format) = format.filter(|_| op.dialect() == "llvm") {
                    lane = lane.poison_if(breaks_flags(format, flags, &[lane.bits]));
                    lane.bits = self.with_any_zero(format, flags, lane.bits);
                }
                Some(lane)
            }
            ("cmpi" | "icmp" | "cmp", ..) => {
                let numbered = op.int_attr("predicate").map(|it| PREDICATES[it as usize]);
                let predicate = numbered.or(PREDICATES.into_iter().find(|it| flags.has(it)))?;
                Some(Lane::from(
                    compare(predicate, x.bits, lanes[1].bits).to_bit(),
                    lanes,
                ))
            }
            ("cmpf" | "fcmp", Some(format), _) => {
                Some(self.compare_floats(op.int_attr("predicate")?, format, flags, lanes))
            }
            ("extf" | "truncf" | "fpext" | "fptrunc", Some(from), Some(to))
                if op.int_attr("roundingmode").unwrap_or(0) == 0 =>
            {
                let bits = from.convert(x.bits, to);
                let broken =
                    breaks_flags(from, flags, &[x.bits]) | breaks_flags(to, flags, &[bits]);
                Some(Lane::from(self.with_any_zero(to, flags, bits), lanes).poison_if(broken))
            }
            (_, Some(format), Some(_)) => self.float_op(name, format, flags, lanes),
            (_, None, None) => {
                resize(name, flags, x, to.bits()).or_else(|| self.integer_op(name, flags, lanes))
            }
            _ => None,
        }
    }
}
