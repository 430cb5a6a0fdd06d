//! The second part of a target: how its atomics are rewritten.

use super::TargetOp;
use crate::{
    plan::{Planner, TargetFacts},
    rewrite::SoftFloats,
};
use mlir_atomics_dialects::mapping::TargetWords;
use mlir_atomics_dialects::{RmwKind, views::LaneOp};
use mlir_atomics_ir::{Builder, DialectHandle, Error, Op, Value};
use std::sync::Arc;

/// What a target adds to the shared passes.
pub trait Lowering: TargetFacts {
    fn family(&self) -> &'static Family;

    /// The float formats that it cannot compute on.
    fn soft_floats(&self) -> SoftFloats {
        SoftFloats::default()
    }

    /// Whether `old`, the result of an RMW, is used only in a test that the instruction does too.
    fn is_only_tested(&self, _: RmwKind, _operand: Value, _old: Value) -> bool {
        false
    }

    /// Rewrites the calls and declarations of its own intrinsics into the form that it takes.
    fn legalize_intrinsics(&self, _planner: &Planner, _ops: &[Op]) -> Result<(), Error> {
        Ok(())
    }

    /// Builds a subgroup operation in the llvm dialect, if it has that one.
    fn lower_lane_op(&self, _: &Builder, _: LaneOp, _: Op) -> Option<Vec<Value>> {
        None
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
    pub default_target: &'static str,
    /// The targets to list, which need not be all that it has.
    pub names: fn() -> Vec<String>,
    /// How the names start of the atomic intrinsics that a front end may call itself.
    pub intrinsic_prefix: Option<&'static str>,
    /// Upstream's target attribute on a `gpu.module`, and the chip that it means by default.
    pub upstream_attribute: Option<(&'static str, &'static str)>,
}

/// Every target that the build has.
#[derive(Clone, Copy)]
pub struct Registry {
    pub families: &'static [&'static Family],
    pub parse: fn(&str) -> Result<Arc<dyn Lowering>, String>,
}
