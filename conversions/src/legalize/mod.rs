//! `--legalize-mem`: carries out each op's plan, until only what the target has is left.
//!
//! `plan::parts` names the operations that each action needs, and the files here build them.

mod adapting;
mod as_update;
mod back_off;
mod carry;
mod constants;
mod decision;
mod extrema;
mod floats;
mod halves;
mod loops;
mod masks;
mod merge;
mod padding;
mod peers;
mod plain;
mod remarks;
mod retype;
mod skip;
mod split;
mod subword;

use crate::{
    analysis::{AccessReader, BodyChecker, Symbols, callee_name},
    plan::{Action, Outcome, Planner},
    rewrite::{BodyResult, SoftFloats, inline_body, on_part, zeros},
    setup::{Family, ResolvedTarget, Settings, Targets},
};
use adapting::Adapting;
use decision::Site;
use indexmap::IndexMap;
use mlir_atomics_dialects::{
    Operation, Query, internal,
    views::{MemAccess, fence_of, is_mem_atomic},
};
use mlir_atomics_ir::{Builder, Error, Op, Reported, Shape, Value};
use padding::pad_allocations;

/// Builds an update's body on an old value, which is the location's elements from the given one on.
type BuildBody<'a> = &'a dyn Fn(&Builder, Value, u32) -> BodyResult;

pub fn legalize_mem(root: Op, settings: &Settings) -> Result<(), Reported> {
    let mut targets = Targets::new(settings);
    legalize_intrinsics(root, settings, &mut targets)?;
    let mut reader = AccessReader::new(root, settings.registry.vendors());
    let mut checker = BodyChecker::new(settings.registry.vendors());
    let ops = targets.ops(root, |op| is_mem_atomic(op) || op.name() == "atomic.modify")?;
    let (needless, ops): (Vec<Op>, Vec<Op>) =
        (ops.into_iter()).partition(|&op| reader.is_needless_load(op, settings.plan.promises));
    let adapting = Adapting::new(&ops, settings);
    let plan_op = |op: Op| {
        let target = targets.of(op)?;
        let (written, may_trap) = query_of(op, &target, &mut reader, &mut checker)?;
        let mut site = Site {
            op,
            planner: &target.planner,
            may_trap,
            may_adapt: adapting.allows(op, &mut reader),
            reader: &mut reader,
        };
        let decision = site.decide(written, settings.merging);
        let plan = target.planner.plan(decision.query).map_err(|refusal| {
            let has_parts = op.name() == "mem.update" && written.ty.shape != Shape::Scalar;
            let is_elementwise = !has_parts || checker.check_elementwise(op).is_ok();
            (site.refusal(decision.query, &refusal, is_elementwise)).emit_error(op)
        })?;
        if settings.deny_loops && plan.outcome() == Outcome::Loop {
            return Err((site.denial(written, settings.merging, &decision, &plan)).emit_error(op));
        }
        if settings.explain && (!op.has(internal::COMBINED) || op.has(internal::STANDS_FOR_SITE)) {
            (site.remark(written, settings.merging, &decision, &plan)).emit_remark(op);
        }
        Ok((op, decision.query, decision.operand, target, plan))
    };
    // Every op is planned, so that every error is reported.
    let planned: Vec<Result<_, Reported>> = ops.into_iter().map(plan_op).collect();
    let planned = planned.into_iter().collect::<Result<Vec<_>, _>>()?;
    let widened = planned
        .iter()
        .filter(|(.., plan)| plan.reaches_whole_word());
    let bases = widened.map(|(op, _, _, target, _)| (op.operand(0), &target.planner));
    pad_allocations(root, bases.collect(), &checker.symbols)?;
    for &(op, query, operand, ref target, _) in &planned {
        if query.operation != Operation::Fence {
            let mut access = MemAccess {
                query,
                ..MemAccess::of(op)?
            };
            if let Some(bits) = operand {
                access.operands[0] = Builder::before(op).constant(op.result(0).ty(), bits);
            }
            rewrite(op, access, target, &checker.symbols);
        }
    }
    needless.into_iter().for_each(Op::erase);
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
            .families()
            .filter(|family| family.intrinsic_prefix.is_some()),
    );
    let mut groups = IndexMap::new();
    for op in targets.ops(root, |op| {
        families.iter().any(|family| is_intrinsic(op, family))
    })? {
        let target = targets.of(op)?;
        if is_intrinsic(op, target.lowering.family()) {
            let group = groups.entry(target.lowering.to_string());
            group.or_insert((target, Vec::new())).1.push(op);
        }
    }
    for (target, ops) in groups.values() {
        target.lowering.legalize_intrinsics(&target.planner, ops)?;
    }
    Ok(())
}

