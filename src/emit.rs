//! From the targets' dialects to LLVM IR, assembly or an object.

use crate::{Options, Pass, target::FAMILIES};
use melior::ir::Module;
use mlir_atomics_conversions::{Target, Targets};
use mlir_atomics_dialects::ir::{Error, Op, Reported, report_all};
use mlir_atomics_emit::{Format, Settings};
use std::sync::Arc;

/// The reasons have gone to the context's diagnostic handlers, with their locations.
#[derive(Clone, Copy, Debug, thiserror::Error)]
#[error("the module could not be compiled; see the diagnostics")]
#[non_exhaustive]
pub struct Failed;

/// Lowers the rest of a module whose atomics are in a target's dialect, and gives its code.
///
/// The module is changed on the way. It must have exactly one target: the one that its ops or
/// attributes name, else that of `options`. Without an `opt_level`, LLVM IR is unoptimised, and
/// assembly and objects are `-O2`.
pub fn emit(
    module: &mut Module,
    format: Format,
    opt_level: Option<u8>,
    options: &Options,
) -> Result<Vec<u8>, Failed> {
    let (root, index_bitwidth) = (Op::of_module(module), options.settings.index_bitwidth);
    let code = lower_instructions(root, options).and_then(|target| {
        mlir_atomics_emit::emit(
            root,
            &*target,
            &Settings {
                format,
                opt_level,
                index_bitwidth,
            },
        )
    });
    code.map_err(|Reported| Failed)
}

pub(crate) fn lower_instructions(root: Op, options: &Options) -> Result<Arc<dyn Target>, Reported> {
    let is_unlowered = |op: Op| {
        (matches!(op.dialect(), "atomic" | "mem") && !op.name().ends_with(".yield"))
            || matches!(op.name(), "memref.atomic_rmw" | "memref.generic_atomic_rmw")
    };
    report_all(
        root.collect(is_unlowered)
            .into_iter()
            .map(|op| -> Result<(), _> {
                Err(op.error(
                    "no pass lowered this atomic; add the --convert-atomic-to-… of its target",
                ))
            }),
    )?;
    let target = only_target(root, options)?;
    for dialect in ["llvm", "rocdl"] {
        root.context().load_dialect(dialect);
    }
    Pass::ConvertTargetToLlvm.run(root, &options.settings)?;
    Ok(target)
}

fn only_target(root: Op, options: &Options) -> Result<Arc<dyn Target>, Error> {
    let mut targets = Targets::new(&options.settings);
    let is_instruction = |op: Op| FAMILIES.iter().any(|family| family.dialect == op.dialect());
    let mut only: Option<Arc<dyn Target>> = None;
    for op in root.collect(|op| is_instruction(op) || op.regions().next().is_some()) {
        let name = match is_instruction(op) {
            true => op.string_attr("target"),
            false => targets.own_name(op)?,
        };
        let Some(name) = name else { continue };
        let target = targets
            .named(&name)
            .map_err(|cause| op.error(cause))?
            .target
            .clone();
        let first = only.get_or_insert_with(|| target.clone());
        if !Arc::ptr_eq(first, &target) && first.to_string() != target.to_string() {
            return Err(op.error(format!(
                "emitting code needs one target, but this is {target} and other code is {first}; \
                 emit MLIR, or give each target its own file"
            )));
        }
    }
    (only.or(options.settings.target.clone()))
        .ok_or_else(|| root.error("emitting code needs a target; pass --target"))
}
