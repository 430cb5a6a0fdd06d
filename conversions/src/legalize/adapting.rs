//! Decides which atomics get the code that adapts to contention: matching, and backing off.

use crate::{
    analysis::{AccessReader, function_of},
    setup::Settings,
};
use mlir_atomics_dialects::Merging;
use mlir_atomics_ir::Op;
use rustc_hash::FxHashMap;

/// That code about doubles an atomic's size, which a function with more of them cannot afford.
const MOST_ATOMICS: usize = 1000;

pub struct Adapting {
    is_on: bool,
    /// How many atomics each function has.
    counts: FxHashMap<Option<Op>, usize>,
}

impl Adapting {
    pub fn new(atomics: &[Op], settings: &Settings) -> Self {
        let mut counts = FxHashMap::default();
        for &op in atomics {
            *counts.entry(function_of(op)).or_default() += 1;
        }
        let is_on = settings.merging != Merging::Off;
        Self { is_on, counts }
    }

    pub fn allows(&self, op: Op, reader: &mut AccessReader) -> bool {
        self.is_on && self.counts[&function_of(op)] <= MOST_ATOMICS && reader.is_gpu_code(op)
    }
}
