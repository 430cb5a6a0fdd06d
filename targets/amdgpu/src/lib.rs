//! AMDGPU, for the chips whose cache bits are known.
//!
//! This crate is internal to `mlir-atomics`: only what that crate re-exports is stable.

mod audit;
mod backend;
mod buffer;
mod lower;

use mlir_atomics_conversions::{
    Family, Instruction, Lack, Occurrence, Requirement, Target, legality_table,
};
use mlir_atomics_dialects::{
    dialect_handle,
    ir::{Builder, Error, Value},
    table::Facts,
};
use std::{fmt, sync::Arc};

dialect_handle!(dialect = mlirGetDialectHandle__gcn__);

pub const FAMILY: Family = Family {
    name: "amdgpu",
    dialect: "gcn",
    dialect_handle: dialect,
    legality: legality_table!("amdgpu"),
    default_target: "gfx942",
    names: || CHIPS.map(String::from).into(),
    parse,
    intrinsic_prefix: None,
    upstream_attribute: Some(("#rocdl.target", "gfx900")),
};

const CHIPS: [&str; 8] = [
    "gfx90a", "gfx942", "gfx950", "gfx1030", "gfx1100", "gfx1200", "gfx1201", "gfx1250",
];

struct Amdgpu {
    chip: &'static str,
}

fn parse(name: &str) -> Option<Result<Arc<dyn Target>, String>> {
    name.starts_with("gfx")
        .then(|| match CHIPS.into_iter().find(|&chip| chip == name) {
            Some(chip) => Ok(Arc::new(Amdgpu { chip }) as _),
            None => Err(format!(
                "cache bits differ by chip, and are known for {}",
                CHIPS.join(", ")
            )),
        })
}

impl Target for Amdgpu {
    fn family(&self) -> &'static Family {
        &FAMILY
    }

    fn facts(&self, facts: Facts) -> Facts {
        facts.value("chip", self.chip)
    }

    fn audit(&self, requirement: &Requirement, code: &Occurrence) -> Result<(), Lack> {
        audit::audit(self, requirement, code)
    }

    fn lower(&self, b: &Builder, instruction: &Instruction) -> Result<Vec<Value>, Error> {
        Ok(lower::lower(self, b, instruction))
    }
}

impl fmt::Display for Amdgpu {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(self.chip)
    }
}
