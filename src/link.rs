//! Lowers the atomics in linked code as any others, since LLVM alone may weaken them.

use crate::{Driver, Format, Options, OutputKind};
use mlir_atomics_ir::{Op, Reported};
use mlir_atomics_llvm::{link::Needed, output::Output};
use std::{mem, panic::resume_unwind, thread};

/// Gives the needed part of the libraries, ready to link. Its diagnostics go to `root`.
pub(crate) fn lower_library(
    needed: Needed,
    root: Op,
    output: &dyn Output,
    options: &Options,
) -> Result<Vec<u8>, Reported> {
    if !needed.has_atomics && !options.settings.reports_unread_atomics() {
        return Ok(needed.bitcode);
    }
    let mut options = options.clone();
    (options.set("target", &output.to_string())).map_err(|cause| root.error(cause.0))?;
    options.settings.link.clear();
    // The user's promises are about the user's own atomics.
    options.settings.plan.promises = Default::default();
    let audits = mem::take(&mut options.settings.audit);

    let compile = |options: Options, format, reports_all: bool| {
        let driver = Driver::new(options)
            .pipeline(&format!("convert-atomic-to-{}", output.family().name))
            .output(OutputKind::Code(format));
        // It has a context of its own, whose erased ops a debug build must not keep with this thread's.
        let outcome = thread::scope(|scope| {
            let compiling = scope.spawn(|| driver.compile("library.bc", &needed.bitcode));
            compiling
                .join()
                .unwrap_or_else(|panic| resume_unwind(panic))
        });
        let diagnostics = match &outcome {
            Ok(compiled) => &compiled.diagnostics,
            Err(error) => &error.diagnostics,
        };
        for diagnostic in diagnostics {
            let message = format!("in a linked library: {}", diagnostic.message);
            match (diagnostic.is_error, diagnostic.is_warning) {
                (true, _) => root.location().emit_error(&message),
                _ if !reports_all => {}
                (_, true) => root.location().emit_warning(&message),
                _ => diagnostic.relay_remark(root, message),
            }
        }
        outcome.map(|compiled| compiled.bytes).map_err(|_| Reported)
    };
    let lowered = compile(options.clone(), Format::Llvm, true)?;
    if audits && needed.has_atomics {
        options.settings.audit = true;
        compile(options, Format::Asm, false)?;
    }
    Ok(lowered)
}
