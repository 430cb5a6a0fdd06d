#![allow(unsafe_code)]

use crate::{Attr, Block, Context, Location, Region, Value, handle::*};
use melior::ir::operation::OperationLike;
use mlir_sys::*;
use std::ffi::c_void;

handle!(
    /// An operation.
    Op(MlirOperation),
    mlirOperationPrint
);

impl Op {
    pub fn of_module(module: &melior::ir::Module) -> Self {
        Self(module.as_operation().to_raw())
    }

    pub fn of<'c: 'a, 'a>(operation: &impl OperationLike<'c, 'a>) -> Self {
        Self(operation.to_raw())
    }

    pub fn name(&self) -> &str {
        let name = unsafe { bytes(mlirIdentifierStr(mlirOperationGetName(self.live()))) };
        str::from_utf8(name).unwrap_or_default()
    }

    pub fn dialect(&self) -> &str {
        self.name().split('.').next().unwrap_or_default()
    }

    pub fn context(self) -> Context {
        Context(unsafe { mlirOperationGetContext(self.live()) })
    }

    pub fn location(self) -> Location {
        Location(unsafe { mlirOperationGetLocation(self.live()) })
    }

    pub fn set_location(self, location: Location) {
        unsafe { mlirOperationSetLocation(self.live(), location.0) }
    }

    pub fn operands(self) -> Vec<Value> {
        let count = unsafe { mlirOperationGetNumOperands(self.live()) };
        (0..count)
            .map(|i| Value(unsafe { mlirOperationGetOperand(self.live(), i) }))
            .collect()
    }

    pub fn operand(self, index: usize) -> Value {
        assert!((index as isize) < unsafe { mlirOperationGetNumOperands(self.live()) });
        Value(unsafe { mlirOperationGetOperand(self.live(), index as isize) })
    }

    pub fn set_operands(self, operands: &[Value]) {
        unsafe {
            mlirOperationSetOperands(
                self.live(),
                operands.len() as isize,
                operands.as_ptr().cast(),
            );
        }
    }

    pub fn results(self) -> Vec<Value> {
        let count = unsafe { mlirOperationGetNumResults(self.live()) };
        (0..count)
            .map(|i| Value(unsafe { mlirOperationGetResult(self.live(), i) }))
            .collect()
    }

    pub fn result(self, index: usize) -> Value {
        assert!((index as isize) < unsafe { mlirOperationGetNumResults(self.live()) });
        Value(unsafe { mlirOperationGetResult(self.live(), index as isize) })
    }

    pub fn is_unused(self) -> bool {
        !self.results().iter().any(|result| result.is_used())
    }

    pub fn regions(self) -> impl Iterator<Item = Region> {
        let count = unsafe { mlirOperationGetNumRegions(self.live()) };
        (0..count).map(move |i| Region(unsafe { mlirOperationGetRegion(self.live(), i) }))
    }

    pub fn region(self, index: usize) -> Region {
        self.regions().nth(index).expect("the op has that region")
    }

    /// The ops directly in its regions.
    pub fn children(self) -> impl Iterator<Item = Op> {
        self.regions().flat_map(Region::blocks).flat_map(Block::ops)
    }

    pub fn successors(self) -> Vec<Block> {
        let count = unsafe { mlirOperationGetNumSuccessors(self.live()) };
        (0..count)
            .map(|i| Block(unsafe { mlirOperationGetSuccessor(self.live(), i) }))
            .collect()
    }

    pub fn block(self) -> Option<Block> {
        unsafe { Block::from_raw(mlirOperationGetBlock(self.live())) }
    }

    pub fn parent(self) -> Option<Op> {
        unsafe { Op::from_raw(mlirOperationGetParentOperation(self.live())) }
    }

    /// The op itself, then the ops around it from the inside out.
    pub fn ancestors(self) -> impl Iterator<Item = Op> {
        std::iter::successors(Some(self), |op| op.parent())
    }

    pub fn next(self) -> Option<Op> {
        unsafe { Op::from_raw(mlirOperationGetNextInBlock(self.live())) }
    }

    pub fn previous(self) -> Option<Op> {
        unsafe { Op::from_raw(atomicsPreviousOp(self.live())) }
    }

    /// The ops before this one and after `start`, which is `None` for the start of the block.
    pub fn since(self, start: Option<Op>) -> Vec<Op> {
        let earlier = std::iter::successors(self.previous(), |op| op.previous());
        let mut ops: Vec<Op> = earlier.take_while(|&op| Some(op) != start).collect();
        ops.reverse();
        ops
    }

    pub fn attr(self, name: &str) -> Option<Attr> {
        unsafe {
            Attr::from_raw(mlirOperationGetAttributeByName(
                self.live(),
                string_ref(name),
            ))
        }
    }

    pub fn has(self, name: &str) -> bool {
        self.attr(name).is_some()
    }

    pub fn int_attr(self, name: &str) -> Option<i64> {
        self.attr(name)?.as_int()
    }

    pub fn string_attr(self, name: &str) -> Option<String> {
        self.attr(name)?.as_string()
    }

    /// Whether the attribute is an enumeration or a set of flags that holds one of the words.
    pub fn has_keyword(self, name: &str, words: &[&str]) -> bool {
        let own = self.attr(name).map_or(Vec::new(), Attr::keywords);
        own.iter().any(|word| words.contains(&word.as_str()))
    }

    pub fn attrs(self) -> Vec<(String, Attr)> {
        let count = unsafe { mlirOperationGetNumAttributes(self.live()) };
        (0..count)
            .map(|i| unsafe {
                let named = mlirOperationGetAttribute(self.live(), i);
                let name = text(mlirIdentifierStr(named.name));
                (name.into_owned(), Attr(named.attribute))
            })
            .collect()
    }

    pub fn set_attr(self, name: &str, attr: Attr) {
        unsafe { mlirOperationSetAttributeByName(self.live(), string_ref(name), attr.0) }
    }

    pub fn remove_attr(self, name: &str) {
        unsafe { mlirOperationRemoveAttributeByName(self.live(), string_ref(name)) };
    }

    /// Whether the op itself, apart from its regions, touches memory. `None` if it does not say.
    pub(crate) fn declares_memory_effects(self) -> Option<bool> {
        let answer = unsafe { atomicsDeclaredMemoryEffects(self.live()) };
        (answer >= 0).then_some(answer > 0)
    }

    /// Whether the op itself, apart from its regions, may touch memory.
    pub fn has_own_effects(self) -> bool {
        self.declares_memory_effects() != Some(false)
    }

    /// Whether an affine map or set of its own divides by anything but a positive constant.
    pub(crate) fn has_affine_division_by_unknown(self) -> bool {
        unsafe { atomicsHasAffineDivisionByUnknown(self.live()) }
    }

    /// A name for each reference to a symbol in or under it. `None` if an unknown op may hide some.
    pub fn symbol_uses(self) -> Option<Vec<String>> {
        unsafe extern "C" fn push(name: MlirStringRef, names: *mut c_void) {
            unsafe { (*names.cast::<Vec<String>>()).push(text(name).into()) }
        }
        let mut names = Vec::<String>::new();
        unsafe { atomicsVisitSymbolUses(self.live(), push, (&raw mut names).cast()) }
            .then_some(names)
    }

    /// Whether upstream says that it touches no memory and cannot trap. That is enough to erase it
    /// when it is unused. To run it on another path, ask `is_speculatable`.
    pub fn is_pure(self) -> bool {
        unsafe { atomicsIsPure(self.live()) }
    }

    pub fn is_elementwise(self) -> bool {
        unsafe { atomicsIsElementwise(self.live()) }
    }

    /// Reports what is wrong as diagnostics.
    pub fn verify(self) -> bool {
        unsafe { mlirOperationVerify(self.live()) }
    }

    /// The ops in and under this one that `keep` accepts, inner ones first.
    pub fn collect(self, mut keep: impl FnMut(Op) -> bool) -> Vec<Op> {
        let mut found = Vec::new();
        self.walk(|op| found.extend(keep(op).then_some(op)));
        found
    }

    /// Visits every op in and under this one, inner ones first. `visit` must not erase any.
    pub fn walk<F: FnMut(Op)>(self, mut visit: F) {
        unsafe extern "C" fn call<F: FnMut(Op)>(
            op: MlirOperation,
            visit: *mut c_void,
        ) -> MlirWalkResult {
            unsafe { (*visit.cast::<F>())(Op(op)) };
            MlirWalkResult_MlirWalkResultAdvance
        }
        let order = MlirWalkOrder_MlirWalkPostOrder;
        unsafe { mlirOperationWalk(self.live(), Some(call::<F>), (&raw mut visit).cast(), order) }
    }

    /// The operands of the op and of the ops under it, apart from values defined under it.
    pub fn inputs(self) -> Vec<Value> {
        let mut inputs = self.operands();
        let is_inner = |value: &Value| {
            let owner = value.block().and_then(Block::parent);
            owner.is_some_and(|owner| owner.ancestors().any(|op| op == self))
        };
        for child in self.children() {
            child.walk(|op| inputs.extend(op.operands().into_iter().filter(|v| !is_inner(v))));
        }
        inputs
    }

    /// Gives the results' uses to `values`, and erases the op. Results past them must be unused.
    pub fn replace_with(self, values: &[Value]) {
        for (result, &value) in self.results().into_iter().zip(values) {
            result.replace_with(value);
        }
        self.erase();
    }

    pub fn erase_unreachable_blocks(self) {
        unsafe { atomicsEraseUnreachableBlocks(self.live()) }
    }

    /// Changes the memory space of every memref type in and under the op.
    pub fn map_memory_spaces<F: FnMut(Option<Attr>) -> Option<Attr>>(self, mut map: F) {
        unsafe extern "C" fn call<F: FnMut(Option<Attr>) -> Option<Attr>>(
            space: MlirAttribute,
            map: *mut c_void,
        ) -> MlirAttribute {
            unsafe { Attr::raw_or_null((*map.cast::<F>())(Attr::from_raw(space))) }
        }
        unsafe { atomicsMapMemorySpaces(self.live(), call::<F>, (&raw mut map).cast()) }
    }
}
