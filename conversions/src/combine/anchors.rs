//! Finds the anchor of a site in an MLIR kernel: a memref or a pointer that the site's address is
//! derived from, and that every thread can compute at the kernel's entry, with the same result.

use crate::analysis::address_sources;
use mlir_atomics_ir::{Attr, Block, Builder, NameSet, Op, Type, Value};
use rustc_hash::{FxHashMap, FxHashSet};
use std::sync::LazyLock;

/// How many values are visited for one question.
const MAX_STEPS: usize = 64;

/// The ops whose memref keeps the buffer and the element of the one that it comes from.
static KEEPS_BUFFER: LazyLock<NameSet> = LazyLock::new(|| {
    NameSet::new(
        "memref.{assume_alignment,cast,collapse_shape,expand_shape,memory_space_cast}
         memref.{reinterpret_cast,subview,transpose} arith.select affine.{for,if} scf.*",
    )
});

/// An op's name, attributes and operands, and the position and type of one of its results.
type Computation = (String, Vec<(String, Attr)>, Vec<Value>, usize, Type);

pub struct Anchors {
    kernel: Op,
    /// For a uniform value, the first that was seen to be computed in the same way.
    uniform: FxHashMap<Value, Option<Value>>,
    computations: FxHashMap<Computation, Value>,
}

impl Anchors {
    pub fn new(kernel: Op) -> Self {
        Self {
            kernel,
            uniform: FxHashMap::default(),
            computations: FxHashMap::default(),
        }
    }

    /// Also says whether `base` is a memref that is only a view of it.
    pub fn find(&mut self, base: Value) -> Option<(Value, bool)> {
        let is_memref = base.ty().is_memref();
        if let Some(own) = self.uniform(base).filter(|_| is_memref) {
            return Some((own, false));
        }
        let (mut pending, mut seen, mut anchor) = (vec![base], FxHashSet::default(), None);
        while let Some(value) = pending.pop() {
            if !seen.insert(value) {
                continue;
            }
            let keeps_buffer = |op: Op| !is_memref || KEEPS_BUFFER.contains(op.name());
            let can_step = self.is_inside(value) && value.defining_op().is_none_or(keeps_buffer);
            match can_step.then(|| address_sources(value)).flatten() {
                Some(sources) if seen.len() + sources.len() > MAX_STEPS => return None,
                Some(sources) if !sources.is_empty() => pending.extend(sources),
                _ => {
                    let root = self.uniform(value)?;
                    if *anchor.get_or_insert(root) != root {
                        return None;
                    }
                }
            }
        }
        let is_alike = |root: &Value| match is_memref {
            true => root.ty().strides_and_offset().is_some(),
            false => root.ty().pointer_space().is_some(),
        };
        Some((anchor.filter(is_alike)?, is_memref))
    }

    /// If the value is the same in every thread of the grid, one value that stands for it.
    pub fn uniform(&mut self, value: Value) -> Option<Value> {
        self.uniform_within(value, MAX_STEPS)
    }

    fn uniform_within(&mut self, value: Value, depth: usize) -> Option<Value> {
        if self.is_given(value) {
            return Some(value);
        }
        if let Some(&known) = self.uniform.get(&value) {
            return known;
        }
        // Unreachable code may use its own result.
        self.uniform.insert(value, None);
        let op = value
            .defining_op()
            .filter(|&op| depth > 0 && only_computes(op))?;
        let operands = op.operands().into_iter();
        let operands = operands.map(|operand| self.uniform_within(operand, depth - 1));
        let operands = operands.collect::<Option<_>>()?;
        let computation = (
            op.name().into(),
            op.attrs(),
            operands,
            value.position(),
            value.ty(),
        );
        let first = *self.computations.entry(computation).or_insert(value);
        self.uniform.insert(value, Some(first));
        Some(first)
    }

    fn is_inside(&self, value: Value) -> bool {
        let owner = value.block().and_then(Block::parent);
        owner.is_some_and(|owner| owner.ancestors().any(|op| op == self.kernel))
    }

    /// Whether the host gives it: it is an argument, or a `gpu.launch` captures it.
    fn is_given(&self, value: Value) -> bool {
        let is_argument = value.defining_op().is_none()
            && value.block() == self.kernel.region(0).entry()
            && value.position() < input_count(self.kernel).unwrap_or(0);
        is_argument || !self.is_inside(value)
    }

    /// Computes a uniform value again. `copies` keeps those that were made at the same place.
    pub fn compute(&self, b: &Builder, value: Value, copies: &mut FxHashMap<Op, Op>) -> Value {
        let Some(op) = value.defining_op().filter(|_| self.is_inside(value)) else {
            return value;
        };
        if !copies.contains_key(&op) {
            let from = op.operands();
            let to = Vec::from_iter(from.iter().map(|&operand| self.compute(b, operand, copies)));
            copies.insert(op, b.copy(op, &from, &to));
        }
        copies[&op].result(value.position())
    }
}

/// For a function. Its attributions come after those.
pub fn input_count(function: Op) -> Option<usize> {
    Some(
        function
            .attr("function_type")?
            .as_type()?
            .signature()?
            .0
            .len(),
    )
}

/// Whether its results depend on nothing but its operands. Thread ids are pure too, but not here.
pub fn only_computes(op: Op) -> bool {
    let is_plain = matches!(
        op.dialect(),
        "affine" | "arith" | "builtin" | "index" | "llvm" | "memref" | "ub"
    );
    is_plain && op.name() != "llvm.freeze" && op.regions().next().is_none() && op.is_speculatable()
}
