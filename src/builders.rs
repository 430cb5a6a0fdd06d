//! Typed builders of the `atomic` and `mem` ops. Each gives an operation to append to a block.

use crate::{Ordering, Promise, RmwKind, Scope};
use melior::{
    Context,
    ir::{
        Attribute, Identifier, Location, Operation, Region, Type, Value, ValueLike,
        attribute::{ArrayAttribute, DenseI32ArrayAttribute, IntegerAttribute, StringAttribute},
        operation::OperationBuilder,
        r#type::IntegerType,
    },
};
use mlir_atomics_dialects::{Promises, atomic_dialect, mem_dialect};

/// An address with an ordering and a scope, from which to build an atomic.
///
/// The verifier, not the builder, refuses what does not fit, such as a `release` load.
///
/// ```
/// use mlir_atomics::melior::ir::{Block, BlockLike, Location, Type, ValueLike, operation::OperationLike};
/// use mlir_atomics::{Access, Ordering, Promise, RmwKind, Scope};
///
/// let context = mlir_atomics::context();
/// let here = Location::new(&context, "model.py", 12, 5);
/// let types = ["!llvm.ptr<1>", "f32"].map(|ty| (Type::parse(&context, ty).unwrap(), here));
/// let block = Block::new(&types);
/// let (sum, term) = (block.argument(0)?.into(), block.argument(1)?.into());
///
/// let access = Access::new(&context, Ordering::Relaxed, Scope::Device, sum, &[], here);
/// let add = block.append_operation(access.assume(Promise::Reassoc).rmw(RmwKind::Fadd, term));
/// assert!(add.verify());
/// assert_eq!(add.result(0)?.r#type(), term.r#type());
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Debug)]
#[must_use]
pub struct Access<'c, 'a> {
    context: &'c Context,
    location: Location<'c>,
    ordering: Ordering,
    scope: Scope,
    base: Value<'c, 'a>,
    indices: Vec<Value<'c, 'a>>,
    mask: Option<Value<'c, 'a>>,
    promises: Promises,
    flags: Vec<&'static str>,
}

impl<'c, 'a> Access<'c, 'a> {
    /// `base` is a memref with its indices, or an `!llvm.ptr` with none.
    pub fn new(
        context: &'c Context,
        ordering: Ordering,
        scope: Scope,
        base: Value<'c, 'a>,
        indices: &[Value<'c, 'a>],
        location: Location<'c>,
    ) -> Self {
        let (indices, promises) = (indices.to_vec(), Promises::default());
        Self {
            context,
            location,
            ordering,
            scope,
            base,
            indices,
            mask: None,
            promises,
            flags: Vec::new(),
        }
    }

    /// Only where this `i1` is true. With [`Self::per_element`], it may be a vector of one `i1` for
    /// each element.
    pub fn mask(self, mask: Value<'c, 'a>) -> Self {
        Self {
            mask: Some(mask),
            ..self
        }
    }

    /// With one more promise.
    pub fn assume(self, promise: Promise) -> Self {
        Self {
            promises: self.promises.with(promise),
            ..self
        }
    }

    /// Indivisible only over each element of its vector, or each part of its complex number.
    pub fn per_element(self) -> Self {
        self.flag("per_element")
    }

    /// Kept as it is written. Only `mem` ops can be volatile, so [`Self::modify`] must not follow.
    pub fn volatile(self) -> Self {
        self.flag("is_volatile")
    }

