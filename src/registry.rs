//! Makes the dialects and passes known to MLIR.

use crate::{pass_callbacks, target::FAMILIES};
use melior::{Context, dialect::DialectRegistry, utility};
use mlir_atomics_dialects::{atomic_dialect, internal, mem_dialect};
use mlir_atomics_ir::DialectHandle;
use std::sync::Once;

pub(crate) fn our_dialects() -> impl Iterator<Item = DialectHandle> {
    let targets = FAMILIES.iter().map(|family| (family.dialect_handle)());
    [atomic_dialect(), mem_dialect(), internal::dialect()]
        .into_iter()
        .chain(targets)
}

/// Adds `atomic`, `mem` and the targets' dialects to a registry.
pub fn register_dialects(registry: &DialectRegistry) {
    our_dialects().for_each(|dialect| dialect.insert_dialect(registry));
}

/// Makes each [`Pass`](crate::Pass) known by its name in textual pipelines.
pub fn register_passes() {
    static ONCE: Once = Once::new();
    ONCE.call_once(pass_callbacks::register_passes);
}

/// A context that has upstream's dialects, passes and translations, and ours.
pub fn context() -> Context {
    let registry = DialectRegistry::new();
    utility::register_all_dialects(&registry);
    register_dialects(&registry);
    let context = Context::new_with_registry(&registry, true);
    utility::register_all_llvm_translations(&context);
    utility::register_all_passes();
    register_passes();
    context
}
