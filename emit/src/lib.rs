//! Takes a module whose atomics are lowered to LLVM IR, assembly or an object.
//!
//! This crate is internal to `mlir-atomics`: only what that crate re-exports is stable.

mod backend;
mod gather;
mod glue;
pub mod kernel;
mod leftovers;
mod listing;
pub mod llvm;
mod lower;
mod outlined;
mod soft_float;

pub use backend::{Backend, Platform};
pub use gather::is_local;
pub use glue::{TargetPatterns, run_passes};
pub use listing::{Line, Listing, Tag};
pub use llvm::cpu_has;
#[doc(hidden)]
pub use mlir_sys::MlirStringRef;
pub use outlined::translate_outlined;
pub use soft_float::SoftFloats;

use llvm::{Machine, Module};
use mlir_atomics_dialects::ir::{Op, Reported};

const DEFAULT_OPT_LEVEL: u8 = 2;

/// The kind of code to emit.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Format {
    Llvm,
    Asm,
    Obj,
}

#[derive(Clone, Copy, Debug)]
pub struct Settings {
    pub format: Format,
    /// Without one, LLVM IR is unoptimised, and the other formats are `-O2`.
    pub opt_level: Option<u8>,
    pub index_bitwidth: u32,
}

/// Lowers the rest of `root`, a `builtin.module`, in place, and gives an unoptimised LLVM module.
pub fn translate(root: Op, backend: &dyn Backend, settings: &Settings) -> Result<Module, Reported> {
    let at_root = |message| root.error(message);
    backend.check_format(settings.format).map_err(at_root)?;
    let platform = backend.platform();
    let layout = platform.data_layout().map_err(at_root)?;

    let code = gather::gather(root, &platform)?;
    code.set_attr("llvm.data_layout", root.context().string_attr(&layout));
    let triple = root.context().string_attr(&platform.triple);
    code.set_attr("llvm.target_triple", triple);
    lower::load_dialects(code, &platform);
    let metadata = backend.prepare_code(code, settings)?;
    lower::lower(code, backend, &layout, settings.index_bitwidth)?;
    leftovers::check(code, backend, settings.format)?;

    let mut module = Module::translate(code).map_err(at_root)?;
    for (name, node) in &metadata {
        module.add_metadata(name, node);
    }
    Ok(module)
}

/// From an LLVM module to its code, or to why there is none.
pub fn compile(
    mut module: Module,
    backend: &dyn Backend,
    settings: &Settings,
) -> Result<Vec<u8>, String> {
    match (settings.format, optimise(&mut module, backend, settings)?) {
        (Format::Llvm, _) => backend.print_module(module).map(String::into_bytes),
        (Format::Asm, Some(machine)) => module.assembly(&machine),
        (Format::Obj, Some(machine)) => backend.link_object(module.object(&machine)?),
        (_, None) => Err(format!(
            "LLVM has no back end for {}",
            backend.platform().triple
        )),
    }
}

/// Readies a module for the code generator, which it gives if LLVM has one.
fn optimise(
    module: &mut Module,
    backend: &dyn Backend,
    settings: &Settings,
) -> Result<Option<Machine>, String> {
    backend.check_format(settings.format)?;
    let platform = backend.platform();
    let level = match (settings.opt_level, settings.format) {
        (Some(4..), _) => return Err("the optimisation levels are 0 to 3".into()),
        (None, Format::Llvm) => None,
        (level, _) => level.or(Some(DEFAULT_OPT_LEVEL)),
    };
    if let Some(other) = module
        .other_cpu(&platform.cpu)
        .filter(|_| platform.needs_exact_cpu)
    {
        return Err(format!(
            "the module is for {other}, but its atomics are lowered for {}; pass --target={other}",
            platform.cpu
        ));
    }
    backend.complete_module(module)?;
    if platform.is_gpu {
        module.spread_convergence();
    }
    let machine = (platform.foreign_layout.is_none())
        .then(|| Machine::new(&platform, level.unwrap_or(0)))
        .transpose()?;
    if machine.is_some() {
        module.set_cpu(&platform.cpu, platform.features);
    }
    module.verify()?;
    if let Some(level) = level {
        module.run_passes(&format!("default<O{level}>"), machine.as_ref())?;
    }
    Ok(machine)
}
