//! The way back for LLVM IR input, of which only the atomics went through MLIR.

use super::{Outlined, combining::Orders};
use crate::{
    Provenance,
    lower::translate,
    module::Module,
    output::{CodeOptions, Format, Output},
};
use mlir_atomics_conversions::combine::outlined::HELPER_PREFIX;
use mlir_atomics_ir::{Op, Reported};
use std::collections::HashMap;

/// Inlines `helpers`, whose atomics are lowered, in the module that they came from, and gives that.
pub fn translate_outlined(
    mut outlined: Outlined,
    helpers: Op,
    output: &dyn Output,
    options: &CodeOptions,
) -> Result<(Module, Provenance), Reported> {
    let (platform, at_file) = (output.platform(), |message| helpers.error(message));
    let layout = platform.data_layout().map_err(at_file)?;
    outlined.retarget(&platform, &layout)?;
    if platform.is_gpu {
        let spaces = ["generic", "global", "workgroup"].map(|name| platform.named_space(name));
        for space in spaces.into_iter().flatten() {
            outlined.pad_globals(space);
        }
    }
    erase_unreached_symbols(helpers);
    let orders = Orders::of(helpers);
    let (lowered, _) = translate(helpers, output, options)?;
    outlined.link(lowered)?;
    outlined.combine(&orders, output)?;
    let (module, provenance) = outlined.inline(&layout, helpers.location())?;
    // LLVM IR keeps the module's own layout, but the code generator knows only the target's.
    if options.format != Format::Llvm {
        provenance.check_layout(&module, &module.layout(), &layout)?;
    }
    Ok((module, provenance))
}

/// The functions that were inlined in atomic bodies need not suit the target.
fn erase_unreached_symbols(helpers: Op) {
    let is_dead_address = |op: Op| op.name() == "llvm.mlir.addressof" && op.is_unused();
    for address in helpers.collect(is_dead_address) {
        address.erase();
    }
    let named = |op: Op| Some((op.string_attr("sym_name")?, op));
    let mut unreached: HashMap<String, Op> = helpers.children().filter_map(named).collect();
    let is_helper = |name: &&String| name.starts_with(HELPER_PREFIX);
    let mut pending: Vec<String> = unreached.keys().filter(is_helper).cloned().collect();
    while let Some(name) = pending.pop() {
        pending.extend(
            unreached
                .remove(&name)
                .and_then(Op::symbol_uses)
                .unwrap_or_default(),
        );
    }
    unreached.into_values().for_each(Op::erase);
}
