//! Relations on up to 64 events, with one word for each event.

use std::ops::{BitAnd, BitOr, Sub};

pub const MAX_EVENTS: usize = 64;

/// A set of events, as bits.
pub type Set = u64;

pub fn members(mut set: Set) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let member = (set != 0).then(|| set.trailing_zeros() as usize)?;
        set &= set - 1;
        Some(member)
    })
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Relation {
    size: usize,
    rows: [Set; MAX_EVENTS],
}

impl Relation {
    pub fn from_rows(size: usize, mut row: impl FnMut(usize) -> Set) -> Self {
        let mut rows = [0; MAX_EVENTS];
        (0..size).for_each(|from| rows[from] = row(from));
        Self { size, rows }
    }

    pub fn empty(size: usize) -> Self {
        Self::from_rows(size, |_| 0)
    }

    pub fn of(size: usize, holds: impl Fn(usize, usize) -> bool) -> Self {
        Self::from_rows(size, |from| {
            (0..size).map(|to| Set::from(holds(from, to)) << to).sum()
        })
    }

    pub fn row(&self, from: usize) -> Set {
        self.rows[from]
    }

    pub fn add(&mut self, from: usize, to: usize) {
        self.rows[from] |= 1 << to;
    }

    pub fn pairs(&self) -> impl Iterator<Item = (usize, usize)> {
        (0..self.size).flat_map(|from| members(self.rows[from]).map(move |to| (from, to)))
    }

    /// The pairs that start in `from` and end in `to`.
    pub fn between(&self, from: Set, to: Set) -> Self {
        Self::from_rows(self.size, |event| {
            if from >> event & 1 == 1 {
                self.rows[event] & to
            } else {
                0
            }
        })
    }

    /// Each event of the set with itself.
    pub fn identity(size: usize, set: Set) -> Self {
        Self::from_rows(size, |event| set & 1 << event)
    }

    pub fn then(&self, next: &Self) -> Self {
        Self::from_rows(self.size, |from| {
            members(self.rows[from]).fold(0, |row, middle| row | next.rows[middle])
        })
    }

    pub fn inverse(&self) -> Self {
        let mut inverse = Self::empty(self.size);
        self.pairs().for_each(|(from, to)| inverse.add(to, from));
        inverse
    }

    /// Zero steps or one.
    pub fn optional(&self) -> Self {
        Self::from_rows(self.size, |event| self.rows[event] | 1 << event)
    }

    /// One step or more.
    pub fn closure(mut self) -> Self {
        for middle in 0..self.size {
            let onward = self.rows[middle];
            for row in &mut self.rows[..self.size] {
                *row |= onward & (*row >> middle & 1).wrapping_neg();
            }
        }
        self
    }

    pub fn is_empty(&self) -> bool {
        self.rows[..self.size].iter().all(|&row| row == 0)
    }

    pub fn is_irreflexive(&self) -> bool {
        (0..self.size).all(|event| self.rows[event] >> event & 1 == 0)
    }

    pub fn is_acyclic(self) -> bool {
        self.closure().is_irreflexive()
    }
}

macro_rules! set_operator {
    ($name:ident, $method:ident, $combine:expr) => {
        impl $name for Relation {
            type Output = Self;

            fn $method(self, other: Self) -> Self {
                Self::from_rows(self.size, |event| {
                    $combine(self.rows[event], other.rows[event])
                })
            }
        }
    };
}
set_operator!(BitOr, bitor, |a: Set, b: Set| a | b);
set_operator!(BitAnd, bitand, |a: Set, b: Set| a & b);
set_operator!(Sub, sub, |a: Set, b: Set| a & !b);
