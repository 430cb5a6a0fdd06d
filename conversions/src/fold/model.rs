//! The ops of upstream's dialects that the graph understands.

use super::{
    formats::is_ieee_like,
    graph::{Binary, Fast, Graph, Id, Unary},
};
use crate::rewrite::rmw::ARITH_OPS;
use mlir_atomics_dialects::RmwKind::{self, *};
use mlir_atomics_ir::{Attr, Op, Predicate, Type};

fn kind(name: &str) -> Option<RmwKind> {
    Some(match name {
        "llvm.add" | "index.add" => Add,
        "llvm.sub" | "index.sub" => Sub,
        "llvm.and" | "index.and" => And,
        "llvm.or" | "index.or" => Or,
        "llvm.xor" | "index.xor" => Xor,
        "llvm.intr.smax" | "index.maxs" => Max,
        "llvm.intr.smin" | "index.mins" => Min,
        "llvm.intr.umax" | "index.maxu" => Umax,
        "llvm.intr.umin" | "index.minu" => Umin,
        "llvm.intr.usub.sat" => UsubSat,
        "llvm.fadd" => Fadd,
        "llvm.fsub" => Fsub,
        "llvm.intr.maxnum" => Fmax,
        "llvm.intr.minnum" => Fmin,
        "llvm.intr.maximum" => Fmaximum,
        "llvm.intr.minimum" => Fminimum,
        _ => ARITH_OPS.iter().find(|(_, listed)| *listed == name)?.0,
    })
}

fn binary(op: Op) -> Option<Binary> {
    let predicate = || Predicate::from_repr(op.int_attr("predicate")? as usize);
    Some(match op.name() {
        "arith.muli" | "llvm.mul" | "index.mul" => Binary::Multiply,
        "arith.shli" | "llvm.shl" | "index.shl" => Binary::ShiftLeft,
        "arith.shrui" | "llvm.lshr" | "index.shru" => Binary::ShiftRight,
        "arith.shrsi" | "llvm.ashr" | "index.shrs" => Binary::SignedShiftRight,
        "arith.cmpi" | "llvm.icmp" => Binary::Compare(predicate()?),
        "index.cmp" => {
            let is_named =
                |p: &Predicate| op.has_keyword("pred", &[&format!("{p:?}").to_lowercase()]);
            Binary::Compare((0..).map_while(Predicate::from_repr).find(is_named)?)
        }
        "arith.cmpf" | "llvm.fcmp" => Binary::FloatCompare(op.int_attr("predicate")?),
        name => Binary::Kind(kind(name)?),
    })
}

pub fn unary(op: Op) -> Option<Unary> {
    Some(match op.name() {
        "arith.bitcast" | "llvm.bitcast" | "vector.bitcast" | "complex.bitcast" => Unary::Bitcast,
        "arith.extui" | "arith.trunci" | "arith.index_castui" | "index.castu" => Unary::Resize,
        "llvm.zext" | "llvm.trunc" => Unary::Resize,
        "arith.extsi" | "arith.index_cast" | "index.casts" | "llvm.sext" => Unary::SignExtend,
        "arith.truncf" if op.has("roundingmode") => return None,
        "arith.extf" | "arith.truncf" | "llvm.fpext" | "llvm.fptrunc" => Unary::FloatResize,
        "arith.negf" | "llvm.fneg" => Unary::Negate,
        "math.absf" | "llvm.intr.fabs" => Unary::Absolute,
        _ => return None,
    })
}

/// Whether a cast has a flag that may make it poison. That of `llvm.trunc` is no attribute.
pub fn may_have_flags(cast: Op) -> bool {
    let is_flag = |(_, attr): &(String, Attr)| attr.keywords() != ["none"];
    cast.name() == "llvm.trunc" || cast.attrs().iter().any(is_flag)
}

