//! A symbolic value: one lane for each scalar in it.

use super::{
    floats::Format,
    term::{Term, any, join, literal, truth, variable},
};
use mlir_atomics_ir::{Scalar, Type};

/// The error says what could not be encoded.
pub type Encoded<T> = Result<T, String>;

#[derive(Clone, Copy)]
pub struct Lane {
    pub bits: Term,
    pub poison: Term,
}

pub type Lanes = Vec<Lane>;

impl Lane {
    pub fn defined(bits: Term) -> Self {
        let poison = truth(false);
        Self { bits, poison }
    }

    /// A result that is poison if an operand is.
    pub fn from(bits: Term, operands: &[Lane]) -> Self {
        let poison = any(operands.iter().map(|lane| lane.poison));
        Self { bits, poison }
    }

    pub fn poison_if(self, condition: Term) -> Self {
        let poison = self.poison | condition;
        Self { poison, ..self }
    }

    pub fn choose(condition: Term, then: Lane, otherwise: Lane) -> Self {
        Self {
            bits: condition.choose(then.bits, otherwise.bits),
            poison: condition.choose(then.poison, otherwise.poison),
        }
    }
}

pub fn choose(condition: Term, then: &[Lane], otherwise: &[Lane]) -> Lanes {
    let pairs = then.iter().zip(otherwise);
    Vec::from_iter(pairs.map(|(&a, &b)| Lane::choose(condition, a, b)))
}

/// The type of each lane. A memref stands for its address.
pub fn scalars(ty: Type) -> Encoded<Vec<Scalar>> {
    if ty.is_memref() {
        return Ok(vec![Scalar::Int(64)]);
    }
    if ty.is_vector() {
        let count: i64 = ty.shape().into_iter().flatten().product();
        return Ok(scalars(ty.element())?.repeat(count as usize));
    }
    match ty.value_type() {
        Ok(ty) => Ok(vec![ty.element; ty.lanes() as usize]),
        Err(_) if ty.fields().is_empty() => Err(format!("the type {ty}")),
        Err(_) => {
            let fields: Encoded<Vec<_>> = ty.fields().into_iter().map(scalars).collect();
            Ok(fields?.concat())
        }
    }
}

pub fn format_of(scalar: Scalar) -> Option<Format> {
    match scalar {
        Scalar::Float(float) => Some(Format(float)),
        _ => None,
    }
}

pub fn zeros(ty: Type) -> Encoded<Lanes> {
    let zero = |scalar: Scalar| Lane::defined(literal(0, scalar.bits()));
    Ok(scalars(ty)?.into_iter().map(zero).collect())
}

/// Any value of the type.
pub fn arbitrary(name: &str, ty: Type, may_be_poison: bool) -> Encoded<Lanes> {
    let lane = |(index, scalar): (usize, Scalar)| Lane {
        bits: variable(&format!("{name}.{index}"), scalar.bits()),
        poison: truth(may_be_poison) & variable(&format!("{name}.{index}.poison"), 0),
    };
    Ok(scalars(ty)?.into_iter().enumerate().map(lane).collect())
}

/// The same bits in lanes of another width. Poison spreads to the lanes that it overlaps.
pub fn regroup(lanes: &[Lane], width: u32) -> Lanes {
    let (whole, own) = (join(lanes.iter().map(|it| it.bits)), lanes[0].bits.width());
    let lane = |low: u32| {
        let overlapped = &lanes[(low / own) as usize..(low + width).div_ceil(own) as usize];
        Lane::from(whole.extract(low, width), overlapped)
    };
    (0..whole.width())
        .step_by(width as usize)
        .map(lane)
        .collect()
}
