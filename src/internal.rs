//! For this project's own tools. None of this is stable.

pub use crate::emit::emit_with;
pub use mlir_atomics_llvm::input::{Input, Outlined};

use crate::{Options, Target};
use mlir_atomics_conversions::setup::{Lowering, Settings};
use std::sync::Arc;

pub fn settings(options: &Options) -> Settings {
    options.settings.clone()
}

pub fn target(target: &Target) -> Arc<dyn Lowering> {
    target.0.clone()
}
