//! Integer arithmetic, bit by bit, in any logic.

use super::logic::Logic;
use mlir_atomics_dialects::RmwKind::{self, *};
use mlir_atomics_ir::Predicate::{self, *};

/// Low bit first.
pub type Word<L> = Vec<<L as Logic>::Bit>;

pub trait Words: Logic + Sized {
    fn number(&self, bits: u128, width: usize) -> Word<Self> {
        (0..width)
            .map(|position| self.constant(bits >> position & 1 == 1))
            .collect()
    }

    fn as_number(&self, word: &[Self::Bit]) -> Option<u128> {
        word.iter().rev().try_fold(0, |high, &bit| {
            let value = [false, true]
                .into_iter()
                .find(|&value| self.constant(value) == bit)?;
            Some(high << 1 | u128::from(value))
        })
    }

    fn flip(&mut self, bit: Self::Bit) -> Self::Bit {
        self.choose(bit, self.constant(false), self.constant(true))
    }

    fn differ(&mut self, a: Self::Bit, b: Self::Bit) -> Self::Bit {
        let flipped = self.flip(b);
        self.choose(a, flipped, b)
    }

    fn not(&mut self, a: &[Self::Bit]) -> Word<Self> {
        a.iter().map(|&bit| self.flip(bit)).collect()
    }

    fn select(&mut self, condition: Self::Bit, a: &[Self::Bit], b: &[Self::Bit]) -> Word<Self> {
        a.iter()
            .zip(b)
            .map(|(&a, &b)| self.choose(condition, a, b))
            .collect()
    }

    /// Truncates, or extends with `fill`.
    fn resize(&self, a: &[Self::Bit], width: usize, fill: Self::Bit) -> Word<Self> {
        a.iter()
            .copied()
            .chain(std::iter::repeat(fill))
            .take(width)
            .collect()
    }

    fn sum(&mut self, a: &[Self::Bit], b: &[Self::Bit], carry: bool) -> Word<Self> {
        let mut carry = self.constant(carry);
        let bit = |(&a, &b)| {
            let differ = self.differ(a, b);
            let sum = self.differ(differ, carry);
            carry = self.choose(differ, carry, a);
            sum
        };
        a.iter().zip(b).map(bit).collect()
    }

    fn shift_left(&self, a: &[Self::Bit], count: usize) -> Word<Self> {
        [&self.number(0, count)[..], &a[..a.len() - count]].concat()
    }

    /// A run of ones in the factor costs one addition and one subtraction.
    fn multiply(&mut self, a: &[Self::Bit], factor: u128) -> Word<Self> {
        let edges = (0..a.len()).filter(|position| (factor ^ factor << 1) >> position & 1 == 1);
        edges.fold(self.number(0, a.len()), |product, position| {
            let kind = if factor >> position & 1 == 1 {
                Sub
            } else {
                Add
            };
            self.apply(kind, &product, &self.shift_left(a, position))
        })
    }

    fn compare(&mut self, predicate: Predicate, a: &[Self::Bit], b: &[Self::Bit]) -> Self::Bit {
        let if_equal = self.constant(matches!(predicate, Eq | Sle | Sge | Ule | Uge));
        (0..a.len()).fold(if_equal, |by_lower_bits, position| {
            let is_sign = position + 1 == a.len();
            let by_this_bit = match (predicate, is_sign) {
                (Eq | Ne, _) => self.constant(predicate == Ne),
                (Ult | Ule, _) | (Slt | Sle, false) | (Sgt | Sge, true) => b[position],
                _ => a[position],
            };
            let differ = self.differ(a[position], b[position]);
            self.choose(differ, by_this_bit, by_lower_bits)
        })
    }

    /// An integer kind.
    fn apply(&mut self, kind: RmwKind, x: &[Self::Bit], a: &[Self::Bit]) -> Word<Self> {
        let (zero, one) = (self.number(0, x.len()), self.number(1, x.len()));
        let (no, yes) = (self.constant(false), self.constant(true));
        let pairs = x.iter().copied().zip(a.iter().copied());
        let (predicate, then, otherwise) = match kind {
            Add => return self.sum(x, a, false),
            Sub => {
                let complement = self.not(a);
                return self.sum(x, &complement, true);
            }
            And => return pairs.map(|(x, a)| self.choose(x, a, no)).collect(),
            Or => return pairs.map(|(x, a)| self.choose(x, yes, a)).collect(),
            Xor => return pairs.map(|(x, a)| self.differ(x, a)).collect(),
            Nand => {
                let both = self.apply(And, x, a);
                return self.not(&both);
            }
            Max => (Sgt, x.to_vec(), a.to_vec()),
            Min => (Slt, x.to_vec(), a.to_vec()),
            Umax => (Ugt, x.to_vec(), a.to_vec()),
            Umin => (Ult, x.to_vec(), a.to_vec()),
            UincWrap => (Uge, zero, self.apply(Add, x, &one)),
            UdecWrap => {
                let (is_zero, less) = (self.compare(Eq, x, &zero), self.apply(Sub, x, &one));
                (Ugt, a.to_vec(), self.select(is_zero, a, &less))
            }
            UsubCond => (Uge, self.apply(Sub, x, a), x.to_vec()),
            UsubSat => (Uge, self.apply(Sub, x, a), zero),
            _ => return a.to_vec(),
        };
        let holds = self.compare(predicate, x, a);
        self.select(holds, &then, &otherwise)
    }
}

impl<L: Logic> Words for L {}
