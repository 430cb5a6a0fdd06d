//! LLVM IR as input, for the tools. None of this is stable.

use crate::{Failed, Format, Options, emit::lower_instructions};
use melior::ir::Module;
use mlir_atomics_dialects::ir::{Op, Reported};
pub use mlir_atomics_emit::llvm::{Input, Outlined};
use mlir_atomics_emit::{Settings, emit_outlined};

/// Like [`crate::emit`], for a module whose atomics were outlined to `helpers` and lowered there.
pub fn emit(
    outlined: Outlined,
    helpers: &mut Module,
    format: Format,
    opt_level: Option<u8>,
    options: &Options,
) -> Result<Vec<u8>, Failed> {
    let root = Op::of_module(helpers);
    let settings = Settings {
        format,
        opt_level,
        index_bitwidth: options.settings.index_bitwidth,
    };
    lower_instructions(root, options)
        .and_then(|target| emit_outlined(outlined, root, &*target, &settings))
        .map_err(|Reported| Failed)
}
