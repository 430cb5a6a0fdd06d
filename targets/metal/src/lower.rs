//! Calls the `air.atomic.*` intrinsics, in the form that the target's AIR version has.

use crate::Metal;
use mlir_atomics_conversions::setup::{TargetOp, TargetOpKind};
use mlir_atomics_dialects::RmwKind::{self, *};
use mlir_atomics_ir::{Attr, Builder, Error, Op, Predicate, Value};

pub fn lower(metal: &Metal, b: &Builder, target_op: &TargetOp) -> Result<Vec<Value>, Error> {
    let (context, op, operands) = (b.context(), target_op.op, &target_op.operands);
    let number = |value: i64| b.llvm_constant(context.int_type(32), value as u128);
    let encoded = |attribute| {
        let (planner, word) = (target_op.planner, target_op.word(attribute));
        let value = planner
            .mapped("operand", &word, &planner.facts())
            .and_then(|v| v.parse().ok());
        value
            .map(number)
            .ok_or_else(|| op.error(format!("the mapping table has no operand for {word}")))
    };
    let flags = || number(op.int_attr("flags").unwrap_or(0));
    let call = |name: &str, arguments: &[Value], result| {
        target_op
            .symbols
            .call(b, &format!("air.atomic.{name}"), arguments, result, declare)
    };
    let access = |suffix: &str, mut arguments: Vec<Value>, result| {
        arguments.push(encoded("order")?);
        if target_op.kind == TargetOpKind::Cmpxchg {
            arguments.push(encoded("failure_order")?);
        }
        arguments.push(encoded("scope")?);
        arguments.extend((metal.air >= (2, 9)).then(flags));
        arguments.push(b.llvm_constant(context.int_type(1), op.has("is_volatile").into()));
        call(
            &format!("{}.{suffix}.{}", target_op.word("space"), target_op.ty),
            &arguments,
            result,
        )
    };
    let ty = context.value_type(target_op.ty);
    match target_op.kind {
        TargetOpKind::Fence => call(
            "fence",
            &[flags(), encoded("order")?, encoded("scope")?],
            None,
        ),
        TargetOpKind::Load => access("load", operands.clone(), Some(ty)),
        TargetOpKind::Store => access("store", operands.clone(), None),
        TargetOpKind::Rmw(kind) => access(
            &suffix(kind),
            operands.clone(),
            (target_op.ty.stored_bits() == 32).then_some(ty),
        ),
        TargetOpKind::Cmpxchg => {
            let (expected, slot) = (operands[1], stack_slot(op));
            b.op("llvm.store").operands(&[expected, slot]).build();
            let old = access(
                "cmpxchg.weak",
                vec![operands[0], slot, operands[2]],
                Some(ty),
            )?[0];
            // AIR gives no flag. Apple's compiler derives it in the same way.
            Ok(vec![
                old,
                b.comparison("llvm.icmp", Predicate::Eq as i64, old, expected),
            ])
        }
    }
}

fn suffix(kind: RmwKind) -> String {
    match kind {
        Xchg => kind.to_string(),
        Fadd | Fsub => kind.name()[1..].into(),
        Umin | Umax => format!("{}.u", &kind.name()[1..]),
        // The sign makes no difference. Apple emits both names, and some readers know only this one.
        Sub | And | Or | Xor => format!("{kind}.u"),
        _ => format!("{kind}.s"),
    }
}

/// No memory attribute: one would let LLVM move other accesses across an ordered atomic.
pub fn declare(function: Op) {
    function.remove_attr("memory_effects");
    let context = function.context();
    function.set_attr(
        "passthrough",
        context.array_attr(&[context.string_attr("mustprogress")]),
    );
    function.set_attr("no_unwind", context.unit_attr());
    function.set_attr("will_return", context.unit_attr());
}

/// A word of the running thread's own, made once and not on every turn of a loop.
fn stack_slot(user: Op) -> Value {
    let entry = (user.ancestors().skip(1))
        .find(|op| !op.keeps_regions_in_thread())
        .and_then(|op| op.regions().next()?.entry());
    let b = entry.map_or(Builder::before(user), |entry| {
        Builder::at_start(entry, user.location())
    });
    let word = b.context().int_type(32);
    let op = b.op("llvm.alloca").operands(&[b.llvm_constant(word, 1)]);
    op.attr("elem_type", Attr::of_type(word))
        .value(b.context().pointer_type(0))
}
