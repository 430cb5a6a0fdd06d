//! Types, and values to try. A value is its little-endian bytes in a `u128`.

use super::Format;

/// A xorshift generator, so that every run tries the same values.
pub struct Random(u64);

impl Random {
    pub fn new(seed: u64) -> Self {
        Self(seed.wrapping_mul(0x9e37_79b9_7f4a_7c15) | 1)
    }

    fn word(&mut self) -> u64 {
        self.0 ^= self.0 << 13;
        self.0 ^= self.0 >> 7;
        self.0 ^= self.0 << 17;
        self.0
    }

    pub fn bits(&mut self) -> u128 {
        u128::from(self.word()) << 64 | u128::from(self.word())
    }

    pub fn below(&mut self, bound: usize) -> usize {
        (self.word() >> 20) as usize % bound
    }
}

#[derive(Clone)]
pub enum Inputs {
    /// Edge values and random ones; for types of up to 8 bits, every pair of `%x` and `%a`.
    Thorough,
    /// Fewer edge values and random ones.
    Quick,
    /// Floats that are small whole numbers, whose sums are the same in any order.
    Whole,
    /// These rows of `%x`, `%a`, `%b` and `%c`.
    Rows(Vec<[u128; 4]>),
}

/// An MLIR type of at most 128 bits.
#[derive(Clone)]
pub struct Type {
    pub name: String,
    pub element: String,
    pub lanes: usize,
    pub element_bits: u32,
    format: Option<Format>,
    edges: Vec<u128>,
    wholes: Vec<u128>,
}

fn ones(bits: u32) -> u128 {
    u128::MAX >> (128 - bits)
}

impl Type {
    pub fn named(name: &str) -> Self {
        let (lanes, element) = match name.trim_end_matches('>').split_once('<') {
            Some(("complex", element)) => (2, element),
            Some((_, shape)) => {
                let (lanes, element) = shape.split_once('x').unwrap();
                (lanes.parse().unwrap(), element)
            }
            None => (1, name),
        };
        let format = Format::named(element);
        let element_bits = match (format, element) {
            (Some(format), _) => format.bits(),
            (_, "index" | "!llvm.ptr") => 64,
            _ => element[1..].parse().unwrap(),
        };
        let all = ones(element_bits);
        let integers = [0, 1, 2, 7, 42, 255, 256, all >> 1].into_iter();
        let integer_edges = integers.flat_map(|value| [value & all, !value & all]);
        let whole = |value: i8| match format {
            Some(format) => format.encode(value.into()),
            None => value as u128 & all,
        };
        Self {
            name: name.into(),
            element: element.into(),
            lanes,
            element_bits,
            format,
            edges: format.map_or_else(|| integer_edges.collect(), Format::edges),
            wholes: (-3..5).map(whole).collect(),
        }
    }

    pub fn element_size(&self) -> usize {
        self.element_bits.div_ceil(8).next_power_of_two() as usize
    }

    pub fn size(&self) -> usize {
        self.lanes * self.element_size()
    }

    pub fn lane(&self, value: u128, lane: usize) -> u128 {
        (value >> (lane * self.element_size() * 8)) & ones(self.element_bits)
    }

    fn join(&self, mut element: impl FnMut() -> u128) -> u128 {
        let mut place =
            |lane| (element() & ones(self.element_bits)) << (lane * self.element_size() * 8);
        (0..self.lanes).fold(0, |value, lane| value | place(lane))
    }

    /// The bits that are not padding.
    pub fn mask(&self) -> u128 {
        self.join(|| u128::MAX)
    }

    pub(super) fn sample(&self, inputs: &Inputs, random: &mut Random) -> u128 {
        self.join(|| match (inputs, random.below(8)) {
            (Inputs::Whole, _) | (_, 0) => self.wholes[random.below(self.wholes.len())],
            (_, 1..=4) => self.edges[random.below(self.edges.len())],
            _ => random.bits(),
        })
    }

    /// The values of which every pair is tried.
    pub(super) fn paired(&self, inputs: &Inputs) -> Vec<u128> {
        match inputs {
            Inputs::Thorough if self.size() == 1 => (0..=self.mask()).collect(),
            Inputs::Whole | Inputs::Rows(_) => Vec::new(),
            _ => self.edges.iter().map(|&edge| self.join(|| edge)).collect(),
        }
    }

    pub(super) fn has_signalling_nan(&self, value: u128) -> bool {
        let mut lanes = (0..self.lanes).map(|lane| self.lane(value, lane));
        (self.format).is_some_and(|format| lanes.any(|bits| format.is_signalling_nan(bits)))
    }

    /// Whether each element has the same bits, or is NaN in both, or with `any_zero` is zero in both.
    pub(super) fn same_numbers(&self, left: u128, right: u128, any_zero: bool) -> bool {
        (0..self.lanes).all(|lane| {
            let [left, right] = [left, right].map(|value| self.lane(value, lane));
            left == right
                || self.format.is_some_and(|format| {
                    let [left, right] = [left, right].map(|bits| format.decode(bits));
                    left.is_nan() && right.is_nan() || any_zero && left == right
                })
        })
    }
}
