//! `--legalize-mem`: carries out each op's plan, until only what the target has is left.
//!
//! Each action has a function that names the operations which it needs, and one that builds them.

mod as_update;
mod floats;
mod loops;
mod merge;
mod plain;
mod retype;
mod skip;
mod split;
mod subword;

pub use split::slice;

use crate::{
    Action, Family, Operation, Outcome, Planner, Query, Rule, Settings, Symbols, Targets,
    access::{self, Access, Reader},
    bits::from_bits,
    body::{self, Checker, Step},
    explain,
    lanes::Kernels,
    padding::pad_allocations,
    symbols::callee_name,
};
use indexmap::IndexMap;
use mlir_atomics_dialects::ir::{Builder, Error, Op, Reported, Type, Value, report_all};

/// Builds an update's body on an old value, which is the location's elements from the given one on.
type Body<'a> = &'a dyn Fn(&Builder, Value, u32) -> Step;

pub fn legalize_mem(root: Op, settings: &Settings) -> Result<(), Reported> {
    let (mut targets, mut reader) = (Targets::new(settings), Reader::default());
    legalize_intrinsics(root, settings, &mut targets)?;
    let (mut checker, mut kernels) = (Checker::default(), Kernels::default());
    let ops = targets.ops(root, |op| {
        access::is_mem_atomic(op) || op.name() == "atomic.modify"
    })?;
    let planned = report_all(ops.into_iter().map(|op| {
        let planner = targets.planner(op)?;
        let (mut query, may_trap) = query_of(op, &planner, &mut reader, &mut checker)?;
        if !may_trap && kernels.allows_merging(op, &checker.symbols) {
            query.merging = settings.merging;
        }
        let plan = planner
            .plan(query)
            .map_err(|refusal| op.error(refusal.to_string()))?;
        if settings.deny_loops && plan.outcome() == Outcome::Loop {
            return Err(op.error(format!("--deny=cas-loop: {}", explain(&planner, &plan))));
        }
        if settings.explain {
            op.location().emit_remark(&explain(&planner, &plan));
        }
        Ok((op, query, planner, plan))
    }))?;
    let widened = planned
        .iter()
        .filter(|(.., plan)| plan.has(Action::Widen) || plan.has(Action::Pad));
    pad_allocations(
        widened.map(|(op, ..)| op.operand(0)).collect(),
        &checker.symbols,
    );
    for (op, query, planner, _) in planned {
        if query.operation != Operation::Fence {
            rewrite(
                op,
                Access {
                    query,
                    ..Access::of(op)?
                },
                &planner,
                &checker.symbols,
            );
        }
    }
    Ok(())
}

/// Hands each target the intrinsics of its own that a front end wrote.
fn legalize_intrinsics(
    root: Op,
    settings: &Settings,
    targets: &mut Targets,
) -> Result<(), Reported> {
    let is_intrinsic = |op: Op, family: &Family| {
        let name = match op.name() {
            "llvm.func" | "func.func" => op.string_attr("sym_name"),
            _ => callee_name(op),
        };
        family
            .intrinsic_prefix
            .zip(name)
            .is_some_and(|(prefix, name)| name.starts_with(prefix))
    };
    let families = Vec::from_iter(
        settings
            .families
            .iter()
            .filter(|family| family.intrinsic_prefix.is_some()),
    );
    let mut groups = IndexMap::new();
    for op in targets.ops(root, |op| {
        families.iter().any(|family| is_intrinsic(op, family))
    })? {
        let planner = targets.planner(op)?;
        if is_intrinsic(op, planner.target.family()) {
            groups
                .entry(planner.target.to_string())
                .or_insert((planner, Vec::new()))
                .1
                .push(op);
        }
    }
    for (planner, ops) in groups.values() {
        planner.target.legalize_intrinsics(planner, ops)?;
    }
    Ok(())
}

/// Also tells whether the op's body may trap.
fn query_of(
    op: Op,
    planner: &Planner,
    reader: &mut Reader,
    checker: &mut Checker,
) -> Result<(Query, bool), Error> {
    match op.name() {
        "atomic.modify" => Err(op.error("run --convert-atomic-to-mem first")),
        "mem.fence" => Ok((access::fence_of(op), false)),
        "mem.update" => {
            let body = checker.check(op)?;
            if op.has("per_element") {
                checker.check_elementwise(op)?;
            }
            Ok((
                Query {
                    f32_math: body.f32_math,
                    ..reader.read(op, planner)?.query
                },
                body.may_trap,
            ))
        }
        _ => Ok((reader.read(op, planner)?.query, false)),
    }
}

