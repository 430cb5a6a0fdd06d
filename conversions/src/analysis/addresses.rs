//! Single steps back from an address in MLIR.

use mlir_atomics_ir::{Op, Value};

/// The addresses that this one is chosen from or derived from, within its function.
pub fn address_sources(value: Value) -> Option<Vec<Value>> {
    let is_step = |op: &Op| {
        matches!(
            op.name(),
            "llvm.getelementptr"
                | "llvm.bitcast"
                | "llvm.addrspacecast"
                | "llvm.freeze"
                | "llvm.intr.ptrmask"
                | "mem.word"
                | "mem.piece"
        )
    };
    match value.defining_op().filter(is_step) {
        Some(op) => Some(vec![op.operand(0)]),
        None => value.sources(),
    }
}

/// Whether it is an argument of a `gpu.kernel`, and not one of its attributions.
pub fn is_kernel_argument(value: Value) -> bool {
    let inputs = || {
        let kernel = value.block()?.parent().filter(|op| op.has("gpu.kernel"))?;
        let is_argument =
            value.defining_op().is_none() && kernel.regions().next()?.entry() == value.block();
        let (inputs, _) = kernel.attr("function_type")?.as_type()?.signature()?;
        is_argument.then_some(inputs.len())
    };
    inputs().is_some_and(|count| value.position() < count)
}
