#![allow(unsafe_code)]

use crate::{Attr, Block, Op, Type, handle::*};
use melior::ir::ValueLike;
use mlir_sys::*;
use std::{ffi::c_void, iter::successors};

handle!(
    /// An op's result or a block's argument.
    Value(MlirValue)
);

impl Value {
    pub fn of(value: melior::ir::Value) -> Self {
        Self(value.to_raw())
    }

    pub fn ty(self) -> Type {
        Type(unsafe { mlirValueGetType(self.live()) })
    }

    pub fn set_type(self, ty: Type) {
        unsafe { mlirValueSetType(self.live(), ty.0) }
    }

    pub fn defining_op(self) -> Option<Op> {
        unsafe { mlirValueIsAOpResult(self.live()).then(|| Op(mlirOpResultGetOwner(self.live()))) }
    }

    /// Its position among its op's results or its block's arguments.
    pub fn position(self) -> usize {
        unsafe {
            match mlirValueIsAOpResult(self.live()) {
                true => mlirOpResultGetResultNumber(self.0) as usize,
                false => mlirBlockArgumentGetArgNumber(self.0) as usize,
            }
        }
    }

    /// The block that defines it.
    pub fn block(self) -> Option<Block> {
        match self.defining_op() {
            Some(op) => op.block(),
            None => Some(Block(unsafe { mlirBlockArgumentGetOwner(self.live()) })),
        }
    }

    /// The attribute of the constant op that defines it; for a splat, of one element.
    pub fn constant(self) -> Option<Attr> {
        let op = self.defining_op()?;
        match op.name() {
            "arith.constant" | "index.constant" => op.attr("value").map(Attr::splat_element),
            // Its attribute may be an integer of another width than its result.
            "llvm.mlir.constant" => {
                (op.attr("value")?.splat_element()).resized(self.ty().element())
            }
            _ => None,
        }
    }

    pub fn is_used(self) -> bool {
        self.users().next().is_some()
    }

    /// One op for each use.
    pub fn users(self) -> impl Iterator<Item = Op> {
        let present = |operand: MlirOpOperand| (!operand.ptr.is_null()).then_some(operand);
        let first = present(unsafe { mlirValueGetFirstUse(self.live()) });
        successors(first, move |&operand| {
            present(unsafe { mlirOpOperandGetNextUse(operand) })
        })
        .map(|operand| Op(unsafe { mlirOpOperandGetOwner(operand) }))
    }

    /// The values that it may be through selects and branches, or is a view of.
    pub fn sources(self) -> Option<Vec<Value>> {
        unsafe extern "C" fn push(value: MlirValue, sources: *mut c_void) {
            unsafe { (*sources.cast::<Vec<Value>>()).push(Value(value)) }
        }
        let mut sources = Vec::<Value>::new();
        unsafe { atomicsVisitSources(self.live(), push, (&raw mut sources).cast()) }
            .then_some(sources)
    }

    pub fn replace_with(self, other: Value) {
        if self != other {
            unsafe { mlirValueReplaceAllUsesOfWith(self.live(), other.live()) }
        }
    }

    /// Gives its present uses to what `derive` builds, which may itself use it.
    pub fn replace_with_derived(self, derive: impl FnOnce() -> Value) {
        let users: Vec<Op> = self.users().collect();
        let derived = derive();
        for user in users {
            unsafe { mlirOperationReplaceUsesOfWith(user.0, self.live(), derived.0) }
        }
    }
}