/// Also gives an op of its body that may trap.
fn query_of(
    op: Op,
    target: &ResolvedTarget,
    reader: &mut AccessReader,
    checker: &mut BodyChecker,
) -> Result<(Query, Option<Op>), Error> {
    match op.name() {
        "atomic.modify" => Err(op.error("run --convert-atomic-to-mem first")),
        "mem.fence" => Ok((fence_of(op), None)),
        "mem.update" => {
            let body = checker.check(op)?;
            if op.has("per_element") {
                checker.check_elementwise(op)?;
            }
            Ok((
                Query {
                    f32_math: body.f32_math,
                    ..target.read(op, reader)?.query
                },
                body.may_trap,
            ))
        }
        _ => Ok((target.read(op, reader)?.query, None)),
    }
}

fn rewrite(op: Op, mut access: MemAccess, target: &ResolvedTarget, symbols: &Symbols) {
    let planner = &target.planner;
    let (b, start, query) = (Builder::before(op), op.previous(), access.query);
    let conditional = query.operation == Operation::Update { conditional: true };
    let body = |b: &Builder, old: Value, first| {
        let inline = |b: &Builder, old| inline_body(b, op, old, conditional, symbols);
        on_part(b, op.result(0).ty(), old, first, inline)
    };
    let mask = access.mask.take_if(|_| !query.vector_mask);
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
    finish(op, start, target.lowering.soft_floats());
    op.erase();
}

/// Of the new ops between `start` and `end`, erases the dead ones, and softens the floats of loops.
fn finish(end: Op, start: Option<Op>, soft_floats: SoftFloats) {
    for op in end.since(start).into_iter().rev() {
        if op.is_unused() && op.is_pure() {
            op.erase();
        } else if op.regions().next().is_some() {
            soft_floats.soften(op);
        }
    }
}

/// Builds an access from what the target has. Gives the op's results, or none if they are unused.
fn lower(b: &Builder, planner: &Planner, access: &MemAccess, body: BuildBody) -> Vec<Value> {
    let mut results = match planner.rule(access.query).action {
        Action::Native | Action::Looping | Action::Reject => MemAccess {
            query: access.query.without_skipping(),
            ..access.clone()
        }
        .build(b)
        .results(),
        Action::Plain => plain::plain(b, planner, access, body),
        Action::Cast => retype::cast(b, planner, access),
        Action::Negate => retype::negate(b, planner, access),
        Action::AsInteger => floats::extremum(b, planner, access),
        Action::LoadForNan => extrema::load_for_nan(b, planner, access),
        Action::OneSided => extrema::one_sided(b, planner, access),
        Action::SignNan => extrema::in_loop(b, planner, access),
        Action::Carry => carry::add(b, planner, access),
        Action::Merge => merge::merge(b, planner, access),
        Action::Serial => merge::serial(b, planner, access, body),
        Action::Pad => floats::pad(b, planner, access),
        Action::PadInside => floats::pad_inside(b, planner, access),
        Action::Halves => halves::halves(b, planner, access),
        Action::AsVector => retype::as_vector(b, planner, access),
        Action::ByElement => masks::by_element(b, planner, access, body),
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
fn lower_instruction(b: &Builder, planner: &Planner, access: &MemAccess) -> Vec<Value> {
    lower(b, planner, access, &|_, old, _| BodyResult::always(old))
}
