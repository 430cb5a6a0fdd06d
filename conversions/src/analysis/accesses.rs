//! Reads accesses as a target sees them.

use super::{Origin, Origins};
use crate::plan::Planner;
use mlir_atomics_dialects::{Space, views::MemAccess};
use mlir_atomics_ir::{Error, Op, Type};
use rustc_hash::FxHashMap;

/// Remembers answers, so it must not outlive a change to the IR.
#[derive(Default)]
pub struct AccessReader {
    origins: Origins,
    spaces: FxHashMap<(*const Planner, Type, Origin), Space>,
}

impl AccessReader {
    pub fn read(&mut self, op: Op, planner: &Planner) -> Result<MemAccess, Error> {
        let mut access = MemAccess::of(op)?;
        let (base, query) = (access.address.base, &mut access.query);
        let key = (planner as *const _, base.ty(), self.origins.of(base));
        query.space = match self.spaces.get(&key) {
            Some(&space) => space,
            None => {
                if base.ty().is_memref() {
                    planner
                        .value_type(base.ty().element())
                        .map_err(|cause| op.error(cause))?;
                }
                let space = planner
                    .space(key.1, key.2)
                    .map_err(|cause| op.error(cause))?;
                *self.spaces.entry(key).or_insert(space)
            }
        };
        *query = planner.complete(*query);
        let size = i64::from(query.ty.stored_bits() / 8);
        query.misaligned = access.alignment.is_some_and(|bytes| bytes < size);
        Ok(access)
    }
}
