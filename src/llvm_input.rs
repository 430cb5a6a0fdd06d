//! LLVM IR as input, for the tools. None of this is stable.

use crate::{Failed, Format, Options, emit::emit_with};
use melior::ir::Module;
use mlir_atomics_dialects::ir::{Op, Reported};
pub use mlir_atomics_emit::llvm::{Input, Outlined};

/// Like [`crate::emit`], for a module whose atomics were outlined to `helpers` and lowered there.
pub fn emit(
    outlined: Outlined,
    helpers: &mut Module,
    format: Format,
    opt_level: Option<u8>,
    options: &Options,
) -> Result<Vec<u8>, Failed> {
    emit_with(
        Op::of_module(helpers),
        Some(outlined),
        format,
        opt_level,
        options,
    )
    .map_err(|Reported| Failed)
}
