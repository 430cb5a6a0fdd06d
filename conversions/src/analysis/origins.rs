//! Follows an address back to where it came from.

use mlir_atomics_ir::{Op, Value};
use rustc_hash::{FxHashMap, FxHashSet};

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Origin {
    /// Only allocas.
    Stack,
    /// Only the arguments of kernels.
    KernelArgument,
    Unknown,
}

/// Remembers answers, so it must not outlive a change to the IR.
#[derive(Default)]
pub struct Origins(FxHashMap<Value, Origin>);

impl Origins {
    pub fn of(&mut self, address: Value) -> Origin {
        let (mut pending, mut seen) = (vec![address], FxHashSet::default());
        let mut common = None;
        while let Some(value) = pending.pop() {
            if !seen.insert(value) {
                continue;
            }
            let origin = match (self.0.get(&value), address_sources(value)) {
                (Some(&origin), _) => origin,
                (None, Some(sources)) => {
                    pending.extend(sources);
                    continue;
                }
                (None, None) => root_origin(value),
            };
            if *common.get_or_insert(origin) != origin || origin == Origin::Unknown {
                self.0.insert(address, Origin::Unknown);
                return Origin::Unknown;
            }
        }
        let origin = common.unwrap_or(Origin::Unknown);
        self.0.extend(seen.into_iter().map(|value| (value, origin)));
        origin
    }
}

/// The addresses that this one is derived from, or `None` at a root.
pub fn address_sources(value: Value) -> Option<Vec<Value>> {
    let is_step = |op: &Op| {
        let name = op.name();
        matches!(
            name,
            "llvm.getelementptr" | "llvm.bitcast" | "llvm.addrspacecast"
        ) || matches!(name, "mem.word" | "mem.piece")
    };
    match value.defining_op().filter(is_step) {
        Some(op) => Some(vec![op.operand(0)]),
        None => value.sources(),
    }
}

fn root_origin(value: Value) -> Origin {
    match value.defining_op() {
        Some(op) if matches!(op.name(), "llvm.alloca" | "memref.alloca") => Origin::Stack,
        None if is_kernel_argument(value) => Origin::KernelArgument,
        _ => Origin::Unknown,
    }
}

pub fn is_kernel_argument(value: Value) -> bool {
    let position = || {
        let kernel = value.block()?.parent().filter(|op| op.has("gpu.kernel"))?;
        let (inputs, _) = kernel.attr("function_type")?.as_type()?.signature()?;
        let arguments = kernel.regions().next()?.entry()?.arguments();
        arguments
            .get(..inputs.len())?
            .iter()
            .position(|&argument| argument == value)
    };
    position().is_some()
}
