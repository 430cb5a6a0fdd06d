//! Refuses a body that is not pure, or that is too large once its calls are inlined.

use super::{
    effects::{involves_other_lanes, is_f32_math, may_trap_itself},
    elementwise,
};
use crate::analysis::{
    Symbols, callee_name, is_annotation, is_call, reverse_postorder, touches_no_memory,
    trapping_blocks,
};
use mlir_atomics_ir::{Error, Op, Region};
use rustc_hash::FxHashMap;

/// The most ops in a body, with every call inlined.
const MAX_SIZE: usize = 100_000;
/// The deepest nesting of regions and calls in a body.
const MAX_DEPTH: usize = 64;

#[derive(Clone, Copy, Default)]
pub struct BodySummary {
    size: usize,
    depth: usize,
    /// It holds an assertion or a trap, which must come before any write.
    aborts: bool,
    pub f32_math: bool,
    /// It may trap or hang on a value that the location never held.
    pub may_trap: bool,
}

impl BodySummary {
    fn add(&mut self, part: BodySummary, nesting: usize) {
        self.size += part.size;
        self.depth = self.depth.max(part.depth + nesting);
        self.aborts |= part.aborts;
        self.f32_math |= part.f32_math;
        self.may_trap |= part.may_trap || part.aborts;
    }
}

#[derive(Default)]
pub struct BodyChecker {
    pub symbols: Symbols,
    /// `None` while the function is being checked.
    functions: FxHashMap<Op, Option<BodySummary>>,
}

impl BodyChecker {
    pub fn check(&mut self, update: Op) -> Result<BodySummary, Error> {
        self.region(update.region(0), 0)
    }

    /// For a `per_element` update that stays one, after `check`.
    pub fn check_elementwise(&self, update: Op) -> Result<(), Error> {
        elementwise::check(update, &self.symbols)
    }

    /// Whether an op of a checked body may end the program.
    pub fn may_abort(&mut self, op: Op) -> bool {
        self.op(op, 0).map_or(true, |summary| summary.aborts)
    }

    fn region(&mut self, region: Region, depth: usize) -> Result<BodySummary, Error> {
        let trapping = trapping_blocks(region, &self.symbols);
        let mut total = BodySummary {
            aborts: !trapping.is_empty(),
            may_trap: !trapping.is_empty() || reverse_postorder(region).is_none(),
            ..BodySummary::default()
        };
        for block in region.blocks() {
            for op in block.ops() {
                let mut summary = BodySummary::default();
                match trapping.contains(&block) {
                    true => op.walk(|_| summary.size += 1),
                    false => summary = self.op(op, depth)?,
                }
                total.add(summary, 0);
                if total.size > MAX_SIZE {
                    return Err(op.error(format!(
                        "an atomic body may hold {MAX_SIZE} operations, with its calls inlined; \
                         compute what does not depend on the old value before it"
                    )));
                }
            }
        }
        Ok(total)
    }

    fn op(&mut self, op: Op, depth: usize) -> Result<BodySummary, Error> {
        let too_deep = || {
            op.error(format!(
                "an atomic body may nest regions and calls {MAX_DEPTH} deep"
            ))
        };
        if depth > MAX_DEPTH {
            return Err(too_deep());
        }
        let mut total = BodySummary {
            size: 1,
            depth: 0,
            aborts: op.name() == "cf.assert",
            f32_math: is_f32_math(op),
            may_trap: !is_call(op) && may_trap_itself(op),
        };
        let mut inner = Vec::new();
        if is_call(op) {
            inner.extend(self.call(op, depth)?);
            total.may_trap = inner.is_empty();
        } else if involves_other_lanes(op) {
            return Err(op.error(format!(
                "'{}' involves other lanes, and each lane runs an atomic body its own number of \
                 times; move it out of the body",
                op.name()
            )));
        } else if op.name().ends_with(".alloca") {
            return Err(op.error(
                "an atomic body cannot use memory, not even a stack slot; run mem2reg first, or \
                 compile the body with optimisation",
            ));
        } else if op.has_own_effects()
            && !total.aborts
            && !is_annotation(op)
            && op.successors().is_empty()
        {
            return Err(op.error(format!(
                "'{}' may have side effects or read memory, and an atomic body may run many \
                 times; move it out of the body",
                op.name()
            )));
        }
        for region in op.regions() {
            inner.push(self.region(region, depth + 1)?);
        }
        inner.into_iter().for_each(|part| total.add(part, 1));
        if depth + total.depth > MAX_DEPTH {
            Err(too_deep())
        } else {
            Ok(total)
        }
    }

    /// `None` for an external function.
    fn call(&mut self, call: Op, depth: usize) -> Result<Option<BodySummary>, Error> {
        let Some(name) = callee_name(call) else {
            return Err(
                call.error("an atomic body cannot make an indirect call; name the function")
            );
        };
        let defined = |function: &Op| function.regions().any(|body| body.entry().is_some());
        let Some(function) = self.symbols.callee(call).filter(defined) else {
            return match touches_no_memory(call, &self.symbols) {
                true => Ok(None),
                false => Err(call.error(format!(
                    "the external function @{name} may have side effects, and an atomic body may \
                     run many times; define it in the module, or mark it memory(none)"
                ))),
            };
        };
        if function
            .region(0)
            .entry()
            .map(|entry| entry.arguments().len())
            != Some(call.operands().len())
        {
            return Err(call.error(format!("an atomic body cannot call the variadic @{name}")));
        }
        match self.functions.get(&function) {
            Some(Some(summary)) => return Ok(Some(*summary)),
            Some(None) => {
                return Err(call.error(format!(
                    "@{name} is recursive, and an atomic body's calls are inlined; use a loop"
                )));
            }
            None => self.functions.insert(function, None),
        };
        let summary = self.region(function.region(0), depth + 1);
        match summary {
            Ok(summary) => self.functions.insert(function, Some(summary)),
            Err(_) => self.functions.remove(&function),
        };
        summary.map(Some)
    }
}
