//! Reads each access of an MLIR module as a target sees it, with what the kernel analysis knows.

use super::{
    KernelAnalysis, MlirProgram, Origins, Program, Vendors, function_of, is_unwritten_update,
};
use crate::plan::Planner;
use mlir_atomics_dialects::{
    Ordering, Promise, Promises, Query, Space, internal, views::MemAccess,
};
use mlir_atomics_ir::{Error, Op, Type, Value, ValueType};
use rustc_hash::FxHashMap;

/// Remembers answers, so it must not outlive a change to the IR.
pub struct AccessReader {
    analysis: KernelAnalysis<MlirProgram>,
    needs_origins: FxHashMap<(*const Planner, Type), bool>,
    spaces: FxHashMap<(*const Planner, Type, Origins), Space>,
    obstacles: FxHashMap<Op, Option<String>>,
}

/// Fixes the verdict on `reduction` for an update, or for all in a function. A pass must do so
/// before it hides the user's kernel, or adds accesses and fences of its own to it.
pub fn record_reduction_verdict(op: Op, obstacle: Option<&str>) {
    let text = op.context().string_attr(obstacle.unwrap_or_default());
    op.set_attr(internal::REDUCTION_OBSTACLE, text);
}

fn is_contiguous_element(base: Type, accessed: ValueType) -> bool {
    let has_unit_stride = |(strides, _): (Vec<_>, _)| strides.last() == Some(&Some(1));
    base.strides_and_offset().is_some_and(has_unit_stride)
        && base.element().value_type() == Ok(accessed)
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

    pub fn analysis(&self) -> &KernelAnalysis<MlirProgram> {
        &self.analysis
    }

    /// Fixes both verdicts for an atomic whose kernel is about to change.
    pub fn record_verdicts(&mut self, op: Op) {
        record_reduction_verdict(op, self.kernel_obstacle(op).as_deref());
        let text = (op.context()).string_attr(self.merging_obstacle(op).unwrap_or_default());
        op.set_attr(internal::MERGING_OBSTACLE, text);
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
            contiguous: is_contiguous_element(access.address.base.ty(), query.ty),
            ..query
        };
        if access.query.is_reduction() {
            access.query = self.with_reduction_verdict(op, access.query);
        }
        Ok(access)
    }

    /// `read` does this for an op that claims `reduction`. Advice needs it for the others too.
    pub fn with_reduction_verdict(&self, op: Op, query: Query) -> Query {
        Query {
            reduction_withheld: !query.suits_reduction() || self.kernel_obstacle(op).is_some(),
            ..query
        }
    }

    /// Why `reduction` is not acted on at the op, or would not be if it were promised.
    pub fn reduction_obstacle(&self, op: Op, query: Query) -> Option<String> {
        match query.strongest_ordering() {
            Ordering::Relaxed if query.volatile => Some("this atomic is volatile".into()),
            Ordering::Relaxed if !query.unused => Some("this atomic's result is used".into()),
            Ordering::Relaxed => self.kernel_obstacle(op),
            ordering => Some(format!("this atomic is {ordering}, not relaxed")),
        }
    }

    /// Whether the op is the load that folding left where a reduction does not write.
    pub fn is_needless_load(&self, op: Op, assumed: Promises) -> bool {
        let holds = |MemAccess { query, .. }| {
            query.promises.union(assumed).has(Promise::Reduction)
                && self.reduction_obstacle(op, query).is_none()
        };
        is_unwritten_update(op) && MemAccess::of(op).is_ok_and(holds)
    }

    fn kernel_obstacle(&self, op: Op) -> Option<String> {
        let Some(function) = function_of(op) else {
            return Some("it is in no function that we can read".into());
        };
        let recorded = |op: Op| op.string_attr(internal::REDUCTION_OBSTACLE);
        match recorded(op).or_else(|| recorded(function)) {
            Some(recorded) => Some(recorded).filter(|reason| !reason.is_empty()),
            None => self.analysis.reduction_obstacle(op),
        }
    }

    /// Why the lanes that run the op may not update memory for each other, if they may not.
    pub fn merging_obstacle(&mut self, op: Op) -> Option<&str> {
        let Some(function) = function_of(op) else {
            return Some("it is in no kernel");
        };
        let holder = if op.has(internal::MERGING_OBSTACLE) {
            op
        } else {
            function
        };
        let find = || match holder.string_attr(internal::MERGING_OBSTACLE) {
            Some(recorded) => Some(recorded).filter(|reason| !reason.is_empty()),
            None => self.analysis.merging_obstacle(function),
        };
        self.obstacles.entry(holder).or_insert_with(find).as_deref()
    }

    /// Whether the op is sure to run on the target itself. A plain function may be run elsewhere.
    pub fn is_gpu_code(&mut self, op: Op) -> bool {
        let is_for_gpu = |owner: Op| {
            matches!(owner.name(), "gpu.module" | "gpu.launch") || owner.has(internal::ORIGINS)
        };
        self.merging_obstacle(op).is_none()
            || std::iter::successors(op.parent(), |owner| owner.parent()).any(is_for_gpu)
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