impl Graph {
    /// The node of an op with one result, if the graph has one for it.
    pub fn model(&mut self, op: Op, operands: &[Id]) -> Option<Id> {
        let [result] = op.results()[..] else {
            return None;
        };
        let ty = result.ty();
        if let Some(id) = self.model_untyped(op, operands, ty) {
            return Some(id);
        }
        let width = self.width(ty)?;
        operands
            .iter()
            .try_for_each(|&id| self.width(self[id].ty).map(|_| ()))?;
        let is_one = |id| self.as_float(id) == Some(1.0);
        Some(match (op.name(), operands) {
            (_, []) => self.constant(ty, result.constant()?.as_bits()?),
            ("vector.broadcast", &[a]) => self.constant(ty, self.as_constant(a)?),
            (_, &[a]) => match unary(op)? {
                Unary::Negate | Unary::Absolute if !is_ieee_like(ty) => return None,
                operator => self.unary(operator, a, ty),
            },
            ("arith.mulf" | "llvm.fmul" | "arith.divf" | "llvm.fdiv", &[a, b]) if is_one(b) => a,
            ("arith.mulf" | "llvm.fmul", &[a, b]) if is_one(a) => b,
            ("math.copysign" | "llvm.intr.copysign", &[a, b]) if is_ieee_like(ty) => {
                self.copy_sign(a, b, width)
            }
            (_, &[a, b]) => self.binary(binary(op)?, a, b, self.fast(op, self[a].ty)),
            ("math.fma" | "llvm.intr.fma" | "vector.fma" | "llvm.intr.fmuladd", &[a, b, c]) => {
                let other = [(a, b), (b, a)]
                    .into_iter()
                    .find(|&(one, _)| is_one(one))?
                    .1;
                self.apply(Fadd, other, c, self.fast(op, ty))
            }
            _ => return None,
        })
    }

    /// The ops whose types need not be numbers or vectors of them.
    fn model_untyped(&mut self, op: Op, operands: &[Id], ty: Type) -> Option<Id> {
        match (op.name(), operands) {
            ("arith.select" | "llvm.select", &[c, a, b]) => Some(self.select(c, a, b)),
            ("llvm.intr.expect" | "llvm.intr.expect.with.probability", &[a, _]) => Some(a),
            ("llvm.freeze", &[a]) => self.frozen(op, a),
            ("llvm.extractvalue", &[a]) => self.field(op, a),
            ("complex.create", &[re, im]) => self.complex(op, re, im, ty),
            ("complex.bitcast", &[a]) => {
                self.value_type(ty).and(self.value_type(self[a].ty))?;
                Some(self.unary(Unary::Bitcast, a, ty))
            }
            ("complex.add" | "complex.sub" | "complex.neg", _) => {
                let pair = self
                    .value_type(ty)
                    .filter(|ty| ty.element.bits() >= 16)?
                    .with_lanes(2);
                let (pair, fast) = (self.context.value_type(pair), self.fast(op, ty));
                let parts: Vec<Id> = operands
                    .iter()
                    .map(|&id| self.unary(Unary::Bitcast, id, pair))
                    .collect();
                let result = match op.name() {
                    "complex.add" => self.apply(Fadd, parts[0], parts[1], fast),
                    "complex.sub" => self.apply(Fsub, parts[0], parts[1], fast),
                    _ => self.unary(Unary::Negate, parts[0], pair),
                };
                Some(self.unary(Unary::Bitcast, result, ty))
            }
            _ => None,
        }
    }

    fn copy_sign(&mut self, magnitude: Id, sign: Id, width: u32) -> Id {
        let ty = self[magnitude].ty;
        let ints = ty.with_element(self.context.int_type(width));
        let mut masked = |value, mask| {
            let (bits, mask) = (
                self.unary(Unary::Bitcast, value, ints),
                self.constant(ints, mask),
            );
            self.int(And, bits, mask)
        };
        let (magnitude, sign) = (
            masked(magnitude, !(1 << (width - 1))),
            masked(sign, 1 << (width - 1)),
        );
        let bits = self.int(Or, magnitude, sign);
        self.unary(Unary::Bitcast, bits, ty)
    }

    fn fast(&self, op: Op, operand: Type) -> Fast {
        if operand.element().int_width().is_some() {
            return Fast::default();
        }
        let has = |flag| {
            ["fastmath", "fastmathFlags"]
                .iter()
                .any(|name| op.has_keyword(name, &[flag, "fast"]))
        };
        Fast {
            reassoc: self.promised.reassoc || has("reassoc"),
            no_nan: self.promised.no_nan || has("nnan"),
            no_signed_zero: has("nsz"),
        }
    }
}
