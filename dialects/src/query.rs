//! An atomic as the tables see it, without any IR.

use crate::{Ordering, Promise, Promises, RmwKind, Scope, Space};
use mlir_atomics_ir::ValueType;
use std::fmt;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Operation {
    Load,
    Store,
    Rmw(RmwKind),
    Cmpxchg {
        failure: Ordering,
        weak: bool,
    },
    /// A conditional one may end without writing.
    Update {
        conditional: bool,
    },
    Fence,
}

impl Operation {
    pub const NAMES: &[&str] = &["load", "store", "rmw", "cmpxchg", "update", "fence"];

    /// Its mnemonic in the `mem` dialect, and in the targets'.
    pub fn name(self) -> &'static str {
        match self {
            Self::Load => "load",
            Self::Store => "store",
            Self::Rmw(_) => "rmw",
            Self::Cmpxchg { .. } => "cmpxchg",
            Self::Update { .. } => "update",
            Self::Fence => "fence",
        }
    }
}

/// Whether neighbouring lanes that share an address may update it as one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Merging {
    Off,
    /// Where the legality table knows of a gain.
    Auto,
    On,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Query {
    pub operation: Operation,
    pub ty: ValueType,
    pub space: Space,
    pub ordering: Ordering,
    pub scope: Scope,
    pub promises: Promises,
    pub volatile: bool,
    pub per_element: bool,
    /// Its mask has a bit for each element.
    pub vector_mask: bool,
    /// Nothing reads its results.
    pub unused: bool,
    /// Its result is only tested, for the bit that it changes or for the new value's flags.
    pub tested: bool,
    /// The load is a loop's first guess.
    pub seed: bool,
    pub merging: Merging,
    /// Its code may adapt to contention, as `[contention]` of the mapping table says.
    pub may_adapt: bool,
    /// The address's alignment in bytes, if that is less than the size of the type.
    pub short_alignment: Option<u32>,
    pub exact_denormals: bool,
    /// It was LLVM's `f32` add or subtract, and nothing there allowed flushing subnormals.
    pub llvm_denormals: bool,
    /// It was a hand-written loop, whose `f32` arithmetic kept subnormals.
    pub keeps_denormals: bool,
    /// It was an instruction that gives no old value, so no acquire fence pairs with it.
    pub write_only: bool,
    /// An update's body computes on floats with the exponent range of `f32`.
    pub f32_math: bool,
    /// Its kernel was seen to break `reduction`, or to have something that rules that out.
    pub reduction_withheld: bool,
    /// It is one element of a memref whose last stride is 1.
    pub contiguous: bool,
    /// The kernels that reach it were seen to have no fence.
    pub unfenced: bool,
}

impl Query {
    /// A relaxed, device-scope access to global memory.
    pub fn new(operation: Operation, ty: ValueType) -> Self {
        Self {
            operation,
            ty,
            space: Space::Global,
            ordering: Ordering::Relaxed,
            scope: Scope::Device,
            promises: Promises::default(),
            volatile: false,
            per_element: false,
            vector_mask: false,
            unused: false,
            tested: false,
            seed: false,
            merging: Merging::Off,
            may_adapt: false,
            short_alignment: None,
            exact_denormals: false,
            llvm_denormals: false,
            keeps_denormals: false,
            write_only: false,
            f32_math: false,
            reduction_withheld: false,
            contiguous: false,
            unfenced: false,
        }
    }

    pub fn fence(ordering: Ordering, scope: Scope) -> Self {
        Self {
            ordering,
            scope,
            ..Self::new(Operation::Fence, ValueType::int(32))
        }
    }

    /// The same access as another operation, on a value that is indivisible.
    pub fn becomes(self, operation: Operation, ty: ValueType) -> Self {
        Self {
            operation,
            ty,
            per_element: false,
            tested: false,
            ..self
        }
    }

    /// Without the promises that allow skipping, so that an op which is already legal is not
    /// rewritten again.
    pub fn without_skipping(self) -> Self {
        let promises = (self.promises.without(Promise::SkipUnchanged)).without(Promise::Reduction);
        Self { promises, ..self }
    }

    pub fn assuming(self, promise: Promise) -> Self {
        let promises = self.promises.with(promise);
        Self { promises, ..self }
    }

    /// Whether it reads and may write, as one step.
    pub fn is_update(self) -> bool {
        !matches!(
            self.operation,
            Operation::Load | Operation::Store | Operation::Fence
        )
    }

    /// Whether `reduction` would be acted on, if it were promised.
    pub fn suits_reduction(self) -> bool {
        self.is_update()
            && self.is_relaxed_and_not_volatile()
            && self.unused
            && !self.reduction_withheld
    }

    /// Whether `reduction` is promised, and acted on.
    pub fn is_reduction(self) -> bool {
        self.promises.has(Promise::Reduction) && self.suits_reduction()
    }

    /// The promises that tables see: with what `reduction` allows, or without it if it is ignored.
    pub fn promises_in_force(self) -> Promises {
        match self.is_reduction() {
            true => self.promises.with(Promise::SkipUnchanged),
            false => self.promises.without(Promise::Reduction),
        }
    }

    pub fn kind(self) -> Option<RmwKind> {
        match self.operation {
            Operation::Rmw(kind) => Some(kind),
            _ => None,
        }
    }

    /// Only such an access may be skipped, or merged with another lane's.
    pub fn is_relaxed_and_not_volatile(self) -> bool {
        self.strongest_ordering() == Ordering::Relaxed && !self.volatile
    }

    /// Why no op can be written this way, if none can.
    pub fn contradiction(self) -> Option<&'static str> {
        use Ordering::{AcqRel, Acquire, Relaxed, Release};
        match (self.operation, self.ordering) {
            (Operation::Load, Release | AcqRel) => Some("a load cannot release"),
            (Operation::Store, Acquire | AcqRel) => Some("a store cannot acquire"),
            (Operation::Fence, Relaxed) => Some("a fence must order something"),
            (Operation::Cmpxchg { .. }, _) if self.per_element => {
                Some("a cmpxchg has one outcome, so it cannot be per_element")
            }
            _ => None,
        }
    }

    /// The ordering that covers a compare-exchange's failure too.
    pub fn strongest_ordering(self) -> Ordering {
        match self.operation {
            Operation::Cmpxchg { failure, .. } => self.ordering.join(failure),
            _ => self.ordering,
        }
    }
}

impl fmt::Display for Query {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let Self {
            ordering,
            scope,
            ty,
            space,
            ..
        } = self;
        let name = self.kind().map_or(self.operation.name(), RmwKind::name);
        write!(f, "{ordering} {scope}-scope {name}")?;
        match (self.operation, space) {
            (Operation::Fence, _) => Ok(()),
            (_, Space::Other) => write!(f, " of {ty} in this address space"),
            _ => write!(f, " of {ty} in {space} memory"),
        }
    }
}
