//! Draws the part of a body that depends on the old value.

use super::{Element, Kind, REVERSED, Spelling, Term, Type, generator::Generator};

/// Makes a new value of an old one. Its own parts may be shapes of this depth.
type Shape = fn(&mut Generator, &Term, u32) -> Term;

/// Each shape's weight for integers and for floats, and whether it may fold.
const SHAPES: [(Shape, u32, u32, bool); 16] = [
    (Generator::step, 10, 10, true),
    (Generator::chain, 8, 8, true),
    (Generator::widened, 6, 6, true),
    (Generator::extreme, 10, 24, true),
    (Generator::guarded, 10, 16, true),
    (Generator::two_paths, 8, 8, true),
    (Generator::absorbed, 10, 2, true),
    (Generator::guarded_division, 10, 0, true),
    (Generator::counter, 8, 0, true),
    (Generator::exchange, 4, 3, true),
    (Generator::reinterpreted, 5, 5, true),
    (Generator::called, 4, 4, true),
    (Generator::looped, 8, 8, false),
    (Generator::other_op, 8, 14, false),
    (Generator::converted, 4, 8, false),
    (Generator::twice, 6, 6, false),
];

impl Generator {
    /// A new value for `old`.
    pub fn update(&mut self, old: &Term, depth: u32) -> Term {
        if depth == 0 {
            return old.clone();
        }
        let weights = SHAPES.map(|(_, for_integers, for_floats, may_fold)| match () {
            () if !may_fold && !self.is_wide => 0,
            () if old.ty.element.is_float() => for_floats,
            () => for_integers,
        });
        let mut ticket = self.random.u32(..weights.iter().sum::<u32>());
        for ((shape, ..), weight) in SHAPES.into_iter().zip(weights) {
            if ticket < weight {
                return shape(self, old, depth - 1);
            }
            ticket -= weight;
        }
        unreachable!("the ticket is below the sum of the weights")
    }

    /// `value op operand`, at times the other way round.
    fn combine(&mut self, op: &'static str, value: Term) -> Term {
        let operand = self.operand(value.ty);
        let operands = self.shuffled([value, operand]);
        self.apply(op, operands)
    }

    fn step(&mut self, old: &Term, depth: u32) -> Term {
        let (op, inner) = (self.operator(old.ty.element), self.update(old, depth));
        self.combine(op, inner)
    }

    fn chain(&mut self, old: &Term, depth: u32) -> Term {
        let (mut op, mut value) = (self.operator(old.ty.element), self.update(old, depth));
        for _ in 0..self.random.u8(2..4) {
            value = self.combine(op, value);
            if self.chance(20) {
                op = self.operator(old.ty.element);
            }
        }
        value
    }

    fn widened(&mut self, old: &Term, depth: u32) -> Term {
        let wide = self.wider(old.ty.element);
        self.computed_in(wide, old, depth)
    }

    fn converted(&mut self, old: &Term, depth: u32) -> Term {
        let other = match self.chance(50) {
            true => self.lossy(old.ty.element),
            false => self.same_width(old.ty.element),
        };
        let other = match self.chance(30) {
            true => self.wider(other),
            false => other,
        };
        self.computed_in(other, old, depth)
    }

    fn computed_in(&mut self, element: Element, old: &Term, depth: u32) -> Term {
        let converted = self.convert(old.clone(), element);
        let result = self.named(converted, |this, old| this.at_least_a_step(&old, depth));
        self.convert(result, old.ty.element)
    }

    fn reinterpreted(&mut self, old: &Term, depth: u32) -> Term {
        let other = self.same_width(old.ty.element);
        let view = self.reinterpret(old.clone(), other);
        let result = self.named(view, |this, old| this.update(&old, depth.max(1)));
        self.reinterpret(result, old.ty.element)
    }

    fn at_least_a_step(&mut self, old: &Term, depth: u32) -> Term {
        match depth {
            0 => self.step(old, 0),
            _ => self.update(old, depth),
        }
    }

