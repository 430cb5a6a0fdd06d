//! Two ways to compute on bits: on samples, to refute quickly, and on decision diagrams, to prove.

use rustc_hash::FxHashMap;

pub trait Logic {
    type Bit: Copy + PartialEq;

    fn constant(&self, value: bool) -> Self::Bit;
    fn choose(&mut self, condition: Self::Bit, then: Self::Bit, otherwise: Self::Bit) -> Self::Bit;

    /// The bits of the unknown value with this number, low bit first.
    fn unknown(&mut self, number: u32, width: u32) -> Vec<Self::Bit>;

    /// Whether it gave up, so that its bits mean nothing.
    fn is_exhausted(&self) -> bool {
        false
    }
}

/// Each bit of a word belongs to another sample.
pub struct Samples;

impl Logic for Samples {
    type Bit = u64;

    fn constant(&self, value: bool) -> u64 {
        if value { u64::MAX } else { 0 }
    }

    fn choose(&mut self, condition: u64, then: u64, otherwise: u64) -> u64 {
        condition & then | !condition & otherwise
    }

    /// Half the samples differ only in their two low bits and their sign, so that values meet.
    fn unknown(&mut self, number: u32, width: u32) -> Vec<u64> {
        let bit = |position: u32| {
            let noise = (0..2).fold(
                u64::from(number) << 32 | u64::from(position + 1),
                |state, _| {
                    let mixed = state.wrapping_mul(0x9e37_79b9_7f4a_7c15);
                    mixed ^ mixed >> 29
                },
            );
            match position < 2 || position + 1 == width {
                true => noise,
                false => noise << 32 | 0xffff,
            }
        };
        (0..width).map(bit).collect()
    }
}

/// Reduced ordered binary decision diagrams, in which equal functions are the same node.
pub struct Diagrams {
    /// The variable, and the nodes for when it is false and true. The first two are the constants.
    nodes: Vec<(u32, [u32; 2])>,
    unique: FxHashMap<(u32, [u32; 2]), u32>,
    choices: FxHashMap<[u32; 3], u32>,
}

impl Diagrams {
    /// Bounds the time that a body can take.
    const MAX_STEPS: usize = 400_000;

    pub fn new() -> Self {
        let nodes = vec![(0, [0, 0]), (0, [1, 1])];
        Self {
            nodes,
            unique: FxHashMap::default(),
            choices: FxHashMap::default(),
        }
    }

    fn node(&mut self, variable: u32, branches: [u32; 2]) -> u32 {
        if branches[0] == branches[1] {
            return branches[0];
        }
        *self.unique.entry((variable, branches)).or_insert_with(|| {
            self.nodes.push((variable, branches));
            self.nodes.len() as u32 - 1
        })
    }
}

impl Logic for Diagrams {
    type Bit = u32;

    fn constant(&self, value: bool) -> u32 {
        value.into()
    }

    fn choose(&mut self, condition: u32, then: u32, otherwise: u32) -> u32 {
        let key = [condition, then, otherwise];
        match key {
            [0, ..] => return otherwise,
            [1, ..] => return then,
            [_, 1, 0] => return condition,
            _ if then == otherwise || self.is_exhausted() => return then,
            _ => {}
        }
        if let Some(&known) = self.choices.get(&key) {
            return known;
        }
        let top = key
            .iter()
            .map(|&node| self.nodes[node as usize].0)
            .fold(0, u32::max);
        let branches = [0, 1].map(|side| {
            let [condition, then, otherwise] = key.map(|node| match self.nodes[node as usize] {
                (variable, branches) if variable == top => branches[side],
                _ => node,
            });
            self.choose(condition, then, otherwise)
        });
        let node = self.node(top, branches);
        self.choices.insert(key, node);
        node
    }

    /// Bits of equal weight are neighbours, high bits on top, which keeps sums and comparisons
    /// linear in the width. Conditions go above them all.
    fn unknown(&mut self, number: u32, width: u32) -> Vec<u32> {
        let level = |position| if width == 1 { 129 } else { position + 1 };
        (0..width)
            .map(|position| self.node(level(position) << 16 | number, [0, 1]))
            .collect()
    }

    fn is_exhausted(&self) -> bool {
        self.choices.len() > Self::MAX_STEPS
    }
}
