//! A Julia op that is given other functions as arguments, and calls them.

use crate::analysis::{Symbols, has_body, is_debug_info};
use mlir_atomics_ir::{Builder, NewOp, Op, Region, Type, Value, types_of};

/// The most calls that are inlined to find out which function a pointer is.
const MAX_INLINED: usize = 64;

/// The `llvm.func` that `pointer` is the address of.
pub fn function_at(pointer: Value, symbols: &Symbols) -> Option<Op> {
    let address = pointer.defining_op()?;
    let name = address.attr("global_name")?.as_symbol()?;
    (symbols.find(address, &name)).filter(|symbol| symbol.name() == "llvm.func")
}

pub fn has_type(function: Op, arguments: &[Type], result: Option<Type>) -> bool {
    let expected = function.context().llvm_function_type(arguments, result);
    function.attr("function_type").and_then(|ty| ty.as_type()) == Some(expected)
}

/// For an indirect call, the function's address is the first operand.
pub fn call<'a>(b: &Builder, operands: &[Value]) -> NewOp<'a> {
    let call = b.op("llvm.call").segments(&[operands, &[]]);
    call.attr("op_bundle_sizes", b.context().i32_array_attr(&[]))
}

pub fn direct_call<'a>(b: &Builder, function: Op, arguments: &[Value]) -> NewOp<'a> {
    let name = function.string_attr("sym_name").unwrap_or_default();
    (call(b, arguments).attr("callee", b.context().symbol_attr(&name)))
        .attr("CConv", function.attr("CConv"))
}

/// Fills an empty region of `holder` with a function's body, whose last parameters are `arguments`.
pub fn copy_function(holder: Op, function: Op, arguments: &[Value]) -> Region {
    let (region, location) = (holder.region(0), holder.location());
    region.copy_body(function.region(0));
    // The function's locations carry its own debug scope, which is wrong in another.
    holder.walk(|op| op.set_location(location));
    holder
        .collect(is_debug_info)
        .into_iter()
        .for_each(Op::erase);
    let entry = region.entry().expect("the function has a body");
    entry.bind_arguments(arguments);
    region
}

/// Names the callee of each call through a constant address, and inlines the small functions that
/// such an address is passed on to.
pub fn resolve_calls(update: Op, symbols: &Symbols) {
    let calls = || update.collect(|op| op.name() == "llvm.call");
    for _ in 0..MAX_INLINED {
        calls().into_iter().for_each(|op| name_callee(op, symbols));
        let passes_function = |op: Op| {
            let is_function = |&value: &Value| function_at(value, symbols).is_some();
            let callee = symbols.callee(op).filter(|&callee| has_body(callee))?;
            let returns =
                matches!(callee.region(0).terminators()[..], [end] if end.name() == "llvm.return");
            (returns && fits(op, callee, &op.operands()) && op.operands().iter().any(is_function))
                .then_some((op, callee))
        };
        match calls().into_iter().find_map(passes_function) {
            Some((op, callee)) => inline(op, callee),
            None => return,
        }
    }
}

fn fits(call: Op, function: Op, arguments: &[Value]) -> bool {
    let result = call.results().first().map(|result| result.ty());
    has_type(function, &types_of(arguments), result)
}

fn name_callee(op: Op, symbols: &Symbols) {
    if let (false, [pointer, arguments @ ..]) = (op.has("callee"), &op.operands()[..])
        && let Some(function) = function_at(*pointer, symbols)
        && fits(op, function, arguments)
    {
        let direct = direct_call(&Builder::before(op), function, arguments);
        op.replace_with(&direct.results(&types_of(&op.results())).build().results());
    }
}

/// For a function of one block.
fn inline(call: Op, function: Op) {
    let b = Builder::before(call);
    let holder = b.op("atomic.modify").regions(1).build();
    let region = copy_function(holder, function, &call.operands());
    let exit = region.terminators()[0];
    let results = exit.operands();
    exit.erase();
    region.blocks().for_each(|block| b.take_ops(block));
    holder.erase();
    call.replace_with(&results);
}
