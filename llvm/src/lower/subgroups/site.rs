//! The place of one op on a subgroup, and how values of any type cross between lanes as words.

use super::{Direction, Source, Subgroup};
use crate::{
    lower::rewrites::is_scalable,
    math::{MAX_ELEMENTS, elements, from_elements},
};
use mlir_atomics_ir::{Builder, Error, Op, Type, Value};

const MAX_BITS: u32 = 128;

/// Builds the code that replaces one op.
#[derive(Clone, Copy)]
pub struct Site<'a> {
    pub b: Builder,
    /// Whether a lane runs the op only if all the others of its subgroup do.
    pub is_uniform: bool,
    pub(super) target: &'a dyn Subgroup,
    op: Op,
    members: Option<Value>,
}

impl<'a> Site<'a> {
    pub(super) fn before(op: Op, target: &'a dyn Subgroup, is_uniform: bool) -> Self {
        Self {
            b: Builder::before(op),
            is_uniform,
            target,
            op,
            members: None,
        }
    }

    pub(super) fn at(self, b: &Builder) -> Self {
        Self { b: *b, ..self }
    }

    pub(super) fn among(self, members: Value) -> Self {
        let members = Some(members);
        Self { members, ..self }
    }

    pub(super) fn among_active_lanes(self) -> Result<Self, Error> {
        match self.target.names_members() {
            true => Ok(self.among(self.target.active_lanes(&self)?)),
            false => Ok(self),
        }
    }

    /// The set of lanes that take part, for a target that [names them](Subgroup::names_members).
    pub fn members(&self) -> Value {
        self.members.unwrap_or_else(|| self.lane_set(u64::MAX))
    }

    pub fn error(&self, message: impl Into<String>) -> Error {
        self.op.error(message.into())
    }

    pub fn word(&self, value: u32) -> Value {
        self.b.int(32, value.into())
    }

    pub fn lane_set(&self, bits: u64) -> Value {
        self.b.int(self.target.lanes(), bits.into())
    }

    pub fn lane_id(&self) -> Value {
        let id = (self.b.op("gpu.lane_id")).value(self.b.context().index_type());
        self.b.cast("arith.index_castui", id, self.int(32))
    }

    /// The lane that is `distance` away from this one. It may be outside the subgroup.
    pub fn lane_at(&self, direction: Direction, distance: Value) -> Value {
        let step = match direction {
            Direction::Xor => "arith.xori",
            Direction::Up => "arith.subi",
            Direction::Down => "arith.addi",
        };
        self.b.binary(step, self.lane_id(), distance)
    }

    /// The lowest lane of a set.
    pub fn first_of(&self, lanes: Value) -> Value {
        self.b.trunc(self.b.unary("math.cttz", lanes), self.int(32))
    }

    pub(super) fn int(&self, bits: u32) -> Type {
        self.b.context().int_type(bits)
    }

    /// Another lane's value.
    pub(super) fn read(&self, value: Value, source: Source) -> Result<Value, Error> {
        let (b, ty) = (&self.b, value.ty());
        let element = ty.element();
        let width = element.int_width().or(element.float_width());
        // Narrow elements share a word.
        if let (Some(width @ (8 | 16)), &[Some(count)]) = (width, &ty.shape()[..])
            && ty.is_vector()
            && !is_scalable(ty)
            && count <= MAX_ELEMENTS.into()
            && (count as u32 * width).is_multiple_of(32)
        {
            let bits = b.bitcast(value, ty.with_element(self.int(width)));
            let packed = self.int(32).vector(count as u32 * width / 32);
            let words = self.read(b.cast("vector.bitcast", bits, packed), source)?;
            return Ok(b.bitcast(b.cast("vector.bitcast", words, bits.ty()), ty));
        }
        self.map_elements(value, |scalar| {
            self.map_words(scalar, |word| self.target.read(self, word, source))
        })
    }

    /// Changes each element of a vector of any rank, or a scalar alone.
    pub(super) fn map_elements(
        &self,
        value: Value,
        map: impl Fn(Value) -> Result<Value, Error>,
    ) -> Result<Value, Error> {
        let elements = elements(&self.b, value).map_err(|why| self.error(why))?;
        let results: Vec<Value> = elements.into_iter().map(map).collect::<Result<_, _>>()?;
        Ok(from_elements(&self.b, &results, value.ty()))
    }

    /// Changes each 32 bits of a scalar on their own.
    pub(super) fn map_words(
        &self,
        scalar: Value,
        map: impl Fn(Value) -> Result<Value, Error>,
    ) -> Result<Value, Error> {
        let (b, ty) = (&self.b, scalar.ty());
        let ([to_bits, from_bits], width) = match ty.int_width().or(ty.float_width()) {
            Some(width @ 1..=MAX_BITS) => (["arith.bitcast"; 2], width),
            _ if ty.is_index() => (["arith.index_castui"; 2], 64),
            // A pointer into a later space may be wider.
            _ if matches!(ty.pointer_space(), Some(..=6)) => {
                (["llvm.ptrtoint", "llvm.inttoptr"], 64)
            }
            _ => {
                return Err(self.error(format!(
                    "lanes cannot exchange {ty}: use signless integers of up to {MAX_BITS} bits, \
                     floats, or vectors of them"
                )));
            }
        };
        let bits = b.cast(to_bits, scalar, self.int(width));
        let map_low_word = |bits: Value| match width {
            ..=32 => Ok(b.trunc(map(b.zext(bits, self.int(32)))?, bits.ty())),
            _ => Ok::<_, Error>(b.zext(map(b.trunc(bits, self.int(32)))?, bits.ty())),
        };
        let mut result = map_low_word(bits)?;
        for shift in (32..width).step_by(32) {
            let shift = b.constant(bits.ty(), shift.into());
            result = b.or(result, b.shl(map_low_word(b.shr(bits, shift))?, shift));
        }
        Ok(b.cast(from_bits, result, ty))
    }
}
