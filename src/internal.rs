//! For this project's own tools. None of this is stable.

pub use crate::{
    diagnostic_handler::capture,
    driver::{
        STACK_BYTES,
        input::Input,
        session::{Session, Stop, ToolSettings},
        source::Reporting,
    },
    matrix::TYPES as MATRIX_TYPES,
    options::table::{Declaration, OPTIONS, Takes},
};

pub use mlir_atomics_amdgpu::LINKER_VARIABLE;

use crate::{Options, Target, target::FAMILIES};
use mlir_atomics_conversions::setup::{Lowering, Settings};
use mlir_atomics_dialects::{
    mapping,
    table::{Table, TableError},
};
use mlir_atomics_llvm::output::Output;
use std::sync::Arc;

pub const REGISTRY: mlir_atomics_conversions::setup::Registry = crate::target::REGISTRY;

pub fn settings(options: &Options) -> Settings {
    options.settings.clone()
}

pub fn target(target: &Target) -> Arc<dyn Lowering> {
    target.0.clone()
}

pub fn output(target: &Target) -> Arc<dyn Output> {
    target.0.clone()
}

/// The target that the options name.
pub fn target_of(options: &Options) -> Option<Target> {
    options.given_target()
}

/// Reads a mapping table, and checks it against the words of every target.
pub fn parse_mapping(file: &str, text: &str) -> Result<Table, TableError> {
    let targets = Vec::from_iter(FAMILIES.iter().map(|family| family.words));
    mapping::parse(file, text, &targets)
}

/// The dialects of the targets.
pub fn target_dialects() -> impl Iterator<Item = &'static str> {
    FAMILIES.iter().map(|family| family.words.dialect)
}
