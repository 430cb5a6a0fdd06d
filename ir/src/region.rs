#![allow(unsafe_code)]

use crate::{Location, Op, Type, Value, handle::*};
use mlir_sys::*;
use std::iter::successors;

handle!(
    /// A region of an op.
    Region(MlirRegion)
);

handle!(
    /// A block of a region.
    Block(MlirBlock)
);

impl Region {
    pub fn entry(self) -> Option<Block> {
        unsafe { Block::from_raw(mlirRegionGetFirstBlock(self.0)) }
    }

    pub fn blocks(self) -> impl Iterator<Item = Block> {
        successors(self.entry(), |block| unsafe {
            Block::from_raw(mlirBlockGetNextInRegion(block.0))
        })
    }

    pub fn terminators(self) -> Vec<Op> {
        self.blocks().filter_map(Block::last).collect()
    }

    pub fn add_block(self, arguments: &[Type], location: Location) -> Block {
        let block = Block(unsafe { mlirBlockCreate(0, std::ptr::null(), std::ptr::null()) });
        unsafe { mlirRegionAppendOwnedBlock(self.0, block.0) };
        for &ty in arguments {
            block.add_argument(ty, location);
        }
        block
    }

    /// Moves the blocks of `other` here, in place of its own.
    pub fn take_body(self, other: Region) {
        unsafe { mlirRegionTakeBody(self.0, other.0) }
    }

    /// Moves a block of another region to the end of this one.
    pub fn take_block(self, block: Block) {
        unsafe {
            mlirBlockDetach(block.0);
            mlirRegionAppendOwnedBlock(self.0, block.0);
        }
    }

    /// Appends copies of the blocks of `other`.
    pub fn copy_body(self, other: Region) {
        unsafe { atomicsCloneRegion(other.0, self.0) }
    }
}

impl Block {
    pub fn parent(self) -> Option<Op> {
        unsafe { Op::from_raw(mlirBlockGetParentOperation(self.0)) }
    }

    pub fn first(self) -> Option<Op> {
        unsafe { Op::from_raw(mlirBlockGetFirstOperation(self.0)) }
    }

    pub fn last(self) -> Option<Op> {
        unsafe { Op::from_raw(atomicsLastOp(self.0)) }
    }

    /// The op just yielded may be erased.
    pub fn ops(self) -> impl Iterator<Item = Op> {
        successors(self.first(), |op| op.next())
    }

    pub fn arguments(self) -> Vec<Value> {
        let count = unsafe { mlirBlockGetNumArguments(self.0) };
        (0..count)
            .map(|i| Value(unsafe { mlirBlockGetArgument(self.0, i) }))
            .collect()
    }

    pub fn add_argument(self, ty: Type, location: Location) -> Value {
        Value(unsafe { mlirBlockAddArgument(self.0, ty.0, location.0) })
    }

    pub fn insert_argument(self, index: usize, ty: Type, location: Location) -> Value {
        assert!(index <= self.arguments().len());
        Value(unsafe { mlirBlockInsertArgument(self.0, index as isize, ty.0, location.0) })
    }

    /// Gives the last arguments' uses to `values`, and removes those arguments.
    pub fn bind_arguments(self, values: &[Value]) {
        let arguments = self.arguments().into_iter().enumerate().rev();
        for ((index, argument), &value) in arguments.zip(values.iter().rev()) {
            argument.replace_with(value);
            unsafe { mlirBlockEraseArgument(self.0, index as u32) };
        }
    }
}
