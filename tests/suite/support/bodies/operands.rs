//! Draws the parts of a body that do not depend on the old value, and conditions and casts.

use super::{
    Element, Kind, OPERANDS, SWITCHES, Term, Type,
    generator::Generator,
    types::{BF16, BYTE_FLOATS, F16, F32, F64},
};
use Element::{Float, Index, Int};

impl Generator {
    /// `%a` or `%b`, as this type.
    pub fn input(&mut self, ty: Type) -> Term {
        let variable = OPERANDS[usize::from(self.chance(35))];
        self.convert(Term::variable(self.ty, variable), ty.element)
    }

    pub fn constant(&mut self, ty: Type) -> Term {
        Term::constant(ty, ty.element.edge(&mut self.random))
    }

    /// A value that cannot trap, though it may be poison.
    pub fn operand(&mut self, ty: Type) -> Term {
        match self.random.u8(..100) {
            0..62 => self.input(ty),
            62..80 => self.constant(ty),
            80..95 => {
                let (op, operands) = (self.operator(ty.element), [self.input(ty), self.input(ty)]);
                let value = self.apply(op, operands);
                self.maybe_captured(value)
            }
            _ => self.poison(ty),
        }
    }

    /// Poison that LLVM can see, so that its optimiser spoils whatever it reaches.
    pub fn poison(&mut self, ty: Type) -> Term {
        let (op, flags, bits) = match ty.element {
            Float(_) => ("arith.addf", "nnan", ty.element.ones() >> 1),
            _ => ("arith.shli", "", ty.element.bits().into()),
        };
        let value = Term::binary(op, flags, [self.input(ty), Term::constant(ty, bits)]);
        self.maybe_captured(value)
    }

    fn maybe_captured(&mut self, value: Term) -> Term {
        if self.chance(50) {
            return value;
        }
        let (variable, ty) = (self.fresh_variable(), value.ty);
        self.captured.push((variable, value));
        Term::variable(ty, variable)
    }

    /// An integer division, which traps for some divisors.
    pub fn divide(&mut self, dividend: Term, divisor: Term) -> Term {
        let element = dividend.ty.element;
        if dividend.ty.lanes == 1 && self.chance(if element == Index { 70 } else { 25 }) {
            let op = self.word("mod mod floordiv ceildiv min max");
            let operands = [dividend, divisor].map(|operand| self.convert(operand, Index));
            let result = Term::new(Type::scalar(Index), Kind::Affine(op), operands);
            return self.convert(result, element);
        }
        let ops =
            "arith.divui arith.divsi arith.remui arith.remsi arith.floordivsi arith.ceildivui";
        Term::binary(self.word(ops), "", [dividend, divisor])
    }

    /// `%c` or `%d`.
    pub fn switch(&mut self) -> Term {
        let variable = SWITCHES[usize::from(self.chance(25))];
        Term::variable(Type::scalar(Int(1)), variable)
    }

    /// A condition for each lane of `old`, or one for all.
    pub fn condition(&mut self, old: &Term) -> Term {
        let operands = match self.random.u8(..100) {
            0..50 if !self.per_element => return self.switch(),
            0..65 => [self.input(old.ty), self.operand(old.ty)],
            65..75 if old.ty.lanes == 1 => {
                let op = self.word("arith.andi arith.ori arith.xori");
                return Term::binary(op, "", [self.switch(), self.condition(old)]);
            }
            _ => [old.clone(), self.operand(old.ty)],
        };
        let operands = self.shuffled(operands);
        self.compare(operands)
    }

    pub fn scalar_condition(&mut self, old: &Term) -> Term {
        match old.ty.lanes {
            1 => self.condition(old),
            _ => self.switch(),
        }
    }

    /// An element of the same kind that is wider, if there is one.
    pub fn wider(&mut self, element: Element) -> Element {
        match (element.is_float(), element.bits()) {
            (true, 8) => self.pick(&[F16, BF16, F32, F32]),
            (true, 16) => self.pick(&[F32, F32, F32, F64]),
            (true, _) => F64,
            (false, ..32) => self.pick(&[Int(32), Int(64)]),
            (false, ..64) => Int(64),
            (false, _) => Int(128),
        }
    }

    /// An element of the same kind that cannot hold all of this one's values, if there is one.
    pub fn lossy(&mut self, element: Element) -> Element {
        match element {
            F16 => BF16,
            BF16 => F16,
            F32 => self.pick(&[F16, BF16]),
            F64 => self.pick(&[F32, F32, F16, BF16]),
            Float(_) => self.pick(&BYTE_FLOATS),
            _ => Int((element.bits() / 2).max(1)),
        }
    }

    /// Another element of the same width, if there is one.
    pub fn same_width(&mut self, element: Element) -> Element {
        match (element, element.bits()) {
            (Index, _) => Int(64),
            (Float(_), bits) if bits > 16 || self.chance(60) => Int(bits),
            (_, 8) => self.pick(&BYTE_FLOATS),
            (Int(_), 16) => self.pick(&[F16, BF16]),
            (_, 16) => self.lossy(element),
            (_, 32) => F32,
            (_, 64) => F64,
            _ => element,
        }
    }

    /// Keeps the bits. The widths are equal.
    pub fn reinterpret(&mut self, value: Term, to: Element) -> Term {
        match (value.ty.element, to) {
            (Float(_), Float(_)) if value.ty.element != to => value.cast("arith.bitcast", to),
            _ => self.convert(value, to),
        }
    }

    /// Keeps the number, as far as it can, except between an integer and a float of its width.
    pub fn convert(&mut self, value: Term, to: Element) -> Term {
        let from = value.ty.element;
        let (widens, is_same_width) = (to.bits() > from.bits(), to.bits() == from.bits());
        let op = match (from, to) {
            _ if from == to => return value,
            (Index, Int(_)) | (Int(_), Index) => self.word("arith.index_cast arith.index_castui"),
            (Index, _) | (_, Index) => return self.convert_through(value, Int(64), to),
            (Int(_), Int(_)) if widens => self.word("arith.extsi arith.extui"),
            (Int(_), Int(_)) => "arith.trunci",
            (Float(_), Float(_)) if is_same_width => return self.convert_through(value, F32, to),
            (Float(_), Float(_)) if widens => "arith.extf",
            (Float(_), Float(_)) => "arith.truncf",
            _ if is_same_width => "arith.bitcast",
            (Float(_), _) if self.is_wide && self.chance(50) => "arith.fptosi",
            (Float(_), _) => return self.convert_through(value, Int(from.bits()), to),
            _ if self.is_wide && from.bits() <= 64 => self.word("arith.sitofp arith.uitofp"),
            _ => return self.convert_through(value, Int(to.bits()), to),
        };
        value.cast(op, to)
    }

    pub fn convert_through(&mut self, value: Term, middle: Element, to: Element) -> Term {
        let halfway = self.convert(value, middle);
        self.convert(halfway, to)
    }
}
