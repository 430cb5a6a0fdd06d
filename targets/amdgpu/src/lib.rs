//! AMDGPU, for the chips whose cache bits are known.
//!
//! This crate is internal to `mlir-atomics`: only what that crate re-exports is stable.

mod atomics;
mod audit;
mod buffer;
mod chips;
mod lanes;
mod lower;
mod output;
mod target_id;
mod vendor;
mod words;

pub use output::link::LINKER_VARIABLE;

use mlir_atomics_conversions::{
    analysis::Symbols,
    combining_table, legality_table,
    plan::TargetFacts,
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
use target_id::{Amdgpu, CU_MODE, THREADGROUP_SPLIT};

dialect_handle!(dialect = mlirGetDialectHandle__gcn__);
dialect_handle!(rocdl = mlirGetDialectHandle__rocdl__);

pub const FAMILY: Family = Family {
    name: "amdgpu",
    words: &words::WORDS,
    dialect_handle: dialect,
    upstream_dialects: &[rocdl],
    vendor: vendor::VENDOR,
    promise_tags: &vendor::PROMISE_TAGS,
    workgroup_fence_tag: Some(vendor::LDS_FENCE_TAG),
    default_target: "gfx942",
    names: chips::names,
    intrinsic_prefix: None,
    upstream_attribute: Some(("#rocdl.target", "gfx900")),
};

/// The instructions of LLVM IR input that are lowered as one with an atomic.
pub const FIND_GROUP: FindGroup = |_, _| None;

/// Gives `None` for a name that is not of this family.
pub fn parse(name: &str) -> Option<Result<Arc<dyn Output>, String>> {
    (name.starts_with("gfx")).then(|| Ok(Arc::new(Amdgpu::parse(name)?) as _))
}

impl TargetFacts for Amdgpu {
    fn dialect(&self) -> &'static str {
        FAMILY.words.dialect
    }

    fn legality(&self) -> &'static Table {
        legality_table!("amdgpu", FAMILY.words)
    }

    fn combining(&self) -> Option<&'static Table> {
        Some(combining_table!("amdgpu", FAMILY.words))
    }

    fn facts(&self, facts: Facts) -> Facts {
        let facts = (facts.value(&words::CHIP, self.chip)).value(&words::WAVE, self.wave_lanes());
        let modes = [CU_MODE, THREADGROUP_SPLIT].into_iter();
        (modes.filter(|mode| self.is_in_mode(mode)))
            .fold(facts, |facts, mode| facts.value(&words::MODE, mode))
    }
}

impl Lowering for Amdgpu {
    fn family(&self) -> &'static Family {
        &FAMILY
    }

    fn name_granting(&self, requests: &[TargetRequest]) -> Result<String, String> {
        Ok(self.granting(requests)?.to_string())
    }

    fn soft_floats(&self) -> SoftFloats {
        use Bf16Fault::*;
        SoftFloats {
            bf16_faults: &[MultiplyAdd, FromInteger, Extremum],
            ..SoftFloats::default()
        }
    }

    fn word_pointer(&self, b: &Builder, byte: Value, word: Value) -> Value {
        match word.ty().pointer_space() {
            Some(buffer::FAT_POINTER_SPACE) => buffer::word_pointer(self, b, byte, word),
            _ => word,
        }
    }

    fn lower_lane_op(
        &self,
        kind: LaneOp,
        op: Op,
        _: &Symbols,
    ) -> Result<Option<Vec<Value>>, Error> {
        Ok(lanes::lower(self, &Builder::before(op), kind, op))
    }

    fn lower(&self, b: &Builder, target_op: &TargetOp) -> Result<Vec<Value>, Error> {
        Ok(lower::lower(self, b, target_op))
    }
}
