//! `--convert-target-to-llvm`: has each target build its ops in the llvm dialect.

use mlir_atomics_conversions::{
    analysis::Symbols,
    plan::{Action, Planner},
    rewrite::Pointers,
    setup::{Settings, TargetOp, TargetOpKind, Targets},
};
use mlir_atomics_dialects::{Operation, Ordering, Promise, Query, Scope, Space, views::Address};
use mlir_atomics_ir::{Builder, Op, Reported, Shape, ValueType};

/// `on_lowered` gets each op of a target, and the ops that it has become.
pub fn convert_target_to_llvm(
    root: Op,
    settings: &Settings,
    mut on_lowered: Option<&mut dyn FnMut(Op, Vec<Op>)>,
) -> Result<(), Reported> {
    let (mut targets, symbols) = (Targets::new(settings), Symbols::default());
    let mut pointers = Pointers::default();
    let is_instruction = |op: Op| {
        settings
            .families()
            .any(|family| family.words.dialect == op.dialect())
    };
    for op in root.collect(is_instruction) {
        let target = op.string_attr("target").unwrap_or_default();
        let target = targets.named(&target).map_err(|cause| op.error(cause))?;
        let b = Builder::before(op);
        let target_op = read(&b, op, &target.planner, &symbols, &mut pointers)
            .map_err(|cause| op.error(cause))?;
        let start = op.previous();
        let results = target.lowering.lower(&b, &target_op)?;
        if let Some(on_lowered) = &mut on_lowered {
            on_lowered(op, op.since(start));
        }
        op.replace_with(&results);
    }
    Ok(())
}

fn read<'p>(
    b: &Builder,
    op: Op,
    planner: &'p Planner,
    symbols: &'p Symbols,
    pointers: &mut Pointers,
) -> Result<TargetOp<'p>, String> {
    if planner.dialect() != op.dialect() {
        return Err(format!("{} is no op of {}", op.name(), planner.target));
    }
    let (kind, ty, operands) = (TargetOpKind::of(op), ValueType::int(32), Vec::new());
    let mut target_op = TargetOp {
        op,
        kind,
        ty,
        operands,
        planner,
        symbols,
    };
    let mut space = Space::Generic;
    if kind != TargetOpKind::Fence {
        let values = Address::of(op).1;
        let typed = values.first().copied().unwrap_or_else(|| op.result(0));
        target_op.ty = planner.value_type(typed.ty())?;
        space = planner.space_spelled(&target_op.word("space"))?;
        let mut pointer = pointers.of(op, planner)?;
        if space != Space::Generic {
            let number = planner.number_of(space)?;
            if ![Some(0), Some(number)].contains(&pointer.ty().pointer_space()) {
                return Err(format!("the address is not in {space} memory"));
            }
            pointer = b.cast(
                "llvm.addrspacecast",
                pointer,
                b.context().pointer_type(number),
            );
        }
        target_op.operands = [&[pointer], &values[..]].concat();
    }
    match exists(&target_op, space) {
        true => Ok(target_op),
        false => Err(format!(
            "{} has no such instruction; write a mem op",
            planner.target
        )),
    }
}

/// Guards LLVM against ops that were written by hand.
fn exists(target_op: &TargetOp, space: Space) -> bool {
    let operation = match target_op.kind {
        TargetOpKind::Load => Operation::Load,
        TargetOpKind::Store => Operation::Store,
        TargetOpKind::Rmw(kind) => Operation::Rmw(kind),
        TargetOpKind::Cmpxchg => Operation::Cmpxchg {
            failure: Ordering::Relaxed,
            weak: false,
        },
        TargetOpKind::Fence => Operation::Fence,
    };
    let query = Query {
        space,
        scope: Scope::Workgroup,
        promises: Promise::ALL
            .iter()
            .copied()
            .filter(|p| target_op.op.has(p.name()))
            .collect(),
        per_element: target_op.ty.shape != Shape::Scalar,
        unused: target_op.op.is_unused(),
        ..Query::new(operation, target_op.ty)
    };
    matches!(
        target_op.planner.rule(query).action,
        Action::Native | Action::Looping
    )
}
