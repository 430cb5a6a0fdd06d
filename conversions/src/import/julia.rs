//! Calls of `julia.atomicmodify.*(pointer, function, ordering, scope, arguments…)`.

use super::{
    julia_body::{call, copy_function, direct_call, function_at, has_type, resolve_calls},
    llvm::ordering,
    modify, pair, update,
};
use crate::{
    analysis::{BodyChecker, Symbols, callee_name, has_body},
    rewrite::rename_exits,
};
use mlir_atomics_dialects::{
    Scope, internal,
    views::{Address, MemAccess},
};
use mlir_atomics_ir::{Builder, Error, Op, Value, types_of};

pub fn is_atomic(op: Op) -> bool {
    op.name() == "llvm.call"
        && callee_name(op).is_some_and(|name| name.starts_with("julia.atomicmodify."))
}

pub fn import(b: &Builder, op: Op, checker: &mut BodyChecker) -> Result<Vec<Value>, Error> {
    let malformed = |what: &str| op.error(format!("julia.atomicmodify {what}"));
    let operands = op.operands();
    let (&[pointer, function, order, scope, ref arguments @ ..], &[result]) =
        (&operands[..], &op.results()[..])
    else {
        return Err(malformed(
            "takes a pointer, a function, an ordering and a scope, and gives {old, new}",
        ));
    };
    let number = |value: Value| value.constant()?.as_int();
    let scope = match number(scope) {
        Some(0) => Scope::Thread,
        Some(1) => Scope::System,
        _ => {
            return Err(malformed(
                "needs a constant scope: 0 for a single thread, or 1 for the system",
            ));
        }
    };
    let ty = result
        .ty()
        .fields()
        .first()
        .copied()
        .filter(|&ty| result.ty().fields() == [ty, ty]);
    let ty = ty.ok_or_else(|| malformed("must give {old, new} of one type"))?;
    let callee = function_at(function, &checker.symbols);
    let parameters = [&[ty], &types_of(arguments)[..]].concat();
    if let Some(callee) = callee.filter(|&callee| !has_type(callee, &parameters, Some(ty))) {
        let name = callee.string_attr("sym_name").unwrap_or_default();
        let expected = b.context().llvm_function_type(&parameters, Some(ty));
        return Err(malformed(&format!(
            "needs @{name} to have the type {expected}"
        )));
    }
    if (pointer
        .ty()
        .pointer_space()
        .zip(function.ty().pointer_space()))
    .is_none()
    {
        return Err(malformed("needs two pointers first"));
    }

    let access = update(
        op,
        Address::at(pointer),
        ty,
        ordering(op, number(order))?,
        scope,
    )?;
    let mut imported =
        callee.map(|callee| with_known_body(b, &access, callee, arguments, &checker.symbols));
    if let Some(impure) = imported.take_if(|&mut op| checker.check(op).is_err()) {
        impure.erase();
    }
    let imported = imported.unwrap_or_else(|| with_call(b, &access, function, callee, arguments));
    Ok(pair(b, result, &imported.results()))
}

/// An `atomic.modify`, which may fold to an instruction.
fn with_known_body(
    b: &Builder,
    access: &MemAccess,
    callee: Op,
    arguments: &[Value],
    symbols: &Symbols,
) -> Op {
    let is_function = |&argument: &Value| function_at(argument, symbols).is_some();
    if !has_body(callee) || !arguments.iter().any(is_function) {
        return modify(b, access, |b, old| {
            direct_call(b, callee, &[&[old], arguments].concat()).value(old.ty())
        });
    }
    let op = access.describe(b, "atomic.modify").build();
    copy_function(op, callee, arguments);
    rename_exits(op, "llvm.return", "atomic.yield");
    resolve_calls(op, symbols);
    op
}

/// A `mem.update` that calls the function on each attempt, as Julia does for one that it cannot see
/// into. The call is through the address, so that no pass of ours inlines it.
fn with_call(
    b: &Builder,
    access: &MemAccess,
    function: Value,
    callee: Option<Op>,
    arguments: &[Value],
) -> Op {
    let op = access.build(b);
    let (b, old) = b.enter(op.region(0), &[op.result(0).ty()]);
    let new = call(&b, &[&[function, old[0]], arguments].concat())
        .attr("CConv", callee.and_then(|callee| callee.attr("CConv")))
        .flag(internal::CALLED_AS_IS, true)
        .value(old[0].ty());
    b.op("mem.yield").operands(&[new]).build();
    op
}
