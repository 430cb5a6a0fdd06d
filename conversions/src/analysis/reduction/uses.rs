//! What the check of `reduction` needs to read. MLIR and LLVM modules each answer it.

use crate::analysis::Program;
use mlir_atomics_ir::NameSet;
use std::sync::LazyLock;

pub trait MemoryUses: Program {
    /// `None` for an op of which only its effects are known.
    fn use_of(&self, op: Self::Op) -> Option<Use<Self::Value>>;

    /// The operands through which such an op may reach memory.
    fn addresses(&self, op: Self::Op) -> Vec<Self::Value>;

    fn derivation(&self, value: Self::Value) -> Derivation<Self>;

    /// The pointer that this one is a cast of, or a constant number of bytes after.
    fn constant_step(&self, value: Self::Value) -> Option<(Self::Value, i64)>;
}

/// What an op does with memory.
pub enum Use<Value> {
    Nothing,
    /// A relaxed update that is not volatile, and whose results are unused. Two updates have the
    /// same operation if they have the same text here.
    Update(Value, String),
    /// The load that stands for such an update where it does not write.
    Unwritten(Value),
    /// Any other access that orders nothing.
    Access(Value),
    /// A store of something that may hold an address.
    StoresAddress {
        address: Value,
        stored: Value,
    },
    /// An atomic that acquires or releases.
    Ordered,
    WorkgroupFence,
}

/// The indices that lead to a part of a struct or an array. It is empty for the whole.
pub type Field = Vec<i64>;

/// The indices of an offset, with `None` for each that is not a constant.
pub type Offset = Vec<Option<i64>>;

/// One step back from an address, or from a value that holds one.
pub enum Derivation<P: Program + ?Sized> {
    /// It names no memory: it is null, undefined or only a number.
    Nothing,
    /// The address of a variable of the module.
    Variable(String),
    /// It is one of these.
    Choice(Vec<P::Value>),
    /// It points into the same memory as one of these. With none, it is where that memory starts.
    Within(Vec<P::Value>),
    Offset(P::Value, Offset),
    Parameter(P::Function, usize),
    Result {
        call: P::Op,
        callee: P::Function,
        position: usize,
    },
    LoadedFrom(P::Value),
    Extracted(P::Value, Field),
    Inserted {
        whole: P::Value,
        field: Field,
        /// `None` for a number.
        part: Option<P::Value>,
    },
}

/// Whether an op or an intrinsic takes an address, and neither reads nor writes there.
pub fn is_hint(name: &str) -> bool {
    static HINTS: LazyLock<NameSet> = LazyLock::new(|| {
        NameSet::new(
            "{affine,memref}.prefetch llvm.{,intr.}{assume,dbg,invariant,lifetime,prefetch}.*",
        )
    });
    HINTS.contains(name)
}
