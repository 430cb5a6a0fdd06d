//! The operations that each action needs. The legalizer builds exactly these.

use super::{Action, LoopPlan, Planner, Rule};
use mlir_atomics_dialects::{Merging, Operation, Promise, Query, RmwKind::*, Scope, Space};
use mlir_atomics_ir::ValueType;

/// The operations that an action turns its own into, the main one first.
pub fn of(planner: &Planner, Rule { query, action, .. }: Rule) -> Vec<Query> {
    match action {
        Action::Native | Action::Looping | Action::Plain | Action::Reject => vec![],
        Action::Cast => vec![as_int(query)],
        Action::Negate => vec![as_add(query)],
        Action::AsInteger => as_integers(query).into(),
        Action::LoadForNan => load_for_nan_parts(query),
        Action::OneSided => {
            let retry = one_sided_loop(planner, query);
            [vec![on_winning_side(query)], retry.parts()].concat()
        }
        Action::SignNan => vec![as_update(query)],
        Action::Carry => vec![word_add(query)],
        Action::Merge => vec![alone(query)],
        Action::Serial => serial_parts(planner, query),
        Action::Pad => vec![as_pair(query)],
        Action::PadInside => padded_and_alone(query).into(),
        Action::Halves => halves(query).into(),
        Action::AsVector => vec![as_vector(query)],
        Action::ByElement => {
            let whole = with_every_element(planner, query);
            [element(query)].into_iter().chain(whole).collect()
        }
        Action::Split => vec![piece(query)],
        Action::Widen => word_parts(planner, query),
        Action::Loop => LoopPlan::for_update(planner, query).parts(),
        Action::Skip => vec![as_conditional(query)],
        Action::LoadFirst => rmw_and_load(query).into(),
    }
}

pub fn as_int(query: Query) -> Query {
    query.becomes(query.operation, query.ty.as_int())
}

pub fn as_add(query: Query) -> Query {
    let kind = if query.ty.is_float() { Fadd } else { Add };
    Query {
        operation: Operation::Rmw(kind),
        ..query
    }
}

pub fn as_pair(query: Query) -> Query {
    Query {
        ty: query.ty.with_lanes(2),
        per_element: true,
        contiguous: false,
        ..with_word_scope(query)
    }
}

/// The operations for an element whose word lies inside its memref, and for one whose word does not.
pub fn padded_and_alone(query: Query) -> [Query; 2] {
    let query = Query {
        contiguous: false,
        ..alone(query)
    };
    [query.assuming(Promise::FloatNeighbour), query]
}

/// The updates of the low and the high half. An add finds its carry from the low half's old value.
pub fn halves(query: Query) -> [Query; 2] {
    let high = Query {
        contiguous: false,
        ..(query.without_skipping()).becomes(query.operation, ValueType::int(32))
    };
    let unused = query.kind() != Some(Add);
    [Query { unused, ..high }, high]
}

/// Threads outside the access's scope may own the other bytes of its word, and the access must be
/// atomic with theirs too. So it gets the scope of all that share its memory, up to the device.
fn with_word_scope(query: Query) -> Query {
    let owners = match query.space {
        Space::Workgroup => Scope::Workgroup,
        Space::ClusterShared => Scope::Cluster,
        _ => Scope::Device,
    };
    Query {
        scope: query.scope.max(owners),
        // What a load sees of other workgroups' bytes is only a guess.
        seed: query.seed || (query.scope <= Scope::Workgroup && owners > Scope::Workgroup),
        ..query
    }
}

/// The operations for an operand without, and with, its sign bit.
pub fn as_integers(query: Query) -> [Query; 2] {
    let kinds = match query.kind() {
        Some(Fmax | Fmaximum) => [Max, Umin],
        _ => [Min, Umax],
    };
    kinds.map(|kind| query.becomes(Operation::Rmw(kind), query.ty.as_int()))
}

/// The access with no load or merging of its own in front.
pub fn after_load(query: Query) -> Query {
    alone(query.without_skipping())
}

/// One instruction on the access's bits.
fn bare(query: Query, operation: Operation) -> Query {
    after_load(query).becomes(operation, query.ty.as_int())
}

/// A load that may give any value that the memory has had during the kernel.
pub fn any_load(query: Query) -> Query {
    Query {
        unused: false,
        seed: true,
        ..bare(query, Operation::Load)
    }
}

