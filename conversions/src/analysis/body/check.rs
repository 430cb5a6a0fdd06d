//! Refuses a body that is not pure, or that is too large once its calls are inlined.

use super::{complex_parts, elementwise};
use crate::analysis::{
    Symbols, Vendors, callee_name, has_body, is_annotation, is_call, reverse_postorder,
    trapping_blocks,
};
use mlir_atomics_dialects::internal;
use mlir_atomics_ir::{Effects, Error, Op, Region};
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
    /// An op that may trap or hang on a value that the location never held.
    pub may_trap: Option<Op>,
}

impl BodySummary {
    fn add(&mut self, part: BodySummary, nesting: usize) {
        self.size += part.size;
        self.depth = self.depth.max(part.depth + nesting);
        self.aborts |= part.aborts;
        self.f32_math |= part.f32_math;
        self.may_trap = self.may_trap.or(part.may_trap);
    }
}

pub struct BodyChecker {
    pub symbols: Symbols,
    vendors: Vendors,
    /// `None` while the function is being checked.
    functions: FxHashMap<Op, Option<BodySummary>>,
}

impl BodyChecker {
    pub fn new(vendors: Vendors) -> Self {
        Self {
            symbols: Symbols::default(),
            vendors,
            functions: FxHashMap::default(),
        }
    }

    pub fn check(&mut self, update: Op) -> Result<BodySummary, Error> {
        self.region(update.region(0), 0)
    }

    /// For a `per_element` update that stays one, after `check`.
    pub fn check_elementwise(&self, update: Op) -> Result<(), Error> {
        match update.result(0).ty().is_vector() {
            true => elementwise::check(update, &self.symbols),
            false => complex_parts::check(update, &self.symbols),
        }
    }

    /// Whether an op of a checked body may end the program.
    pub fn may_abort(&mut self, op: Op) -> bool {
        self.op(op, 0).map_or(true, |summary| summary.aborts)
    }

    fn region(&mut self, region: Region, depth: usize) -> Result<BodySummary, Error> {
        let trapping = trapping_blocks(region, &self.symbols);
        let first_trapping = || {
            region
                .blocks()
                .find(|block| trapping.contains(block))?
                .last()
        };
        let loop_entry = || {
            reverse_postorder(region)
                .is_none()
                .then(|| region.entry()?.last())?
        };
        let mut total = BodySummary {
            aborts: !trapping.is_empty(),
            may_trap: first_trapping().or_else(loop_entry),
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
            aborts: op.name() == "cf.assert",
            ..BodySummary::default()
        };
        let mut inner = Vec::new();
        match self
            .symbols
            .callee(op)
            .filter(|&function| has_body(function))
        {
            Some(function) => inner.push(self.call(op, function, depth)?),
            None if is_annotation(op) => {}
            None if op.has(internal::CALLED_AS_IS) => {
                (total.f32_math, total.may_trap) = (true, Some(op));
            }
            None => {
                let effects = self.vendors.effects(op, &self.symbols);
                if !total.aborts {
                    refuse_impure(op, effects)?;
                }
                total.f32_math = op.computes_in_f32();
                total.may_trap = effects.contains(Effects::TRAP).then_some(op);
            }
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

    fn call(&mut self, call: Op, function: Op, depth: usize) -> Result<BodySummary, Error> {
        let name = callee_name(call).unwrap_or_default();
        if function
            .region(0)
            .entry()
            .map(|entry| entry.arguments().len())
            != Some(call.operands().len())
        {
            return Err(call.error(format!("an atomic body cannot call the variadic @{name}")));
        }
        match self.functions.get(&function) {
            Some(Some(summary)) => return Ok(*summary),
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
        summary
    }
}

fn refuse_impure(op: Op, effects: Effects) -> Result<(), Error> {
    let callee = callee_name(op).or_else(|| op.string_attr("intrin"));
    let name = op.name();
    let problem = match callee {
        _ if !effects.intersects(Effects::MEMORY | Effects::LANES) => return Ok(()),
        _ if effects.contains(Effects::LANES) && effects != Effects::ANYTHING => format!(
            "{} involves other lanes, and each lane runs an atomic body its own number of \
             times; move it out of the body",
            callee.map_or(format!("'{name}'"), |callee| format!("@{callee}"))
        ),
        Some(callee) if is_call(op) => format!(
            "the external function @{callee} may have side effects, and an atomic body may \
             run many times; define it in the module, or mark it memory(none)"
        ),
        _ if is_call(op) => "an atomic body cannot make an indirect call; name the function".into(),
        _ if matches!(name, "llvm.alloca" | "memref.alloca") => {
            "an atomic body cannot use memory, not even a stack slot; run mem2reg first, or \
             compile the body with optimisation"
                .into()
        }
        _ => format!(
            "'{name}' may have side effects or read memory, and an atomic body may run many \
             times; move it out of the body"
        ),
    };
    Err(op.error(problem))
}
