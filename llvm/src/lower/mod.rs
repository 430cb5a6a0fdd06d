//! Lowers a module of MLIR to one of LLVM: first the targets' ops, then upstream's.

mod allocations;
mod atomics;
mod distribute;
pub mod exceptions;
mod gather;
pub mod ids;
pub mod kernel;
mod layout;
mod leftovers;
mod marked_kernels;
mod patterns;
mod rewrites;
mod structured;
pub mod subgroups;
mod target_ops;
mod upstream;

use crate::{
    Provenance,
    module::{Module, NamedMetadata},
    output::{CodeOptions, Format, Output},
};
use mlir_atomics_ir::{Builder, Op, Reported};

pub use atomics::{llvm_atomic, llvm_fence};

pub use gather::modules_in;
pub use patterns::{op_names_of, run_passes};
pub use target_ops::convert_target_to_llvm;

/// Lowers the rest of `root`, a `builtin.module`, in place, and gives an unoptimised LLVM module.
pub fn translate(
    root: Op,
    output: &dyn Output,
    options: &CodeOptions,
) -> Result<(Module, Provenance), Reported> {
    let at_root = |message| root.error(message);
    output.check_format(options.format).map_err(at_root)?;
    let layout = output.platform().data_layout().map_err(at_root)?;

    let stated_layouts = layout::stated(&gather::modules_in(root), &layout);
    let code = gather_code(root, output)?;
    let metadata = lower_code(code, output, options)?;
    leftovers::check(code, output, options)?;

    let (module, provenance) = Provenance::translate(code, metadata)?;
    for stated in stated_layouts {
        provenance.check_layout(&module, &stated, &layout)?;
    }
    Ok((module, provenance))
}

/// Prints `root` in a source format, which lays memory out as the target does.
pub fn print_source(
    root: Op,
    output: &dyn Output,
    options: &CodeOptions,
) -> Result<String, Reported> {
    let states_layout = !layout::stated(&gather::modules_in(root), "").is_empty();
    if let Some(body) = root.region(0).entry().filter(|_| states_layout) {
        // Only LLVM can tell whether the code depends on how the two layouts differ.
        let copy = Builder::at_end(body, root.location()).copy(root, &[], &[]);
        let format = Format::Llvm;
        let verdict = translate(copy, output, &CodeOptions { format, ..*options }).map(drop);
        copy.erase();
        verdict?;
    }
    output.print_source(root, options)
}

/// Gives the one module that holds all of the target's code in `root`.
pub fn gather_code(root: Op, output: &dyn Output) -> Result<Op, Reported> {
    let platform = output.platform();
    if platform.is_gpu {
        marked_kernels::adopt(root, &output.family().vendor);
    }
    gather::gather(root, &platform)
}

/// Lowers that module to the `llvm` dialect, in place. For a source format, `scf` stays.
pub fn lower_code(
    code: Op,
    output: &dyn Output,
    options: &CodeOptions,
) -> Result<NamedMetadata, Reported> {
    let (platform, context) = (output.platform(), code.context());
    let layout = platform.data_layout().map_err(|cause| code.error(cause))?;
    code.set_attr("llvm.data_layout", context.string_attr(&layout));
    code.set_attr("llvm.target_triple", context.string_attr(&platform.triple));
    upstream::load_dialects(code, &platform);
    let metadata = output.prepare_code(code, options)?;
    upstream::lower(code, output, &layout, options)?;
    output.finish_code(code);
    Ok(metadata)
}