/// `fmin` and `fmax` must replace a NaN, which takes a loop.
fn load_for_nan_parts(query: Query) -> Vec<Query> {
    let query = after_load(query);
    let over_nan = matches!(query.kind(), Some(Fmin | Fmax)).then(|| as_update(query));
    let always = as_integers(query).into_iter().chain([any_load(query)]);
    always.chain(over_nan).collect()
}

/// The instruction that is a float maximum on positive numbers, or a minimum on negative ones, and
/// that changes nothing of the other sign.
pub fn on_winning_side(query: Query) -> Query {
    let kind = match query.kind() {
        Some(Fmax | Fmaximum) => Umax,
        _ => Max,
    };
    Query {
        unused: false,
        ..bare(query, Operation::Rmw(kind))
    }
}

pub fn one_sided_loop(planner: &Planner, query: Query) -> LoopPlan {
    LoopPlan::new(planner, alone(query), true, true)
}

pub fn as_update(query: Query) -> Query {
    query.becomes(Operation::Update { conditional: false }, query.ty)
}

/// The add on a narrow value's word. Its old value shows the carries.
pub fn word_add(query: Query) -> Query {
    Query {
        ty: ValueType::int(32),
        unused: false,
        contiguous: false,
        ..bare(with_word_scope(query), query.operation)
    }
}

pub fn alone(query: Query) -> Query {
    Query {
        merging: Merging::Off,
        ..query
    }
}

fn serial_parts(planner: &Planner, query: Query) -> Vec<Query> {
    [vec![alone(query)], serial_loop(planner, query).parts()].concat()
}

/// The exchange is strong, so that the bits found tell every lane whether it wrote.
pub fn serial_loop(planner: &Planner, query: Query) -> LoopPlan {
    LoopPlan::new(
        planner,
        alone(query),
        query.operation == Operation::Update { conditional: true },
        false,
    )
}

/// Halves keep their alignment. Any other length goes element by element.
pub fn piece(query: Query) -> Query {
    match query.ty.lanes() {
        lanes if lanes.is_power_of_two() => with_lanes(query, (lanes / 2).max(1)),
        _ => element(query),
    }
}

pub fn element(query: Query) -> Query {
    with_lanes(query, 1)
}

/// A complex access as one of a vector of its parts.
pub fn as_vector(query: Query) -> Query {
    Query {
        ty: query.ty.with_lanes(2),
        contiguous: false,
        ..query
    }
}

/// The access for a vector mask that is all true, if the target then takes several elements at once.
pub fn with_every_element(planner: &Planner, query: Query) -> Option<Query> {
    let whole = Query {
        vector_mask: false,
        ..query
    };
    let is_no_gain = |rule: &Rule| rule.action == Action::Plain || rule.query.ty.lanes() == 1;
    let plan = planner.plan(whole).ok()?;
    let after_splits = plan
        .steps
        .iter()
        .find(|rule| rule.action != Action::Split)?;
    (!is_no_gain(after_splits)).then_some(whole)
}

fn with_lanes(query: Query, lanes: u32) -> Query {
    let ty = query.ty.with_lanes(lanes);
    Query {
        ty,
        per_element: lanes > 1,
        vector_mask: false,
        contiguous: false,
        short_alignment: (query.short_alignment).filter(|&bytes| bytes < ty.stored_bits() / 8),
        ..query
    }
}

pub fn on_word(query: Query) -> Query {
    let operation = match query.operation {
        Operation::Rmw(And | Or | Xor) => query.operation,
        Operation::Store | Operation::Rmw(_) => Operation::Update { conditional: false },
        other => other,
    };
    with_word_scope(query)
        .without_skipping()
        .becomes(operation, ValueType::int(32))
}

pub fn exchange_loop(planner: &Planner, query: Query) -> LoopPlan {
    LoopPlan::new(planner, on_word(query), false, false)
}

fn word_parts(planner: &Planner, query: Query) -> Vec<Query> {
    match query.operation {
        Operation::Cmpxchg { .. } => exchange_loop(planner, query).parts(),
        _ => vec![on_word(query)],
    }
}

pub fn as_conditional(query: Query) -> Query {
    query
        .without_skipping()
        .becomes(Operation::Update { conditional: true }, query.ty)
}

pub fn rmw_and_load(query: Query) -> [Query; 2] {
    let query = query.without_skipping().becomes(query.operation, query.ty);
    [
        query,
        Query {
            operation: Operation::Load,
            unused: false,
            ..query
        },
    ]
}
