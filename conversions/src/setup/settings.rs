//! The options of a run of the passes.

use super::{Family, Lowering, Registry};
use crate::plan::{Combining, PlanOptions};
use mlir_atomics_dialects::{Merging, Ordering, Promises, Scope, mapping};
use std::{path::PathBuf, sync::Arc};

/// What every pass is run with.
#[derive(Clone)]
pub struct Settings {
    pub registry: Registry,
    pub plan: PlanOptions,
    /// The target of code that names none.
    pub target: Option<Arc<dyn Lowering>>,
    /// Takes only the code whose target is of this family, or unset.
    pub only: Option<&'static Family>,
    pub explain: bool,
    pub deny_loops: bool,
    pub deny_order_dependent: bool,
    pub audit: bool,
    /// Libraries of device bitcode, which only emitting code reads.
    pub link: Vec<PathBuf>,
    pub merging: Merging,
    pub combining: Combining,
    pub import_ordering: Ordering,
    pub import_scope: Scope,
}

impl Settings {
    pub fn families(&self) -> impl Iterator<Item = &'static Family> + use<> {
        self.registry.families.iter().copied()
    }

    /// Whether the user counts on every atomic being seen, and so is warned of those that are not.
    pub fn reports_unread_atomics(&self) -> bool {
        self.reports_kept_loops() || self.audit
    }

    /// Whether the user is warned of hand-written loops that are not raised. The audit alone has no
    /// need of that, as it checks their atomics.
    pub fn reports_kept_loops(&self) -> bool {
        self.explain || self.deny_loops || self.deny_order_dependent
    }

    pub fn new(registry: Registry) -> Self {
        Self {
            registry,
            plan: PlanOptions {
                mapping: mapping::builtin(),
                promises: Promises::default(),
                exact_denormals: false,
                index_bitwidth: 64,
            },
            target: None,
            only: None,
            explain: false,
            deny_loops: false,
            deny_order_dependent: false,
            audit: false,
            link: Vec::new(),
            merging: Merging::Auto,
            combining: Combining::Auto,
            import_ordering: Ordering::AcqRel,
            import_scope: Scope::System,
        }
    }
}
