//! An atomic as the tables see it, without any IR.

use crate::{Ordering, Promise, Promises, RmwKind, Scope, Space, table::Facts};
use mlir_atomics_ir::{Float, Scalar, Shape, ValueType};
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
    /// Nothing reads its results.
    pub unused: bool,
    /// Its result is only tested, for the bit that it changes or for the new value's flags.
    pub tested: bool,
    /// The load is a loop's first guess.
    pub seed: bool,
    pub merging: Merging,
    pub misaligned: bool,
    pub exact_denormals: bool,
    /// An update's body computes on floats with the exponent range of `f32`.
    pub f32_math: bool,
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
            unused: false,
            tested: false,
            seed: false,
            merging: Merging::Off,
            misaligned: false,
            exact_denormals: false,
            f32_math: false,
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

    /// Without `skip_unchanged`, so that an op which is already legal is not rewritten again.
    pub fn without_skipping(self) -> Self {
        let promises = self.promises.without(Promise::SkipUnchanged);
        Self { promises, ..self }
    }

    pub fn kind(self) -> Option<RmwKind> {
        match self.operation {
            Operation::Rmw(kind) => Some(kind),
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

    /// Adds the words that the tables use for it. docs/architecture.md lists them.
    pub fn facts(self, facts: Facts) -> Facts {
        let order = self.strongest_ordering();
        let facts = facts
            .word(self.operation.name())
            .value("order", order)
            .value("scope", self.scope)
            .word_if(
                "releases",
                order.releases() && self.operation != Operation::Load,
            )
            .word_if(
                "acquires",
                order.acquires() && self.operation != Operation::Store,
            );
        if self.operation == Operation::Fence {
            return facts;
        }
        let is_relaxed_and_not_volatile = order == Ordering::Relaxed && !self.volatile;
        let is_f32 = matches!(self.ty.element, Scalar::Float(Float::F32 | Float::Bf16));
        let f32_math = self.f32_math || (is_f32 && self.kind().is_some_and(RmwKind::is_float));
        let promises = self.promises.iter().map(Promise::name);
        let words = promises.chain(self.kind().map(RmwKind::name));
        type_facts(self.ty, words.fold(facts, Facts::word))
            .word(self.space.name())
            .word_if(
                "may_skip",
                is_relaxed_and_not_volatile && self.promises.has(Promise::SkipUnchanged),
            )
            .word_if(
                "may_merge",
                is_relaxed_and_not_volatile && self.merging != Merging::Off,
            )
            .word_if(
                "must_merge",
                is_relaxed_and_not_volatile && self.merging == Merging::On,
            )
            .word_if("volatile", self.volatile)
            .word_if("per_element", self.per_element)
            .word_if("unused", self.unused)
            .word_if("f32_math", f32_math)
            .word_if("tested", self.tested)
            .word_if("seed", self.seed)
            .word_if("misaligned", self.misaligned)
            .word_if("exact_denormals", self.exact_denormals)
    }
}

fn type_facts(ty: ValueType, facts: Facts) -> Facts {
    let element = match ty.element {
        Scalar::Pointer { .. } => "ptr".into(),
        Scalar::Float(float) if float.bits() == 8 => "f8".into(),
        other => other.to_string(),
    };
    let facts = facts
        .value("bits", ty.stored_bits())
        .value("lanes", ty.lanes())
        .value("element", &element)
        .word_if("ragged", !ty.lanes().is_power_of_two());
    let fills_its_bytes = ty.element.bits() == ty.stored_bits();
    match (ty.shape, ty.element) {
        (Shape::Vector(_), _) => facts.word("vector"),
        (Shape::Complex, _) => facts.word("complex"),
        (_, Scalar::Int(_)) => (facts.word(element))
            .word_if("int", fills_its_bytes)
            .word_if("padded", !fills_its_bytes),
        _ => facts.word(element),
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