    /// An `atomic.modify`, whose results are the old and the new value. The body's one argument is
    /// the old value, and it ends in [`atomic_yield`].
    pub fn modify(self, ty: Type<'c>, body: Region<'c>) -> Operation<'c> {
        finish(
            self.start("atomic.modify", &[])
                .add_results(&[ty, ty])
                .add_regions([body]),
        )
    }

    /// A `mem.load`.
    pub fn load(self, ty: Type<'c>) -> Operation<'c> {
        finish(self.start("mem.load", &[]).add_results(&[ty]))
    }

    /// A `mem.store`.
    pub fn store(self, value: Value<'c, '_>) -> Operation<'c> {
        finish(self.start("mem.store", &[value]))
    }

    /// A `mem.rmw`, whose result is the old value.
    pub fn rmw(self, kind: RmwKind, value: Value<'c, '_>) -> Operation<'c> {
        let kind = enumerator(self.context, "kind", kind as i64);
        finish(
            self.start("mem.rmw", &[value])
                .add_attributes(&[kind])
                .add_results(&[value.r#type()]),
        )
    }

    /// A strong `mem.cmpxchg`, whose results are the value found and whether it wrote.
    pub fn cmpxchg(
        self,
        expected: Value<'c, '_>,
        new: Value<'c, '_>,
        failure: Ordering,
    ) -> Operation<'c> {
        let failure = enumerator(self.context, "failure_ordering", failure as i64);
        let results = [new.r#type(), IntegerType::new(self.context, 1).into()];
        finish(
            self.start("mem.cmpxchg", &[expected, new])
                .add_attributes(&[failure])
                .add_results(&results),
        )
    }

    /// A `mem.cmpxchg` that may fail although the bits match.
    pub fn cmpxchg_weak(
        self,
        expected: Value<'c, '_>,
        new: Value<'c, '_>,
        failure: Ordering,
    ) -> Operation<'c> {
        self.flag("weak").cmpxchg(expected, new, failure)
    }

    fn flag(mut self, name: &'static str) -> Self {
        self.flags.retain(|&flag| flag != name);
        self.flags.push(name);
        self
    }

    fn start(&self, name: &str, values: &[Value<'c, '_>]) -> OperationBuilder<'c> {
        let context = self.context;
        let named = |name, attribute| (Identifier::new(context, name), attribute);
        let mut segments = vec![1, self.indices.len() as i32, self.mask.is_some().into()];
        segments.resize(3 + values.len(), 1);
        let promises = Vec::from_iter(
            self.promises
                .iter()
                .map(|promise| StringAttribute::new(context, promise.name()).into()),
        );
        let mut attributes = vec![named(
            "operandSegmentSizes",
            DenseI32ArrayAttribute::new(context, &segments).into(),
        )];
        attributes.extend(
            self.flags
                .iter()
                .map(|flag| named(flag, Attribute::unit(context))),
        );
        attributes.extend(
            (!promises.is_empty())
                .then(|| named("promises", ArrayAttribute::new(context, &promises).into())),
        );
        ordered(context, name, self.ordering, self.scope, self.location)
            .add_operands(&[self.base])
            .add_operands(&self.indices)
            .add_operands(self.mask.as_slice())
            .add_operands(values)
            .add_attributes(&attributes)
    }
}

/// An `atomic.yield`. With a condition, it writes only where that is true.
pub fn atomic_yield<'c>(
    context: &'c Context,
    value: Value<'c, '_>,
    condition: Option<Value<'c, '_>>,
    location: Location<'c>,
) -> Operation<'c> {
    finish(
        operation(context, "atomic.yield", location)
            .add_operands(&[value])
            .add_operands(condition.as_slice()),
    )
}

/// A `mem.fence`.
pub fn fence<'c>(
    context: &'c Context,
    ordering: Ordering,
    scope: Scope,
    location: Location<'c>,
) -> Operation<'c> {
    finish(ordered(context, "mem.fence", ordering, scope, location))
}

fn operation<'c>(context: &'c Context, name: &str, location: Location<'c>) -> OperationBuilder<'c> {
    for dialect in [atomic_dialect(), mem_dialect()] {
        dialect.load_dialect(context);
    }
    OperationBuilder::new(name, location)
}

fn ordered<'c>(
    context: &'c Context,
    name: &str,
    ordering: Ordering,
    scope: Scope,
    location: Location<'c>,
) -> OperationBuilder<'c> {
    let attributes = [
        enumerator(context, "ordering", ordering as i64),
        enumerator(context, "scope", scope as i64),
    ];
    operation(context, name, location).add_attributes(&attributes)
}

fn enumerator<'c>(
    context: &'c Context,
    name: &str,
    number: i64,
) -> (Identifier<'c>, Attribute<'c>) {
    (
        Identifier::new(context, name),
        IntegerAttribute::new(IntegerType::new(context, 32).into(), number).into(),
    )
}

fn finish(builder: OperationBuilder) -> Operation {
    builder
        .build()
        .expect("only inferring result types can fail")
}
