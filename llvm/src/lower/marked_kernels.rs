//! Makes a `gpu.func` of each other function that says `gpu.kernel`.
//!
//! Upstream would lower such a function as a device function, which no host can launch.

use mlir_atomics_conversions::analysis::Vendor;
use mlir_atomics_ir::{Attr, Builder, Op, types_of};
use std::collections::HashSet;

/// A function that the vendor's own mark makes a kernel stays, and so does one that is called.
pub fn adopt(root: Op, vendor: &Vendor) {
    let marked = root.collect(|op| {
        matches!(op.name(), "func.func" | "llvm.func")
            && op.has("gpu.kernel")
            && op.parent().is_some_and(|it| it.name() == "gpu.module")
            && !vendor.marks_kernel(op)
    });
    if marked.is_empty() {
        return;
    }
    let uses = root.collect(|op| op.name() != "gpu.launch_func" && op.regions().next().is_none());
    let used = HashSet::<String>::from_iter(uses.into_iter().filter_map(Op::symbol_uses).flatten());
    let is_used = |op: Op| (op.string_attr("sym_name")).is_some_and(|name| used.contains(&name));
    for function in marked.into_iter().filter(|&op| !is_used(op)) {
        make_kernel(function);
    }
}

fn make_kernel(function: Op) {
    let Some(entry) = function.region(0).entry() else {
        return;
    };
    let mut returns = function.region(0).terminators();
    returns.retain(|op| matches!(op.name(), "func.return" | "llvm.return"));
    if returns.iter().any(|op| !op.operands().is_empty()) {
        return;
    }
    for op in returns {
        Builder::before(op).op("gpu.return").build();
        op.erase();
    }
    let ty = (function.context()).function_type(&types_of(&entry.arguments()), &[]);
    let kernel = Builder::before(function).op("gpu.func").regions(1);
    let kernel = kernel.attr("function_type", Attr::of_type(ty)).build();
    for (name, value) in function.attrs() {
        if name != "function_type" {
            kernel.set_attr(&name, value);
        }
    }
    kernel.region(0).take_body(function.region(0));
    function.erase();
}
