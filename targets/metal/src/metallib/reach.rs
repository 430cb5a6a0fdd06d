//! Finds the functions and variables that a kernel needs.

use mlir_atomics_llvm::module::LlvmValue;
use std::collections::HashSet;

/// Gives `roots` and all that they name, in an order that depends only on the code.
pub fn symbols(roots: impl IntoIterator<Item = LlvmValue>) -> Result<Vec<LlvmValue>, String> {
    let mut seen = HashSet::new();
    let mut constants = Vec::from_iter(roots.into_iter().filter(|&root| seen.insert(root)));
    let mut visited = 0;
    while let Some(&constant) = constants.get(visited) {
        visited += 1;
        let (mut named, mut called) = (constant.constant_operands(), Vec::new());
        named.extend(constant.initializer());
        for instruction in constant.instructions() {
            let mut operands = instruction.operands();
            if instruction.callee().is_some() {
                called.extend(operands.pop());
            }
            named.extend(operands);
        }
        if let Some(function) = named.iter().find(|value| value.is_function()) {
            return Err(format!(
                "a metallib cannot hold the address of a function: call @{} directly",
                function.name()
            ));
        }
        let used = named.into_iter().chain(called);
        constants.extend(used.filter(|&value| value.is_constant() && seen.insert(value)));
    }
    constants.retain(|constant| constant.is_global());
    Ok(constants)
}
