//! Reads each access of an MLIR module as a target sees it, with what the kernel analysis knows.

use super::{KernelAnalysis, MlirProgram, Origins, Program, Vendors, function_of};
use crate::plan::Planner;
use mlir_atomics_dialects::{Query, Space, internal, views::MemAccess};
use mlir_atomics_ir::{Error, Op, Type, Value};
use rustc_hash::FxHashMap;

/// Remembers answers, so it must not outlive a change to the IR.
pub struct AccessReader {
    analysis: KernelAnalysis<MlirProgram>,
    needs_origins: FxHashMap<(*const Planner, Type), bool>,
    spaces: FxHashMap<(*const Planner, Type, Origins), Space>,
    obstacles: FxHashMap<Op, Option<String>>,
}

impl AccessReader {
    pub fn new(root: Op, vendors: Vendors) -> Self {
        Self {
            analysis: KernelAnalysis::new(MlirProgram::new(root, vendors)),
            needs_origins: FxHashMap::default(),
            spaces: FxHashMap::default(),
            obstacles: FxHashMap::default(),
        }
    }

    pub fn read(&mut self, op: Op, planner: &Planner) -> Result<MemAccess, Error> {
        let mut access = MemAccess::of(op)?;
        let space =
            (self.space(op, access.address.base, planner)).map_err(|cause| op.error(cause))?;
        let query = planner.complete(access.query);
        let size = i64::from(query.ty.stored_bits() / 8);
        let short_alignment = access.alignment.filter(|&bytes| bytes < size);
        access.query = Query {
            space,
            short_alignment: short_alignment.map(|bytes| bytes as u32),
            ..query
        };
        Ok(access)
    }

    /// Why the lanes that run the op may not update memory for each other, if they may not.
    pub fn merging_obstacle(&mut self, op: Op) -> Option<&str> {
        let Some(function) = function_of(op) else {
            return Some("it is in no kernel");
        };
        let find = || match function.string_attr(internal::MERGING_OBSTACLE) {
            Some(recorded) => Some(recorded).filter(|reason| !reason.is_empty()),
            None => self.analysis.merging_obstacle(function),
        };
        self.obstacles
            .entry(function)
            .or_insert_with(find)
            .as_deref()
    }

    /// The memory that an address of the op is in.
    pub fn space(&mut self, op: Op, base: Value, planner: &Planner) -> Result<Space, String> {
        let (target, ty) = (planner as *const Planner, base.ty());
        let needs_origins = match self.needs_origins.get(&(target, ty)) {
            Some(&needs) => needs,
            None => {
                if ty.is_memref() {
                    planner.value_type(ty.element())?;
                }
                *self
                    .needs_origins
                    .entry((target, ty))
                    .or_insert(planner.needs_origins(ty)?)
            }
        };
        let origins = match needs_origins {
            true => (self.analysis.origins(base))
                .shared_if(self.analysis.program.is_shared_at(base, op)),
            false => Origins::default(),
        };
        match self.spaces.get(&(target, ty, origins)) {
            Some(&space) => Ok(space),
            None => Ok(*self
                .spaces
                .entry((target, ty, origins))
                .or_insert(planner.space(ty, origins)?)),
        }
    }
}
