//! Refuses the globals and the functions that nothing would provide on Metal.

use mlir_atomics_conversions::analysis::{Symbols, has_body};
use mlir_atomics_ir::{Attr, Op, Reported, report_all};
use mlir_atomics_llvm::output::Platform;
use std::collections::HashSet;

pub const MUTABLE_GLOBAL: &str = "Metal has no mutable globals outside threadgroup memory: \
    pass the memory to the kernel, or make the global constant";
pub const INITIALISED_THREADGROUP: &str = "Metal never initialises threadgroup memory: \
    leave the global uninitialised, and store to it before a barrier";

pub fn undefined(name: &str) -> String {
    format!("Metal links no other code, and @{name} is only declared: define it in this module")
}

/// AIR's own functions, and LLVM's intrinsics, which are checked in the final module.
pub fn is_builtin(name: &str) -> bool {
    name.starts_with("air.") || name.starts_with("llvm.")
}

pub fn check(code: Op, platform: &Platform) -> Result<(), Reported> {
    let (symbols, mut seen, mut errors) = (Symbols::default(), HashSet::new(), Vec::new());
    code.walk(|op| {
        if op.name() == "memref.get_global" {
            let name = op.attr("name").and_then(Attr::as_symbol);
            let global = name.and_then(|name| symbols.find(op, &name));
            if let Some(global) = global.filter(|&global| seen.insert(global)) {
                errors.extend(check_global(global, platform).map(|why| global.error(why)));
            }
        } else if let Some(callee) = symbols.callee(op).filter(|&callee| seen.insert(callee)) {
            let name = callee.string_attr("sym_name").unwrap_or_default();
            if !has_body(callee) && !is_builtin(&name) && !is_heap_call(&name) {
                errors.push(op.error(undefined(&name)));
            }
        }
    });
    report_all(errors.into_iter().map(Err::<(), _>)).map(drop)
}

/// These have a refusal of their own.
pub fn is_heap_call(name: &str) -> bool {
    matches!(name, "malloc" | "free")
}

fn check_global(global: Op, platform: &Platform) -> Option<String> {
    let space = global.attr("type")?.as_type()?.memory_space();
    let value = global.attr("initial_value");
    if platform.address_space(space) == platform.named_space("workgroup") {
        let is_initialised = value.is_some_and(|value| value != global.context().unit_attr());
        return is_initialised.then(|| INITIALISED_THREADGROUP.into());
    }
    match (global.has("constant"), value) {
        (false, _) => Some(MUTABLE_GLOBAL.into()),
        (true, None) => Some(undefined(&global.string_attr("sym_name")?)),
        (true, Some(_)) => None,
    }
}
