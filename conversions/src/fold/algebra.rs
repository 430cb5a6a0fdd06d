//! The constructors that keep a graph normal: work that does not depend on the old value is
//! gathered into one operand, on the right. Each takes constant time.

use super::{
    formats::{holds_all_of, is_ieee_like, takes_any_double},
    graph::{Binary, Fast, Graph, Id, Node, Unary},
};
use mlir_atomics_dialects::RmwKind::{self, *};
use mlir_atomics_ir::{Predicate, Type};

/// A node of the form `base kind operand`, where only `base` varies.
#[derive(Clone, Copy)]
pub struct Applied {
    pub base: Id,
    pub kind: RmwKind,
    pub operand: Id,
    pub fast: Fast,
}

/// Whether the order and grouping of its operands do not matter, rounding apart.
fn is_symmetric(kind: RmwKind) -> bool {
    !matches!(
        kind,
        Xchg | Sub | Fsub | Nand | UincWrap | UdecWrap | UsubCond | UsubSat
    )
}

impl Fast {
    pub fn both(self, other: Self) -> Self {
        Self {
            reassoc: self.reassoc && other.reassoc,
            no_nan: self.no_nan && other.no_nan,
            no_signed_zero: self.no_signed_zero && other.no_signed_zero,
        }
    }
}

impl Graph {
    pub fn applied(&self, id: Id) -> Option<Applied> {
        match self[id].node {
            Node::Binary(Binary::Kind(kind), base, operand, fast)
                if self[base].varies && !self[operand].varies =>
            {
                Some(Applied {
                    base,
                    kind,
                    operand,
                    fast,
                })
            }
            _ => None,
        }
    }

    pub fn int(&mut self, kind: RmwKind, left: Id, right: Id) -> Id {
        self.apply(kind, left, right, Fast::default())
    }

    pub fn not(&mut self, value: Id) -> Id {
        let ones = self.constant(self[value].ty, u128::MAX);
        self.int(Xor, value, ones)
    }

    pub fn binary(&mut self, operator: Binary, left: Id, right: Id, fast: Fast) -> Id {
        let ty = match operator {
            Binary::Kind(kind) => return self.apply(kind, left, right, fast),
            Binary::Compare(_) | Binary::FloatCompare(_) => {
                self[left].ty.with_element(self.context.int_type(1))
            }
            // One order, so that `a * b` and `b * a` are one node.
            Binary::Multiply if left > right => return self.binary(operator, right, left, fast),
            _ => self[left].ty,
        };
        match self.evaluate(operator, left, right) {
            Some(bits) => self.constant(ty, bits),
            None => self.add(Node::Binary(operator, left, right, fast), ty),
        }
    }

    pub fn apply(&mut self, kind: RmwKind, mut left: Id, mut right: Id, fast: Fast) -> Id {
        let ty = self[left].ty;
        let rank = |id: Id| {
            (
                self[id].varies,
                self.as_constant(id).is_none(),
                std::cmp::Reverse(id),
            )
        };
        if is_symmetric(kind) && rank(left) < rank(right) {
            (left, right) = (right, left);
        }
        if let Some(bits) = self.evaluate(Binary::Kind(kind), left, right) {
            return self.constant(ty, bits);
        }
        if !self[left].varies && !kind.is_float() && self.neutral(kind, ty, fast) == Some(right) {
            return left;
        }
        if let Some(inner) = self.applied(left).filter(|_| !self[right].varies) {
            let outer = Applied {
                base: left,
                kind,
                operand: right,
                fast,
            };
            if let Some(regrouped) = self.regroup(inner, outer) {
                return regrouped;
            }
        }
        self.add(Node::Binary(Binary::Kind(kind), left, right, fast), ty)
    }

    /// `(x op a) op b` as `x op (a op b)`.
    fn regroup(&mut self, inner: Applied, outer: Applied) -> Option<Id> {
        let fast = inner.fast.both(outer.fast);
        let (a, b) = (inner.operand, outer.operand);
        let (kind, operand) = match (inner.kind, outer.kind) {
            (Add, Sub) => (Add, self.int(Sub, a, b)),
            (Sub, Add) => (Add, self.int(Sub, b, a)),
            (Sub, Sub) => (Sub, self.int(Add, a, b)),
            (Fadd | Fsub, Fadd | Fsub) if fast.reassoc && is_ieee_like(self[a].ty) => {
                let first = self.as_addition(inner).operand;
                (Fadd, self.apply(outer.kind, first, b, fast))
            }
            (Fadd, _) => return None,
            (first, second) if first == second && is_symmetric(first) => {
                (first, self.apply(first, a, b, fast))
            }
            _ => return None,
        };
        Some(self.apply(kind, inner.base, operand, fast))
    }

