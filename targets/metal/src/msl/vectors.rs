//! Vectors and structs, which are computed part by part.
//!
//! MSL has vectors of only 2 to 4 lanes, and Apple's GPUs compute on scalars anyway.

use super::{
    code::Purity,
    control::{text_for, variable},
    layout::PartType,
    number::{Number, NumberType, ULONG},
    printer::{Part, Printed, Printer, Refusal},
};
use mlir_atomics_conversions::analysis::callee_name;
use mlir_atomics_ir::{Attr, Op, Predicate};

impl Printer<'_> {
    pub fn constant(&mut self, op: Op) -> Printed<Vec<Part>> {
        let (result, value) = (op.result(0), op.attr("value"));
        let types = self.part_types(result.ty())?;
        let bits = match result.constant().and_then(Attr::as_bits) {
            Some(bits) => Some(vec![bits as u64; types.len()]),
            None => value.and_then(|value| constant_bits(value, types.len())),
        };
        let number = |(ty, bits)| match ty {
            PartType::Number(ty) => Some(Part::from(Number::constant(ty, bits))),
            PartType::Pointer(_) => None,
        };
        let parts = bits.and_then(|bits| types.into_iter().zip(bits).map(number).collect());
        parts.ok_or_else(|| "MSL source takes only constants of numbers and dense vectors".into())
    }

    /// Applies an op of scalars to each lane. A scalar operand serves all lanes.
    pub fn each_lane(&mut self, name: &str, op: Op) -> Printed<Vec<Part>> {
        let unknown = || Refusal::unknown(&callee_name(op).unwrap_or(op.name().into()));
        let [result] = op.results()[..] else {
            return Err(unknown());
        };
        let operands = op.operands().into_iter().map(|value| self.numbers(value));
        let operands = operands.collect::<Printed<Vec<_>>>()?;
        let types = self.part_types(result.ty())?;
        if let (Some(name), [a, b]) = (name.strip_suffix(".with.overflow"), &operands[..]) {
            let pairs = a.iter().zip(b).map(|(a, b)| self.with_overflow(name, a, b));
            let pairs: Option<(Vec<Number>, Vec<Number>)> = pairs.collect();
            let (results, flags) = pairs.ok_or_else(unknown)?;
            return Ok(results.into_iter().chain(flags).map(Part::from).collect());
        }
        if (operands.iter()).any(|lanes| lanes.len() != 1 && lanes.len() != types.len()) {
            return Err(unknown());
        }
        let lane = |(lane, ty): (usize, PartType)| -> Option<Part> {
            let operands = Vec::from_iter(operands.iter().map(|all| all[lane % all.len()].clone()));
            let number = match (name, &operands[..], ty) {
                ("inttoptr", [bits], PartType::Pointer(space)) => {
                    return Some(self.pointer_from_bits(bits, space).into());
                }
                (.., PartType::Pointer(_)) => return None,
                ("icmp", [a, b], _) => self.compare(
                    Predicate::from_repr(op.int_attr("predicate")? as usize)?,
                    a,
                    b,
                ),
                ("fcmp", [a, b], _) => self.compare_floats(op.int_attr("predicate")?, a, b),
                ("is.fpclass", [x], _) => self.test_class(op.int_attr("bit")?, x),
                (.., PartType::Number(ty)) => self.scalar_op(name, &operands, ty)?,
            };
            Some(number.into())
        };
        let parts: Option<Vec<Part>> = types.into_iter().enumerate().map(lane).collect();
        parts.ok_or_else(unknown)
    }

    fn scalar_op(&mut self, name: &str, operands: &[Number], ty: NumberType) -> Option<Number> {
        (self.integer_op(name, operands, ty)).or_else(|| self.float_op(name, operands, ty))
    }

    /// Combines the lanes in order, after the start value of a float sum or product.
    pub fn reduce(&mut self, kind: &str, op: Op) -> Printed<Number> {
        let name = match kind {
            "fminimum" | "fmaximum" => &kind[1..],
            _ => kind,
        };
        let parts = self.all_parts(&op.operands())?;
        let lanes = Vec::from_iter(parts.iter().map(|part| self.as_number(part)));
        let total = lanes.split_first().and_then(|(first, rest)| {
            rest.iter().try_fold(first.clone(), |total, lane| {
                self.scalar_op(name, &[total, lane.clone()], lane.ty)
            })
        });
        total.ok_or_else(|| Refusal::unknown(op.name()))
    }

    pub fn select_parts(&mut self, op: Op) -> Printed<Vec<Part>> {
        let conditions = self.numbers(op.operand(0))?;
        let (then, otherwise) = (self.parts(op.operand(1))?, self.parts(op.operand(2))?);
        let types = self.part_types(op.result(0).ty())?;
        let mut parts = Vec::new();
        for (i, ty) in types.into_iter().enumerate() {
            let condition = &conditions[i % conditions.len()];
            parts.push(match (&then[i], &otherwise[i]) {
                (Part::Number(a), Part::Number(b)) => self.select(condition, a, b).into(),
                (a, b) => {
                    let like = variable(ty, String::new());
                    let (a, b) = (text_for(&like, a)?, text_for(&like, b)?);
                    let text = format!("{} ? {a} : {b}", condition.text);
                    variable(ty, self.code.value(&like.type_name(), text, Purity::Pure))
                }
            });
        }
        Ok(parts)
    }

    /// `extractvalue` or `insertvalue`.
    pub fn member(&mut self, op: Op) -> Printed<Vec<Part>> {
        let whole = self.parts(op.operand(0))?;
        let (mut layout, mut start) = (self.source.layouts.of(op.operand(0).ty())?, 0);
        for position in op.attr("position").map(Attr::ints).unwrap_or_default() {
            let member = layout.member(position as u64);
            let member = member.ok_or("this position is outside its aggregate")?;
            (layout, start) = (member.layout, start + member.first_part as usize);
        }
        let end = start + layout.part_count as usize;
        Ok(match op.operands().get(1) {
            Some(&new) => [&whole[..start], &self.parts(new)?, &whole[end..]].concat(),
            None => whole[start..end].to_vec(),
        })
    }

    /// `extractelement` or `insertelement`. A position past the end makes poison, so anything.
    pub fn lane(&mut self, op: Op) -> Printed<Vec<Part>> {
        let operands = op.operands();
        let lanes = self.parts(operands[0])?;
        let position = self.number(operands[operands.len() - 1])?;
        let new = (operands.len() == 3).then(|| self.parts(operands[1]));
        let new = new.transpose()?;
        if let Some(position) = position.bits {
            let position = position as usize % lanes.len();
            return Ok(match new {
                Some(new) => [&lanes[..position], &new, &lanes[position + 1..]].concat(),
                None => vec![lanes[position].clone()],
            });
        }
        if op.operand(0).ty().element().pointer_space().is_some() {
            return Err("MSL source needs a constant position in a vector of pointers".into());
        }
        let (mut lanes, position) = (self.numbers(operands[0])?, self.resize(&position, ULONG));
        let new = new.map(|new| self.as_number(&new[0]));
        let mut chosen = lanes[0].clone();
        for (i, lane) in lanes.iter_mut().enumerate() {
            let is_it = self.compare(Predicate::Eq, &position, &Number::constant(ULONG, i as u64));
            match &new {
                Some(new) => *lane = self.select(&is_it, new, lane),
                None => chosen = self.select(&is_it, lane, &chosen),
            }
        }
        let result = if new.is_some() { lanes } else { vec![chosen] };
        Ok(result.into_iter().map(Part::from).collect())
    }

    pub fn shuffle_lanes(&mut self, op: Op) -> Printed<Vec<Part>> {
        let lanes = self.all_parts(&op.operands())?;
        let mask = op.attr("mask").map(Attr::ints).unwrap_or_default();
        let lane = |position: i64| lanes[position as usize % lanes.len()].clone();
        Ok(mask.into_iter().map(lane).collect())
    }

    pub fn bitcast(&mut self, op: Op) -> Printed<Vec<Part>> {
        let types = self.part_types(op.result(0).ty())?;
        let Some(&PartType::Number(ty)) = types.first() else {
            return self.all_parts(&op.operands());
        };
        let lanes = self.numbers(op.operand(0))?;
        let lanes = self.repack(&lanes, ty, types.len());
        Ok(lanes.into_iter().map(Part::from).collect())
    }

    /// Cuts the bits of the lanes, lowest first, into `count` numbers of another type.
    pub fn repack(&mut self, lanes: &[Number], ty: NumberType, count: usize) -> Vec<Number> {
        let (from, to) = (lanes[0].ty.width() as usize, ty.width() as usize);
        let int = NumberType::Int(ty.width());
        let piece = |start: usize| {
            let mut joined = Number::constant(int, 0);
            let overlapping = lanes.iter().enumerate().skip(start / from);
            for (i, lane) in overlapping.take_while(|(i, _)| i * from < start + to) {
                if from == to {
                    return self.reinterpret(lane, ty);
                }
                let bits = self.bits_of(lane);
                let down = Number::constant(bits.ty, start.saturating_sub(i * from) as u64);
                let up = Number::constant(int, (i * from).saturating_sub(start) as u64);
                let bits = self.arithmetic("lshr", &bits, &down);
                let bits = self.resize(&bits, int);
                let bits = self.arithmetic("shl", &bits, &up);
                joined = self.arithmetic("or", &joined, &bits);
            }
            self.reinterpret(&joined, ty)
        };
        (0..count).map(|i| i * to).map(piece).collect()
    }
}

/// The bits of each of the `count` numbers in a constant of any rank.
pub fn constant_bits(value: Attr, count: usize) -> Option<Vec<u64>> {
    let bits = |number: Attr| number.as_bits().map(|bits| bits as u64);
    if let Some(bits) = bits(value.splat_element()) {
        return Some(vec![bits; count]);
    }
    let mut numbers = value.flat_elements();
    if numbers.is_empty() {
        numbers = value.items();
    }
    // An element of a complex type is an array of its two parts.
    let parts = |number: Attr| match number.items() {
        parts if parts.is_empty() => vec![number],
        parts => parts,
    };
    let all: Vec<u64> = (numbers.into_iter().flat_map(parts).map(bits)).collect::<Option<_>>()?;
    (all.len() == count).then_some(all)
}
