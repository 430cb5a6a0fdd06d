//! Lowers a module of MLIR to one of LLVM: first the targets' ops, then upstream's.

mod atomics;
mod gather;
pub mod kernel;
mod layout;
mod leftovers;
mod patterns;
mod target_ops;
mod upstream;

use crate::{
    Provenance,
    module::Module,
    output::{CodeOptions, Output},
};
use mlir_atomics_ir::{Op, Reported};

pub use atomics::{llvm_atomic, llvm_fence};

pub use patterns::run_passes;
pub use target_ops::convert_target_to_llvm;

/// Lowers the rest of `root`, a `builtin.module`, in place, and gives an unoptimised LLVM module.
pub fn translate(
    root: Op,
    output: &dyn Output,
    options: &CodeOptions,
) -> Result<(Module, Provenance), Reported> {
    let at_root = |message| root.error(message);
    output.check_format(options.format).map_err(at_root)?;
    let platform = output.platform();
    let layout = platform.data_layout().map_err(at_root)?;

    let stated_layouts = layout::stated(&gather::modules_in(root), &layout);
    let code = gather::gather(root, &platform)?;
    code.set_attr("llvm.data_layout", root.context().string_attr(&layout));
    let triple = root.context().string_attr(&platform.triple);
    code.set_attr("llvm.target_triple", triple);
    upstream::load_dialects(code, &platform);
    let metadata = output.prepare_code(code, options)?;
    upstream::lower(code, output, &layout, options.index_bitwidth)?;
    output.finish_code(code);
    leftovers::check(code, output, options.format)?;

    let (module, provenance) = Provenance::translate(code, metadata)?;
    for stated in stated_layouts {
        provenance.check_layout(&module, &stated, &layout)?;
    }
    Ok((module, provenance))
}
