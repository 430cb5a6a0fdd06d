//! Calls of `julia.atomicmodify.*(pointer, function, ordering, scope, arguments…)`.

use super::{llvm::ordering, modify, pair, update};
use crate::analysis::{Symbols, callee_name};
use mlir_atomics_dialects::{Scope, views::Address};
use mlir_atomics_ir::{Builder, Error, Op, Value, types_of};

pub fn is_atomic(op: Op) -> bool {
    op.name() == "llvm.call"
        && callee_name(op).is_some_and(|name| name.starts_with("julia.atomicmodify."))
}

pub fn import(b: &Builder, op: Op, symbols: &Symbols) -> Result<Vec<Value>, Error> {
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
    let name = (function
        .defining_op()
        .and_then(|op| op.attr("global_name")?.as_symbol()))
    .ok_or_else(|| {
        malformed("needs a function that is named in the call, not a computed pointer")
    })?;
    let ty = result
        .ty()
        .fields()
        .first()
        .copied()
        .filter(|&ty| result.ty().fields() == [ty, ty]);
    let ty = ty.ok_or_else(|| malformed("must give {old, new} of one type"))?;
    let expected = b
        .context()
        .llvm_function_type(&[&[ty], &types_of(arguments)[..]].concat(), Some(ty));
    let callee = symbols
        .find(op, &name)
        .filter(|f| f.attr("function_type").and_then(|t| t.as_type()) == Some(expected));
    let callee =
        callee.ok_or_else(|| malformed(&format!("needs @{name} to have the type {expected}")))?;
    if pointer.ty().pointer_space().is_none() {
        return Err(malformed("needs a pointer first"));
    }

    let access = update(
        op,
        Address::at(pointer),
        ty,
        ordering(op, number(order))?,
        scope,
    )?;
    let imported = modify(b, &access, |b, old| {
        (b.op("llvm.call")
            .segments(&[&[&[old], arguments].concat(), &[]]))
        .attr("callee", b.context().symbol_attr(&name))
        .attr("op_bundle_sizes", b.context().i32_array_attr(&[]))
        .attr("CConv", callee.attr("CConv"))
        .value(ty)
    });
    Ok(pair(b, result, &imported.results()))
}