fn rewrite(op: Op, mut access: Access, planner: &Planner, symbols: &Symbols) {
    let (b, start, query) = (Builder::before(op), op.previous(), access.query);
    let conditional = query.operation == Operation::Update { conditional: true };
    let body = |b: &Builder, old: Value, first| {
        let inline = |b: &Builder| body::inline_body(b, op, old, conditional, symbols);
        match old.ty() == op.result(0).ty() {
            true => inline(b),
            false => body::narrow(b, old, first, inline),
        }
    };
    let mask = access.mask.take();
    let lower = |b: &Builder| lower(b, planner, &access, &body);
    let results = match mask {
        None => lower(&b),
        Some(mask) => b.if_else(mask, lower, |b, types| {
            zeros(b, types, planner.sized(query.ty))
        }),
    };
    for (result, value) in op.results().into_iter().zip(results) {
        result.replace_with(value);
    }
    finish(op, start, planner);
    op.erase();
}

/// The results of a masked-off op on a value of type `ty`.
pub fn zeros(b: &Builder, types: &[Type], ty: mlir_atomics_dialects::ValueType) -> Vec<Value> {
    let zero = |&result: &Type| match result.element() {
        element if element.int_width().is_some() || element.float_width().is_some() => {
            b.constant(result, 0)
        }
        _ => from_bits(b, b.int(ty.stored_bits(), 0), ty),
    };
    types.iter().map(zero).collect()
}

/// Of the new ops between `start` and `end`, erases the dead ones, and softens the floats of loops.
fn finish(end: Op, start: Option<Op>, planner: &Planner) {
    for op in end.since(start).into_iter().rev() {
        if op.is_unused() && op.is_pure() {
            op.erase();
        } else if op.regions().next().is_some() {
            planner.soft_floats.soften(op);
        }
    }
}

/// The operations that an action turns its own into, the main one first.
pub fn parts(planner: &Planner, Rule { query, action, .. }: Rule) -> Vec<Query> {
    match action {
        Action::Native | Action::Looping | Action::Plain | Action::Reject => vec![],
        Action::Cast => vec![retype::as_int(query)],
        Action::Negate => vec![retype::as_add(query)],
        Action::AsInteger => floats::as_integers(query).into(),
        Action::Merge => vec![merge::alone(query)],
        Action::Serial => merge::serial_parts(planner, query),
        Action::Pad => vec![floats::as_pair(query)],
        Action::Split => vec![split::piece(query)],
        Action::Widen => subword::parts(planner, query),
        Action::Loop => loops::Loop::for_update(planner, query).parts(),
        Action::Skip => vec![skip::as_conditional(query)],
        Action::LoadFirst => skip::rmw_and_load(query).into(),
    }
}

/// Builds an access from what the target has. Gives the op's results, or none if they are unused.
fn lower(b: &Builder, planner: &Planner, access: &Access, body: Body) -> Vec<Value> {
    let mut results = match planner.rule(access.query).action {
        Action::Native | Action::Looping | Action::Reject => Access {
            query: access.query.settled(),
            ..access.clone()
        }
        .build(b)
        .results(),
        Action::Plain => plain::plain(b, planner, access, body),
        Action::Cast => retype::cast(b, planner, access),
        Action::Negate => retype::negate(b, planner, access),
        Action::AsInteger => floats::extremum(b, planner, access),
        Action::Merge => merge::merge(b, planner, access),
        Action::Serial => merge::serial(b, planner, access, body),
        Action::Pad => floats::pad(b, planner, access),
        Action::Split => split::split(b, planner, access, body),
        Action::Widen => subword::widen(b, planner, access, body),
        Action::Loop => loops::update(b, planner, access, body),
        Action::Skip => skip::skip(b, planner, access, body),
        Action::LoadFirst => skip::load_first(b, planner, access),
    };
    if access.query.unused {
        results.clear();
    }
    results
}

/// For an access that is no update.
fn lower_instruction(b: &Builder, planner: &Planner, access: &Access) -> Vec<Value> {
    lower(b, planner, access, &|_, old, _| Step::always(old))
}
