//! An op of a target's dialect, as its lowering sees it.

use crate::{analysis::Symbols, plan::Planner};
use mlir_atomics_dialects::{RmwKind, views::kind_of};
use mlir_atomics_ir::{Op, Value, ValueType};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum TargetOpKind {
    Load,
    Store,
    Rmw(RmwKind),
    Cmpxchg,
    Fence,
}

impl TargetOpKind {
    /// The op must be of a target's dialect.
    pub fn of(op: Op) -> Self {
        match op.name().rsplit('.').next() {
            Some("load") => Self::Load,
            Some("store") => Self::Store,
            Some("rmw") => Self::Rmw(kind_of(op)),
            Some("cmpxchg") => Self::Cmpxchg,
            _ => Self::Fence,
        }
    }
}

#[derive(Clone)]
pub struct TargetOp<'p> {
    /// Holds the words and encodings.
    pub op: Op,
    pub kind: TargetOpKind,
    pub ty: ValueType,
    /// The pointer, then any expected value, then any value to store or apply. A fence has none.
    pub operands: Vec<Value>,
    pub planner: &'p Planner,
    pub symbols: &'p Symbols,
}

impl TargetOp<'_> {
    /// The op's `order`, `failure_order`, `scope` or `space`.
    pub fn word(&self, attribute: &str) -> String {
        self.op.string_attr(attribute).unwrap_or_default()
    }
}
