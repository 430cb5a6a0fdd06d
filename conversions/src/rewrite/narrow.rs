//! Applies an elementwise body to a part of its vector or complex number.

use super::{BodyResult, slice};
use crate::analysis::is_elementwise;
use mlir_atomics_ir::{Block, Builder, Op, Region, Type, Value};
use rustc_hash::FxHashSet;

/// Inlines a body of type `whole` on `old`, which is that value's elements from `first` on.
pub fn on_part(
    b: &Builder,
    whole: Type,
    old: Value,
    first: u32,
    inline: impl FnOnce(&Builder, Value) -> BodyResult,
) -> BodyResult {
    if old.ty() == whole {
        return inline(b, old);
    } else if whole.is_vector() {
        return narrow(b, old, first, |b| inline(b, old));
    }
    // Neither part depends on the other, so any value can stand for that.
    let number = b.op("complex.create").operands(&[old, old]).value(whole);
    let result = inline(b, number);
    BodyResult {
        new: slice(b, result.new, first, 1),
        ..result
    }
}

/// Retypes the ops of a body on vectors.
fn narrow(
    b: &Builder,
    old: Value,
    first: u32,
    inline: impl FnOnce(&Builder) -> BodyResult,
) -> BodyResult {
    let scratch = b.op("scf.execute_region").regions(1).build();
    let inner = b.enter(scratch.region(0), &[]).0;
    let result = inline(&inner);
    // As an operand, the new value follows an op that is replaced.
    let exit = inner.op("scf.yield").operands(&[result.new]).build();
    let block = scratch.region(0).entry().expect("it was just added");
    let mut part = Part {
        ty: old.ty(),
        first,
        narrowed: FxHashSet::from_iter([old]),
        slices: FxHashSet::default(),
    };
    part.block(block);
    exit.set_operands(&[part.of(&Builder::before(exit), exit.operand(0))]);
    part.operands_in(block);
    let new = exit.operand(0);
    exit.erase();
    b.take_ops(block);
    scratch.erase();
    BodyResult { new, ..result }
}

struct Part {
    ty: Type,
    first: u32,
    /// The values that hold only this part, as all that depend on the old one do.
    narrowed: FxHashSet<Value>,
    /// The ops that take this part of a whole vector.
    slices: FxHashSet<Op>,
}

impl Part {
    fn of(&mut self, b: &Builder, value: Value) -> Value {
        let lanes = self.ty.shape().first().copied().flatten().unwrap_or(1) as u32;
        if self.narrowed.contains(&value) || !value.ty().is_vector() {
            return value;
        }
        let part = slice(b, value, self.first, lanes);
        self.slices.extend(part.defining_op());
        part
    }

    fn retype(&mut self, result: Value) {
        result.set_type(self.ty.with_element(result.ty().element()));
        self.narrowed.insert(result);
    }

    fn block(&mut self, block: Block) {
        for op in block.ops().filter(|op| op.name() != "scf.yield") {
            if op.name() == "scf.if" {
                self.branches(op);
            } else if op.operands().iter().any(|v| self.narrowed.contains(v)) {
                self.op(op);
            }
        }
    }

    /// Narrows the elementwise ops of which only this part is used. A division must not trap for
    /// an element that a mask turns off.
    fn operands_in(&mut self, block: Block) {
        let mut ops = Vec::from_iter(block.ops());
        // Slices are erased on the way.
        ops.retain(|op| !self.slices.contains(op));
        for op in ops.into_iter().rev() {
            for branch in op.regions().filter_map(Region::entry) {
                self.operands_in(branch);
            }
            let [result] = op.results()[..] else { continue };
            let users = Vec::from_iter(result.users());
            // A bitcast may regroup the lanes.
            let keeps_lanes = |it: &Value| it.ty().shape() == result.ty().shape();
            if !users.is_empty()
                && users.iter().all(|user| self.slices.contains(user))
                && is_elementwise(op)
                && op.operands().iter().any(keeps_lanes)
            {
                for user in users.into_iter().filter(|user| self.slices.remove(user)) {
                    user.replace_with(&[result]);
                }
                self.op(op);
            }
        }
    }

    fn op(&mut self, op: Op) {
        let b = Builder::before(op);
        let operands = Vec::from_iter(op.operands().into_iter().map(|v| self.of(&b, v)));
        op.set_operands(&operands);
        op.results().into_iter().for_each(|v| self.retype(v));
        let scalar_form = match op.name() {
            _ if self.ty.is_vector() => return,
            "vector.fma" => "llvm.intr.fmuladd",
            "vector.bitcast" => "arith.bitcast",
            _ => return,
        };
        let scalar = b
            .op(scalar_form)
            .operands(&operands)
            .value(op.result(0).ty());
        self.narrowed.remove(&op.result(0));
        self.narrowed.insert(scalar);
        op.replace_with(&[scalar]);
    }

    /// A result is narrowed in both branches if it is in one.
    fn branches(&mut self, op: Op) {
        let blocks = Vec::from_iter(op.regions().filter_map(Region::entry));
        blocks.iter().for_each(|&block| self.block(block));
        let exits = Vec::from_iter(blocks.into_iter().filter_map(Block::last));
        let is_narrowed = |index| (exits.iter()).any(|e| self.narrowed.contains(&e.operand(index)));
        let indices = Vec::from_iter((0..op.results().len()).filter(|&index| is_narrowed(index)));
        for &exit in &exits {
            let mut values = exit.operands();
            for &index in &indices {
                values[index] = self.of(&Builder::before(exit), values[index]);
            }
            exit.set_operands(&values);
        }
        indices.into_iter().for_each(|i| self.retype(op.result(i)));
    }
}
