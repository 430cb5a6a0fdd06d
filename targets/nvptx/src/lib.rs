//! NVPTX, for sm_70 to sm_121.
//!
//! This crate is internal to `mlir-atomics`: only what that crate re-exports is stable.

mod atomics;
mod audit;
mod chips;
mod inline_ptx;
mod lanes;
mod lower;
mod math;
mod output;
mod subgroups;
mod vendor;
mod words;

use chips::Nvptx;
use mlir_atomics_conversions::{
    analysis::Symbols,
    combining_table, legality_table,
    plan::{TargetFacts, ThreadBound},
    rewrite::{Bf16Fault, SoftFloats},
    setup::{Family, Lowering, TargetOp, TargetRequest},
};
use mlir_atomics_dialects::{
    table::{Facts, Table},
    views::LaneOp,
};
use mlir_atomics_ir::{Builder, Error, Op, Value, dialect_handle};
use mlir_atomics_llvm::{input::FindGroup, output::Output};
use std::sync::Arc;

dialect_handle!(dialect = mlirGetDialectHandle__ptx__);

/// Without it ptxas may take over 64 registers, and then 1,024 threads cannot be launched.
const THREAD_BOUND: ThreadBound = ThreadBound {
    attribute: "nvvm.maxntid",
    threads: 1024,
    unless: &["nvvm.reqntid", "nvvm.maxnreg"],
};

pub const FAMILY: Family = Family {
    name: "nvptx",
    words: &words::WORDS,
    dialect_handle: dialect,
    upstream_dialects: &[],
    vendor: vendor::VENDOR,
    promise_tags: &[],
    workgroup_fence_tag: None,
    default_target: "sm_90",
    names: chips::names,
    intrinsic_prefix: None,
    upstream_attribute: Some(("#nvvm.target", "sm_50")),
};

/// The instructions of LLVM IR input that are lowered as one with an atomic.
pub const FIND_GROUP: FindGroup = |_, _| None;

/// Gives `None` for a name that is not of this family.
pub fn parse(name: &str) -> Option<Result<Arc<dyn Output>, String>> {
    (name.starts_with("sm_")).then(|| Ok(Arc::new(Nvptx::parse(name)?) as _))
}

impl TargetFacts for Nvptx {
    fn dialect(&self) -> &'static str {
        FAMILY.words.dialect
    }

    fn legality(&self) -> &'static Table {
        legality_table!("nvptx", FAMILY.words)
    }

    fn combining(&self) -> Option<&'static Table> {
        Some(combining_table!("nvptx", FAMILY.words))
    }

    fn thread_bound(&self) -> Option<ThreadBound> {
        Some(THREAD_BOUND)
    }

    fn facts(&self, facts: Facts) -> Facts {
        (facts.value(&words::SM, self.sm)).value(&words::ISA, self.version())
    }
}

impl Lowering for Nvptx {
    fn family(&self) -> &'static Family {
        &FAMILY
    }

    fn name_granting(&self, requests: &[TargetRequest]) -> Result<String, String> {
        Ok(self.granting(requests)?.to_string())
    }

    fn soft_floats(&self) -> SoftFloats {
        use Bf16Fault::*;
        SoftFloats {
            bf16_faults: match self.sm {
                ..80 => &[MultiplyAdd, FromInteger],
                80..90 => &[FromInteger],
                _ => &[],
            },
            ..SoftFloats::default()
        }
    }

    fn lower_lane_op(
        &self,
        kind: LaneOp,
        op: Op,
        _: &Symbols,
    ) -> Result<Option<Vec<Value>>, Error> {
        Ok(lanes::lower(&Builder::before(op), kind, op))
    }

    fn lower(&self, b: &Builder, target_op: &TargetOp) -> Result<Vec<Value>, Error> {
        Ok(lower::lower(b, target_op))
    }
}