    pub fn as_addition(&mut self, applied: Applied) -> Applied {
        let ty = self[applied.operand].ty;
        let (kind, operand) = match applied.kind {
            Fsub if is_ieee_like(ty) => (Fadd, self.unary(Unary::Negate, applied.operand, ty)),
            Sub => {
                let zero = self.constant(ty, 0);
                (Add, self.int(Sub, zero, applied.operand))
            }
            _ => return applied,
        };
        Applied {
            kind,
            operand,
            ..applied
        }
    }

    /// The operand with which `kind` changes nothing.
    pub fn neutral(&mut self, kind: RmwKind, ty: Type, fast: Fast) -> Option<Id> {
        let ones = self.mask(ty);
        if kind.is_float() && !is_ieee_like(ty) {
            return None;
        }
        Some(match kind {
            Add | Sub | Or | Xor | Umax | UsubCond | UsubSat => self.constant(ty, 0),
            And | Umin => self.constant(ty, ones),
            Max => self.constant(ty, !(ones >> 1)),
            Min => self.constant(ty, ones >> 1),
            Fadd => self.float(ty, -0.0),
            Fsub => self.float(ty, 0.0),
            Fmax | Fmin if !fast.no_nan => return None,
            Fmax | Fmaximum => self.float(ty, f64::NEG_INFINITY),
            Fmin | Fminimum => self.float(ty, f64::INFINITY),
            _ => return None,
        })
    }

    pub fn select(&mut self, condition: Id, then: Id, otherwise: Id) -> Id {
        let ty = self[then].ty;
        match (
            self.as_constant(condition),
            self.as_constant(then),
            self.as_constant(otherwise),
        ) {
            (Some(0), ..) => return otherwise,
            (Some(_), ..) => return then,
            (_, Some(1), Some(0)) if ty == self[condition].ty => return condition,
            _ if then == otherwise => return then,
            _ => {}
        }
        let gathered =
            (!self[condition].varies).then(|| self.select_operand(condition, then, otherwise));
        gathered
            .flatten()
            .unwrap_or_else(|| self.add(Node::Select(condition, then, otherwise), ty))
    }

    /// `c ? x op a : x op b` as `x op (c ? a : b)`, where a bare `x` has the neutral operand.
    fn select_operand(&mut self, condition: Id, then: Id, otherwise: Id) -> Option<Id> {
        let (first, second) = match (self.applied(then), self.applied(otherwise)) {
            (Some(a), Some(b)) if a.base == b.base && a.kind == b.kind => (a, b),
            (Some(a), Some(b)) if a.base == b.base => (self.as_addition(a), self.as_addition(b)),
            (Some(a), _) if a.base == otherwise => (a, self.unchanged(a)?),
            (_, Some(b)) if b.base == then => (self.unchanged(b)?, b),
            _ => return None,
        };
        (first.kind == second.kind).then(|| {
            let operand = self.select(condition, first.operand, second.operand);
            self.apply(
                first.kind,
                first.base,
                operand,
                first.fast.both(second.fast),
            )
        })
    }

    /// The bare base of `other`, as the same kind of op. The flags of `other` say nothing of the
    /// path on which it does not run, but a neutral operand is exact in any grouping.
    fn unchanged(&mut self, other: Applied) -> Option<Applied> {
        let fast = Fast {
            reassoc: other.fast.reassoc,
            ..self.promised
        };
        Some(Applied {
            operand: self.neutral(other.kind, self[other.base].ty, fast)?,
            fast,
            ..other
        })
    }

    pub fn unary(&mut self, operator: Unary, value: Id, ty: Type) -> Id {
        let (from, to) = (self.width(self[value].ty), self.width(ty));
        let is_cast = !matches!(operator, Unary::Negate | Unary::Absolute | Unary::Freeze);
        let is_number =
            ty.element().pointer_space().is_none() && ty.shape() == self[value].ty.shape();
        match (operator, &self[value].node) {
            _ if is_cast && self[value].ty == ty => value,
            (Unary::Freeze, Node::Constant(_) | Node::Unary(Unary::Freeze, _)) => value,
            (Unary::Bitcast, Node::Old) => self.add(Node::Old, ty),
            (Unary::Bitcast, &Node::Unary(Unary::Bitcast, inner)) => {
                self.unary(operator, inner, ty)
            }
            (Unary::Negate, &Node::Unary(Unary::Negate, inner)) => inner,
            (Unary::Resize | Unary::SignExtend, _) if from == to => {
                self.unary(Unary::Bitcast, value, ty)
            }
            (Unary::SignExtend, _) if to < from => self.unary(Unary::Resize, value, ty),
            (Unary::Resize, &Node::Unary(Unary::Resize | Unary::SignExtend, inner))
                if to < from && self[inner].ty == ty =>
            {
                inner
            }
            (Unary::Bitcast | Unary::Resize, &Node::Constant(bits))
                if is_number && to.is_some() =>
            {
                self.constant(ty, bits)
            }
            (Unary::SignExtend, &Node::Constant(_)) => {
                self.constant(ty, self.signed(value) as u128)
            }
            (Unary::FloatResize, _) if to < from => (self.narrowed(value, ty))
                .unwrap_or_else(|| self.add(Node::Unary(operator, value), ty)),
            _ => self.add(Node::Unary(operator, value), ty),
        }
    }

