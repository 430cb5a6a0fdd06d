//! Metal AIR, for MSL 3.0 to 4.1.
//!
//! This crate is internal to `mlir-atomics`: only what that crate re-exports is stable.

mod backend;
mod calls;
mod lower;
mod version;

use mlir_atomics_conversions::{Family, Instruction, Planner, Target, legality_table};
use mlir_atomics_dialects::{
    dialect_handle,
    ir::{Builder, Error, Op, Value},
    table::Facts,
};
use std::sync::Arc;
use version::{Metal, dotted};

dialect_handle!(dialect = mlirGetDialectHandle__air__);

pub const FAMILY: Family = Family {
    name: "air",
    dialect: "air",
    dialect_handle: dialect,
    legality: legality_table!("metal"),
    default_target: "metal-4.1",
    names: version::names,
    parse,
    intrinsic_prefix: Some(calls::PREFIX),
    upstream_attribute: None,
};

fn parse(name: &str) -> Option<Result<Arc<dyn Target>, String>> {
    let metal = Metal::parse(name.strip_prefix("metal")?.trim_start_matches('-'));
    Some(metal.map(|metal| Arc::new(metal) as _))
}

impl Target for Metal {
    fn family(&self) -> &'static Family {
        &FAMILY
    }

    fn facts(&self, facts: Facts) -> Facts {
        facts
            .value("msl", dotted(self.msl))
            .value("gpu", format!("apple{}", self.gpu))
    }

    fn legalize_intrinsics(&self, planner: &Planner, ops: &[Op]) -> Result<(), Error> {
        calls::legalize(self, planner, ops)
    }

    fn lower(&self, b: &Builder, instruction: &Instruction) -> Result<Vec<Value>, Error> {
        lower::lower(self, b, instruction)
    }
}
