//! `--convert-mem-to-target`: spells each legal `mem` op in its target's dialect.

mod addresses;
mod word_index;

use crate::{
    analysis::{AccessReader, Symbols},
    plan::{Action, Planner},
    setup::{ResolvedTarget, Settings, Targets},
};
use addresses::is_derived_address;
use mlir_atomics_dialects::{
    Operation, Query, internal,
    views::{LaneOp, MemAccess, fence_of, is_mem_atomic, result_types},
};
use mlir_atomics_ir::{Builder, Error, Op, Reported, Value, report_all};

pub fn convert_mem_to_target(root: Op, settings: &Settings) -> Result<(), Reported> {
    let (mut targets, mut reader) = (
        Targets::new(settings),
        AccessReader::new(root, settings.registry.vendors()),
    );
    let ops = targets.ops(root, |op| {
        is_mem_atomic(op)
            || is_derived_address(op)
            || op.name() == "atomic.modify"
            || LaneOp::of(op).is_some()
    })?;
    let (lane_ops, ops): (Vec<_>, Vec<_>) =
        ops.into_iter().partition(|&op| LaneOp::of(op).is_some());
    let (derived, atomics): (Vec<Op>, Vec<Op>) =
        ops.iter().partition(|&&op| is_derived_address(op));
    let planned = report_all(atomics.into_iter().map(|op| {
        let target = targets.of(op)?;
        Ok((op, legal_query(op, &target, &mut reader)?, target))
    }))?;

    let mut derived = report_all(derived.into_iter().map(|op| {
        let target = targets.of(op)?;
        let space = reader.space(op, op.operand(0), &target.planner);
        Ok((op, space.map_err(|cause| op.error(cause))?, target))
    }))?;

    let symbols = Symbols::default();
    // An address waits for the one that it is derived from.
    while let Some(&(first, ..)) = derived.first() {
        let is_ready = |op: Op| !op.operand(0).defining_op().is_some_and(is_derived_address);
        let (ready, waiting): (Vec<_>, Vec<_>) =
            derived.into_iter().partition(|&(op, ..)| is_ready(op));
        if ready.is_empty() {
            return Err(first.error("this address is derived from itself").into());
        }
        for (op, space, target) in ready {
            addresses::lower(op, space, &target, &symbols).map_err(|cause| op.error(cause))?;
        }
        derived = waiting;
    }
    for op in lane_ops {
        let target = targets.of(op)?.lowering.clone();
        let lower = |kind| target.lower_lane_op(kind, op, &symbols);
        let lowered = LaneOp::of(op).map_or(Ok(None), lower)?;
        let advice = || {
            op.error(format!(
                "{target} has no such subgroup operation; legalize with --merge-lanes=off"
            ))
        };
        op.replace_with(&lowered.ok_or_else(advice)?);
    }
    for (op, query, target) in planned {
        let access = (query.operation != Operation::Fence)
            .then(|| MemAccess::of(op))
            .transpose()?;
        let results = select(
            &Builder::before(op),
            &target.planner,
            query,
            access.as_ref(),
        );
        op.replace_with(&results.map_err(|cause| op.error(cause))?);
    }
    Ok(())
}

fn legal_query(op: Op, target: &ResolvedTarget, reader: &mut AccessReader) -> Result<Query, Error> {
    let planner = &target.planner;
    let (query, is_masked) = match op.name() {
        "atomic.modify" => {
            return Err(op.error("run --convert-atomic-to-mem and --legalize-mem first"));
        }
        "mem.fence" => (fence_of(op), false),
        _ => target
            .read(op, reader)
            .map(|access| (access.query.without_skipping(), access.mask.is_some()))?,
    };
    planner
        .plan(query)
        .map_err(|refusal| op.error(refusal.to_string()))?;
    match planner.rule(query).action {
        Action::Native | Action::Looping if !is_masked => Ok(query),
        _ => Err(op.error(format!(
            "this {query} is not one instruction on {}; run --legalize-mem first",
            planner.target
        ))),
    }
}

fn select(
    b: &Builder,
    planner: &Planner,
    query: Query,
    access: Option<&MemAccess>,
) -> Result<Vec<Value>, String> {
    let (context, sequence) = (b.context(), planner.sequence(query)?);
    if let Some(fence) = sequence.before {
        select(b, planner, fence, None)?;
    }
    let name = format!("{}.{}", planner.dialect(), query.operation.name());
    let mut op = (b.op(&name).string("target", &planner.target.to_string()))
        .results(&result_types(b, query.operation, query.ty))
        .attr(
            "kind",
            query.kind().map(|kind| context.int_attr(32, kind as i64)),
        )
        .flag(internal::WRITE_ONLY, query.write_only && query.unused)
        .flag(
            "weak",
            matches!(query.operation, Operation::Cmpxchg { weak: true, .. }),
        )
        .flag(
            "is_volatile",
            query.volatile && !sequence.encodings.contains_key("is_volatile"),
        );
    if let Some(access) = access {
        op = (op
            .operands(&access.address.operands())
            .operands(&access.operands))
        .attr(
            "alignment",
            access.alignment.map(|bytes| context.int_attr(64, bytes)),
        );
    }
    for (attribute, word) in &sequence.words {
        op = op.string(attribute, word);
    }
    for (attribute, value) in &sequence.encodings {
        op = match value.parse() {
            Ok(number) => op.int(attribute, 32, number),
            Err(_) if value.is_empty() => op.flag(attribute, true),
            Err(_) => op.string(attribute, value),
        };
    }
    let results = op.build().results();
    if let Some(fence) = sequence.after {
        select(b, planner, fence, None)?;
    }
    Ok(results)
}