    /// A minimum or maximum by compare and select. The comparison may see its values through casts.
    fn extreme(&mut self, old: &Term, depth: u32) -> Term {
        let element = old.ty.element;
        let (inner, operand) = (self.update(old, depth), self.operand(old.ty));
        let compared_as = match self.chance(50) {
            true => self.wider(element),
            false => element,
        };
        let lossy = self.lossy(element);
        let detours = match self.random.u8(..10) {
            0..2 => [lossy, element],
            2 => [element, lossy],
            3 => [lossy, lossy],
            _ => [element, element],
        };
        self.named(inner, |this, inner| {
            this.named(operand, |this, operand| {
                let arms = [inner, operand];
                let seen = [0, 1].map(|side| {
                    this.convert_through(arms[side].clone(), detours[side], compared_as)
                });
                let seen = this.shuffled(seen);
                let (condition, arms) = (this.compare(seen), this.shuffled(arms));
                this.choice(condition, arms)
            })
        })
    }

    fn guarded(&mut self, old: &Term, depth: u32) -> Term {
        let (condition, changed) = (self.condition(old), self.at_least_a_step(old, depth));
        let arms = self.shuffled([changed, old.clone()]);
        self.choice(condition, arms)
    }

    /// Mostly the same op on both paths, each with flags and an operand of its own.
    fn two_paths(&mut self, old: &Term, depth: u32) -> Term {
        let (op, condition) = (self.operator(old.ty.element), self.condition(old));
        let first = self.combine(op, old.clone());
        let second = match self.chance(70) {
            true => self.combine(op, old.clone()),
            false => self.at_least_a_step(old, depth),
        };
        self.choice(condition, [first, second])
    }

    /// Skips an op for the one old value that it would not change, so its operand is unused there.
    fn absorbed(&mut self, old: &Term, _: u32) -> Term {
        let (ty, sign) = (old.ty, old.ty.element.sign_bit());
        let (op, fixed) = match ty.element.is_float() {
            true => (self.operator(ty.element), ty.element.edge(&mut self.random)),
            false => self.pick(&[
                ("arith.minui", 0),
                ("arith.andi", 0),
                ("arith.maxui", !0),
                ("arith.ori", !0),
                ("arith.minsi", sign),
                ("arith.maxsi", !sign),
            ]),
        };
        let operand = match self.random.u8(..10) {
            0..6 => self.poison(ty),
            6..8 if !ty.element.is_float() => {
                let (dividend, divisor) = (self.input(ty), self.input(ty));
                self.divide(dividend, divisor)
            }
            _ => self.operand(ty),
        };
        let fixed = Term::constant(ty, fixed);
        let is_fixed = equal(old.clone(), fixed.clone());
        let kept = if self.chance(50) { fixed } else { old.clone() };
        let changed = self.apply(op, [old.clone(), operand]);
        self.choice(is_fixed, [kept, changed])
    }

    /// A division behind a test of its divisor, behind another condition, or behind only the mask.
    fn guarded_division(&mut self, old: &Term, depth: u32) -> Term {
        let (ty, divisor) = (old.ty, self.input(old.ty));
        self.named(divisor, |this, divisor| {
            let dividend = match this.chance(15) {
                true => old.clone(),
                false => this.operand(ty),
            };
            let quotient = this.divide(dividend, divisor.clone());
            let (op, inner) = (this.operator(ty.element), this.update(old, depth));
            let changed = this.apply(op, [inner, quotient]);
            let guard = match this.random.u8(..10) {
                _ if this.per_element => return changed,
                0..6 if ty.lanes == 1 => {
                    Term::compare(this.word("ne sgt"), "", [divisor, Term::constant(ty, 0)])
                }
                0..8 => this.scalar_condition(old),
                _ => return changed,
            };
            let spelling = this.pick(&[Spelling::If, Spelling::Branches]);
            Term::new(ty, Kind::Choice(spelling), [guard, changed, old.clone()])
        })
    }

