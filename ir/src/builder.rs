#![allow(unsafe_code)]

use crate::{Attr, Block, Context, Location, Op, Type, Value, handle::*};
use mlir_sys::*;
use std::ptr::null_mut;

/// A place to insert ops at, and the source location that they get.
#[derive(Clone, Copy)]
pub struct Builder {
    block: Block,
    before: Option<Op>,
    pub location: Location,
}

impl Builder {
    pub fn before(op: Op) -> Self {
        Self {
            block: op.block().expect("the op is in a block"),
            before: Some(op),
            location: op.location(),
        }
    }

    pub fn after(op: Op) -> Self {
        let before = op.next();
        Self {
            before,
            ..Self::before(op)
        }
    }

    pub fn at_start(block: Block, location: Location) -> Self {
        let before = block.first();
        Self {
            block,
            before,
            location,
        }
    }

    pub fn at_end(block: Block, location: Location) -> Self {
        Self {
            before: None,
            ..Self::at_start(block, location)
        }
    }

    pub fn context(&self) -> Context {
        self.location.context()
    }

    /// The op whose region is being built in.
    pub fn parent(&self) -> Option<Op> {
        self.block.parent()
    }

    pub fn op<'a>(&self, name: &'a str) -> NewOp<'a> {
        NewOp::new(name, self.location, Some(*self))
    }

    /// Moves an op here.
    pub fn take(&self, op: Op) {
        unsafe { mlirOperationRemoveFromParent(op.live()) };
        self.insert(op);
    }

    /// Moves all of a block's ops here.
    pub fn take_ops(&self, from: Block) {
        unsafe { atomicsMoveOps(from.0, self.block.0, self.raw_before()) }
    }

    /// Copies an op here, with each value of `from` replaced by that of `to`.
    pub fn copy(&self, op: Op, from: &[Value], to: &[Value]) -> Op {
        assert_eq!(from.len(), to.len());
        let count = from.len() as isize;
        let copy =
            Op(unsafe { atomicsClone(op.0, count, from.as_ptr().cast(), to.as_ptr().cast()) });
        self.insert(copy);
        copy
    }

    fn insert(&self, op: Op) {
        unsafe { mlirBlockInsertOwnedOperationBefore(self.block.0, self.raw_before(), op.0) }
    }

    fn raw_before(&self) -> MlirOperation {
        self.before
            .map_or(MlirOperation { ptr: null_mut() }, Op::live)
    }
}

/// An op being described.
#[must_use]
pub struct NewOp<'a> {
    name: &'a str,
    location: Location,
    place: Option<Builder>,
    operands: Vec<Value>,
    results: Vec<Type>,
    attributes: Vec<MlirNamedAttribute>,
    successors: Vec<Block>,
    regions: usize,
}

impl<'a> NewOp<'a> {
    /// Without a place, the caller owns the op.
    pub fn new(name: &'a str, location: Location, place: Option<Builder>) -> Self {
        Self {
            name,
            location,
            place,
            operands: Vec::new(),
            results: Vec::new(),
            attributes: Vec::new(),
            successors: Vec::new(),
            regions: 0,
        }
    }

    pub fn operands(mut self, operands: &[Value]) -> Self {
        self.operands
            .extend(operands.iter().map(|value| Value(value.live())));
        self
    }

    /// Adds groups of operands, and the attribute that tells them apart.
    pub fn segments(self, groups: &[&[Value]]) -> Self {
        let sizes: Vec<i32> = groups.iter().map(|group| group.len() as i32).collect();
        let sizes = self.location.context().i32_array_attr(&sizes);
        (groups.iter().fold(self, |op, group| op.operands(group)))
            .attr("operandSegmentSizes", sizes)
    }

    pub fn results(mut self, types: &[Type]) -> Self {
        self.results.extend(types);
        self
    }

    /// Adds the attribute, if there is one.
    pub fn attr(mut self, name: &str, attr: impl Into<Option<Attr>>) -> Self {
        if let Some(Attr(attribute)) = attr.into() {
            let name = unsafe { mlirIdentifierGet(self.location.context().0, string_ref(name)) };
            self.attributes.push(MlirNamedAttribute { name, attribute });
        }
        self
    }

    pub fn flag(self, name: &str, present: bool) -> Self {
        let unit = present.then(|| self.location.context().unit_attr());
        self.attr(name, unit)
    }

    pub fn int(self, name: &str, bits: u32, value: i64) -> Self {
        let attr = self.location.context().int_attr(bits, value);
        self.attr(name, attr)
    }

    pub fn string(self, name: &str, text: &str) -> Self {
        let attr = self.location.context().string_attr(text);
        self.attr(name, attr)
    }

    pub fn successors(mut self, blocks: &[Block]) -> Self {
        self.successors.extend(blocks);
        self
    }

    /// Adds empty regions.
    pub fn regions(self, regions: usize) -> Self {
        Self { regions, ..self }
    }

    pub fn build(mut self) -> Op {
        let op = Op(unsafe {
            let mut regions: Vec<_> = (0..self.regions).map(|_| mlirRegionCreate()).collect();
            let mut state = mlirOperationStateGet(string_ref(self.name), self.location.0);
            let s = &raw mut state;
            let (operands, results) = (&self.operands, &self.results);
            mlirOperationStateAddOperands(s, operands.len() as isize, operands.as_ptr().cast());
            mlirOperationStateAddResults(s, results.len() as isize, results.as_ptr().cast());
            let (attributes, blocks) = (&mut self.attributes, &self.successors);
            mlirOperationStateAddAttributes(s, attributes.len() as isize, attributes.as_ptr());
            mlirOperationStateAddSuccessors(s, blocks.len() as isize, blocks.as_ptr().cast());
            mlirOperationStateAddOwnedRegions(s, regions.len() as isize, regions.as_mut_ptr());
            mlirOperationCreate(s)
        });
        if let Some(place) = self.place {
            place.insert(op);
        }
        op
    }

    /// Builds an op with one result.
    pub fn value(self, ty: Type) -> Value {
        self.results(&[ty]).build().result(0)
    }
}
