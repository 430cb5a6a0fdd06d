//! The array of sums in workgroup memory that a copy and a cache both have.

use super::{
    atomics::build_atomic,
    frame::{Array, ArrayId, Frame, word},
    sums::Sums,
};
use mlir_atomics_dialects::{Query, Space};
use mlir_atomics_ir::{Builder, Value};

/// All the sums' first scalars come first, so that neighbouring sums are in different banks.
pub struct SharedSums {
    pub sums: Sums,
    pub count: u32,
    update: Query,
    array: ArrayId,
}

impl SharedSums {
    /// `update` joins one scalar.
    pub fn new(arrays: &mut Vec<Array>, sums: Sums, update: Query, count: u32) -> Self {
        let length = count * sums.width();
        Self {
            sums,
            count,
            update,
            array: ArrayId::declare(arrays, Space::Workgroup, sums.scalar(), length),
        }
    }

    pub fn clear(&self, b: &Builder, frame: &Frame, number: Value) {
        let identity = self.sums.identity(b);
        for position in self.positions(b, number) {
            self.array.store(b, frame, position, identity);
        }
    }

    pub fn add(&self, b: &Builder, frame: &Frame, number: Value, sum: &[Value]) {
        for (position, &scalar) in self.positions(b, number).into_iter().zip(sum) {
            build_atomic(
                b,
                self.update,
                self.array.address(b, frame, position),
                &[scalar],
            );
        }
    }

    /// For when no thread adds any more.
    pub fn read(&self, b: &Builder, frame: &Frame, number: Value) -> Vec<Value> {
        let positions = self.positions(b, number).into_iter();
        positions.map(|it| self.array.load(b, frame, it)).collect()
    }

    fn positions(&self, b: &Builder, number: Value) -> Vec<Value> {
        let later = (1..self.sums.width()).map(|lane| b.add(number, word(b, lane * self.count)));
        [number].into_iter().chain(later).collect()
    }
}
