//! AMDGPU, for the chips whose cache bits are known.
//!
//! This crate is internal to `mlir-atomics`: only what that crate re-exports is stable.

mod atomics;
mod audit;
mod buffer;
mod lower;
mod output;
mod vendor;
mod words;

pub use output::link::LINKER_VARIABLE;

use mlir_atomics_conversions::{
    combining_table, legality_table,
    plan::TargetFacts,
    rewrite::{Bf16Fault, SoftFloats},
    setup::{Family, Lowering, TargetOp},
};
use mlir_atomics_dialects::table::{Facts, Table};
use mlir_atomics_ir::{Builder, Error, Value, dialect_handle};
use mlir_atomics_llvm::{input::FindGroup, output::Output};
use std::{fmt, sync::Arc};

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
    names: || CHIPS.map(String::from).into(),
    intrinsic_prefix: None,
    upstream_attribute: Some(("#rocdl.target", "gfx900")),
};

const CHIPS: [&str; 8] = [
    "gfx90a", "gfx942", "gfx950", "gfx1030", "gfx1100", "gfx1200", "gfx1201", "gfx1250",
];

struct Amdgpu {
    chip: &'static str,
}

/// The instructions of LLVM IR input that are lowered as one with an atomic.
pub const FIND_GROUP: FindGroup = |_, _| None;

/// Gives `None` for a name that is not of this family.
pub fn parse(name: &str) -> Option<Result<Arc<dyn Output>, String>> {
    name.starts_with("gfx")
        .then(|| match CHIPS.into_iter().find(|&chip| chip == name) {
            Some(chip) => Ok(Arc::new(Amdgpu { chip }) as _),
            None => Err(format!(
                "cache bits differ by chip, and are known for {}",
                CHIPS.join(", ")
            )),
        })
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
        facts.value(&words::CHIP, self.chip)
    }
}

impl Lowering for Amdgpu {
    fn family(&self) -> &'static Family {
        &FAMILY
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

    fn lower(&self, b: &Builder, target_op: &TargetOp) -> Result<Vec<Value>, Error> {
        Ok(lower::lower(self, b, target_op))
    }
}

impl fmt::Display for Amdgpu {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(self.chip)
    }
}
