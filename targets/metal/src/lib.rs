//! Metal AIR, for MSL 3.0 to 4.1.
//!
//! This crate is internal to `mlir-atomics`: only what that crate re-exports is stable.

mod calls;
mod expand;
mod functions;
mod lower;
mod metallib;
mod msl;
mod output;
mod vendor;
mod version;
mod words;

use mlir_atomics_conversions::{
    analysis::Symbols,
    combining_table, legality_table,
    plan::{Planner, TargetFacts},
    rewrite::{Bf16Fault, SoftFloats},
    setup::{Family, Lowering, TargetOp},
};
use mlir_atomics_dialects::{
    table::{Facts, Table},
    views::LaneOp,
};
use mlir_atomics_ir::{Builder, Error, Float, Op, Value, dialect_handle};
use mlir_atomics_llvm::{input::FindGroup, output::Output};
use std::sync::Arc;
use version::{Metal, dotted};

dialect_handle!(dialect = mlirGetDialectHandle__air__);

pub const FAMILY: Family = Family {
    name: "air",
    words: &words::WORDS,
    dialect_handle: dialect,
    upstream_dialects: &[],
    vendor: vendor::VENDOR,
    promise_tags: &[],
    workgroup_fence_tag: None,
    default_target: "metal-4.1",
    names: version::names,
    intrinsic_prefix: Some(calls::PREFIX),
    upstream_attribute: None,
};

/// The instructions of LLVM IR input that are lowered as one with an atomic.
pub const FIND_GROUP: FindGroup = |_, _| None;

/// Gives `None` for a name that is not of this family.
pub fn parse(name: &str) -> Option<Result<Arc<dyn Output>, String>> {
    let metal = Metal::parse(name.strip_prefix("metal")?.trim_start_matches('-'));
    Some(metal.map(|metal| Arc::new(metal) as _))
}

impl TargetFacts for Metal {
    fn dialect(&self) -> &'static str {
        FAMILY.words.dialect
    }

    fn legality(&self) -> &'static Table {
        legality_table!("metal", FAMILY.words)
    }

    fn combining(&self) -> Option<&'static Table> {
        Some(combining_table!("metal", FAMILY.words))
    }

    fn facts(&self, facts: Facts) -> Facts {
        facts
            .value(&words::MSL, dotted(self.msl))
            .value(&words::GPU, format!("apple{}", self.gpu))
    }
}

impl Lowering for Metal {
    fn family(&self) -> &'static Family {
        &FAMILY
    }

    fn has_thread_ids(&self, kernel: Op) -> bool {
        kernel.name() != "llvm.func"
    }

    fn soft_floats(&self) -> SoftFloats {
        let has_bf16 = self.msl >= (3, 1);
        SoftFloats {
            formats: if has_bf16 { &[] } else { &[Float::Bf16] },
            incomplete: &[],
            bf16_faults: &[Bf16Fault::MultiplyAdd, Bf16Fault::FromInteger],
        }
    }

    /// Some readers of AIR, such as metal2vulkan, cannot give a pointer's bits.
    fn finds_words_by_index(&self) -> bool {
        true
    }

    fn has_plain_unordered_accesses(&self) -> bool {
        true
    }

    fn legalize_intrinsics(&self, planner: &Planner, ops: &[Op]) -> Result<(), Error> {
        calls::legalize(self, planner, ops)
    }

    fn lower_lane_op(
        &self,
        kind: LaneOp,
        op: Op,
        symbols: &Symbols,
    ) -> Result<Option<Vec<Value>>, Error> {
        expand::lanes::lower(self, kind, op, symbols)
    }

    fn lower(&self, b: &Builder, target_op: &TargetOp) -> Result<Vec<Value>, Error> {
        lower::lower(self, b, target_op)
    }
}
