//! From an LLVM module to its final code.

use crate::{
    module::{Machine, Module},
    output::{CodeOptions, Format, Listing, Output},
};
use mlir_atomics_ir::Float;

const DEFAULT_OPT_LEVEL: u8 = 2;

/// From an LLVM module to its code, or to why there is none.
pub fn compile(
    mut module: Module,
    output: &dyn Output,
    options: &CodeOptions,
) -> Result<Vec<u8>, String> {
    match (options.format, optimise(&mut module, output, options)?) {
        (Format::Llvm, _) => output.print_module(module).map(String::into_bytes),
        (Format::Metallib, _) => output.pack_module(module),
        (Format::Msl | Format::MslBody, _) => Err("source cannot be printed from LLVM IR".into()),
        (Format::Asm, Some(machine)) => module.assembly(&machine),
        (Format::Obj, Some(machine)) => output.link_object(module.object(&machine)?),
        (_, None) => Err(format!(
            "LLVM has no back end for {}",
            output.platform().triple
        )),
    }
}

/// Compiles a copy of a module whose ops were tagged, and leaves the module without its tags.
pub fn compile_listing(
    module: &mut Module,
    output: &dyn Output,
    options: &CodeOptions,
) -> Result<Listing, String> {
    module.verify()?;
    let mut copy = module.split_off_tags()?;
    let machine = optimise(&mut copy, output, options)?.ok_or("there is no assembly to audit")?;
    copy.add_missing_attributes(output.platform().audit_attributes);
    let expected = copy.surviving_tags().into_iter().collect();
    let assembly = copy.assembly(&machine)?;
    Ok(Listing {
        expected,
        ..Listing::parse(&String::from_utf8_lossy(&assembly), output.comment_starts())
    })
}

/// Readies a module for the code generator, which it gives if LLVM has one.
fn optimise(
    module: &mut Module,
    output: &dyn Output,
    options: &CodeOptions,
) -> Result<Option<Machine>, String> {
    output.check_format(options.format)?;
    let platform = output.platform();
    let level = match (options.opt_level, options.format) {
        (Some(4..), _) => return Err("the optimisation levels are 0 to 3".into()),
        (None, Format::Llvm) => None,
        (level, _) => level.or(Some(DEFAULT_OPT_LEVEL)),
    };
    let has_soft_bf16 = matches!(options.format, Format::Asm | Format::Obj)
        && output.soft_floats().formats.contains(&Float::Bf16)
        && module.has_bfloats();
    // Level 0's instruction selector rounds every `bfloat` argument, and miscompiles bitcasts.
    let level = level.map(|level| level.max(has_soft_bf16.into()));
    if let Some(other) = module
        .other_cpu(&platform.cpu)
        .filter(|_| platform.needs_exact_cpu)
    {
        let advice = match (output.family().names)().contains(&other) {
            true => format!("pass --target={other}"),
            false => "compile its source for that".into(),
        };
        return Err(format!(
            "the module is for {other}, but its atomics are lowered for {}; {advice}",
            platform.cpu
        ));
    }
    output.complete_module(module)?;
    if platform.is_gpu {
        module.spread_convergence();
    }
    let machine = (platform.foreign_layout.is_none())
        .then(|| platform.machine(level.unwrap_or(0)))
        .transpose()?;
    if machine.is_some() {
        module.set_cpu(&platform.cpu, &platform.features);
    }
    module.verify()?;
    if let Some(level) = level {
        module.run_passes(&format!("default<O{level}>"), machine.as_ref())?;
    }
    if has_soft_bf16 {
        module.carry_bfloats_as_integers();
    }
    Ok(machine)
}
