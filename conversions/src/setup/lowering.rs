//! The second part of a target: how its atomics are rewritten.

use super::{TargetOp, TargetRequest};
use crate::{
    analysis::{Symbols, Vendor, Vendors},
    plan::{Planner, TargetFacts},
    rewrite::SoftFloats,
};
use mlir_atomics_dialects::{Promise, RmwKind, mapping::TargetWords, views::LaneOp};
use mlir_atomics_ir::{Builder, DialectHandle, Error, Op, Value};
use std::sync::Arc;

/// What a target adds to the shared passes.
pub trait Lowering: TargetFacts {
    fn family(&self) -> &'static Family;

    /// The name of this target with the features that some code asks for, or why there is none.
    fn name_granting(&self, _requests: &[TargetRequest]) -> Result<String, String> {
        Ok(self.to_string())
    }

    /// The float formats that it cannot compute on.
    fn soft_floats(&self) -> SoftFloats {
        SoftFloats::default()
    }

    /// Whether `old`, the result of an RMW, is used only in a test that the instruction does too.
    fn is_only_tested(&self, _: RmwKind, _operand: Value, _old: Value) -> bool {
        false
    }

    /// Whether LLVM's `unordered` loads and stores are its ordinary ones.
    fn has_plain_unordered_accesses(&self) -> bool {
        false
    }

    /// Rewrites the calls and declarations of its own intrinsics into the form that it takes.
    fn legalize_intrinsics(&self, _planner: &Planner, _ops: &[Op]) -> Result<(), Error> {
        Ok(())
    }

    /// Whether `gpu.thread_id` and its like can be lowered in this kernel.
    fn has_thread_ids(&self, _kernel: Op) -> bool {
        true
    }

    /// Builds a subgroup operation from its own intrinsics, before the op, if it has that one.
    fn lower_lane_op(&self, _: LaneOp, _: Op, _: &Symbols) -> Result<Option<Vec<Value>>, Error> {
        Ok(None)
    }

    /// Whether to find a byte's word from its index where possible, and not from its address.
    fn finds_words_by_index(&self) -> bool {
        false
    }

    /// The pointer by which to reach a byte's word, given the plain one.
    fn word_pointer(&self, _: &Builder, _byte: Value, word: Value) -> Value {
        word
    }

    /// Builds one of its dialect's ops in the llvm dialect, and gives the results.
    fn lower(&self, b: &Builder, target_op: &TargetOp) -> Result<Vec<Value>, Error>;
}

/// The targets that share a dialect and a legality table.
pub struct Family {
    /// As in `--convert-atomic-to-<name>`.
    pub name: &'static str,
    pub words: &'static TargetWords,
    pub dialect_handle: fn() -> DialectHandle,
    /// Upstream's dialects whose ops or attributes its lowering makes.
    pub upstream_dialects: &'static [fn() -> DialectHandle],
    pub vendor: Vendor,
    /// The marks by which LLVM's atomics make promises.
    pub promise_tags: &'static [PromiseTag],
    /// The `llvm.mmra` attribute of a fence that orders only workgroup memory.
    pub workgroup_fence_tag: Option<&'static str>,
    pub default_target: &'static str,
    /// The targets to list, which need not be all that it has.
    pub names: fn() -> Vec<String>,
    /// How the names start of the atomic intrinsics that a front end may call itself.
    pub intrinsic_prefix: Option<&'static str>,
    /// Upstream's target attribute on a `gpu.module`, and the chip that it means by default.
    pub upstream_attribute: Option<(&'static str, &'static str)>,
}

pub struct PromiseTag {
    pub promise: Promise,
    /// Its name in LLVM IR, which MLIR's importer drops.
    pub metadata: &'static str,
    /// The MLIR attribute that means the same.
    pub attribute: &'static str,
}

/// Every target that the build has.
#[derive(Clone, Copy)]
pub struct Registry {
    pub families: &'static [&'static Family],
    pub parse: fn(&str) -> Result<Arc<dyn Lowering>, String>,
}

impl Registry {
    pub fn vendors(self) -> Vendors {
        Vendors::new(self.families.iter().map(|family| &family.vendor))
    }

    pub fn promise_tags(self) -> impl Iterator<Item = &'static PromiseTag> {
        self.families.iter().flat_map(|family| family.promise_tags)
    }

    pub fn upstream_dialects(self) -> impl Iterator<Item = DialectHandle> {
        let handles = self
            .families
            .iter()
            .flat_map(|family| family.upstream_dialects);
        handles.map(|handle| handle())
    }

    /// Whether it is the name of an atomic intrinsic that a front end may call itself.
    pub fn is_atomic_intrinsic(self, name: &str) -> bool {
        let mut prefixes = self
            .families
            .iter()
            .filter_map(|family| family.intrinsic_prefix);
        prefixes.any(|prefix| name.starts_with(prefix))
    }
}
