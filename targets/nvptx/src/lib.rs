//! NVPTX, for sm_70 to sm_90.
//!
//! This crate is internal to `mlir-atomics`: only what that crate re-exports is stable.

mod audit;
mod backend;
mod lanes;
mod lower;

use mlir_atomics_conversions::{
    Family, Instruction, Lack, LaneOp, Occurrence, Requirement, Target, legality_table,
};
use mlir_atomics_dialects::{
    dialect_handle,
    ir::{Builder, Error, Op, Value},
    table::Facts,
};
use std::{fmt, sync::Arc};

dialect_handle!(dialect = mlirGetDialectHandle__ptx__);

pub const FAMILY: Family = Family {
    name: "nvptx",
    dialect: "ptx",
    dialect_handle: dialect,
    legality: legality_table!("nvptx"),
    default_target: "sm_90",
    names: || GENERATIONS.map(|sm| Nvptx { sm }.to_string()).into(),
    parse,
    intrinsic_prefix: None,
    upstream_attribute: Some(("#nvvm.target", "sm_50")),
};

const GENERATIONS: [u32; 8] = [70, 72, 75, 80, 86, 87, 89, 90];

struct Nvptx {
    sm: u32,
}

fn parse(name: &str) -> Option<Result<Arc<dyn Target>, String>> {
    let number = name.strip_prefix("sm_")?;
    // sm_90a has the same atomics as sm_90.
    let number = if number == "90a" { "90" } else { number };
    Some(
        match GENERATIONS.into_iter().find(|sm| sm.to_string() == number) {
            Some(sm) => Ok(Arc::new(Nvptx { sm })),
            None => Err(format!(
                "the NVPTX targets are {}",
                (FAMILY.names)().join(", ")
            )),
        },
    )
}

impl Target for Nvptx {
    fn family(&self) -> &'static Family {
        &FAMILY
    }

    fn facts(&self, facts: Facts) -> Facts {
        facts.value("sm", self.sm)
    }

    fn lower_lane_op(&self, b: &Builder, kind: LaneOp, op: Op) -> Option<Vec<Value>> {
        lanes::lower(b, kind, op)
    }

    fn audit(&self, requirement: &Requirement, code: &Occurrence) -> Result<(), Lack> {
        audit::audit(requirement, code)
    }

    fn lower(&self, b: &Builder, instruction: &Instruction) -> Result<Vec<Value>, Error> {
        Ok(lower::lower(b, instruction))
    }
}

impl fmt::Display for Nvptx {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "sm_{}", self.sm)
    }
}
