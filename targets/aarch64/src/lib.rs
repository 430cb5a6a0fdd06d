//! AArch64, from Armv8.0 to LSE2, for Linux and macOS.
//!
//! This crate is internal to `mlir-atomics`: only what that crate re-exports is stable.

mod audit;
mod cpu;
mod instruction;
mod lower;
mod output;
mod paths;
mod vendor;
mod words;

use cpu::AArch64;
use mlir_atomics_conversions::{
    legality_table,
    plan::TargetFacts,
    rewrite::{Bf16Fault, SoftFloats},
    setup::{Family, Lowering, TargetOp},
};
use mlir_atomics_dialects::table::{Facts, Table};
use mlir_atomics_ir::{Builder, Error, Float, Value, dialect_handle};
use mlir_atomics_llvm::{input::FindGroup, output::Output};
use std::sync::Arc;

dialect_handle!(dialect = mlirGetDialectHandle__a64__);

pub const FAMILY: Family = Family {
    name: "aarch64",
    words: &words::WORDS,
    dialect_handle: dialect,
    upstream_dialects: &[],
    vendor: vendor::VENDOR,
    promise_tags: &[],
    workgroup_fence_tag: None,
    default_target: "neoverse-v2",
    names: || cpu::LISTED.map(String::from).into(),
    intrinsic_prefix: None,
    upstream_attribute: None,
};

/// The instructions of LLVM IR input that are lowered as one with an atomic.
pub const FIND_GROUP: FindGroup = |_, _| None;

/// Gives `None` for a name that is not of this family.
pub fn parse(name: &str) -> Option<Result<Arc<dyn Output>, String>> {
    Some(AArch64::parse(name)?.map(|target| Arc::new(target) as _))
}

impl TargetFacts for AArch64 {
    fn dialect(&self) -> &'static str {
        FAMILY.words.dialect
    }

    fn legality(&self) -> &'static Table {
        legality_table!("aarch64", FAMILY.words)
    }

    fn facts(&self, facts: Facts) -> Facts {
        let facts = facts.value(&words::OS, self.system.name());
        (self.features.iter()).fold(facts, |facts, feature| facts.value(&words::HAS, feature))
    }
}

impl Lowering for AArch64 {
    fn family(&self) -> &'static Family {
        &FAMILY
    }

    fn soft_floats(&self) -> SoftFloats {
        SoftFloats {
            // Without the instruction, LLVM's rounding can turn a NaN into zero.
            formats: match self.has("bf16") {
                true => &[],
                false => &[Float::Bf16],
            },
            incomplete: match self.has("fullfp16") {
                true => &[Float::F128],
                false => &[Float::F16, Float::F128],
            },
            bf16_faults: &[Bf16Fault::MultiplyAdd, Bf16Fault::FromInteger],
        }
    }

    fn lower(&self, b: &Builder, target_op: &TargetOp) -> Result<Vec<Value>, Error> {
        Ok(lower::lower(b, target_op))
    }
}
