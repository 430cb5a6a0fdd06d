//! From the targets' dialects to LLVM IR, assembly, an object or one of Metal's formats.

use crate::{Options, diagnostic::with_verified, link::lower_library, target::FAMILIES};
use melior::ir::Module;
use mlir_atomics_conversions::{
    plan::Planner,
    setup::{Lowering, Targets},
};
use mlir_atomics_ir::{Error, Op, Reported, report_all};
use mlir_atomics_llvm::{
    Audit, compile, compile_listing,
    input::{Outlined, translate_outlined},
    link::{Additions, library_paths, read_libraries},
    lower::{convert_target_to_llvm, modules_in, print_source, translate},
    output::{CodeOptions, Format, Output, is_source},
};
use std::sync::Arc;

/// Lowers the rest of a module whose atomics are in a target's dialect, and gives its code.
///
/// Source formats do not go through LLVM, so they have no `opt_level`.
///
/// The module is changed on the way. It must have exactly one target: the one that its ops or
/// attributes name, else that of `options`. Without an `opt_level`, LLVM IR is unoptimised, and
/// assembly, objects and libraries are `-O2`. The `audit` option checks the final code of the ops
/// that are still in a target's dialect here, and of LLVM's own atomics.
pub fn emit(
    module: &mut Module,
    format: Format,
    opt_level: Option<u8>,
    options: &Options,
) -> Result<Vec<u8>, crate::Error> {
    let step = |_: &_, module: &mut Module| {
        emit_with(Op::of_module(module), None, format, opt_level, options).ok()
    };
    with_verified(module, step).map(|(code, _)| code)
}

/// Errors go to the context's handlers. With `outlined`, `root` holds only that LLVM module's atomics.
pub fn emit_with(
    root: Op,
    outlined: Option<Outlined>,
    format: Format,
    opt_level: Option<u8>,
    options: &Options,
) -> Result<Vec<u8>, Reported> {
    mlir_atomics_ir::catching_stale_handles(|| {
        lower_and_compile(root, outlined, format, opt_level, options)
    })
}

fn lower_and_compile(
    root: Op,
    outlined: Option<Outlined>,
    format: Format,
    opt_level: Option<u8>,
    options: &Options,
) -> Result<Vec<u8>, Reported> {
    refuse_unlowered(root)?;
    let target = only_target(root, options)?;
    let output = &*target;
    let paths = library_paths(root, &options.settings.link, output, format)?;
    let code_options = CodeOptions {
        format,
        opt_level,
        index_bitwidth: options.settings.plan.index_bitwidth,
        libraries: &read_libraries(&paths, output)?,
    };
    if is_source(format) {
        output
            .check_format(format)
            .map_err(|cause| root.error(cause))?;
        if outlined.is_some() {
            let problem = "source is printed from MLIR's structured control flow, which LLVM IR \
                           lacks: use --emit=metallib";
            return Err(root.error(problem).into());
        }
    }
    root.context().load_dialect("llvm");
    for dialect in options.settings.registry.upstream_dialects() {
        root.context().load(dialect);
    }
    let mut audit = options.settings.audit.then(Audit::default);
    if let Some(audit) = &mut audit {
        if !matches!(format, Format::Asm | Format::Obj) {
            return Err(root
                .error("the audit reads final code; emit assembly or an object")
                .into());
        }
        let planner = Planner::new(target.clone(), &options.settings.plan);
        audit.note_foreign(root, &planner, &options.settings)?;
    }
    let mut note = audit
        .as_mut()
        .map(|audit| |op, lowered| audit.note(op, lowered));
    convert_target_to_llvm(root, &options.settings, note.as_mut().map(|note| note as _))?;
    if is_source(format) {
        return Ok(print_source(root, output, &code_options)?.into_bytes());
    }
    let (mut module, provenance) = match outlined {
        Some(outlined) => translate_outlined(outlined, root, output, &code_options)?,
        None => translate(root, output, &code_options)?,
    };
    let compile = |module| compile(module, output, &code_options);
    let lower = |needed| lower_library(needed, root, output, options);
    let additions = Additions::make(&mut module, root, output, &code_options, lower)?;
    let link_and_compile = |mut module| {
        additions.apply(&mut module, output)?;
        compile(module)
    };
    let locate = |message| provenance.locate(message, link_and_compile);
    if let Some(audit) = audit {
        let listing = compile_listing(&mut module, output, &code_options).map_err(locate)?;
        audit.check(&listing, output)?;
    }
    Ok(compile(module).map_err(locate)?)
}

fn refuse_unlowered(root: Op) -> Result<(), Reported> {
    let is_unlowered = |op: Op| {
        (matches!(op.dialect(), "atomic" | "mem" | "atomic_internal")
            && !matches!(op.name(), "atomic.yield" | "mem.yield"))
            || matches!(op.name(), "memref.atomic_rmw" | "memref.generic_atomic_rmw")
    };
    let refuse = |op: Op| -> Result<(), Error> {
        Err(op.error("no pass lowered this atomic; add the --convert-atomic-to-… of its target"))
    };
    report_all(root.collect(is_unlowered).into_iter().map(refuse)).map(drop)
}

fn only_target(root: Op, options: &Options) -> Result<Arc<dyn Output>, Error> {
    let is_instruction = |op: Op| {
        FAMILIES
            .iter()
            .any(|family| family.words.dialect == op.dialect())
    };
    let ops = root.collect(|op| is_instruction(op) || op.regions().next().is_some());
    // The ops remember the features of the option that they were lowered with.
    let mut settings = options.settings.clone();
    let lowered_for = (ops.iter().find(|&&op| is_instruction(op)))
        .and_then(|op| (settings.registry.parse)(&op.string_attr("target")?).ok());
    settings.target = lowered_for.or(settings.target);
    let mut targets = Targets::new(&settings);
    let mut only: Option<Arc<dyn Lowering>> = None;
    for op in ops {
        let name = match is_instruction(op) {
            true => op.string_attr("target"),
            false => targets.own_name(op)?,
        };
        let Some(name) = name else { continue };
        let target = targets
            .named(&name)
            .map_err(|cause| op.error(cause))?
            .lowering
            .clone();
        let first = only.get_or_insert_with(|| target.clone());
        if !Arc::ptr_eq(first, &target) && first.to_string() != target.to_string() {
            return Err(op.error(format!(
                "emitting code needs one target, but this is {target} and other code is {first}; \
                 emit MLIR, or give each target its own file"
            )));
        }
    }
    let name = match (only, &options.settings.target) {
        (Some(target), _) => target.to_string(),
        // Code without atomics still gets what it asks for.
        (None, Some(target)) => (modules_in(root).into_iter())
            .try_fold(target.to_string(), |name, module| {
                targets.name_for_functions(&name, module)
            })?,
        (None, None) => return Err(root.error("emitting code needs a target; pass --target")),
    };
    crate::target::parse(&name).map_err(|cause| root.error(cause))
}
