//! Reads and writes the accesses of the `atomic` and `mem` dialects.

use super::Address;
use crate::{Operation, Ordering, Query, RmwKind, Scope, Space, internal};
use mlir_atomics_ir::{Builder, Error, NewOp, Op, Type, Value, ValueType};

#[derive(Clone)]
pub struct MemAccess {
    pub query: Query,
    pub address: Address,
    pub mask: Option<Value>,
    /// The value to store or apply, after the expected one of a compare-exchange.
    pub operands: Vec<Value>,
    pub alignment: Option<i64>,
}

/// Whether it is a `mem` op that touches or orders memory.
pub fn is_mem_atomic(op: Op) -> bool {
    let mnemonic = op.name().strip_prefix("mem.");
    matches!(
        mnemonic,
        Some("load" | "store" | "rmw" | "cmpxchg" | "update" | "fence")
    )
}

fn enumerator<T>(op: Op, name: &str, from_repr: fn(usize) -> Option<T>) -> T {
    let number = op
        .int_attr(name)
        .and_then(|number| from_repr(number as usize));
    number.expect("the verifier checks enumerations")
}

pub fn kind_of(op: Op) -> RmwKind {
    enumerator(op, "kind", RmwKind::from_repr)
}

pub fn fence_of(op: Op) -> Query {
    let ordering = enumerator(op, "ordering", Ordering::from_repr);
    let mut fence = Query::fence(ordering, enumerator(op, "scope", Scope::from_repr));
    if op.has(internal::WORKGROUP_MEMORY_ONLY) {
        fence.space = Space::Workgroup;
    }
    fence
}

pub fn build_fence(b: &Builder, fence: Query) -> Op {
    let op = ordered(b.op("mem.fence"), fence);
    op.flag(
        internal::WORKGROUP_MEMORY_ONLY,
        fence.space == Space::Workgroup,
    )
    .build()
}

fn ordered(op: NewOp, query: Query) -> NewOp {
    op.int("ordering", 32, query.ordering as i64)
        .int("scope", 32, query.scope as i64)
}

/// Whether some exit of the op's body has an `if`.
fn is_conditional(op: Op) -> bool {
    let has_condition = |exit: &Op| {
        matches!(exit.name(), "atomic.yield" | "mem.yield") && exit.operands().len() == 2
    };
    op.region(0).terminators().iter().any(has_condition)
}

impl MemAccess {
    /// Reads what does not depend on a target: the space is left unknown.
    pub fn of(op: Op) -> Result<Self, Error> {
        let (address, mut rest) = Address::of(op);
        let (operation, operand_count) = match op.name() {
            "mem.load" => (Operation::Load, 0),
            "mem.store" => (Operation::Store, 1),
            "mem.rmw" => (Operation::Rmw(kind_of(op)), 1),
            "mem.cmpxchg" => {
                let failure = enumerator(op, "failure_ordering", Ordering::from_repr);
                (
                    Operation::Cmpxchg {
                        failure,
                        weak: op.has("weak"),
                    },
                    2,
                )
            }
            _ => (
                Operation::Update {
                    conditional: is_conditional(op),
                },
                0,
            ),
        };
        let operands = rest.split_off(rest.len() - operand_count);
        let ty = operands
            .first()
            .copied()
            .unwrap_or_else(|| op.result(0))
            .ty();
        let ty = ty.value_type().map_err(|cause| op.error(cause))?;
        let promises = op.attr("promises").map_or(Vec::new(), |list| list.items());
        let query = Query {
            operation,
            ty,
            space: Space::Other,
            promises: promises
                .iter()
                .filter_map(|word| word.as_string()?.parse().ok())
                .collect(),
            volatile: op.has("is_volatile"),
            per_element: op.has("per_element"),
            vector_mask: rest.last().is_some_and(|mask| mask.ty().is_vector()),
            unused: op.is_unused(),
            seed: op.has("seed"),
            llvm_denormals: op.has(internal::LLVM_DENORMALS),
            keeps_denormals: op.has(internal::KEEPS_DENORMALS),
            write_only: op.has(internal::WRITE_ONLY),
            ..fence_of(op)
        };
        let (mask, alignment) = (rest.pop(), op.int_attr("alignment"));
        Ok(Self {
            query,
            address,
            mask,
            operands,
            alignment,
        })
    }

    /// Another access to the same address.
    pub fn with(&self, query: Query, operands: &[Value]) -> Self {
        let operands = operands.to_vec();
        Self {
            query,
            operands,
            ..self.clone()
        }
    }

    /// An access to an address that was derived from this one.
    pub fn moved(&self, address: Address) -> Self {
        Self {
            address,
            alignment: None,
            ..self.clone()
        }
    }

    /// Builds the `mem` op. That of an update gets an empty body.
    pub fn build(&self, b: &Builder) -> Op {
        self.describe(b, &format!("mem.{}", self.query.operation.name()))
            .build()
    }

    pub fn describe<'a>(&self, b: &Builder, name: &'a str) -> NewOp<'a> {
        let (context, query) = (b.context(), self.query);
        let base = [self.address.base];
        let mut groups = vec![&base[..], &self.address.indices, self.mask.as_slice()];
        groups.extend(self.operands.chunks(1));
        let promises: Vec<_> = query
            .promises
            .iter()
            .map(|p| context.string_attr(p.name()))
            .collect();
        let computes = matches!(query.operation, Operation::Update { .. })
            || query.kind().is_some_and(RmwKind::is_float);
        let op = ordered(b.op(name), query)
            .flag(internal::KEEPS_DENORMALS, query.keeps_denormals && computes)
            .segments(&groups)
            .results(&result_types(b, query.operation, query.ty))
            .flag("is_volatile", query.volatile)
            .flag("per_element", query.per_element)
            .attr(
                "promises",
                (!promises.is_empty()).then(|| context.array_attr(&promises)),
            )
            .attr(
                "alignment",
                self.alignment.map(|bytes| context.int_attr(64, bytes)),
            );
        match query.operation {
            Operation::Load => op.flag("seed", query.seed),
            Operation::Rmw(kind) => {
                (op.int("kind", 32, kind as i64)).flag(internal::WRITE_ONLY, query.write_only)
            }
            Operation::Cmpxchg { failure, weak } => op
                .int("failure_ordering", 32, failure as i64)
                .flag("weak", weak),
            Operation::Update { .. } => op.regions(1),
            Operation::Store | Operation::Fence => op,
        }
    }
}

pub fn result_types(b: &Builder, operation: Operation, ty: ValueType) -> Vec<Type> {
    let ty = b.context().value_type(ty);
    match operation {
        Operation::Store | Operation::Fence => vec![],
        Operation::Load | Operation::Rmw(_) => vec![ty],
        Operation::Cmpxchg { .. } => vec![ty, b.context().int_type(1)],
        Operation::Update { .. } => vec![ty, ty],
    }
}