    /// The wrapping and saturating counters and `nand`, at times with a wrong predicate.
    fn counter(&mut self, old: &Term, _: u32) -> Term {
        let (ty, limit) = (old.ty, self.operand(old.ty));
        let [zero, one, ones] = [0, 1, !0].map(|bits| Term::constant(ty, bits));
        self.named(limit, |this, limit| {
            let pair = [old.clone(), limit.clone()];
            let test = |this: &mut Self, predicate| match this.chance(75) {
                true => Term::compare(predicate, "", pair.clone()),
                false => this.compare(pair.clone()),
            };
            let (condition, arms) = match this.random.u8(..5) {
                0 => {
                    let next = this.apply("arith.addi", [old.clone(), one]);
                    (test(this, "uge"), [zero, next])
                }
                1 => {
                    let reasons = [equal(old.clone(), zero), test(this, "ugt")];
                    let next = this.apply("arith.subi", [old.clone(), one]);
                    (Term::binary("arith.ori", "", reasons), [limit, next])
                }
                2 | 3 => {
                    let difference = this.apply("arith.subi", pair.clone());
                    let short = if this.chance(50) { zero } else { old.clone() };
                    (test(this, "uge"), [difference, short])
                }
                _ => {
                    let both = this.apply("arith.andi", pair.clone());
                    return this.apply("arith.xori", [both, ones]);
                }
            };
            this.choice(condition, arms)
        })
    }

    /// An exchange, or a compare-exchange.
    fn exchange(&mut self, old: &Term, _: u32) -> Term {
        let value = self.operand(old.ty);
        if self.chance(25) {
            return value;
        }
        let is_expected = equal(old.clone(), self.operand(old.ty));
        self.choice(is_expected, [value, old.clone()])
    }

    fn called(&mut self, old: &Term, depth: u32) -> Term {
        let inner = self.update(old, depth.max(1));
        match self.per_element {
            true => inner,
            false => Term::new(old.ty, Kind::Call, [inner]),
        }
    }

    /// A loop of up to three trips. One of none guards its body, as a branch does.
    fn looped(&mut self, old: &Term, depth: u32) -> Term {
        if self.per_element {
            return self.chain(old, depth);
        }
        let (index, is_affine) = (Type::scalar(Element::Index), self.chance(30));
        let mut trips = Term::constant(index, self.random.u128(..4));
        if !is_affine && self.chance(60) {
            let condition = self.scalar_condition(old);
            trips = self.choice(condition, [trips, Term::constant(index, 0)]);
        }
        let carried = self.fresh_variable();
        let next = self.update(&Term::variable(old.ty, carried), depth.max(1));
        let kind = Kind::Loop { carried, is_affine };
        Term::new(old.ty, kind, [trips, old.clone(), next])
    }

    /// An op of one operand or of three.
    fn other_op(&mut self, old: &Term, depth: u32) -> Term {
        let mut operands = vec![self.update(old, depth)];
        let op = match old.ty.element {
            Element::Float(_) => self.word("arith.negf math.absf math.fma math.fma"),
            Element::Int(_) => self.word("math.absi math.ctpop"),
            Element::Index => return self.step(old, depth),
        };
        if op == "math.fma" {
            operands.extend([self.operand(old.ty), self.operand(old.ty)]);
            self.random.shuffle(&mut operands);
        }
        Term::new(old.ty, Kind::Arithmetic(op, ""), operands)
    }

    /// Uses the old value twice, or mixes its lanes.
    fn twice(&mut self, old: &Term, depth: u32) -> Term {
        let other = match old.ty.lanes > 1 && !self.per_element {
            true => self.convert(Term::variable(self.ty, REVERSED), old.ty.element),
            false => self.update(old, depth),
        };
        let (op, inner) = (self.operator(old.ty.element), self.step(old, 0));
        self.apply(op, [inner, other])
    }
}

fn equal(left: Term, right: Term) -> Term {
    let is_float = left.ty.element.is_float();
    Term::compare(if is_float { "oeq" } else { "eq" }, "", [left, right])
}