    /// A float that is rounded to `ty`, as one op on that type. Rounding a sum twice is harmless
    /// when the wider significand is over twice as long.
    fn narrowed(&mut self, wide: Id, ty: Type) -> Option<Id> {
        if let Some(exact) = self.exactly(wide, ty) {
            return Some(exact);
        }
        let Applied {
            base,
            kind,
            operand,
            fast,
        } = self.applied(wide)?;
        let (from, to) = (self[wide].ty.element().float()?, ty.element().float()?);
        let rounds_once =
            from.mantissa_bits() >= 2 * to.mantissa_bits() + 3 && to.mantissa_bits() > 0;
        if matches!(kind, Fadd | Fsub) && !rounds_once {
            return None;
        }
        let (base, operand) = (self.exactly(base, ty)?, self.exactly(operand, ty)?);
        Some(self.apply(kind, base, operand, fast))
    }

    /// The same number as a narrower float, if it is known to be one.
    pub fn exactly(&mut self, wide: Id, ty: Type) -> Option<Id> {
        match self[wide].node {
            Node::Unary(Unary::FloatResize, _) => self.before_widening(wide, ty),
            Node::Unary(sign @ (Unary::Negate | Unary::Absolute), inner) if is_ieee_like(ty) => {
                let narrow = self.before_widening(inner, ty)?;
                Some(self.unary(sign, narrow, ty))
            }
            _ => {
                let value = self.as_float(wide).filter(|_| takes_any_double(ty))?;
                let narrow = self.float(ty, value);
                (self.as_float(narrow)?.to_bits() == value.to_bits()).then_some(narrow)
            }
        }
    }

    /// The float of type `ty` that `wide` extends, if that loses nothing.
    pub fn before_widening(&self, wide: Id, ty: Type) -> Option<Id> {
        let Node::Unary(Unary::FloatResize, narrow) = self[wide].node else {
            return None;
        };
        (self[narrow].ty == ty && holds_all_of(self[wide].ty, ty)).then_some(narrow)
    }

    fn signed(&self, constant: Id) -> i128 {
        let unused = 128 - self.width(self[constant].ty).unwrap_or(128);
        (self.as_constant(constant).unwrap_or(0) << unused) as i128 >> unused
    }

    /// Upstream would fold index constants in 64 bits, whatever the width of an index.
    fn evaluate(&self, operator: Binary, left: Id, right: Id) -> Option<u128> {
        let (a, b) = (self.as_constant(left)?, self.as_constant(right)?);
        let (signed_a, signed_b) = (self.signed(left), self.signed(right));
        let is_count = b < self.width(self[left].ty)?.into();
        Some(match operator {
            Binary::Kind(Add) => a.wrapping_add(b),
            Binary::Kind(Sub) => a.wrapping_sub(b),
            Binary::Kind(And) => a & b,
            Binary::Kind(Or) => a | b,
            Binary::Kind(Xor) => a ^ b,
            Binary::Kind(Max) => signed_a.max(signed_b) as u128,
            Binary::Kind(Min) => signed_a.min(signed_b) as u128,
            Binary::Kind(Umax) => a.max(b),
            Binary::Kind(Umin) => a.min(b),
            Binary::Multiply => a.wrapping_mul(b),
            Binary::ShiftLeft if is_count => a << b,
            Binary::ShiftRight if is_count => a >> b,
            Binary::SignedShiftRight if is_count => (signed_a >> b) as u128,
            Binary::Compare(predicate) => u128::from(match predicate {
                Predicate::Eq => a == b,
                Predicate::Ne => a != b,
                Predicate::Slt => signed_a < signed_b,
                Predicate::Sle => signed_a <= signed_b,
                Predicate::Sgt => signed_a > signed_b,
                Predicate::Sge => signed_a >= signed_b,
                Predicate::Ult => a < b,
                Predicate::Ule => a <= b,
                Predicate::Ugt => a > b,
                Predicate::Uge => a >= b,
            }),
            _ => return None,
        })
    }
}
