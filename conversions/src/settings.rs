use crate::{Family, Merging, Target};
use mlir_atomics_dialects::{Ordering, Promises, Scope, mapping, table::Table};
use std::sync::Arc;

/// What every pass is run with.
#[derive(Clone)]
pub struct Settings {
    /// Every target family that the build has.
    pub families: &'static [Family],
    pub mapping: Arc<Table>,
    /// The target of code that names none.
    pub target: Option<Arc<dyn Target>>,
    /// Takes only the code whose target is of this family, or unset.
    pub only: Option<&'static Family>,
    pub promises: Promises,
    pub exact_denormals: bool,
    pub explain: bool,
    pub deny_loops: bool,
    pub audit: bool,
    pub merging: Merging,
    pub index_bitwidth: u32,
    pub import_ordering: Ordering,
    pub import_scope: Scope,
}

impl Settings {
    pub fn new(families: &'static [Family]) -> Self {
        Self {
            families,
            mapping: mapping::builtin(),
            target: None,
            only: None,
            promises: Promises::default(),
            exact_denormals: false,
            explain: false,
            deny_loops: false,
            audit: false,
            merging: Merging::Auto,
            index_bitwidth: 64,
            import_ordering: Ordering::AcqRel,
            import_scope: Scope::System,
        }
    }
}
