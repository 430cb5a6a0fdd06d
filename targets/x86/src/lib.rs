//! x86-64, from the baseline to v4 and every named CPU that LLVM knows.
//!
//! This crate is internal to `mlir-atomics`: only what that crate re-exports is stable.

mod audit;
mod backend;
mod lower;

use mlir_atomics_conversions::{
    Family, Instruction, Lack, Occurrence, Requirement, Target, legality_table,
};
use mlir_atomics_dialects::{
    dialect_handle,
    ir::{Builder, Error, Value},
    table::Facts,
};
use mlir_atomics_emit::cpu_has;
use std::{fmt, sync::Arc};

dialect_handle!(dialect = mlirGetDialectHandle__x64__);

pub const FAMILY: Family = Family {
    name: "x86",
    dialect: "x64",
    dialect_handle: dialect,
    legality: legality_table!("x86"),
    default_target: "x86-64-v3",
    names: || LISTED.map(String::from).into(),
    parse,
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

fn parse(name: &str) -> Option<Result<Arc<dyn Target>, String>> {
    has(name, "64bit").then(|| Ok(Arc::new(X86 { cpu: name.into() }) as _))
}

impl Target for X86 {
    fn family(&self) -> &'static Family {
        &FAMILY
    }

    fn facts(&self, facts: Facts) -> Facts {
        let features = ["cx16", "avx"]
            .into_iter()
            .filter(|feature| has(&self.cpu, feature));
        features.fold(facts.value("has", "sse2"), |facts, feature| {
            facts.value("has", feature)
        })
    }

    fn audit(&self, requirement: &Requirement, code: &Occurrence) -> Result<(), Lack> {
        audit::audit(requirement, code)
    }

    fn lower(&self, b: &Builder, instruction: &Instruction) -> Result<Vec<Value>, Error> {
        Ok(lower::lower(b, instruction))
    }
}

impl fmt::Display for X86 {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&self.cpu)
    }
}
