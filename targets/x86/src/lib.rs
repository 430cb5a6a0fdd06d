//! x86-64, from the baseline to v4 and every named CPU that LLVM knows.
//!
//! This crate is internal to `mlir-atomics`: only what that crate re-exports is stable.

mod audit;
mod bit_tests;
mod llvm_bit_tests;
mod lower;
mod output;
mod vendor;
mod words;

use mlir_atomics_conversions::{
    legality_table,
    plan::TargetFacts,
    rewrite::SoftFloats,
    setup::{Family, Lowering, TargetOp},
};
use mlir_atomics_dialects::{
    RmwKind,
    table::{Facts, Table},
};
use mlir_atomics_ir::{Builder, Error, Float, Value, dialect_handle};
use mlir_atomics_llvm::{input::FindGroup, module::cpu_has, output::Output};
use std::{fmt, sync::Arc};

dialect_handle!(dialect = mlirGetDialectHandle__x64__);

pub const FAMILY: Family = Family {
    name: "x86",
    words: &words::WORDS,
    dialect_handle: dialect,
    upstream_dialects: &[],
    vendor: vendor::VENDOR,
    promise_tags: &[],
    workgroup_fence_tag: None,
    default_target: "x86-64-v3",
    names: || LISTED.map(String::from).into(),
    intrinsic_prefix: None,
    upstream_attribute: None,
};

const LISTED: [&str; 10] = [
    "x86-64",
    "x86-64-v2",
    "x86-64-v3",
    "x86-64-v4",
    "haswell",
    "skylake",
    "sapphirerapids",
    "znver3",
    "znver4",
    "znver5",
];

struct X86 {
    cpu: String,
}

fn has(cpu: &str, feature: &str) -> bool {
    cpu_has("x86_64-unknown-linux-gnu", cpu, feature) == Some(true)
}

/// The instructions of LLVM IR input that are lowered as one with an atomic.
pub const FIND_GROUP: FindGroup = llvm_bit_tests::group;

/// Gives `None` for a name that is not of this family.
pub fn parse(name: &str) -> Option<Result<Arc<dyn Output>, String>> {
    has(name, "64bit").then(|| Ok(Arc::new(X86 { cpu: name.into() }) as _))
}

impl TargetFacts for X86 {
    fn dialect(&self) -> &'static str {
        FAMILY.words.dialect
    }

    fn legality(&self) -> &'static Table {
        legality_table!("x86", FAMILY.words)
    }

    fn facts(&self, facts: Facts) -> Facts {
        let features = words::FEATURES
            .iter()
            .filter(|feature| has(&self.cpu, feature));
        features.fold(facts, |facts, feature| facts.value(&words::HAS, feature))
    }
}

impl Lowering for X86 {
    fn family(&self) -> &'static Family {
        &FAMILY
    }

    /// Older runtimes lack LLVM's bf16 routines, and the bf16 instruction flushes subnormals.
    fn soft_floats(&self) -> SoftFloats {
        SoftFloats {
            formats: &[Float::Bf16],
            incomplete: &[Float::F16, Float::F128],
            bf16_faults: &[],
        }
    }

    fn is_only_tested(&self, kind: RmwKind, operand: Value, old: Value) -> bool {
        bit_tests::is_only_tested(kind, operand, old)
    }

    fn lower(&self, b: &Builder, target_op: &TargetOp) -> Result<Vec<Value>, Error> {
        Ok(lower::lower(b, target_op))
    }
}

impl fmt::Display for X86 {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&self.cpu)
    }
}
