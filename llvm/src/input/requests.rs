//! What the functions of an LLVM module ask of their target.

use crate::module::{LlvmValue, Module};
use mlir_atomics_conversions::setup::TargetRequest;
use std::collections::HashSet;

/// Each different request once, from the first function that makes it. Of the local functions,
/// only kernels make any.
pub fn of(module: &Module, is_kernel: impl Fn(LlvmValue) -> bool) -> Vec<TargetRequest> {
    let read = |function: LlvmValue| TargetRequest {
        function: Some(function.name()),
        chip: function.text_attribute("target-cpu"),
        features: function.text_attribute("target-features"),
        ..TargetRequest::default()
    };
    let mut seen = HashSet::new();
    (module.definitions().into_iter())
        .filter(|&function| !function.is_local() || is_kernel(function))
        .map(read)
        .filter(|request| seen.insert((request.chip.clone(), request.features.clone())))
        .collect()
}
