//! Draws a body's type and outline, and the small choices that every shape makes.

use super::{
    Body, Element, Kind, Mode, OLD, REVERSED, Spelling, Term, Type, Variable,
    types::{BF16, BYTE_FLOATS, F16, F32, F64},
};
use Element::{Index, Int};

pub struct Generator {
    pub random: fastrand::Rng,
    pub is_wide: bool,
    /// The type in memory.
    pub ty: Type,
    pub per_element: bool,
    pub captured: Vec<(Variable, Term)>,
    last_variable: Variable,
}

impl Generator {
    pub fn new(seed: u64, mode: Mode) -> Self {
        Self {
            random: fastrand::Rng::with_seed(seed),
            is_wide: mode == Mode::Wide,
            ty: Type::scalar(Int(32)),
            per_element: false,
            captured: Vec::new(),
            last_variable: REVERSED,
        }
    }

    pub fn body(mut self) -> Body {
        self.ty = self.memory_type();
        self.per_element = self.ty.lanes > 1 && self.chance(40);
        let depth = match self.is_wide {
            true => self.pick(&[1, 2, 2, 2, 3]),
            false => self.pick(&[1, 1, 1, 2]),
        };
        let old = Term::variable(self.ty, OLD);
        let result = self.update(&old, depth);
        let is_conditional = !self.per_element && self.chance(12);
        Body {
            ty: self.ty,
            result,
            write_if: is_conditional.then(|| self.scalar_condition(&old)),
            is_masked: self.chance(15),
            per_element: self.per_element,
            captured: self.captured,
        }
    }

    fn memory_type(&mut self) -> Type {
        let byte_float = self.pick(&BYTE_FLOATS);
        let element = match self.random.u8(..100) {
            0..35 => self.pick(&[Int(8), Int(16), Int(32), Int(32), Int(64), Index]),
            35..40 => self.pick(&[Int(1), Int(4), Int(24), Int(48), Int(128)]),
            40..78 => self.pick(&[F16, F16, BF16, BF16, F32, F32, F64]),
            78..88 => byte_float,
            _ => {
                let element = self.pick(&[Int(8), Int(16), Int(32), F16, BF16, F32, byte_float]);
                let lanes = self.pick(&[2, 2, 4]);
                return Type { element, lanes };
            }
        };
        Type::scalar(element)
    }

    pub fn chance(&mut self, percent: u8) -> bool {
        self.random.u8(..100) < percent
    }

    pub fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.random.usize(..choices.len())]
    }

    /// The pair, at times swapped.
    pub fn shuffled(&mut self, mut pair: [Term; 2]) -> [Term; 2] {
        pair.rotate_left(self.chance(30).into());
        pair
    }

    pub fn fresh_variable(&mut self) -> Variable {
        self.last_variable += 1;
        self.last_variable
    }

    /// Computes `value` once, for all its uses in `rest`.
    pub fn named(&mut self, value: Term, rest: impl FnOnce(&mut Self, Term) -> Term) -> Term {
        let variable = self.fresh_variable();
        let rest = rest(self, Term::variable(value.ty, variable));
        Term::new(rest.ty, Kind::Let(variable), [value, rest])
    }

    /// An op of which there is an RMW kind, or at times another that cannot trap.
    pub fn operator(&mut self, element: Element) -> &'static str {
        let is_unusual = self.chance(if self.is_wide { 30 } else { 5 });
        let names = match (element.is_float(), is_unusual) {
            (true, true) if self.is_wide => "arith.mulf arith.mulf arith.divf math.copysign",
            (true, _) => {
                "arith.addf arith.addf arith.subf arith.maximumf arith.minimumf arith.maxnumf \
                 arith.minnumf"
            }
            (false, true) => "arith.muli arith.shli arith.shrui arith.shrsi",
            (false, false) => {
                "arith.addi arith.addi arith.subi arith.subi arith.andi arith.ori arith.xori \
                 arith.maxsi arith.minsi arith.maxui arith.minui"
            }
        };
        self.word(names)
    }

    /// One of the words, which have spaces between them.
    pub fn word(&mut self, words: &'static str) -> &'static str {
        self.pick(&words.split(' ').collect::<Vec<_>>())
    }

    /// The op, with or without flags.
    pub fn apply(&mut self, op: &'static str, operands: [Term; 2]) -> Term {
        let element = operands[0].ty.element;
        let flags = match op {
            _ if self.chance(55) => "",
            "arith.addi" | "arith.subi" | "arith.muli" | "arith.shli" => {
                self.word("nsw nuw nsw,nuw")
            }
            "arith.addf" | "arith.subf" if element.bits() > 8 && self.chance(50) => {
                self.word("reassoc reassoc reassoc,nsz reassoc,nnan")
            }
            _ if element.is_float() => self.word("nnan nnan nnan,nsz nsz ninf nnan,ninf"),
            _ => "",
        };
        Term::binary(op, flags, operands)
    }

    /// Any comparison, though mostly one that orders its operands.
    pub fn compare(&mut self, operands: [Term; 2]) -> Term {
        let is_float = operands[0].ty.element.is_float();
        let predicates = match (is_float, self.chance(80)) {
            (true, true) => "olt ole ogt oge ult ule ugt uge",
            (true, false) => "oeq one ueq une ord uno",
            (false, true) => "slt sle sgt sge ult ule ugt uge",
            (false, false) => "eq ne",
        };
        let flags = match is_float {
            true => self.pick(&["", "", "nnan", "nsz", "nnan,nsz", "nnan,nsz", "nnan,nsz"]),
            false => "",
        };
        Term::compare(self.word(predicates), flags, operands)
    }

    /// A choice in any spelling that its condition allows.
    pub fn choice(&mut self, condition: Term, [then, otherwise]: [Term; 2]) -> Term {
        let spelling = match condition.ty.lanes > 1 || self.per_element {
            true => Spelling::Select,
            false => self.pick(&[Spelling::Select, Spelling::If, Spelling::Branches]),
        };
        let ty = then.ty;
        Term::new(ty, Kind::Choice(spelling), [condition, then, otherwise])
    }
}
